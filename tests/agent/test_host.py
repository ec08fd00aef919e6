from dataclasses import replace
from pathlib import Path

import pytest

from pulumi_kops.agent import disk, host, paths, systemd
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.config import PODS_BY_INTERFACES, File, Kubelet
from pulumi_kops.agent.errors import Fatal
from pulumi_kops.agent.etcd.client import keep_hosts
from pulumi_kops.agent.kube import kubelet
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.protocol import Address
from tests.agent.support import config_of


@pytest.fixture
def prepare(monkeypatch):
    monkeypatch.setattr(systemd, "run", lambda *_, **__: "")
    return lambda **changes: host.prepare(replace(config_of(), **{"files": (), **changes}))


def test_files_get_their_bytes_and_their_mode(prepare, tmp_path):
    prepare(files=(File(f"{tmp_path}/a/b", "AP8=", 0o640, base64=True),))

    assert (tmp_path / "a/b").read_bytes() == b"\x00\xff"
    assert (tmp_path / "a/b").stat().st_mode & 0o777 == 0o640


def test_a_script_runs_until_it_has_succeeded_once(prepare, tmp_path):
    scripts = (f"#!/bin/sh\ncd '{tmp_path}'; echo ran >>log; ls fixed\n",)
    with pytest.raises(Fatal, match=r"additionalUserData.*ls: .*fixed"):
        prepare(scripts=scripts)
    (tmp_path / "fixed").touch()

    prepare(scripts=scripts)
    prepare(scripts=scripts)

    assert (tmp_path / "log").read_text() == "ran\nran\n"


def test_a_process_that_a_script_leaves_running_does_not_hold_the_boot_up(prepare, tmp_path):
    lingering = "{ for _ in $(seq 100); do [ -e go ] || sleep 0.05; done; touch ended; } &"

    prepare(scripts=(f"#!/bin/sh\ncd '{tmp_path}'; {lingering}\n",))

    assert not (tmp_path / "ended").exists()
    (tmp_path / "go").touch()


def test_the_forwarder_may_have_more_connections_than_a_usual_service(prepare):
    prepare()

    assert "\nLimitNOFILE=65536\n" in Path(paths.UNITS, host.FORWARDER_UNIT).read_text()


def test_a_members_name_follows_its_machine_and_other_hosts_stay():
    disk.write(paths.HOSTS, "127.0.0.1 localhost\n")

    for address in ("192.0.2.1", "192.0.2.2"):
        keep_hosts([Address("i-1", address, "1.34.3", {"main": "A"})])

    assert Path(paths.HOSTS).read_text().splitlines() == [
        "127.0.0.1 localhost",
        "192.0.2.2 a.main.etcd.internal # pulumi-kops: etcd",
    ]


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("--v=2", "--v=2"),
        ("50%$HOME", "50%%$$HOME"),
        ('a "b"\\\nExecStart=x', r'"a \x22b\x22\x5c\x0aExecStart=x"'),
        ("", '""'),
    ],
)
def test_a_word_stays_one_word_in_a_unit(word, written):
    assert f"\nExecStart=/bin/x {written}\n" in systemd.service("x", ["/bin/x", word])


@pytest.mark.parametrize(("instance_type", "pods"), [("t3.medium", 17), ("m5.24xlarge", 110)])
def test_pods_with_addresses_of_the_vpc_are_limited_by_the_instance_type(
    moto, imds, instance_type, pods
):
    imds.values["instance-type"] = instance_type
    config = replace(config_of(), kubelet=Kubelet({"maxPods": PODS_BY_INTERFACES}, ()))

    assert kubelet.configuration(Machine(config, Session()))["maxPods"] == pods
