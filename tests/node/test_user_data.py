import email
import gzip
import json
import random

import pytest
import yaml

from pulumi_kops.agent import paths
from pulumi_kops.node.user_data import (
    LIMIT,
    StoredObject,
    bastion_user_data,
    check_user_data,
    user_data,
)
from pulumi_kops.spec import InstanceGroup, SpecError
from tests.agent.support import config_of
from tests.spec.support import loaded, problems

AGENT = StoredObject("agent.pyz", "v1", "a" * 64)
CONFIG = StoredObject("config/node/nodes.json", "v2", "c" * 64)
SCRIPT, CLOUD_CONFIG = "text/x-shellscript", "text/cloud-config"


def noise(size):
    return random.Random(size).randbytes(size // 2).hex()


def extra(*parts):
    numbered = enumerate(parts)
    return {
        "additionalUserData": [{"name": f"p{n}", "type": t, "content": c} for n, (t, c) in numbered]
    }


def made(*parts):
    spec = loaded(nodes=extra(*parts))
    check_user_data(spec)
    return user_data(spec, spec.group("nodes"), "bucket", AGENT, CONFIG, noise(1900))


def parts_of(data):
    assert len(data) <= LIMIT
    message = email.message_from_bytes(gzip.decompress(data) if data[:1] == b"\x1f" else data)
    leaves = (part for part in message.walk() if not part.is_multipart())
    return [(part.get_content_type(), part.get_payload(decode=True).decode()) for part in leaves]


def boot_of(data):
    files = {each["path"]: each["content"] for each in yaml.safe_load(data)["write_files"]}
    return json.loads(files[paths.BOOT])


def test_user_data_is_a_small_cloud_config_that_pins_the_agent_and_the_config():
    data = made()

    boot = boot_of(data)
    assert data.startswith(b"#cloud-config\n")
    assert len(data) < LIMIT / 2
    assert (StoredObject(**boot["agent"]), StoredObject(**boot["config"])) == (AGENT, CONFIG)


@pytest.mark.parametrize(
    "content", ["#!/bin/sh\ntrue\n", "é\r\n", "--pulumi-kops-part--\n", "no end"]
)
def test_a_part_arrives_as_written_and_before_ours(content):
    own, ours = parts_of(made((SCRIPT, content)))

    assert own == (SCRIPT, content)
    assert "list(append)" in yaml.safe_load(ours[1])["merge_how"]


@pytest.mark.parametrize("size", [*range(8_800, 10_400, 200), 1_000_000])
def test_a_script_of_any_size_arrives_exactly_once(size):
    script = SCRIPT, f"#!/bin/sh\n{noise(size)}"

    in_user_data = [content for kind, content in parts_of(made(script)) if kind == SCRIPT]

    assert [*in_user_data, *config_of(nodes=extra(script)).scripts] == [script[1]]


def test_a_moved_script_loses_its_windows_line_ends_as_under_cloud_init():
    script = SCRIPT, f"#!/bin/sh\r\n{noise(20_000)}\r\n"

    assert config_of(nodes=extra(script)).scripts == (f"#!/bin/sh\n{noise(20_000)}\n",)


@pytest.mark.parametrize("start", ["#cloud-config", "## template: jinja\n#!/bin/sh"])
def test_a_script_that_cloud_init_takes_for_another_type_is_never_moved(start):
    part = SCRIPT, f"{start}\n" + "# a comment\n" * 10_000

    assert problems(nodes=extra(part)) == []
    assert parts_of(made(part))[0] == part
    assert config_of(nodes=extra(part)).scripts == ()


@pytest.mark.parametrize(
    ("part", "key"),
    [
        ((SCRIPT, "echo hello"), "content"),
        ((SCRIPT, "\n#!/bin/sh"), "content"),
        (("text/upstart-job", "start on runlevel [2]"), "type"),
        ((CLOUD_CONFIG, "## template: jinja\n#cloud-config"), "type"),
    ],
)
def test_a_part_that_cloud_init_would_not_apply_is_reported(part, key):
    [problem] = problems(nodes=extra(part))

    assert (problem.path, problem.warning) == (f"spec.additionalUserData[0].{key}", True)


@pytest.mark.parametrize("name", ["a.sh", "runcmd"])
def test_scripts_that_would_overwrite_each_other_are_refused(name):
    parts = [{"name": each, "type": SCRIPT, "content": "#!/bin/sh"} for each in ("a.sh", name)]

    [problem] = problems(nodes={"additionalUserData": parts})

    assert (problem.path, problem.warning) == ("spec.additionalUserData[1].name", False)


def test_the_bootstrap_is_told_of_the_proxy():
    spec = loaded(cluster={"egressProxy": {"httpProxy": {"host": "proxy.example.com"}}})

    data = user_data(spec, spec.group("nodes"), "bucket", AGENT, CONFIG, "CA")

    assert boot_of(data)["environment"]["https_proxy"] == "http://proxy.example.com"


def test_a_large_cloud_config_is_compressed():
    part = CLOUD_CONFIG, "#cloud-config\n" + "# a comment\n" * 10_000

    assert parts_of(made(part))[0] == part


def test_what_cannot_fit_is_refused_by_its_field():
    with pytest.raises(SpecError) as caught:
        check_user_data(loaded(nodes=extra((CLOUD_CONFIG, noise(40_000)))))

    [problem] = caught.value.problems
    assert problem.place == "spec.yaml:38: InstanceGroup nodes: spec.additionalUserData"


def test_a_bastion_gets_only_its_own_parts():
    def bastion(*parts):
        return InstanceGroup(metadata={"name": "b"}, spec={"role": "Bastion", **extra(*parts)})

    assert bastion_user_data(bastion()) is None
    assert parts_of(bastion_user_data(bastion((SCRIPT, "x")))) == [(SCRIPT, "x")]
