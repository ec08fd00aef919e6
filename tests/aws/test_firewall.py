import pytest

from pulumi_kops import Firewall, FirewallRule, KopsError, layout
from pulumi_kops.aws.firewall_rules import firewall_rules
from tests.planning import declared_by, example


def sources(spec, to, port):
    return {
        rule.source
        for rule in firewall_rules(spec)
        if rule.to == to
        and (
            rule.protocol == "all"
            or (rule.protocol == "tcp" and rule.ports[0] <= port <= rule.ports[1])
        )
    }


@pytest.mark.parametrize("port", [port for pair in layout.ETCD_PORTS.values() for port in pair])
def test_only_the_control_plane_reaches_etcd(port):
    assert sources(example("prod"), "masters", port) == {"masters"}


@pytest.mark.parametrize("port", [layout.API_PORT, layout.JOIN_PORT, 10250])
def test_workers_reach_the_control_plane(port):
    assert "nodes" in sources(example("prod"), "masters", port)


def test_ssh_is_closed_unless_asked_for():
    assert sources(example(), "nodes", 22) == {"nodes", "masters"}


def test_with_a_bastion_ssh_goes_through_it_alone():
    spec = example("prod")

    assert sources(spec, "bastion-elb", 22) == {"198.51.100.0/24"}
    assert sources(spec, "bastion", 22) == {"bastion-elb"}
    assert sources(spec, "nodes", 22) == {"bastion", "nodes", "masters"}


def test_an_existing_group_takes_the_place_of_the_roles_own():
    spec = example(groups={"nodes": {"securityGroupOverride": "sg-1"}})

    assert sources(spec, "masters", layout.API_PORT) == {"masters", "sg-1", "api-elb"}


def firewall(*rules):
    args = {"cluster_name": "c", "vpc_id": "vpc-1", "groups": ["web"], "rules": rules}
    return declared_by(lambda: Firewall("fw", args))


@pytest.mark.parametrize(
    ("source", "argument"),
    [("10.0.0.0/8", "cidrIpv4"), ("::/0", "cidrIpv6"), ("pl-1", "prefixListId")],
)
def test_each_kind_of_source_gets_its_own_argument(source, argument):
    declared = firewall(FirewallRule("web", source, "tcp", (80, 80)))

    [(name, rule)] = declared.of("SecurityGroupIngressRule").items()
    assert rule.inputs[argument] == source
    assert "::" not in name


def test_a_rule_for_an_unlisted_group_is_refused():
    with pytest.raises(KopsError, match=r"\['db'\]"):
        firewall(FirewallRule("web", "db"))
