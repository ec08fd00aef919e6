import json

import pytest

from pulumi_kops import Plugins, load_plugins
from tests.plugins.support import (
    TWO_POOLS,
    configs,
    error,
    extended,
    file,
    files_of,
    manifest,
    plugin,
    written,
)

DEFAULTS = {"queue": {"name": "a", "size": 5}, "on": True, "list": [1, 2]}
DEMO = plugin("my-demo", values=DEFAULTS, **file("{{ toJSON .Values }}"))


def seen(settings=None, groups=None):
    """The values that each group's file was rendered with."""
    made = configs(Plugins([DEMO], settings, groups or {}), spec=TWO_POOLS)
    files = {group: files_of(config).get("/etc/demo") for group, config in made.items()}
    return {group: json.loads(file["content"]) for group, file in files.items() if file}


def test_without_settings_every_plugin_is_enabled():
    assert seen() == {"nodes": DEFAULTS, "batch": DEFAULTS}


def test_mappings_merge_and_all_else_is_replaced_even_by_false():
    own = {"enabled": True, "queue": {"size": 0}, "on": False, "list": []}

    assert seen({"myDemo": own})["nodes"] == {
        "queue": {"name": "a", "size": 0},
        "on": False,
        "list": [],
    }


def test_a_group_inherits_the_clusters_entry_and_may_add_to_it():
    values = seen({"myDemo": {"enabled": True, "on": 1}}, {"batch": {"myDemo": {"list": [9]}}})

    assert [(each["on"], each["list"]) for each in values.values()] == [(1, [1, 2]), (1, [9])]


def test_a_group_can_opt_out():
    assert list(seen({"myDemo": {"enabled": True}}, {"batch": {"myDemo": {"enabled": False}}})) == [
        "nodes"
    ]


def test_a_group_can_enable_a_plugin_alone():
    assert list(seen(None, {"batch": {"myDemo": {"enabled": True}}})) == ["batch"]


def test_a_plugin_of_one_group_installs_nothing_for_the_cluster():
    namespace = plugin(**manifest("{apiVersion: v1, kind: Namespace, metadata: {name: a}}"))

    extension = extended(Plugins([namespace], {}, {"nodes": {"demo": {"enabled": True}}}))

    assert extension.plugins[0].manifests == []
    assert "groups only" in extension.warnings[0].reason


def test_a_plugin_that_settings_forget_is_off_with_a_warning():
    extension = extended(Plugins([DEMO], {"myDemo": {"on": False}}))

    assert not extension.plugins
    assert "myDemo.enabled" in extension.warnings[0].fix


def test_a_value_that_nearly_has_a_default_is_pointed_out():
    [warning] = extended(Plugins([DEMO], {"myDemo": {"enabled": True, "qeue": {}}})).warnings

    assert warning.fix == "did you mean queue?"


@pytest.mark.parametrize(
    ("settings", "groups", "words"),
    [
        ({"my-demo": {"enabled": True}}, {}, "did you mean myDemo?"),
        ({"myDemo": {"enabled": "no"}}, {}, "true or false"),
        ({"myDemo": True}, {}, "expected a mapping"),
        ({"myDemo": {"on": object()}}, {}, "none can be"),
        (["myDemo"], {}, "expected a mapping"),
        ({}, {"node": {}}, "write nodes"),
    ],
)
def test_wrong_settings_are_refused(settings, groups, words):
    assert words in str(error(Plugins([DEMO], settings, groups)))


def test_two_plugins_cannot_share_a_setting_key():
    assert "same setting key" in error(DEMO, plugin("myDemo")).reason


def test_a_settings_file_has_kube_awss_shape_and_keeps_its_lines(tmp_path):
    written(tmp_path, "cluster: {}")
    settings = tmp_path / "settings.yaml"
    settings.write_text(
        "kubeAwsPlugins:\n  demo: {enabled: true}\n"
        "worker:\n  nodePools:\n  - name: nodes\n    kubeAwsPlugins:\n      dmeo: {size: 2}\n"
    )

    plugins = load_plugins(tmp_path, settings)

    assert plugins.settings == {"demo": {"enabled": True}}
    assert plugins.group_settings == {"nodes": {"dmeo": {"size": 2}}}
    assert (error(plugins).file, error(plugins).line) == (str(settings), 7)
