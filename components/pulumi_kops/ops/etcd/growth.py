"""Waits until the agents have grown the file systems of enlarged etcd volumes."""

from collections.abc import Mapping

from pulumi_kops.agent import protocol
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.errors import WaitError
from pulumi_kops.ops.health.agents import complaints, forced_roll, unable_to
from pulumi_kops.ops.health.survey import Surveyor

Sizes = Mapping[str, Mapping[str, float]]
"""In GiB, by etcd cluster and member."""

_PATIENCE_SECONDS = 120


def await_room(cluster: Connection, old: Sizes, new: Sizes) -> None:
    grown = {
        (etcd, member): size * 2**30
        for etcd, members in new.items()
        for member, size in members.items()
        if size > old.get(etcd, {}).get(member, size)
    }
    if not grown:
        return
    surveyor = Surveyor(cluster)
    groups = {cluster.settings.etcd[etcd].members[member] for etcd, member in grown}
    # The agents that can defragment are also those that can grow a file system.
    for machine in unable_to(surveyor.look(kubernetes=False), protocol.DEFRAG):
        if machine.group in groups:
            cluster.say(
                f"{machine} has an agent that cannot use a grown volume. "
                f"Fix: run {forced_roll([machine])}."
            )

    def obstacles() -> list[str]:
        short = [
            f"{machine} has not grown the file system of etcd {etcd}"
            for machine in surveyor.look(kubernetes=False).machines("ControlPlane")
            for etcd, own in (machine.report.says.etcd.items() if machine.report else ())
            if own.volume_bytes is not None and own.volume_bytes < grown.get((etcd, own.member), 0)
        ]
        return short and [*short, *complaints(surveyor)]

    try:
        wait_until_none(cluster, "etcd's new room", obstacles, _PATIENCE_SECONDS)
    except WaitError as error:  # EBS promises no time, and nothing else depends on it
        cluster.say(f"{error}\nThe machines go on trying; `pulumi-kops status` shows a failure.")
