"""Where machines' cgroups go, on each kind of host."""

from pathlib import Path

from pulumi_kops.sandbox.machines import cgroups


def test_with_version_1_they_go_below_the_callers_own():
    membership = "3:cpu,cpuacct:/job\n2:memory:/job/step\n1:name=systemd:/\n0::/job\n"
    mounts = (
        "tmpfs /c tmpfs rw 0 0\n"
        "cgroup /c/cpuset cgroup rw,cpuset 0 0\n"
        "cgroup /c/cpu,cpuacct cgroup rw,cpu,cpuacct 0 0\n"
        "cgroup /c/memory cgroup rw,memory 0 0\n"
        "cgroup /c/systemd cgroup rw,xattr,name=systemd 0 0\n"
        "cgroup2 /c/unified cgroup2 rw 0 0\n"
    )

    found = cgroups.parents(membership, mounts)

    wanted = ("unified", "cpu,cpuacct/job", "memory/job/step", "systemd")
    assert found == [Path("/c", each) for each in wanted]


def test_with_version_2_they_go_below_the_root():
    found = cgroups.parents(
        "0::/user.slice/session.scope\n", "cgroup2 /c cgroup2 rw,nsdelegate 0 0"
    )

    assert found == [Path("/c")]


def test_with_version_2_the_parent_hands_its_controllers_down(tmp_path):
    (tmp_path / "cgroup.controllers").write_text("memory\n")

    cgroups.create(tmp_path / "machine")

    assert (tmp_path / "cgroup.subtree_control").read_text() == "+memory"
