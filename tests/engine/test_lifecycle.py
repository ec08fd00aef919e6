"""The `dev` and `prod` stacks, from the first preview to an empty account.

Each stack lives its life once, in a sandbox of its own. The tests judge what was seen on the way.
"""

import base64
import json
import re
from types import SimpleNamespace

import pytest

from pulumi_kops import layout
from pulumi_kops.sandbox.session import open_sandbox
from pulumi_kops.spec import load
from tests.engine import sleeping
from tests.engine.adopting import adopt
from tests.engine.harness import ROOT, Stack, eventually
from tests.engine.survey import survey, tags_of
from tests.policy.test_check import FIXED_DAY

pytestmark = pytest.mark.engine

STACKS = ROOT / "stacks"
POLICY_PACK = ["--policy-pack", str(ROOT / "policies")]


@pytest.fixture(scope="module", params=["dev", "prod"])
def life(request, tmp_path_factory):
    original = STACKS / f"{request.param}.yaml"
    seen = SimpleNamespace(spec=load(original), files_before=config_files())
    with open_sandbox() as sandbox:
        stack = Stack(sandbox, name=request.param)

        def account():
            return survey(sandbox, seen.spec.region)

        def nodes():
            return stack.kubectl(seen.outputs["kubeconfig"], "get", "nodes")["items"]

        profile = policy_profile(request.param, tmp_path_factory.mktemp("profile"))
        seen.first_preview = stack.preview(*POLICY_PACK, f"--policy-pack-config={profile}")
        seen.judgement, seen.after_preview = stack.events, account()
        seen.up, seen.built, seen.outputs = stack.up(), account(), stack.outputs()
        seen.nodes = eventually(lambda: all_joined(nodes(), seen.built))
        seen.deployments = stack.kubectl(seen.outputs["kubeconfig"], "get", "deployments", "-A")
        seen.state = stack.pulumi("stack", "export")
        stored = sandbox.cloud.client("s3").get_object(
            Bucket=seen.outputs["bucket"], Key=layout.KEYS_KEY
        )
        seen.keys = json.load(stored["Body"])
        if request.param == "prod":  # dev is refreshed after its adoption, and in its sleep
            stack.refresh()
        seen.second_preview = stack.preview("--expect-no-changes")
        seen.refusal = stack.pulumi("destroy", "--yes", "--skip-preview", fails=True)
        seen.after_refusal = account()
        if request.param == "dev":  # from here on its cluster is another stack's
            folder = tmp_path_factory.mktemp("heir")
            seen.adoption = adopt(stack, seen.spec, folder, spec=original, protectData="true")
            stack = seen.adoption.stack

        larger = tmp_path_factory.mktemp("spec") / "larger.yaml"
        text, config = with_one_more_node(original.read_text()), {}
        seen.new_tags = {}
        if request.param == "dev":  # prod shows what a resize alone changes
            text = text.replace("spec:\n", "spec:\n  cloudLabels: {team: web}\n", 1)
            config = {"aws:defaultTags": json.dumps({"tags": {"payer": "shop", "team": "any"}})}
            seen.new_tags = {"team": "web", "payer": "shop"}
        larger.write_text(text)
        stack.configure(spec=larger, protectData="false", **config)
        seen.resize, seen.resized = stack.up(), account()
        seen.nodes_resized = eventually(lambda: all_joined(nodes(), seen.resized))
        if request.param == "dev":  # and it is destroyed in its sleep
            sleeping.scale_to_nothing_and_update(stack)
            sleeping.sleep_refresh_and_preview(stack)
        stack.destroy()
        seen.destroyed = account()
    return seen


def policy_profile(stack, folder):
    if stack == "dev":
        return ROOT / "policies/baseline.json"
    production = json.loads((ROOT / "policies/production.json").read_text())
    production |= {rule: production[rule] | day for rule, day in FIXED_DAY.items()}
    (folder / "production.json").write_text(json.dumps(production))
    return folder / "production.json"


def config_files():
    return {file.name: file.read_bytes() for file in STACKS.glob("Pulumi.*")}


def with_one_more_node(text):
    return re.sub(r"minSize: (\d+)", lambda size: f"minSize: {int(size[1]) + 1}", text, count=1)


def joining(account):
    bastion = layout.ROLE_TAG_PREFIX + "bastion"
    return {i["InstanceId"]: i for i in account["instances"] if bastion not in tags_of(i)}


def all_joined(nodes, account):
    return {node["metadata"]["name"] for node in nodes} == set(joining(account)) and nodes


def etcd_volumes(account):
    prefix = layout.ETCD_TAG_PREFIX
    return [v for v in account["volumes"] if any(key.startswith(prefix) for key in tags_of(v))]


def test_the_first_preview_shows_all_that_up_creates_and_creates_nothing(life):
    assert life.first_preview == life.up
    assert list(life.up) == ["create"]
    assert not any(life.after_preview.values())


def test_prod_passes_production_and_dev_the_baseline(life):
    [summary] = (each["summaryEvent"] for each in life.judgement if "summaryEvent" in each)
    findings = [each["policyEvent"] for each in life.judgement if "policyEvent" in each]
    allowed = {"advisory"} if life.spec.name.startswith("dev.") else set()

    assert "pulumi-kops" in str(summary["PolicyPacks"])
    assert {each["enforcementLevel"] for each in findings} == allowed
    assert "can't run policy" not in str(life.judgement)


def test_each_group_runs_at_its_minimum_size(life):
    running = [tags_of(instance)[layout.GROUP_TAG] for instance in life.built["instances"]]
    sizes = {tags_of(group)[layout.GROUP_TAG]: group["MinSize"] for group in life.built["groups"]}

    assert set(sizes) == {group.name for group in life.spec.instance_groups}
    assert {name: running.count(name) for name in sizes} == sizes


def test_only_machines_in_public_subnets_have_public_addresses(life):
    private = {
        subnet.cidr for subnet in life.spec.subnets_by_name.values() if subnet.type == "Private"
    }
    cidrs = {subnet["SubnetId"]: subnet["CidrBlock"] for subnet in life.built["subnets"]}

    for instance in joining(life.built).values():
        is_private = cidrs[instance["SubnetId"]] in map(str, private)
        assert ("PublicIpAddress" not in instance) == is_private


def test_each_control_plane_has_two_encrypted_etcd_volumes_in_its_zone(life):
    role = layout.ROLE_TAG_PREFIX + "control-plane"
    zones = [
        i["Placement"]["AvailabilityZone"] for i in life.built["instances"] if role in tags_of(i)
    ]
    volumes = etcd_volumes(life.built)

    assert sorted(volume["AvailabilityZone"] for volume in volumes) == sorted(zones * 2)
    assert volumes
    assert all(volume["Encrypted"] for volume in volumes)


def test_the_kubeconfig_reaches_nodes_with_their_groups_labels_and_taints(life):
    for node in life.nodes:
        instance = joining(life.built)[node["metadata"]["name"]]
        is_control_plane = layout.ROLE_TAG_PREFIX + "control-plane" in tags_of(instance)
        taints = [taint["key"] for taint in node["spec"].get("taints", [])]

        assert ("node-role.kubernetes.io/control-plane" in taints) == is_control_plane
        assert (
            "node-role.kubernetes.io/control-plane" in node["metadata"]["labels"]
        ) == is_control_plane
        assert (
            node["status"]["nodeInfo"]["kubeletVersion"]
            == f"v{life.spec.cluster.spec.kubernetes_version}"
        )


def test_the_cloud_controller_is_deployed(life):
    pods = [deployment["spec"]["template"]["spec"] for deployment in life.deployments["items"]]

    assert any("cloud-controller-manager" in pod["containers"][0]["image"] for pod in pods)


def test_the_exported_state_shows_no_private_key(life):
    texts = [life.state, *map(decoded, re.findall(r"[A-Za-z0-9+/]{80,}={0,2}", life.state))]
    secrets = [
        max(text.splitlines(), key=len) for name, text in life.keys.items() if name.endswith(".key")
    ]

    assert any("BEGIN CERTIFICATE" in text for text in texts), "the search does not see plain text"
    assert [s for s in ["PRIVATE KEY", *secrets] if any(s in text for text in texts)] == []


def decoded(text):
    return base64.b64decode(text.rstrip("=")[: len(text.rstrip("=")) // 4 * 4]).decode("latin-1")


def test_a_second_preview_is_empty(life):
    assert life.second_preview == {}


def test_a_resize_only_updates_and_adds_one_node(life):
    updated = [step.partition("::")[0] for step in life.resize["update"] if step[:4] == "aws:"]

    assert list(life.resize) == ["update"]
    # The same update ends the protection, which only lets the bucket be emptied.
    if not life.new_tags:
        assert sorted(updated) == ["aws:autoscaling/group:Group", "aws:s3/bucket:Bucket"]
    assert set(joining(life.built)) < set(joining(life.resized))
    assert len(life.nodes_resized) == len(life.nodes) + 1


def test_labels_and_default_tags_reach_all_that_runs_and_replace_none_of_it(life):
    wanted = {**life.spec.cluster.spec.cloud_labels, **life.new_tags}
    machines, disks = life.resized["instances"], life.resized["volumes"]
    attached = {nic["NetworkInterfaceId"] for each in machines for nic in each["NetworkInterfaces"]}
    interfaces = [i for i in life.resized["interfaces"] if i["NetworkInterfaceId"] in attached]
    tagged = [*machines, *disks, *({"Tags": each["TagSet"]} for each in interfaces)]

    assert wanted
    assert len(disks) > len(machines) == len(interfaces)
    assert [each for each in map(tags_of, tagged) if not wanted.items() <= each.items()] == []
    for kind, key in (("instances", "InstanceId"), ("volumes", "VolumeId")):
        assert {each[key] for each in life.built[kind]} < {each[key] for each in life.resized[kind]}


def test_a_protected_cluster_loses_nothing_to_a_destroy_even_without_a_preview(life):
    assert "protect_data" in life.refusal
    assert " deleted (" not in life.refusal
    assert life.after_refusal == life.built


@pytest.mark.parametrize("life", ["dev"], indirect=True)
def test_a_new_stack_adopts_the_cluster_as_it_is_and_the_former_is_refused(life):
    seen = life.adoption

    assert "resource 'dev' in stack organization/dev" in seen.said
    assert set(seen.up) <= {"import", "create", "update"}
    assert seen.before == seen.after == seen.with_old_kubeconfig
    assert {kind for kind, *_ in seen.after["objects"]} == {"Node", "Secret", "Deployment"}
    assert seen.preview == {}
    assert "belongs to resource 'heir' in stack organization/heir" in seen.refusal


def test_destroy_without_protection_empties_the_account(life):
    assert {kind: left for kind, left in life.destroyed.items() if left} == {}


def test_the_work_tree_is_left_as_it_was(life):
    assert config_files() == life.files_before
