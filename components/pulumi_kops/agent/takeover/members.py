"""A member that keeps the id, the data and, until the move ends, the name that kOps gave it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pulumi_kops import layout
from pulumi_kops.agent import disk, paths, records
from pulumi_kops.agent.config import KopsEtcd
from pulumi_kops.agent.errors import Fatal, Waiting
from pulumi_kops.agent.etcd.client import Endpoint, Listed
from pulumi_kops.agent.etcd.member import Member
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.etcd.volumes import Seat
from pulumi_kops.agent.https import Server
from pulumi_kops.agent.process import run
from pulumi_kops.agent.protocol import Founding
from pulumi_kops.agent.takeover.state import ManagerState, read_state

_GO_BACK = "Fix: go back one stage, and wait until kOps' etcd is healthy."


def kops_name(etcd: str, member: str) -> str:
    return f"etcd-{member}" if etcd == "main" else f"etcd-{etcd}-{member}"


def kops_host(cluster: str, etcd: str, member: str) -> str:
    return f"{kops_name(etcd, member)}.internal.{cluster}"


@dataclass(frozen=True)
class MixedEndpoint(Endpoint):
    """Lists each member under our URL for it, so that the rest of the agent knows only one."""

    cluster: str
    is_kops: bool = False
    """Its certificate then has only kOps' name."""

    def members(self, *, agreed: bool = True) -> list[Listed]:
        listed = super().members(agreed=agreed)
        return [replace(each, peer_url=self._our_url(each.peer_url)) for each in listed]

    def take_our_name(self, member_id: str) -> None:
        urls = {each.id: each.peer_url for each in super().members()}
        if urls[member_id] != self.peer_url:
            self._call("cluster/member/update", ID=member_id, peerURLs=[self.peer_url])

    def _our_url(self, url: str) -> str:
        before, after = map(re.escape, kops_host(self.cluster, self.etcd, "*").split("*"))
        match = re.fullmatch(rf"https://{before}(.+){after}:\d+", url)
        return Endpoint(self.etcd, match[1], "").peer_url if match else url

    @property
    def _server(self) -> Server:
        host = kops_host(self.cluster, self.etcd, self.member)
        return replace(super()._server, name=host) if self.is_kops else super()._server


class InheritedServer(EtcdServer):
    endpoint: MixedEndpoint

    def __init__(
        self, seat: Seat, environment: Mapping[str, str], cluster: str, kops: KopsEtcd
    ) -> None:
        super().__init__(seat, environment)
        self.endpoint = MixedEndpoint(seat.etcd, seat.member, "127.0.0.1", cluster)
        self._kops = kops

    def identity(self) -> dict[str, str]:
        """etcd-manager knows a member by its name, and probes it at its client URL."""
        etcd, member = self.seat.etcd, self.seat.member
        host, port = kops_host(self.endpoint.cluster, etcd, member), layout.ETCD_PORTS[etcd][0]
        trusted = f"{paths.PKI}/etcd/peers-{etcd}.crt"
        disk.write(trusted, Path(paths.ETCD_CA).read_text() + self._kops.peers_ca)
        return {
            "NAME": kops_name(etcd, member),
            "ADVERTISE_CLIENT_URLS": f"https://{host}:{port}",
            "PEER_TRUSTED_CA_FILE": trusted,
        }


class InheritedMember(Member):
    """Never founds a cluster, joins one or sets data aside: such repairs are left to kOps."""

    def converge(self) -> None:
        state = self._usable_state()
        stored = self.record()
        if stored and stored.value.generation != state.data_folder:
            raise Fatal(
                f"{self.server.seat.volume_id} holds {state.data_folder}, and the other members "
                f"{stored.value.generation}. {_GO_BACK}"
            )
        self.server.run(state.data_folder)
        status = self._status()
        if not self.server.endpoint.healthy():
            raise Waiting("the member has not reached the others yet")
        if not stored:
            first = Founding(state.data_folder, self.server.seat.member, status.cluster_id)
            self._bucket.swap(self._key, first, None)
        disk.write(self._copy, records.dumps(self._written().value))

    def _usable_state(self) -> ManagerState:
        volume, state = self.server.seat.volume_id, read_state(self.server.seat.folder)
        if state.quarantined:
            raise Fatal(f"etcd-manager is amid a restore or an upgrade on {volume}. {_GO_BACK}")
        if not self.server.has_data(state.data_folder):
            raise Fatal(f"{volume} has no data in {state.data_folder}. {_GO_BACK}")
        own = run(f"{paths.BIN}/etcd", "--version").split()[2]
        if own.split(".")[:2] != state.etcd_version.removeprefix("v").split(".")[:2]:
            raise Fatal(
                f"{volume} holds data of etcd {state.etcd_version}, and this machine has {own}. "
                "Fix: go back one stage, and adopt the cluster again."
            )
        return state
