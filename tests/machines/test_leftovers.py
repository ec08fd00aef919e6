"""However `sandbox --machines` ends, the host is afterwards as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pulumi_kops.sandbox.machines import cgroups
from pulumi_kops.sandbox.machines.image.cache import machines_folder
from tests.engine.harness import eventually
from tests.sandbox.test_command import is_gone

pytestmark = pytest.mark.machines

SANDBOX = [Path(sys.executable).with_name("pulumi-kops"), "sandbox", "--machines", "--"]
ONE_MACHINE_WITH_A_VOLUME = """
import os, subprocess, time, boto3
ec2 = boto3.client("ec2", "us-east-1")
disk = {"DeviceName": "/dev/xvdf", "Ebs": {"VolumeSize": 1}}
user_data = "#!/bin/sh\\nmkfs.ext4 -q /dev/xvdf && mount /dev/xvdf /mnt"
[instance] = ec2.run_instances(
    ImageId="ami-00000000", MinCount=1, MaxCount=1, BlockDeviceMappings=[disk], UserData=user_data
)["Instances"]
mounted = ["machine", instance["InstanceId"], "mountpoint", "/mnt"]
deadline = time.monotonic() + 120
while subprocess.run(mounted, capture_output=True).returncode:
    assert time.monotonic() < deadline
    time.sleep(0.5)
print(os.environ["PULUMI_KOPS_SANDBOX"], flush=True)
input()
"""


def held():
    mounts = Path("/proc/self/mounts").read_text()
    parents = cgroups.parents(Path("/proc/self/cgroup").read_text(), mounts)
    return {
        *Path("/sys/block").glob("loop*/loop"),
        *Path("/sys/class/net").iterdir(),
        *machines_folder().glob("run-*"),
        *(cgroup for parent in parents for cgroup in parent.glob("pulumi-kops-*")),
        *mounts.splitlines(),
    }


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_behind(stop):
    before = held()
    command = [*SANDBOX, sys.executable, "-c", ONE_MACHINE_WITH_A_VOLUME]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, start_new_session=True, **pipes) as sandbox:
        folder = Path(os.fsdecode(sandbox.stdout.readline().strip()))
        started = psutil.Process(sandbox.pid).children(recursive=True)
        assert {path.name for path in held() - before} >= {"loop"}
        sandbox.send_signal(stop)
        sandbox.wait(60)

    eventually(lambda: all(map(is_gone, started)))
    if stop == signal.SIGKILL:  # files and empty cgroups wait for the next run
        subprocess.run([*SANDBOX, "true"], check=True)
    eventually(lambda: held() <= before)
    assert not folder.exists()
