"""What a control plane does differently while the cluster moves from kOps."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from pulumi_kops import layout
from pulumi_kops.agent import hosts, pki
from pulumi_kops.agent.aws import ec2
from pulumi_kops.agent.control_plane import ControlPlaneSteps
from pulumi_kops.agent.errors import Waiting
from pulumi_kops.agent.etcd.client import Endpoint
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.etcd.volumes import Seat
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.peers import Peers
from pulumi_kops.agent.steps import Step, Steps
from pulumi_kops.agent.takeover.members import (
    InheritedMember,
    InheritedServer,
    MixedEndpoint,
    kops_host,
)
from pulumi_kops.agent.takeover.records import ENDING_KEY, Ending, Renamed, renamed_key

_REFRESH_SECONDS = 5


class PeersByVolume(Peers):
    """kOps' machines publish no address. As etcd-manager does, it asks who holds each volume."""

    def __init__(self, machine: Machine, seats: Mapping[str, Seat]) -> None:
        super().__init__(machine, seats)
        self._members: list[MixedEndpoint] = []
        self._asked = float("-inf")

    def keep(self, restore: str | None) -> bool:
        woken = super().keep(restore)
        if woken or time.monotonic() - self._asked > _REFRESH_SECONDS:
            self._members, self._asked = self._holders(), time.monotonic()
            lines = (f"{m.address} {kops_host(m.cluster, m.etcd, m.member)}" for m in self._members)
            hosts.keep("kOps' etcd", lines)
        return woken

    def endpoints(self, etcd: str) -> list[Endpoint]:
        own = self._seats[etcd].member
        return [each for each in self._members if each.etcd == etcd and each.member != own]

    def _holders(self) -> list[MixedEndpoint]:
        session, config = self._machine.session, self._machine.config
        planes = {
            f"tag:{layout.CLUSTER_TAG}": [config.cluster.name],
            "tag-key": [layout.role_tag("ControlPlane")],
        }
        running = ec2.instances(session, {**planes, "instance-state-name": ["running"]})
        machines = {each.id: each for each in running}
        return [
            MixedEndpoint(
                etcd,
                members.partition("/")[0],
                holder.private_ip,
                config.cluster.name,
                is_kops=layout.REVISION_TAG not in holder.tags,
            )
            for volume in ec2.volumes(session, planes)
            if (holder := machines.get(volume.attached_to or "")) and holder.private_ip
            for etcd in config.etcd
            if (members := volume.tags.get(layout.ETCD_TAG_PREFIX + etcd))
        ]


class MovingSteps(ControlPlaneSteps):
    member_type = InheritedMember

    def __init__(self, machine: Machine, steps: Steps) -> None:
        super().__init__(machine, steps)
        self._peers = PeersByVolume(machine, self._seats)

    def start_etcd(self, first: list[Step], certificates: Step, downloaded: Step) -> list[Step]:
        members = super().start_etcd(first, certificates, downloaded)
        renaming = self._steps.add("rename", self._rename, *members, every=60, background=True)
        self._woken.append(renaming)
        return members

    def server_on(self, seat: Seat) -> EtcdServer:
        config = self._machine.config
        environment, kops = config.etcd[seat.etcd].environment, config.kops_etcd[seat.etcd]
        return InheritedServer(seat, environment, config.cluster.name, kops)

    def member_profile(self) -> pki.Profile:
        """kOps' members follow the chain to their CA, and ours stop at etcd's own."""
        config, own = self._machine.config, super().member_profile()
        names = [kops_host(config.cluster.name, s.etcd, s.member) for s in self._seats.values()]
        chain = "".join(each.bridge for each in config.kops_etcd.values())
        return replace(own, names=(*own.names, *names), chain=chain)

    def _restore(self) -> None:
        """A restore would end the way back, and `etcd restore` says so."""

    def _rename(self) -> None:
        machine = self._machine
        if not machine.bucket.read(Ending, ENDING_KEY):
            return
        for member in self._members.values():
            own = cast(InheritedServer, member.server).endpoint
            if not (status := own.status()):
                raise Waiting(f"the member of etcd {own.etcd} does not answer")
            own.take_our_name(status.member_id)
        machine.bucket.write(renamed_key(machine.config.group), Renamed(machine.id))
