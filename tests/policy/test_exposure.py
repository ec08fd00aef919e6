import json

import pulumi_aws as aws
import pytest

from tests.policy.support import cluster, found, previewed

WORLD = ["0.0.0.0/0"]


def in_every_form(source, protocol="tcp", ports=(22, 22)):
    family, blocks = (
        ("cidr_ipv6", "ipv6_cidr_blocks") if ":" in source else ("cidr_ipv4", "cidr_blocks")
    )
    span = {"from_port": ports[0], "to_port": ports[1]}
    old = {"protocol": protocol, blocks: [source], **span}

    def program():
        vpc = aws.ec2.Vpc("vpc")
        group = aws.ec2.SecurityGroup("inline", vpc_id=vpc.id, ingress=[old])
        aws.ec2.DefaultSecurityGroup("default", vpc_id=vpc.id, ingress=[old])
        aws.ec2.SecurityGroupRule("old", type="ingress", security_group_id=group.id, **old)
        aws.ec2.SecurityGroupRule("egress", type="egress", security_group_id=group.id, **old)
        aws.vpc.SecurityGroupIngressRule(
            "new", security_group_id=group.id, ip_protocol=protocol, **{family: source}, **span
        )

    return previewed(program)


@pytest.mark.parametrize(
    ("source", "protocol", "ports"),
    [
        ("0.0.0.0/0", "tcp", (22, 22)),
        ("::/0", "tcp", (22, 22)),
        ("128.0.0.0/1", "6", (0, 1024)),
        ("2000::/3", "-1", (0, 0)),
        ("0.0.0.0/0", "all", (0, 0)),
    ],
)
def test_open_ssh_is_caught_in_every_form(source, protocol, ports):
    resources = in_every_form(source, protocol, ports)

    assert found("ssh-open-to-world", resources) == ["default", "inline", "new", "old"]


@pytest.mark.parametrize(
    ("source", "protocol", "ports"),
    [
        ("10.0.0.0/8", "tcp", (22, 22)),
        ("fc00::/7", "tcp", (22, 22)),
        ("198.51.100.0/24", "tcp", (22, 22)),
        ("0.0.0.0/0", "udp", (22, 22)),
        ("0.0.0.0/0", "tcp", (23, 80)),
    ],
)
def test_other_rules_are_not_open_ssh(source, protocol, ports):
    assert found("ssh-open-to-world", in_every_form(source, protocol, ports)) == []


def test_an_open_api_is_caught_on_a_load_balancer_and_on_the_machines():
    direct = cluster(topology={"dns": {"type": "Public"}}, api={"dns": {}})

    assert found("api-open-to-world", cluster()) == ["dev-firewall-api-elb-tcp-443-from-0.0.0.0/0"]
    assert found("api-open-to-world", direct) == ["dev-firewall-masters-tcp-443-from-0.0.0.0/0"]


def test_a_web_site_is_no_open_api():
    assert found("api-open-to-world", in_every_form("0.0.0.0/0", ports=(443, 443))) == []


def test_open_node_ports_are_caught_for_both_protocols():
    assert len(found("node-ports-open-to-world", cluster(nodePortAccess=WORLD))) == 2


@pytest.mark.parametrize("port", [2379, 4001, 10250])
def test_etcd_and_the_kubelet_may_not_be_open_even_to_an_office(port):
    assert "new" in found(
        "cluster-ports-open", in_every_form("198.51.100.0/24", ports=(port, port))
    )


def test_a_rule_that_lets_workers_reach_etcd_is_caught():
    def shortcut(made):
        groups = made.firewall.group_ids
        aws.vpc.SecurityGroupIngressRule(
            "shortcut",
            security_group_id=groups["masters"],
            referenced_security_group_id=groups["nodes"],
            ip_protocol="-1",
        )

    assert found("etcd-open-to-workers", cluster(beside=shortcut)) == ["shortcut"]


def test_one_security_group_for_both_roles_opens_etcd():
    both = {name: {"securityGroupOverride": "sg-1"} for name in ("nodes", "control-plane-a")}

    assert "dev-firewall-sg-1-all-from-sg-1" in found("etcd-open-to-workers", cluster(groups=both))


def test_a_public_control_plane_is_caught_and_a_public_worker_is_not():
    assert found("public-control-plane", cluster()) == ["dev-control-plane-a-template"]


def test_a_public_bucket_is_caught_in_every_form():
    def policy(**statement):
        return json.dumps({"Statement": {"Effect": "Allow", "Action": "s3:GetObject", **statement}})

    def program():
        bucket = aws.s3.Bucket("bucket").id
        aws.s3.BucketAcl("acl", bucket=bucket, acl="public-read")
        aws.s3.BucketPolicy("anyone", bucket=bucket, policy=policy(Principal={"AWS": "*"}))
        aws.s3.BucketPolicy(
            "fenced", bucket=bucket, policy=policy(Principal="*", Condition={"a": 1})
        )
        aws.s3.BucketPolicy("unknown", bucket=bucket, policy=bucket)
        aws.s3.BucketPublicAccessBlock("half", bucket=bucket, block_public_acls=True)

    assert found("public-bucket", previewed(program)) == ["acl", "anyone", "half"]
