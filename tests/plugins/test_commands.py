import json
import subprocess
import sys

import yaml
from typer.testing import CliRunner

from pulumi_kops import Plugins, load_plugins
from pulumi_kops.cli import app
from tests.planning import STACKS
from tests.plugins.support import PLANE, configs, files_of, flags_of

EXAMPLES, SPEC = str(STACKS.parent / "examples/plugins"), str(STACKS / "dev.yaml")


def stacks_of(*options):
    result = CliRunner().invoke(app, ["plan", SPEC, "--json", "--plugins", EXAMPLES, *options])
    resources = json.loads(result.stdout)["resources"]
    return [each["inputs"] for each in resources if each["type"].endswith("stack:Stack")]


def test_plan_enables_every_plugin_in_the_folder():
    [stack] = stacks_of()

    assert '"QueueName":"dev-example-com-work"' in stack["templateBody"]


def test_a_settings_file_gives_values(tmp_path):
    settings = tmp_path / "settings.yaml"
    settings.write_text("kubeAwsPlugins: {workQueue: {enabled: true, name: jobs}}")

    [stack] = stacks_of("--plugin-settings", str(settings))

    assert '"QueueName":"jobs"' in stack["templateBody"]


def test_a_second_folder_is_refused_and_does_not_hide_the_first():
    result = CliRunner().invoke(app, ["validate", SPEC, *["--plugins", EXAMPLES] * 2])

    assert result.exit_code == 2


def test_the_audit_example_logs_reads_only_when_asked():
    def policy(**values):
        plugins = Plugins(load_plugins(EXAMPLES).plugins, {"auditLog": {"enabled": True, **values}})
        config = configs(plugins)[PLANE]
        assert "audit-policy-file=/etc/audit-log/policy.yaml" in flags_of(config)
        return yaml.safe_load(files_of(config)["/etc/audit-log/policy.yaml"]["content"])["rules"]

    silence = {"level": "None", "verbs": ["get", "list", "watch"]}
    assert silence in policy()
    assert silence not in policy(logReads=True)


def test_validate_checks_plugins_without_importing_pulumi():
    command = ["-X", "importtime", "-m", "pulumi_kops", "validate", SPEC, "--plugins", EXAMPLES]

    result = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "gotpl" in imported
    assert "pulumi" not in imported
