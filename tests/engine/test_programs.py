"""The components in programs other than the project's own."""

from pathlib import Path

import pytest
import yaml

from pulumi_kops import layout
from tests.engine.harness import ROOT, Stack, eventually
from tests.engine.survey import survey, tags_of

pytestmark = pytest.mark.engine

NAMES = ("blue", "green")


@pytest.fixture(scope="module")
def pair(sandbox, tmp_path_factory):
    """Twins of the `dev` cluster, except that `green` has a DNS record and no load balancer."""
    folder = tmp_path_factory.mktemp("two-clusters")
    for name in NAMES:
        cluster, *groups = yaml.safe_load_all((ROOT / "stacks/dev.yaml").read_text())
        cluster["metadata"]["name"] = f"{name}.example.com"
        if name == "green":
            cluster["spec"] |= {"api": {"dns": {}}, "topology": {"dns": {"type": "Public"}}}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump_all([cluster, *groups]))
    program = Path(__file__).with_name("programs") / "two_clusters.py"
    stack = Stack.of_program(sandbox, folder, program, {"aws:region": "us-east-1"})
    stack.up()
    yield stack, stack.outputs()
    stack.destroy()


def instance_ids(sandbox, name, role=""):
    instances = sandbox.cloud.inventory().instances
    own = [i for i in instances if i.tags.get(layout.CLUSTER_TAG) == f"{name}.example.com"]
    return {i.id for i in own if not role or layout.ROLE_TAG_PREFIX + role in i.tags}


def node_names(stack, kubeconfig):
    return {node["metadata"]["name"] for node in stack.kubectl(kubeconfig, "get", "nodes")["items"]}


@pytest.mark.parametrize("name", NAMES)
def test_two_clusters_in_one_program_each_have_their_own_api_and_nodes(sandbox, pair, name):
    stack, kubeconfigs = pair

    identity = stack.kubectl(kubeconfigs[name], "get", "configmap", "identity")

    assert identity["data"] == {"cluster": name}
    eventually(lambda: node_names(stack, kubeconfigs[name]) == instance_ids(sandbox, name))


@pytest.mark.parametrize("name", NAMES)
def test_a_replaced_control_plane_is_reached_again_with_the_same_data(sandbox, pair, name):
    stack, kubeconfigs = pair
    [old] = instance_ids(sandbox, name, "control-plane")

    sandbox.cloud.client("ec2").terminate_instances(InstanceIds=[old])

    def leads_to_replacement():
        host = yaml.safe_load(kubeconfigs[name])["clusters"][0]["cluster"]["server"]
        try:
            return sandbox.cloud.resolve(host.removeprefix("https://"), layout.API_PORT)
        except ConnectionError:
            return False

    assert eventually(leads_to_replacement)[0].instance_id != old
    eventually(lambda: node_names(stack, kubeconfigs[name]) == instance_ids(sandbox, name))
    assert stack.kubectl(kubeconfigs[name], "get", "configmap", "identity")["data"]


def test_components_work_alone_under_an_explicit_provider(sandbox):
    stack = Stack(sandbox, ROOT / "examples/components")

    stack.up()

    outputs, account = stack.outputs(), survey(sandbox, "eu-north-1")
    [instance] = account["instances"]
    assert instance["VpcId"] == outputs["vpcId"]
    assert instance["Architecture"] == "arm64"
    assert tags_of(instance)["aws:autoscaling:groupName"] == outputs["autoscalingGroup"]
