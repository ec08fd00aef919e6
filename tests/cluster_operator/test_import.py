from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from pulumi_kops import SpecError, import_cluster_operator, load
from pulumi_kops.cli import app

EXAMPLE = Path(__file__).with_name("meadow.yaml")
ZONES = ["eu-west-3a", "eu-west-3b"]
DEPLOYMENT, VERSION = yaml.safe_load_all(EXAMPLE.read_text())
MASTER, FRONT = DEPLOYMENT["spec"]["machineSets"]


def deployment(**changes):
    return DEPLOYMENT | {"spec": DEPLOYMENT["spec"] | changes}


def in_aws(**keys):
    return deployment(hardware={"aws": {"region": "eu-west-3", **keys}})


@pytest.fixture
def imported(tmp_path):
    def run(*documents, **options):
        path = tmp_path / "cluster.yaml"
        path.write_text(yaml.safe_dump_all(documents, sort_keys=False))
        options = {"kubernetes_version": "1.34.3", "zones": ZONES} | options
        return import_cluster_operator(path, **options)

    return run


def outline(spec):
    return {
        g.name: (g.spec.role, g.spec.sizes, g.spec.machine_type, g.spec.image)
        for g in spec.instance_groups
    }


def test_machine_sets_become_groups_with_their_sizes_hardware_and_images(imported):
    spec = imported(DEPLOYMENT, VERSION)

    assert outline(spec) == {
        "control-plane-eu-west-3a": ("ControlPlane", (1, 1), "t3.medium", "ami-0c000000000000003"),
        "front": ("Node", (1, 1), "c6i.large", "ami-0c000000000000002"),
    }
    assert spec.group("front").spec.node_labels == {
        "example.com/side": "front",
        "node-role.kubernetes.io/infra": "true",
    }


def test_the_early_schemas_settings_carry_over(imported):
    spec = imported(deployment(clusterID="meadow-abcde"), VERSION, domain="example.com")

    assert (spec.name, spec.region) == ("meadow-abcde.example.com", "eu-west-3")
    assert (spec.pod_cidr, spec.service_cidr) == ("10.40.0.0/16", "10.32.0.0/16")
    assert spec.cluster.spec.ssh_key_name == "gardener"


def test_the_late_schemas_settings_carry_over(imported):
    network = {"pods": {"cidrBlocks": ["10.8.0.0/14"]}, "serviceDomain": "svc.farm.local"}
    tainted = FRONT | {"nodeTaints": [{"key": "a", "value": "b", "effect": "NoSchedule"}]}
    late = deployment(config={}, networkConfig=network, machineSets=[MASTER, tainted])

    spec = imported(late, VERSION)

    assert (spec.pod_cidr, spec.service_cidr) == ("10.8.0.0/14", "172.30.0.0/16")
    assert spec.cluster.spec.cluster_dns_domain == "farm.local"
    assert spec.group("front").spec.taints == ("a=b:NoSchedule",)


def test_masters_take_the_zones_in_turn_each_as_an_etcd_member(imported):
    spec = imported(deployment(machineSets=[MASTER | {"size": 3}, FRONT]), VERSION)

    members = spec.cluster.spec.etcd_clusters[0].etcd_members
    assert [spec.zone_of(member) for member in members] == [*ZONES, ZONES[0]]


def test_a_range_as_the_vpcs_subnet_becomes_the_vpcs(imported):
    assert imported(in_aws(vpcSubnet="10.1.0.0/16"), VERSION).network_cidr == "10.1.0.0/16"


def test_every_field_that_does_not_carry_over_is_reported_with_its_line(imported):
    lossy = in_aws(vpcName="shared", vpcSubnet="east", sshUser="ops") | {"status": {"ready": True}}
    secret = {"kind": "Secret", "metadata": {"name": "aws"}}

    spec = imported(lossy, VERSION, secret)

    dropped = [each for each in spec.warnings if each.reason.startswith("not carried over: ")]
    assert all(each.line for each in dropped)
    assert [each.path.rpartition(".")[2] or each.document for each in dropped] == [
        *("vpcName", "vpcSubnet", "sshUser", "status"),
        *("version", "regionAMIs[0]", "Secret aws"),
    ]


@pytest.mark.parametrize(
    ("documents", "words"),
    [
        ([deployment(machineSets=[FRONT]), VERSION], "no machine set has the nodeType Master"),
        ([deployment(machineSets=[MASTER, MASTER]), VERSION], "a second Master set"),
        ([deployment(machineSets=[MASTER | {"size": 2}]), VERSION], "an odd number"),
        ([deployment(machineSets=[MASTER, FRONT, FRONT]), VERSION], "another group is named front"),
        ([deployment(defaultHardwareSpec={}), VERSION], "no instance type"),
        ([deployment(machineSet=[]), VERSION], "did you mean machineSets?"),
        ([DEPLOYMENT, VERSION | {"spec": {}}], "no AMI for eu-west-3"),
        ([DEPLOYMENT], "no ClusterVersions are named 'farm/current'"),
        ([DEPLOYMENT, DEPLOYMENT, VERSION], "a second cluster"),
        ([DEPLOYMENT | {"metadata": {"name": "A b"}}, VERSION], "'A b' is no name"),
        ([VERSION], "no cluster to import"),
        ([{"kind": "Template"}], "oc process"),
        ([{"apiVersion": "kops/v1alpha2", "kind": "Cluster"}], "pulumi-kops migrate"),
        ([in_aws(vpcSubnet="10.32.0.0/16"), VERSION], "overlap"),
    ],
)
def test_a_definition_that_makes_no_cluster_is_refused(imported, documents, words):
    with pytest.raises(SpecError) as raised:
        imported(*documents)

    assert words in str(raised.value)


def test_zones_must_be_in_the_region(imported):
    with pytest.raises(SpecError, match="'us-east-1a' is no zone of the cluster's region"):
        imported(DEPLOYMENT, VERSION, zones=["us-east-1a"])


def test_an_image_of_the_callers_needs_no_cluster_version(imported):
    spec = imported(DEPLOYMENT, image="ami-0d000000000000001")

    assert {group.spec.image for group in spec.instance_groups} == {"ami-0d000000000000001"}


def test_lists_and_gos_field_names_give_the_same_spec(imported):
    def as_in_go(value):
        if isinstance(value, list):
            return list(map(as_in_go, value))
        if not isinstance(value, dict) or "example.com/side" in value:
            return value
        return {key[0].upper() + key[1:]: as_in_go(item) for key, item in value.items()}

    listed = {"kind": "ClusterVersionList", "items": [VERSION]}

    assert imported(as_in_go(DEPLOYMENT), listed) == imported(DEPLOYMENT, VERSION)


def machine_config(name, machines, **more):
    return {
        "kind": "AWSMachineProviderConfig",
        "metadata": {"name": f"meadow-{name}"},
        "clusterID": "meadow",
        "hardware": {"aws": {"instanceType": "t3.medium"}},
        **{key: value for key, value in machines.items() if key != "shortName"},
        **more,
    }


def test_a_cluster_provider_config_is_a_deployment_without_the_spec_level(imported):
    config = {"kind": "AWSClusterProviderConfig", "metadata": DEPLOYMENT["metadata"]}

    assert imported(config | DEPLOYMENT["spec"], VERSION) == imported(DEPLOYMENT, VERSION)


def test_machine_provider_configs_alone_make_a_cluster(imported):
    shared = {"clusterHardware": {"aws": {"region": "eu-west-3"}}}
    master = machine_config("master", MASTER, clusterVersionRef={"name": "current"}, **shared)
    front = machine_config("front", FRONT, vmImage={"awsImage": "ami-0c000000000000002"}, **shared)

    assert outline(imported(master, front, VERSION)) == outline(imported(DEPLOYMENT, VERSION))


def test_a_late_cluster_provider_config_takes_its_machines_from_their_configs(imported):
    config = {
        "kind": "AWSClusterProviderConfig",
        "metadata": {"name": "meadow"},
        "hardware": {"region": "eu-west-3"},
    }
    machines = [machine_config("master", MASTER), machine_config("front", FRONT)]

    spec = imported(config, *machines, image="ami-0d000000000000001")

    assert list(outline(spec)) == ["control-plane-eu-west-3a", "front"]


def test_the_command_prints_a_commented_spec_that_loads_and_reports_on_stderr(tmp_path):
    options = ["--kubernetes-version", "1.34.3", "--zones", ",".join(ZONES)]

    result = CliRunner().invoke(app, ["import", str(EXAMPLE), *options])

    (tmp_path / "spec.yaml").write_text(result.stdout)
    assert result.stdout.startswith("# Imported from")
    assert load(tmp_path / "spec.yaml").name == "meadow.k8s.local"
    assert (
        f"{EXAMPLE}:12: ClusterDeployment meadow: spec.hardware.aws.accountSecret" in result.stderr
    )
