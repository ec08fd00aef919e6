import base64
import re
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from pulumi_kops.aws.routing import nat_subnets
from pulumi_kops.spec import Keyset, Subnet
from tests.ops.authority import authority, certificate
from tests.ops.guarding import facts, holding, judged, of_first_release, running, verdict
from tests.ops.world import World
from tests.planning import example

MEMBER = {"name": "a", "instanceGroup": "control-plane-a"}


def etcd(*members):
    members = list(members)
    return {"etcdClusters": [{"name": n, "etcdMembers": members} for n in ("main", "events")]}


def with_ipv6(written):
    plain = {"name": "us-east-1a", "zone": "us-east-1a", "type": "Public"}
    return example(subnets=[plain | {"ipv6CIDR": written}])


def without_balancer(**changes):
    return example(api={"dns": {}}, topology={"dns": {"type": "Public"}}, **changes)


def with_keyset(pair, name="kubernetes-ca"):
    public, private = (base64.b64encode(pem.encode()).decode() for pem in pair)
    item = {"id": "1", "publicMaterial": public, "privateMaterial": private}
    return replace(example(), keysets=[Keyset(metadata={"name": name}, spec={"keys": [item]})])


def subnet(**changes):
    own = {"name": "us-east-1a", "zone": "us-east-1a", "type": "Public", "cidr": "172.20.32.0/19"}
    return {"subnets": [own | changes]}


def cilium(**settings):
    return example(networking={"cilium": settings})


def calico(**settings):
    return example(networking={"calico": settings})


def cached(**settings):
    return example(kubeDNS={"nodeLocalDNS": {"enabled": True, **settings}})


def at(version, **changes):
    return example(kubernetesVersion=version, **changes)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"kubernetesVersion": "1.35.0"}, "skips a minor version.* go to 1.34"),
        ({"kubernetesVersion": "1.32.9"}, "is a downgrade"),
        ({"name": "other.example.com"}, "metadata.name"),
        ({"serviceClusterIPRange": "100.72.0.0/13"}, "serviceClusterIPRange"),
        ({"podCIDR": "100.112.0.0/12"}, "podCIDR"),
        ({"nonMasqueradeCIDR": "100.64.0.0/11"}, "podCIDR"),
        ({"networkCIDR": "10.0.0.0/16"}, "the VPC"),
        (
            {
                "subnets": [
                    {
                        "name": "us-east-1a",
                        "zone": "us-east-1a",
                        "type": "Public",
                        "cidr": "172.20.64.0/20",
                    }
                ]
            },
            "cut its machines off",
        ),
        ({"clusterDNSDomain": "cluster.test"}, "clusterDNSDomain"),
        ({"networking": {"calico": {}}}, "cannot reach each other"),
        (
            {"subnets": [{"name": "us-east-1a", "zone": "us-east-1b", "type": "Public"}]},
            "cannot move",
        ),
        ({"groups": {"nodes": {"role": "APIServer"}}}, "nodes cannot change from Node"),
        (etcd(MEMBER | {"volumeSize": 10}), "cannot shrink from 20 to 10"),
        (etcd(MEMBER | {"name": "z"}), "would be dropped"),
        (etcd(MEMBER | {"instanceGroup": "nodes"}), "cannot move from group"),
        (etcd(MEMBER | {"encryptedVolume": False}), "new, empty volume"),
        (etcd(MEMBER | {"kmsKeyId": "alias/other"}), "new, empty volume"),
    ],
)
def test_a_breaking_change_is_refused_with_a_way_out(changes, complaint):
    found = judged(at("1.33.5"), example(**{"kubernetesVersion": "1.33.5", **changes}))

    assert found
    assert all(re.search(complaint, refusal) and "Fix: " in refusal for refusal in found), found


def test_a_subnet_can_get_an_ipv6_range_but_not_change_or_lose_it():
    first = with_ipv6("/64#1")

    assert judged(example(), first) == judged(first, first) == []
    for after in (with_ipv6("/64#2"), example()):
        [refusal] = judged(first, after)
        assert "us-east-1a cannot move from /64#1" in refusal


def test_running_control_planes_are_not_put_behind_a_name_that_they_do_not_keep():
    direct, renamed = without_balancer(), without_balancer(masterPublicName="k8s.example.com")
    never_booted = World(0, workers=0)

    for before, after in [(example(), direct), (direct, renamed)]:
        [refusal] = judged(before, after)
        assert "add spec.api.loadBalancer" in refusal
        assert judged(before, after, never_booted) == []
    assert judged(direct, example()) == judged(direct, direct) == []


@pytest.mark.parametrize(
    ("name", "called"),
    [
        ("kubernetes-ca", "the cluster's CA"),
        ("apiserver-aggregator-ca", "the front proxy's CA"),
        ("etcd-clients-ca", "etcd's CA"),
        ("service-account", "the service-account key"),
    ],
)
def test_a_new_authority_is_refused_without_showing_it(name, called):
    brought = with_keyset(authority(), name)

    [refusal] = judged(example(), brought)

    assert called in refusal
    assert authority()[1].splitlines()[1] not in facts(brought).model_dump_json()
    assert judged(brought, brought) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"kubernetesVersion": "1.34.0"},
        {"kubernetesVersion": "1.33.1"},
        {"networking": {"cni": {}}},
        {"serviceClusterIPRange": "100.64.0.0/13"},
        etcd(MEMBER | {"volumeSize": 40, "volumeType": "io2"}),
        etcd(MEMBER, MEMBER | {"name": "b"}, MEMBER | {"name": "c"}),
    ],
)
def test_a_safe_change_passes(changes):
    assert judged(at("1.33.5"), example(**{"kubernetesVersion": "1.33.5", **changes})) == []


def test_aws_is_not_asked_about_an_everyday_change():
    world = World(1)

    judged(example(), example(groups={"nodes": {"machineType": "m7i.large"}}), world)

    assert not world.calls


def test_an_unfinished_upgrade_can_be_called_off_but_not_leapt_over():
    world = running(at("1.34.0"), at("1.33.5"), at("1.33.5"))

    assert judged(at("1.34.0"), at("1.33.5"), world) == []
    [refusal] = judged(at("1.34.0"), at("1.35.0"), world)
    assert "the control plane runs 1.33" in refusal


def test_workers_are_not_left_more_than_three_versions_behind():
    world = World(1)
    for each in world.instances.values():
        each.template = replace(
            each.template, version="1.35.0" if each.is_control_plane else "1.32.0"
        )

    [refusal] = judged(at("1.35.0"), at("1.36.0"), world)

    assert "workers on 1.32" in refusal


def test_what_a_failed_update_never_made_can_be_taken_back():
    too_large = example(**etcd(MEMBER | {"volumeSize": 20000}))
    unmade = example(**etcd(MEMBER, MEMBER | {"name": "b"}, MEMBER | {"name": "c"}))

    assert judged(too_large, example()) == judged(unmade, example()) == []


def test_a_cluster_that_never_had_a_machine_may_still_change_what_machines_fix():
    changed = example(podCIDR="100.112.0.0/12", networking={"calico": {}})
    unborn, asleep = World(0, workers=0), World(0, workers=0)
    unborn.aws.objects["state/objects.json"] = asleep.aws.objects["state/etcd/main.json"] = b"{}"

    assert judged(example(), changed, unborn) == []
    assert len(judged(example(), changed, asleep)) == 2


def test_a_fact_that_only_one_side_has_turns_no_other_check_off():
    old, new = facts(example(**subnet())), facts(example(**subnet(cidr="172.20.64.0/19")))

    def later(each):
        return each.model_copy(update={"fixed": each.fixed | {"a later fact": "1"}})

    for pair in [(old, later(new)), (later(old), new)]:
        [refusal] = judged(*pair)
        assert "cut its machines off" in refusal


@pytest.mark.parametrize("spec", [example(), example("prod"), calico()])
def test_the_facts_of_the_first_release_are_no_reason_to_refuse(spec):
    assert judged(of_first_release(spec), spec, running(spec)) == []


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        (subnet(), subnet(type="Private", egress="tgw-1"), "between public and private"),
        (subnet(), subnet(id="subnet-1"), "from the cluster's own to subnet-1"),
        (subnet(id="subnet-1"), subnet(id="subnet-2"), "from subnet-1 to subnet-2"),
        (
            {"subnets": [*subnet()["subnets"], *subnet(name="b", cidr="172.20.0.0/24")["subnets"]]},
            {"subnets": [*subnet()["subnets"], *subnet(name="c", cidr="172.20.0.0/24")["subnets"]]},
            "b cannot be renamed",
        ),
    ],
)
def test_a_subnet_stays_what_it_is(before, after, complaint):
    [refusal] = judged(example(**before), example(**after))

    assert complaint in refusal


def test_moving_a_nat_gateway_must_be_confirmed():
    def behind(*utilities):
        ranges = {"own": "172.20.32.0/19", "a": "172.20.0.0/24", "m": "172.20.1.0/24"}
        ranges["z"] = "172.20.2.0/24"
        kinds = {"own": "Private"} | dict.fromkeys(utilities, "Utility")
        subnets = [
            Subnet(name=name, zone="us-east-1a", type=kind, cidr=ranges[name])
            for name, kind in kinds.items()
        ]
        return facts(example()).model_copy(update={"nat_subnets": nat_subnets(subnets, ipv6=False)})

    [refusal] = judged(behind("m"), behind("a", "m"))

    assert "moves from m to a" in refusal
    assert verdict(behind("m"), behind("a", "m"), None, ["natGateway.us-east-1a=a"]).refused == []
    assert judged(behind("m"), behind("m", "z")) == []
    assert judged(facts(example()), behind("m")) == []


def test_a_key_may_come_from_elsewhere_if_the_cluster_already_has_it():
    own, other = holding({"ca.key": authority()[1]}), holding({"ca.key": authority("rsa")[1]})

    assert judged(example(), with_keyset(authority()), own) == []
    assert judged(example(), with_keyset(authority()), other)
    assert judged(with_keyset(authority()), example(), own)


def test_a_certificate_can_be_renewed_under_its_own_subject_only():
    key = load_pem_private_key(authority()[1].encode(), None)
    first, renewed, renamed = (with_keyset(certificate(n, key=key)) for n in ("a", "a", "b"))

    assert judged(first, renewed) == []
    [refusal] = judged(first, renamed)
    assert "the subject of the cluster's CA" in refusal


@pytest.mark.parametrize("after", [{"ipam": "eni"}, {"extraConfig": {"ipam": "cluster-pool"}}])
def test_pods_keep_the_source_of_their_addresses(after):
    found = judged(cilium(), cilium(**after))

    assert "Cilium's ipam: kubernetes cannot become" in found[0]


@pytest.mark.parametrize(
    ("before", "after", "key"),
    [
        (cilium(), cilium(tunnel="geneve"), "cilium.tunnel-protocol=geneve"),
        (cilium(), cilium(tunnel="disabled"), "cilium.routing-mode=native"),
        (cilium(), cilium(extraConfig={"tunnel-port": "4789"}), "cilium.tunnel-port=4789"),
        (cilium(), cilium(enableNodePort=True), "cilium.kube-proxy-replacement=true"),
        (cilium(enableEncryption=True), cilium(), "cilium.enable-ipsec=false"),
        (cilium(clusterName="a"), cilium(clusterName="a", clusterID=7), "cilium.cluster-id=7"),
        (
            example(),
            example(api={"loadBalancer": {"type": "Internal"}}),
            "api.loadBalancer.type=Internal",
        ),
        (calico(), calico(encapsulationMode="vxlan"), "calico.encapsulation=VXLAN"),
        (cached(), cached(localIP="169.254.20.11"), "nodeLocalDNS.localIP=169.254.20.11"),
        (example(), example(kubelet={"rootDir": "/data/k"}), "kubelet.rootDir=/data/k"),
        (
            example(),
            example(kubeControllerManager={"nodeCIDRMaskSize": 23}),
            "kubeControllerManager.nodeCIDRMaskSize=23",
        ),
        (
            example(),
            example(kubeScheduler={"leaderElection": {"leaderElectResourceName": "mine"}}),
            "lease.kube-scheduler=kube-system/mine",
        ),
        (
            example(),
            example(kubeAPIServer={"serviceNodePortRange": "31000-32767"}),
            "serviceNodePortRange=31000-32767",
        ),
        (
            example(),
            example(groups={"nodes": {"securityGroupOverride": "sg-1"}}),
            "securityGroupOverride=sg-1",
        ),
    ],
)
def test_a_change_that_costs_traffic_waits_to_be_confirmed_by_name(before, after, key):
    [refusal] = verdict(before, after, confirmed=["something else"]).refused
    confirmed = verdict(before, after, confirmed=[key])

    assert f'add "{key}" to `confirmed`' in refusal
    assert (confirmed.refused, len(confirmed.said)) == ([], 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (cilium(), cilium(tunnel="vxlan", hubble={}, chainingMode="portmap", debug=True)),
        (cilium(), example(networking={"cni": {}})),
        (example(networking={"amazonvpc": {}}), example(networking={"cni": {}})),
        (calico(), calico(ipipMode="Always", wireguardEnabled=True, bpfEnabled=True)),
        (example(), cached()),
        (cached(), example()),
        (example(), example(kubeAPIServer={"serviceNodePortRange": "20000-32767"})),
        (example(), example(kubeControllerManager={"nodeCIDRMaskSize": 24})),
        (example(), example(kubeControllerManager={"clusterCIDR": "100.96.0.0/11"})),
        (example(), example(groups={"control-plane-a": {"securityGroupOverride": "sg-1"}})),
        (example(), example(groups={"b": {"role": "Node", "securityGroupOverride": "sg-1"}})),
    ],
)
def test_an_ordinary_step_needs_no_confirmation(before, after):
    assert judged(before, after, running(before)) == []
