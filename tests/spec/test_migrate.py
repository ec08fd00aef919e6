import json
import re
from pathlib import Path

import pytest
import yaml

from pulumi_kops.spec import SpecError
from pulumi_kops.spec.migrate import migrate
from pulumi_kops.spec.migrate.splitting import drafts_of
from pulumi_kops.spec.reading.sources import Source
from pulumi_kops.spec.versions import NEWEST
from tests.spec.support import documents, etcd, loaded, migrated, problems, spec_text

OLD = Path(__file__).with_name("old.yaml").read_text()
V1ALPHA1 = """\
apiVersion: kops/v1alpha1
kind: Cluster
metadata: {name: old.example.com}
spec:
  adminAccess: [10.0.0.0/8]
  kubernetesVersion: 1.4.6
  networkCIDR: 172.20.0.0/16
  topology: {masters: private, nodes: private}
  etcdClusters:
  - name: main
    etcdMembers:
    - name: a
      zone: us-east-1a
  zones:
  - {name: us-east-1a, cidr: 172.20.4.0/22, privateCIDR: 172.20.32.0/19}
---
apiVersion: kops/v1alpha1
kind: InstanceGroup
metadata: {name: master-us-east-1a}
spec: {role: Master, zones: [us-east-1a]}
---
apiVersion: kops/v1alpha1
kind: InstanceGroup
spec: {role: Node, zones: [us-east-1a]}
"""


def run(text):
    return migrate([Source("old.yaml", text)])


def test_an_old_spec_becomes_one_without_problems():
    result = run(OLD)
    spec = loaded(result.text)

    assert result.problems == problems(result.text) == []
    assert str(spec.kubernetes_version) == NEWEST.kubernetes
    assert (spec.dns_type, spec.load_balancer.class_) == ("None", "Network")
    assert spec.pod_network == "cilium"
    assert [group.spec.image for group in spec.instance_groups] == [None, None]
    assert "role: Master" not in result.text


def leaves(value, path=""):
    if isinstance(value, dict) and value:
        return {k: v for key in value for k, v in leaves(value[key], f"{path}.{key}").items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {
            k: v for i, item in enumerate(value) for k, v in leaves(item, f"{path}[{i}]").items()
        }
    return {} if value == {} else {path[1:]: value}


def test_every_difference_is_listed():
    result = run(OLD)
    listed = tuple(re.findall(r"(?:spec|apiVersion)\S*", " ".join(c.what for c in result.changes)))

    pairs = zip(*(yaml.load_all(text, yaml.BaseLoader) for text in (OLD, result.text)), strict=True)
    for before, after in ((leaves(a), leaves(b)) for a, b in pairs):
        differing = [path for path in before | after if before.get(path) != after.get(path)]
        assert differing
        assert [path for path in differing if not path.startswith(listed)] == []


def test_a_change_names_the_users_line_and_its_reason():
    [change] = [change for change in run(OLD).changes if change.what == "removed spec.configBase"]

    assert "configBase" in OLD.splitlines()[change.line - 1]
    assert "state is Pulumi's" in change.reason


@pytest.mark.parametrize("form", ["{line} # note {n}.", "# note {n}.\n{line}"])
@pytest.mark.parametrize(
    "text", [OLD[: OLD.index("  additionalUserData")] + "  role: Node\n", V1ALPHA1]
)
def test_every_comment_is_kept(text, form):
    lines = text.splitlines()
    commented = "".join(form.format(line=line, n=n) + "\n" for n, line in enumerate(lines))

    result = run(commented)

    assert sorted(map(int, re.findall(r"note (\d+)\.", result.text))) == list(range(len(lines)))
    assert loaded(result.text) == migrated(text)


def test_a_comment_stays_with_its_key():
    assert "  # One member is enough for us.\n  etcdClusters:\n" in run(OLD).text


def test_a_current_spec_is_printed_as_it_is():
    current = run(OLD).text

    assert run(current) == (current, [], [])


def test_scalars_are_written_back_as_they_were():
    written = (
        "  cloudLabels: {a: 1.10, b: 0640, c: True, d: 'no'}\n  warmPool: null\n  role: Node\n"
    )

    assert written in run(spec_text(nodes={"x": 1}).replace("  role: Node\n", written)).text


def test_a_misspelt_key_is_not_put_into_force_unless_only_its_case_is_wrong():
    cluster = migrated(OLD).cluster.spec

    assert (cluster.ssh_access, cluster.kubernetes_api_access) == ((), ("0.0.0.0/0",))


def test_v1alpha1_zones_become_subnets():
    spec = migrated(V1ALPHA1)

    assert [(subnet.name, subnet.type, subnet.cidr) for subnet in spec.subnets] == [
        ("us-east-1a", "Private", "172.20.32.0/19"),
        ("utility-us-east-1a", "Utility", "172.20.4.0/22"),
    ]
    assert (
        spec.cluster.spec.ssh_access == spec.cluster.spec.kubernetes_api_access == ("10.0.0.0/8",)
    )
    assert spec.group("nodes-0").spec.subnets == ("us-east-1a",)


@pytest.mark.parametrize(
    ("old", "new", "subnets"),
    [
        ("masters: private", "masters: public", [("Public", None)]),
        ("privateCIDR", "egress: nat-1, privateCIDR", [("Private", "nat-1"), ("Utility", None)]),
        (
            "cidr: 172.20.4.0/22",
            "egress: External",
            [("Private", "External"), ("Utility", "External")],
        ),
        ("privateCIDR", "id: subnet-1, privateCIDR", [("Private", None), ("Utility", None)]),
    ],
)
def test_v1alpha1_zones_are_split_as_kops_split_them(old, new, subnets):
    cluster = next(yaml.safe_load_all(run(V1ALPHA1.replace(old, new)).text))

    assert [(each["type"], each.get("egress")) for each in cluster["spec"]["subnets"]] == subnets


def test_v1alpha1_without_admin_access_was_open_and_the_changes_say_so():
    result = run(V1ALPHA1.replace("  adminAccess: [10.0.0.0/8]\n", ""))

    cluster = loaded(result.text).cluster.spec
    assert cluster.ssh_access == cluster.kubernetes_api_access == ("0.0.0.0/0",)
    assert sum("to everyone" in change.reason for change in result.changes) == 2


@pytest.mark.parametrize(("enable", "name"), [("true", "b.example.com"), ("false", None)])
def test_a_v1alpha1_bastion_counts_only_if_it_was_enabled(enable, name):
    bastion = f"bastion: {{enable: {enable}, name: b.example.com, idleTimeout: 9, machineType: a}}"

    result = run(V1ALPHA1.replace("nodes: private", bastion))

    assert loaded(result.text).cluster.spec.topology.bastion.bastion_public_name == name
    assert "unknown key" not in repr(result.changes)


@pytest.mark.parametrize("api", [{"dns": {}}, {"loadBalancer": {"class": "Classic"}}, None])
def test_a_gossip_cluster_gets_a_network_load_balancer_and_no_dns(api):
    spec = migrated(spec_text(name="a.k8s.local", cluster={"api": api}))

    assert (spec.name, spec.dns_type, spec.load_balancer.class_) == (
        "a.k8s.local",
        "None",
        "Network",
    )


SAVED_AS = {
    "json": json.dumps(documents(cluster={"project": "x"}), indent="\t"),
    "a list": yaml.safe_dump({"kind": "List", "items": documents()}),
    "crlf": spec_text().replace("\n", "\r\n"),
    "markers": f"%YAML 1.1\n--- # first\n{spec_text()}...\n---\n# last\n",
    "groups twice": spec_text(more=documents()[1:]),
    "no groups": yaml.safe_dump(documents()[0]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_result_is_the_same_however_the_spec_was_saved(form):
    assert migrated(SAVED_AS[form]) == loaded()


def test_an_edit_does_not_reach_through_an_alias():
    merged = "  x-shared: &shared {b: c}\n  cloudLabels: {<<: [*own, *shared]}\n  networking:"
    text = spec_text().replace("metadata:\n", "metadata:\n  annotations: &own {Name: a}\n", 1)

    cluster = migrated(text.replace("  networking:", merged)).cluster

    assert (cluster.spec.cloud_labels, cluster.metadata.annotations) == ({"b": "c"}, {"Name": "a"})


@pytest.mark.parametrize(("store", "kept"), [("s3://old/a/etcd", None), ("s3://own", "s3://own")])
def test_backups_never_go_into_the_old_state_store(store, kept):
    clusters = [{**etcd()[0], "backups": {"backupStore": store}}]

    spec = migrated(spec_text(cluster={"configBase": "s3://old/a", "etcdClusters": clusters}))

    assert spec.cluster.spec.etcd_clusters[0].backups.backup_store == kept


def test_a_removed_password_is_not_echoed():
    result = run(spec_text(cluster={"cloudConfig": {"vSpherePassword": "hush"}}))

    assert "hush" not in result.text + repr(result.changes)


@pytest.mark.parametrize(
    "text",
    [
        OLD.replace("  maxSize: 1", "  maxSize: 3"),
        "\n\n" + json.dumps(documents(control_plane={"maxSize": 3}), indent=2),
    ],
    ids=["yaml", "json"],
)
def test_what_only_the_user_can_decide_is_left_with_its_line(text):
    [problem] = run(text).problems

    assert problem.file == "old.yaml"
    assert re.fullmatch(r' *"?maxSize"?: 3', text.splitlines()[problem.line - 1])


def test_a_file_that_is_no_spec_is_refused():
    with pytest.raises(SpecError, match="not a kOps document"):
        run("hello")


def test_a_value_moves_to_a_new_block_and_never_over_another():
    text = "apiVersion: kops/v1alpha2\nkind: Cluster\nspec:\n  a: 0640 # why\n  b: 1\n  c: 2\n"
    [draft], _ = drafts_of([Source("", text)])

    draft.at("spec.a", "").move("spec.x.y")
    draft.at("spec.b", "").move(".c")

    assert draft.text.endswith("spec:\n  # why\n  c: 2\n  x:\n    y: 0640\n")
