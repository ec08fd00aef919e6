import random
import shutil
import subprocess
from pathlib import Path

import pytest

from pulumi_kops import layout
from pulumi_kops.agent import devices, paths, process
from pulumi_kops.agent.config import Mount
from pulumi_kops.agent.errors import AgentError, Fatal, Waiting
from pulumi_kops.agent.etcd import volumes
from tests.agent.support import CLUSTER, machine_of

MIB = 1 << 20
needs_mkfs = pytest.mark.skipif(not shutil.which("mkfs.ext4"), reason="needs e2fsprogs")


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Mounts a file, with all but `mount` itself for real, and says whether it was formatted."""
    ran = []

    def run(*command, **options):
        ran.append(command[0])
        return "" if command[0] == "mount" else process.run(*command, **options)

    def attempt(device):
        ran.clear()
        devices.mount(device, Mount(str(device), str(tmp_path / "mnt")))
        return "mkfs.ext4" in ran

    monkeypatch.setattr(devices, "run", run)
    return attempt


@needs_mkfs
@pytest.mark.parametrize("content", [bytes, random.Random(1).randbytes], ids=["plain", "encrypted"])
def test_a_new_volume_is_formatted_once(tmp_path, mount, content):
    device = tmp_path / "device"
    device.write_bytes(content(8 * MIB))

    assert [mount(device), mount(device)] == [True, False]


@needs_mkfs
def test_a_damaged_file_system_is_left_alone(tmp_path, mount):
    device = tmp_path / "device"
    device.write_bytes(bytes(8 * MIB))
    subprocess.run(["mkfs.ext4", "-q", device], check=True)
    damaged = bytes(4096) + device.read_bytes()[4096:]
    device.write_bytes(damaged)

    with pytest.raises(Fatal, match="unknown data"):
        mount(device)
    assert device.read_bytes() == damaged


@needs_mkfs
def test_a_device_that_reads_as_nothing_is_not_taken_for_blank(tmp_path, mount):
    (tmp_path / "device").touch()

    with pytest.raises(Waiting, match="no content yet"):
        mount(tmp_path / "device")


def test_an_nvme_device_is_found_by_its_volumes_id(tmp_path):
    (tmp_path / "dev").mkdir()
    for name, serial in {"nvme1n1": "vol0aaa", "nvme2n1": "vol0bbb"}.items():
        (tmp_path / "sys/block" / name / "device").mkdir(parents=True)
        (tmp_path / "sys/block" / name / "device/serial").write_text(f"{serial}   \n")
        (tmp_path / "dev" / name).touch()

    assert devices.of_volume("vol-0bbb", "/dev/xvdu", tmp_path) == tmp_path / "dev/nvme2n1"
    with pytest.raises(Waiting):
        devices.of_volume("vol-0ccc", "/dev/xvdu", tmp_path)


@pytest.fixture
def ec2(moto, imds, monkeypatch):
    client = moto("ec2")
    made = client.run_instances(ImageId="ami-12345678", MinCount=2, MaxCount=2)["Instances"]
    imds.identity["instanceId"], client.other = (each["InstanceId"] for each in made)
    monkeypatch.setattr(devices, "of_volume", lambda volume, name: Path(name))
    monkeypatch.setattr(devices, "mount", lambda *_: None)
    monkeypatch.setattr(volumes, "run", lambda *_, **__: "")
    return client


def create(ec2, group="cp", member="a/a,b,c", cluster=CLUSTER):
    own = {layout.CLUSTER_TAG: cluster, layout.GROUP_TAG: group, "k8s.io/etcd/main": member}
    tags = [{"ResourceType": "volume", "Tags": [{"Key": k, "Value": v} for k, v in own.items()]}]
    return ec2.create_volume(AvailabilityZone="eu-west-1a", Size=1, TagSpecifications=tags)[
        "VolumeId"
    ]


def test_a_machine_waits_for_its_groups_volume_and_becomes_that_member(ec2, imds):
    create(ec2, group="cp-b", member="b/a,b,c")
    create(ec2, cluster="other.example.com")
    own = create(ec2)
    ec2.attach_volume(VolumeId=own, InstanceId=ec2.other, Device="/dev/xvdu")
    with pytest.raises(Waiting, match=f"still attached to {ec2.other}"):
        volumes.take_seats(machine_of("cp"))
    ec2.detach_volume(VolumeId=own, InstanceId=ec2.other, Device="/dev/xvdu")

    seats = [volumes.take_seats(machine_of("cp"))["main"] for _ in range(2)]

    assert [(seat.member, seat.volume_id) for seat in seats] == [("a", own)] * 2
    [attachment] = ec2.describe_volumes(VolumeIds=[own])["Volumes"][0]["Attachments"]
    assert attachment["InstanceId"] == imds.identity["instanceId"]


def test_another_members_data_or_a_choice_of_volumes_is_refused(ec2):
    create(ec2)
    label = Path(paths.ETCD_VOLUMES, "main/member")
    label.parent.mkdir(parents=True)
    label.write_text("main/b\n")
    with pytest.raises(Fatal, match="data of main/b, not of main/a"):
        volumes.take_seats(machine_of("cp"))

    create(ec2)
    with pytest.raises(AgentError, match="exactly one volume"):
        volumes.take_seats(machine_of("cp"))
