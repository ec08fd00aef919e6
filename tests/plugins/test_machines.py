import json

import pytest

from pulumi_kops import Plugins
from tests.planning import example
from tests.plugins.support import (
    PLANE,
    TWO_POOLS,
    WORKERS,
    configs,
    error,
    errors,
    extended,
    file,
    files_of,
    flag,
    flags_of,
    planned,
    plugin,
    role,
    stack,
    written,
)

READ_LOGS = {"effect": "Allow", "actions": ["s3:GetObject"], "resources": ["arn:aws:s3:::logs/*"]}
POLICY = {"policy": {"statements": [READ_LOGS]}}


@pytest.mark.parametrize(
    ("parts", "touched"),
    [
        ({}, set()),
        (file("x"), {WORKERS}),
        (file("x", which="controller"), {PLANE}),
        (file("x", which="etcd"), {PLANE}),
        (role("worker", kubelet={"nodeLabels": {"a": "b"}}), {WORKERS}),
        (role("worker", iam=POLICY), set()),
        (flag("v", "3"), {PLANE}),
        (flag("v", "3", "kubelet"), {PLANE, WORKERS}),
        ({"kubernetes": {"kubeProxy": {"config": {"oomScoreAdj": -900}}}}, {PLANE}),
        (stack(resources={"Topic": {"Type": "AWS::SNS::Topic"}}), set()),
    ],
)
def test_a_plugin_changes_the_configs_of_just_the_groups_that_it_touches(parts, touched):
    before, after = configs(Plugins()), configs(plugin(**parts))

    assert {group for group in before if before[group] != after[group]} == touched


def test_the_order_in_which_plugins_are_given_does_not_matter():
    first, second = plugin("a", **file("1", "/a")), plugin("b", **file("2", "/b"))

    assert configs(first, second) == configs(second, first)


def test_labels_and_gates_reach_the_kubelet_of_either_role():
    kubelet = {"nodeLabels": {"team": "blue"}, "featureGates": {"KubeletPSI": "true"}}

    made = configs(plugin(**role("controller", kubelet=kubelet)))[PLANE]["kubelet"]

    assert made["config"]["featureGates"]["KubeletPSI"] is True
    assert any(each.startswith("--node-labels=") and "team=blue" in each for each in made["flags"])


def test_a_volume_is_mounted_into_the_api_server_at_its_own_path():
    volumes = [{"name": "creds", "path": "/etc/creds", "readOnly": True}]

    made = configs(plugin(kubernetes={"apiserver": {"volumes": volumes}}))[PLANE]

    mounts = made["controlPlane"]["clusterConfiguration"]["apiServer"]["extraVolumes"]
    assert ("/etc/creds", "/etc/creds", True) in [
        (each["hostPath"], each["mountPath"], each["readOnly"]) for each in mounts
    ]


def test_the_controllers_file_wins_over_etcds_with_a_warning():
    roles = {name: {"files": [{"path": "/a", "content": name}]} for name in ("etcd", "controller")}
    demo = plugin(machine={"roles": roles})

    [warning] = extended(demo).warnings

    assert files_of(configs(demo)[PLANE])["/a"]["content"] == "controller"
    assert warning.path == "spec.cluster.machine.roles.etcd.files[0]"


@pytest.mark.parametrize(
    "setting",
    [
        file,
        lambda value: flag("v", value),
        lambda value: role("worker", kubelet={"nodeLabels": {"a": value}}),
        lambda value: role("etcd", systemd={"units": [{"name": "a.service", "content": value}]}),
    ],
)
def test_two_plugins_may_set_one_thing_alike_but_not_differently(setting):
    first = plugin("a", **setting("1"))

    assert configs(first, plugin("b", **setting("1"))) == configs(first)
    assert "set differently by plugin a" in error(first, plugin("b", **setting("2"))).reason


def test_a_conflict_names_both_places(tmp_path):
    text = "cluster:\n  kubernetes:\n    apiserver:\n      flags:\n        - {name: v, value: %s}"
    written(tmp_path, text % 1, "a")

    problem = error(written(tmp_path, text % 2, "b"))

    assert (problem.file, problem.line) == (f"{tmp_path}/b/plugin.yaml", 7)
    assert f"{tmp_path}/a/plugin.yaml:7" in problem.reason


def test_the_spec_wins_over_a_plugin_with_a_warning():
    spec = example(groups={WORKERS: {"nodeLabels": {"team": "red"}}})

    extension = extended(plugin(**role("worker", kubelet={"nodeLabels": {"team": "x"}})), spec=spec)

    assert extension.spec.group(WORKERS).spec.node_labels == {"team": "red"}
    assert "label team" in extension.warnings[0].reason


@pytest.mark.parametrize(
    "parts",
    [
        flag("cloud-provider", "aws"),
        flag("kubeconfig", "/a", "kubelet"),
        role("worker", systemd={"units": [{"name": "kubelet.service", "content": ""}]}),
    ],
)
def test_what_the_cluster_depends_on_cannot_be_replaced(parts):
    assert "own" in error(plugin(**parts)).reason


def test_a_gate_that_would_stop_the_kubelet_is_refused():
    problem = error(plugin(**role("worker", kubelet={"featureGates": {"Accelerators": True}})))

    assert problem.reason == "Kubernetes 1.34 has no feature gate Accelerators"


def test_a_flag_of_the_spec_wins_over_a_plugins():
    demo, spec = plugin(**flag("event-ttl", "1h")), example(kubeAPIServer={"eventTTL": "2h"})

    assert "event-ttl=2h" in flags_of(configs(demo, spec=spec)[PLANE])
    assert "--event-ttl itself" in extended(demo, spec=spec).warnings[0].reason


def test_a_flags_value_is_not_expanded_by_kubernetes():
    assert "a=$$(HOME)" in flags_of(configs(plugin(**flag("a", "$(HOME)")))[PLANE])


def test_a_volume_that_kubeadm_mounts_already_is_not_mounted_twice():
    demo = plugin(kubernetes={"apiserver": {"volumes": [{"path": "/etc/ssl/certs/"}]}})

    assert configs(demo) == configs(Plugins())


def test_admission_plugins_do_not_displace_node_restriction():
    flags = flags_of(configs(plugin(**flag("enable-admission-plugins", "AlwaysPullImages")))[PLANE])

    admission = ",".join(each for each in flags if each.startswith("enable-admission-plugins="))
    assert "NodeRestriction" in admission
    assert "AlwaysPullImages" in admission


def test_oidc_flags_displace_the_configuration_that_excludes_them():
    flags = flags_of(configs(plugin(**flag("oidc-issuer-url", "https://a.example")))[PLANE])

    assert "oidc-issuer-url=https://a.example" in flags
    assert not any(each.startswith("authentication-config") for each in flags)


def test_statements_join_their_roles_policy_and_etcds_the_control_planes():
    resources = planned(plugin(**role("etcd", iam=POLICY)))

    granted = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["arn:aws:s3:::logs/*"]}
    assert granted in resources.statements("masters.dev.example.com")
    assert granted not in resources.statements("nodes.dev.example.com")


def test_a_statement_for_one_group_warns_that_its_role_is_shared():
    demo = plugin(**role("worker", iam=POLICY))

    extension = extended(
        Plugins([demo], {}, {"batch": {"demo": {"enabled": True}}}), spec=TWO_POOLS
    )

    assert len(json.loads(extension.spec.cluster.spec.additional_policies["node"])) == 1
    assert "nodes gets this too" in extension.warnings[0].reason


def test_tags_join_the_groups_own():
    tags = {"Tags": [{"Key": "team", "Value": "blue", "PropagateAtLaunch": "true"}]}

    spec = extended(plugin(**stack("nodePool", tags=tags))).spec

    assert [g.spec.cloud_labels for g in spec.instance_groups] == [{}, {"team": "blue"}]


def test_tags_obey_the_specs_rules():
    tags = {"Tags": [{"Key": "aws:team", "Value": "blue"}]}

    [problem] = errors(extended, plugin(**stack("nodePool", tags=tags)))

    assert "aws:" in str(problem)
