import json
import os
from pathlib import Path

import pytest
import yaml

from pulumi_kops.sandbox.launcher import engine_arguments
from pulumi_kops.sandbox.settings import Settings


@pytest.fixture
def settings(tmp_path, monkeypatch):
    (tmp_path / "project/stacks").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv("PULUMI_STACK", raising=False)
    Path("Pulumi.yaml").write_text("{name: demo, runtime: python, stackConfigDir: stacks}")
    for stack in ("alpha", "dev"):
        Path(f"stacks/Pulumi.{stack}.yaml").write_text(f"config: {{'demo:stack': {stack}}}")
    return Settings(tmp_path / "tools", tmp_path / "work", 0, 0)


def config_file(settings, *arguments):
    [flag] = set(engine_arguments(list(arguments), settings)) - set(arguments)
    return Path(flag.removeprefix("--config-file="))


def config(settings, *arguments):
    return yaml.safe_load(config_file(settings, *arguments).read_text())


@pytest.mark.parametrize(
    ("arguments", "stack"),
    [
        (["up"], "dev"),
        (["up", "-s", "alpha"], "alpha"),
        (["--color", "never", "preview", "--stack=organization/demo/alpha"], "alpha"),
        (["-C", "stacks", "config", "set", "key", "--", "-s"], "dev"),
    ],
)
def test_the_engine_gets_a_copy_of_the_chosen_stacks_config(settings, arguments, stack):
    assert config_file(settings, *arguments).is_relative_to(settings.work)
    assert config(settings, *arguments) == {"config": {"demo:stack": stack}}


@pytest.mark.parametrize(
    "saved",
    [{"stack": "alpha"}, {"stack": "dev", "stacks": {"file://": "organization/demo/alpha"}}],
)
def test_the_selected_stack_is_read_as_an_old_or_a_new_engine_saves_it(settings, saved):
    config(settings, "up")
    [workspace] = (settings.pulumi_home / "workspaces").iterdir()
    workspace.write_text(json.dumps(saved))

    assert config(settings, "up") == {"config": {"demo:stack": "alpha"}}


def test_a_real_secrets_provider_is_never_used(settings, capsys):
    original = {
        "secretsprovider": "awskms://alias/real",
        "encryptedkey": "AQID",
        "config": {"demo:plain": 1, "demo:token": {"secure": "v1:x"}},
    }
    Path("stacks/Pulumi.dev.yaml").write_text(json.dumps(original))

    assert config(settings, "up") == {"config": {"demo:plain": 1}}
    assert "demo:token is encrypted" in capsys.readouterr().err


def test_values_keep_their_spelling(settings):
    Path("stacks/Pulumi.dev.yaml").write_bytes(b"\xef\xbb\xbfconfig:\r\n  a: 1.30\r\n  b: no\r\n")

    assert config(settings, "up") == {"config": {"a": "1.30", "b": "no"}}


def test_an_edit_is_picked_up_and_the_sandboxs_salt_is_kept(settings):
    copy = config_file(settings, "up")
    copy.write_text("encryptionsalt: ours")
    os.utime(copy, (0, 0))

    assert config(settings, "up") == {"config": {"demo:stack": "dev"}, "encryptionsalt": "ours"}


def test_removing_a_stack_keeps_its_real_config_file(settings):
    assert engine_arguments(["stack", "rm", "dev"], settings)[-1] == "--preserve-config"
