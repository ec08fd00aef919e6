import pytest

from pulumi_kops import load_plugins
from pulumi_kops.plugins import sources
from tests.plugins.support import (
    PLANE,
    WORKERS,
    configs,
    error,
    errors,
    extended,
    files_of,
    flags_of,
    plugin,
    written,
)

CLUSTER_FORM = """
    cluster:
      values: {level: 4}
      cloudformation:
        stacks:
          root:
            resources:
              content: '{"Topic": {"Type": "AWS::SNS::Topic"}}'
      kubernetes:
        controllerManager:
          flags: [{name: v, value: "{{ .Values.level }}"}]
        manifests:
          - {name: a, source: {path: a.yaml}}
      machine:
        roles:
          worker:
            files:
              - {path: /etc/demo, permissions: 0600, content: "level {{ .Values.level }}"}
            systemd:
              units: [{name: demo.service, source: {path: demo.service}}]
"""
CONFIGURATION_FORM = """
    configuration:
      values: {level: 4}
      cloudformation:
        stacks:
          root:
            resources:
              append: {inline: '{"Topic": {"Type": "AWS::SNS::Topic"}}'}
      kubernetes:
        controller-manager:
          flags: [{name: v, value: "{{ .Values.level }}"}]
        manifests:
          - {name: a, contents: {source: {path: a.yaml}}}
      node:
        roles:
          worker:
            storage:
              files:
                - path: /etc/demo
                  permissions: 0600
                  contents: {inline: "level {{ .Values.level }}"}
            systemd:
              units: [{name: demo.service, contents: {source: {path: demo.service}}}]
"""
FILES = {
    "a.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: level-{{ .Values.level }}}}",
    "demo.service": "[Service]\nNice={{ .Values.level }}\n",
}


def with_file(folder, keys, files=None):
    text = f"cluster:\n  machine:\n    roles:\n      worker:\n        files:\n          - {keys}"
    return written(folder, text, files=files)


@pytest.mark.parametrize("form", [CLUSTER_FORM, CONFIGURATION_FORM], ids=["new", "old"])
def test_both_forms_are_rendered_alike(tmp_path, form):
    plugins = written(tmp_path, form, files=FILES)

    made, [rest] = configs(plugins), extended(plugins).plugins

    file = files_of(made[WORKERS])["/etc/demo"]
    assert (file["content"], file["mode"]) == ("level 4", 0o600)
    assert made[WORKERS]["units"][-1]["content"] == "[Service]\nNice=4\n"
    assert "v=4" in flags_of(made[PLANE], "controllerManager")
    assert rest.manifests[0].outlines[0]["metadata"] == {"name": "level-4"}
    assert [stack.name for stack in rest.stacks] == ["root"]


def test_the_older_form_is_reported_in_its_own_keys(tmp_path):
    plugins = written(tmp_path, CONFIGURATION_FORM, files={"a.yaml": ""})

    problem = error(plugins)

    assert problem.path == (
        "spec.configuration.node.roles.worker.systemd.units[0].contents.source.path"
    )
    assert problem.line == 24


def test_a_plugin_in_both_forms_is_refused(tmp_path):
    [problem] = errors(written, tmp_path, "cluster: {}\nconfiguration: {}")

    assert (problem.line, "both" in problem.reason) == (4, True)


def test_a_version_keeps_its_text(tmp_path):
    assert written(tmp_path, "cluster: {}").plugins[0].metadata.version == "0.10"


@pytest.mark.parametrize(
    ("name", "key"), [("aws-iam-authenticator", "awsIamAuthenticator"), ("kube2iam", "kube2iam")]
)
def test_the_setting_key_is_the_name_in_camel_case(name, key):
    assert plugin(name).setting_key == key


def test_metadata_needs_a_name_and_a_version(tmp_path):
    (tmp_path / "plugin.yaml").write_text("metadata: {description: x}")

    problems = errors(load_plugins, tmp_path)

    assert [problem.path for problem in problems] == ["metadata.name", "metadata.version"]


def test_an_unknown_key_is_named_with_its_plugin_file_and_line(tmp_path):
    [problem] = errors(written, tmp_path, "cluster:\n  kubernets: {}")

    assert str(problem).startswith(f"{tmp_path}/demo/plugin.yaml:4: plugin demo: ")
    assert problem.fix == "did you mean kubernetes?"


def test_a_folder_that_is_no_plugin_is_refused_and_plain_files_are_skipped(tmp_path):
    (tmp_path / "README").write_text("notes")
    (tmp_path / ".git").mkdir()
    assert load_plugins(tmp_path).plugins == ()
    [warning] = extended(load_plugins(tmp_path)).warnings
    assert warning.reason == "the folder holds no plugin"

    (tmp_path / "stray").mkdir()
    [problem] = errors(load_plugins, tmp_path)

    assert "no plugin.yaml" in problem.reason


@pytest.mark.parametrize("text", ["0644", "0o644", "420", '"0644"', "0"])
def test_a_mode_is_read_as_kube_aws_reads_it(tmp_path, text):
    plugins = with_file(tmp_path, f"{{path: /etc/demo, content: x, permissions: {text}}}")

    assert files_of(configs(plugins)[WORKERS])["/etc/demo"]["mode"] == 0o644


@pytest.mark.parametrize("text", ["644", "400", "0899", "rw"])
def test_a_mode_that_is_not_clear_is_refused(tmp_path, text):
    [problem] = errors(with_file, tmp_path, f"{{path: /a, content: x, permissions: {text}}}")

    assert "octal" in problem.fix


@pytest.mark.parametrize("path", ["../outside", "link", "{folder}/outside"])
def test_a_source_cannot_leave_the_plugins_folder(tmp_path, path):
    (tmp_path / "outside").write_text("private")
    source = path.format(folder=tmp_path)
    plugins = with_file(tmp_path, f"{{path: /a, source: {{path: {source}}}}}")
    (tmp_path / "demo/link").symlink_to(tmp_path / "outside")

    problem = error(plugins)

    assert (problem.line, "leaves the plugin's folder" in problem.reason) == (8, True)


def test_a_missing_source_is_named(tmp_path):
    problem = error(with_file(tmp_path, "{path: /a, source: {path: gone.txt}}"))

    assert (problem.line, "no file 'gone.txt'" in problem.reason) == (8, True)


def test_a_source_past_the_limit_is_refused(tmp_path):
    files = {"big": b"x" * (sources.MAX_BYTES + 1)}

    assert "4 MiB" in error(with_file(tmp_path, "{path: /a, source: {path: big}}", files)).reason


def test_a_source_saved_on_windows_gets_linux_line_ends(tmp_path):
    files = {"run.sh": b"\xef\xbb\xbf#!/bin/sh\r\ntrue\r\n"}
    plugins = with_file(tmp_path, "{path: /a, source: {path: run.sh}}", files)

    assert files_of(configs(plugins)[WORKERS])["/a"]["content"] == "#!/bin/sh\ntrue\n"


def test_a_binary_file_is_shipped_unrendered(tmp_path):
    files = {"tool": b"\xff{{\r\n"}
    plugins = with_file(tmp_path, "{path: /a, type: binary, source: {path: tool}}", files)

    file = files_of(configs(plugins)[WORKERS])["/a"]

    assert (file["content"], file["base64"]) == ("/3t7DQo=", True)


def test_a_url_without_a_checksum_is_refused(tmp_path):
    keys = "{path: /a, type: binary, source: {path: tool, url: 'https://files.invalid/t'}}"

    assert "checksum" in error(with_file(tmp_path, keys)).reason


def test_a_url_with_a_checksum_is_left_to_the_machines(tmp_path):
    source = f"{{url: 'https://files.invalid/t', sha256: {'a' * 64}}}"
    plugins = with_file(tmp_path, f"{{path: /opt/t, type: binary, source: {source}}}")

    download = configs(plugins)[WORKERS]["downloads"][-1]

    assert (download["url"], download["sha256"]) == ("https://files.invalid/t", "a" * 64)
    assert download["install"] == {"": "/opt/t"}
