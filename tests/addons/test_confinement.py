"""Each role from both sides: it may make its program's calls, and not on what is another's."""

import json
from dataclasses import replace
from functools import cache

import pytest

from pulumi_kops.plan import plan
from pulumi_kops.sandbox.machines.aws.policy import Access, allows, request_tags, resource_tags
from tests.addons.support import EVERYTHING, OWN_ROLES
from tests.planning import Declared
from tests.spec.support import document, etcd, loaded

ELB = "elasticloadbalancing"
OURS, THEIRS = {"KubernetesCluster": "test.example.com"}, {"KubernetesCluster": "other.example.com"}
CLAIMED = {"ebs.csi.aws.com/cluster": "true"}
ALL_OF_S3 = {"Effect": "Allow", "Action": "s3:*", "Resource": "*"}
WORKLOADS = [
    {"namespace": "a", "name": "managed", "aws": {"policyARNs": ["arn:aws:iam::aws:policy/S3"]}},
    {"namespace": "a", "name": "inline", "aws": {"inlinePolicy": json.dumps([ALL_OF_S3])}},
]
COMMON = EVERYTHING | {
    "networking": {"amazonvpc": {}},
    "etcdClusters": [
        {**etcd()[0], "backups": {"backupStore": "s3://shared"}},
        {**etcd()[0], "name": "events"},
    ],
}
CLUSTERS = {
    "one-role": COMMON,
    "own-roles": COMMON
    | OWN_ROLES
    | {"iam": {**OWN_ROLES["iam"], "serviceAccountExternalPermissions": WORKLOADS}},
}
GROUPS = [
    document("InstanceGroup", "bastions", {"role": "Bastion", "subnets": ["a"]}),
    document(
        "InstanceGroup",
        "api",
        {"role": "APIServer", "subnets": ["a"], "securityGroupOverride": "sg-0123abcd"},
    ),
]
CLOUD, BALANCERS = "aws-cloud-controller-manager", "aws-load-balancer-controller"
VOLUMES = "ebs-csi-controller-sa"
in_either_role = pytest.mark.parametrize("cluster", CLUSTERS)


@cache
def declared(cluster="own-roles"):
    return Declared(plan(loaded(cluster=CLUSTERS[cluster], more=GROUPS)))


def may(role, accesses, cluster="own-roles", attached=()):
    """A call needs each of its resources. A controller without a role has the control plane's."""
    titles = [each["name"] for each in declared(cluster).inputs("iam/role:Role")]
    [title] = [each for each in titles if each.startswith(f"{role}.")] or [
        "masters.test.example.com"
    ]
    policy = {"Statement": [*declared(cluster).statements(title), *attached]}
    return all(allows([policy], each) for each in accesses)


def arn(service, resource):
    account = "" if resource.startswith("snapshot/") else "000000000000"
    return f"arn:aws:{service}:eu-west-1:{account}:{resource}"


def on(action, resource, tags, given=()):
    service = action.partition(":")[0]
    context = resource_tags(service, tags) | request_tags(dict(given))
    return [Access(action, arn(service, resource), context)]


def creating(action, resource, tags):
    service, _, name = action.partition(":")
    tagging = f"{service}:{'AddTags' if service == ELB else 'CreateTags'}"
    context = request_tags(tags) | {f"{service}:CreateAction": [name]}
    return [*on(action, resource, {}, tags), Access(tagging, arn(service, resource), context)]


def machine(group):
    template = declared().one("LaunchTemplate", f"test-{group}-template")
    return template["tagSpecifications"][0]["tags"]


def etcd_volumes():
    return [volume["tags"] for volume in declared().inputs("ebs/volume:Volume")]


def security_group(name):
    return declared().one("SecurityGroup", f"test-firewall-{name}")["tags"]


CHANGES = [
    (CLOUD, "ec2:AuthorizeSecurityGroupIngress ec2:DeleteSecurityGroup", "security-group/sg-1"),
    (CLOUD, "ec2:ModifyInstanceAttribute", "instance/i-1"),
    (CLOUD, f"{ELB}:CreateLoadBalancerListeners {ELB}:DeleteLoadBalancer", "loadbalancer/a"),
    (CLOUD, f"{ELB}:CreateListener {ELB}:AddTags", "loadbalancer/net/a/1"),
    (CLOUD, f"{ELB}:RegisterTargets {ELB}:DeleteTargetGroup", "targetgroup/a/1"),
    (BALANCERS, f"{ELB}:CreateListener {ELB}:SetSecurityGroups", "loadbalancer/app/a/1"),
    (BALANCERS, f"{ELB}:CreateRule {ELB}:ModifyListener {ELB}:AddTags", "listener/app/a/1/2"),
    (BALANCERS, f"{ELB}:ModifyRule {ELB}:DeleteRule", "listener-rule/app/a/1/2/3"),
    (BALANCERS, "ec2:RevokeSecurityGroupIngress ec2:CreateTags", "security-group/sg-1"),
    (VOLUMES, "ec2:AttachVolume ec2:DetachVolume", "instance/i-1"),
    (VOLUMES, "ec2:AttachVolume ec2:DetachVolume ec2:CopyVolumes", "volume/vol-1"),
    (VOLUMES, "ec2:ModifyVolume ec2:DeleteVolume ec2:CreateSnapshot", "volume/vol-1"),
    (VOLUMES, "ec2:CreateVolume ec2:DeleteSnapshot", "snapshot/snap-1"),
    ("cluster-autoscaler", "autoscaling:SetDesiredCapacity", "autoScalingGroup:1"),
    ("cluster-autoscaler", "autoscaling:TerminateInstanceInAutoScalingGroup", "autoScalingGroup:1"),
    ("aws-node-termination-handler", "autoscaling:CompleteLifecycleAction", "autoScalingGroup:1"),
    ("nodes", "ec2:AttachNetworkInterface ec2:DetachNetworkInterface", "instance/i-1"),
    ("nodes", "ec2:AssignPrivateIpAddresses ec2:CreateTags", "network-interface/eni-1"),
]


@in_either_role
@pytest.mark.parametrize(("role", "actions", "resource"), CHANGES)
def test_a_controller_changes_only_what_has_the_clusters_tag(cluster, role, actions, resource):
    claimed = CLAIMED if resource.startswith(("volume", "snapshot")) else {}
    for action in actions.split():
        given = OURS if action.startswith(ELB) or action == "ec2:CreateTags" else {}

        assert may(role, on(action, resource, OURS | claimed, given), cluster), action
        assert not may(role, on(action, resource, THEIRS | claimed, given), cluster), action
        assert not may(role, on(action, resource, claimed, given), cluster), action


@in_either_role
@pytest.mark.parametrize(
    ("role", "action", "resource"),
    [
        (CLOUD, f"{ELB}:CreateLoadBalancer", "loadbalancer/*"),
        (CLOUD, "ec2:CreateSecurityGroup", "security-group/*"),
        (BALANCERS, f"{ELB}:CreateLoadBalancer", "loadbalancer/app/a/*"),
        (BALANCERS, f"{ELB}:CreateTargetGroup", "targetgroup/a/*"),
        (VOLUMES, "ec2:CreateVolume", "volume/*"),
        (VOLUMES, "ec2:CreateSnapshot", "snapshot/*"),
        ("nodes", "ec2:CreateNetworkInterface", "network-interface/*"),
    ],
)
def test_what_a_controller_creates_has_the_clusters_tag(cluster, role, action, resource):
    assert may(role, creating(action, resource, OURS), cluster)
    assert not may(role, creating(action, resource, THEIRS), cluster)
    assert not may(role, on(action, resource, {}), cluster)


@pytest.mark.parametrize(("role", "name"), [(CLOUD, "CreateListener"), (BALANCERS, "CreateRule")])
def test_a_new_listener_or_rule_gets_its_tags(role, name):
    _, tagging = creating(f"{ELB}:{name}", "listener/app/a/1/*", OURS)

    assert may(role, [tagging])


def test_the_ebs_driver_cannot_reach_etcds_data():
    assert len(etcd_volumes()) == 2
    for tags in etcd_volumes():
        for verb in ("Attach", "Detach", "Modify", "Delete"):
            assert not may(VOLUMES, on(f"ec2:{verb}Volume", "volume/vol-1", tags)), verb
        assert not may(VOLUMES, on("ec2:CreateSnapshot", "volume/vol-1", tags))
        assert not may(VOLUMES, on("ec2:CopyVolumes", "volume/vol-1", tags))
        assert not may(VOLUMES, on("ec2:CreateTags", "volume/vol-1", tags, OURS | CLAIMED))
        # AWS Backup copies a volume's tags to its snapshots.
        assert not may(VOLUMES, on("ec2:CreateVolume", "snapshot/snap-1", tags))


@pytest.mark.parametrize("group", ["cp", "nodes"])
def test_the_ebs_driver_attaches_a_volume_that_it_did_not_make(group):
    volume = on("ec2:AttachVolume", "volume/vol-1", OURS)

    assert may(VOLUMES, volume + on("ec2:AttachVolume", "instance/i-1", machine(group)))


@in_either_role
def test_the_ebs_driver_may_ask_for_a_volume_types_limits(cluster):
    asking = {"CSIVolumeName": "IopsLimitDryRun"}

    assert may(VOLUMES, creating("ec2:CreateVolume", "volume/*", asking), cluster)
    assert not may(VOLUMES, creating("ec2:CreateVolume", "volume/*", asking | THEIRS), cluster)
    assert not may(VOLUMES, on("ec2:CreateVolume", "snapshot/snap-1", THEIRS, asking), cluster)


@in_either_role
def test_a_control_plane_attaches_its_own_clusters_volumes_and_never_detaches_etcds(cluster):
    itself = on("ec2:AttachVolume", "instance/i-1", machine("cp"))
    for tags in etcd_volumes():
        assert may("masters", itself + on("ec2:AttachVolume", "volume/vol-1", tags), cluster)
        assert not may("masters", on("ec2:AttachVolume", "volume/vol-1", tags | THEIRS), cluster)
        assert not may("masters", on("ec2:DetachVolume", "volume/vol-1", tags), cluster)
    assert not may("masters", on("ec2:AttachVolume", "volume/vol-1", {}), cluster)
    assert not may("nodes", on("ec2:AttachVolume", "volume/vol-1", OURS), cluster)


@pytest.mark.parametrize("name", ["CreateNetworkInterface", "ModifyNetworkInterfaceAttribute"])
def test_no_workers_interface_joins_the_control_planes_security_group(name):
    def joins(role, tags, group="sg-1"):
        return may(role, on(f"ec2:{name}", f"security-group/{group}", tags))

    assert joins("nodes", security_group("nodes"))
    assert not joins("nodes", security_group("masters"))
    assert not joins("nodes", OURS, "sg-0123abcd")
    assert not joins("nodes", THEIRS)
    for role in ("masters", "apiservers"):
        assert joins(role, security_group("masters"))


def test_a_workers_interface_may_be_in_a_subnet_and_a_group_of_the_users():
    assert may("nodes", on("ec2:CreateNetworkInterface", "subnet/subnet-1", THEIRS))
    assert may("nodes", on("ec2:CreateNetworkInterface", "security-group/sg-1", {}))


@pytest.mark.parametrize("group", ["cp", "api", "bastions"])
def test_a_worker_cannot_touch_the_interfaces_of_other_roles(group):
    for resource in ("instance/i-1", "network-interface/eni-1"):
        assert may("nodes", on("ec2:DetachNetworkInterface", resource, machine("nodes")))
        assert not may("nodes", on("ec2:DetachNetworkInterface", resource, machine(group)))


def from_machine(caller, name, made_for):
    tags = OURS | {"node.k8s.amazonaws.com/instance_id": made_for}
    [access] = on(f"ec2:{name}", "network-interface/eni-1", tags)
    return [replace(access, context=access.context | {"aws:userid": [f"AROAEXAMPLE:{caller}"]})]


@pytest.mark.parametrize("role", ["nodes", "apiservers"])
def test_a_machine_changes_only_the_further_interfaces_that_were_made_for_it(role):
    names = "AttachNetworkInterface DetachNetworkInterface ModifyNetworkInterfaceAttribute"
    for name in f"{names} AssignPrivateIpAddresses UnassignPrivateIpAddresses CreateTags".split():
        assert may(role, from_machine("i-1", name, made_for="i-1")), name
        assert not may(role, from_machine("i-1", name, made_for="i-2")), name


def test_a_worker_deletes_an_interface_that_another_machine_left_behind():
    assert may("nodes", from_machine("i-1", "DeleteNetworkInterface", made_for="i-2"))


def reading(key):
    return [Access("s3:GetObject", f"arn:aws:s3:::{key}")]


def private_objects():
    bucket, snapshot = declared().one("Bucket")["bucket"], "20260101T000000Z_a_k8s-1_etcd-3.db"
    keys = ("secrets/keys.json", f"backups/events/{snapshot}", "config/control-plane/cp.json")
    return [*(f"{bucket}/{key}" for key in keys), f"shared/{snapshot}", "shared/1/etcd.backup.gz"]


@pytest.mark.parametrize("role", ["nodes", "bastions", "managed.a", "inline.a"])
def test_a_policy_for_all_of_s3_opens_neither_the_keys_nor_the_backups(role):
    assert may(role, reading("shared/report.csv"), attached=[ALL_OF_S3])
    for key in private_objects():
        assert not may(role, reading(key), attached=[ALL_OF_S3]), key


@pytest.mark.parametrize("role", sorted({role for role, _, _ in CHANGES} | {"external-dns"}))
def test_no_controllers_own_role_reads_the_keys(role):
    keys = private_objects()[0]

    assert may("masters", reading(keys))
    assert not may(role, reading(keys))
