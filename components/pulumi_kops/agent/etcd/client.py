"""etcd's cluster API, through its JSON gateway."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pulumi_kops import layout
from pulumi_kops.agent import disk, paths
from pulumi_kops.agent.https import HttpError, Server
from pulumi_kops.agent.protocol import Address

_HOSTS_MARK = "# pulumi-kops"


def host_name(etcd: str, member: str) -> str:
    """etcd knows a member by this name, so it is the same member at a new address."""
    return f"{re.sub(r'[^a-z0-9.-]', '-', member.lower())}.{etcd}.etcd.internal"


def keep_hosts(addresses: Iterable[Address]) -> None:
    lines = Path(paths.HOSTS).read_text().splitlines()
    lines = [line for line in lines if not line.endswith(_HOSTS_MARK)]
    lines += sorted(
        f"{each.address} {host_name(etcd, member)} {_HOSTS_MARK}"
        for each in addresses
        for etcd, member in each.members.items()
    )
    disk.write(paths.HOSTS, "\n".join(lines) + "\n")


@dataclass(frozen=True)
class Status:
    cluster_id: str
    member_id: str
    leader_id: str | None
    learner: bool
    version: str


@dataclass(frozen=True)
class Listed:
    """A member, as the cluster lists it."""

    id: str
    name: str
    """Empty until it has started for the first time."""
    peer_url: str
    learner: bool


@dataclass(frozen=True)
class Endpoint:
    """One member."""

    etcd: str
    member: str
    address: str

    @property
    def client_url(self) -> str:
        return f"https://{host_name(self.etcd, self.member)}:{layout.ETCD_PORTS[self.etcd][0]}"

    @property
    def peer_url(self) -> str:
        return f"https://{host_name(self.etcd, self.member)}:{layout.ETCD_PORTS[self.etcd][1]}"

    def status(self) -> Status | None:
        """None if it does not answer."""
        try:
            reply = self._call("maintenance/status", timeout=2)
        except HttpError:
            return None
        header, learner = reply["header"], reply.get("isLearner", False)
        return Status(
            header["cluster_id"],
            header["member_id"],
            reply.get("leader"),
            learner,
            reply["version"],
        )

    def healthy(self) -> bool:
        """Whether it can read with a quorum, and has no alarm."""
        return self._server.passes("/health")

    def members(self, *, agreed: bool = True) -> list[Listed]:
        return _listed(self._call("cluster/member/list", linearizable=agreed))

    def add_learner(self, peer_url: str) -> list[Listed]:
        return _listed(self._call("cluster/member/add", peerURLs=[peer_url], isLearner=True))

    def promote(self, member_id: str) -> None:
        self._call("cluster/member/promote", ID=member_id)

    def remove(self, member_id: str) -> None:
        self._call("cluster/member/remove", ID=member_id)

    @property
    def _server(self) -> Server:
        port, name = layout.ETCD_PORTS[self.etcd][0], host_name(self.etcd, self.member)
        return Server(self.address, port, name, paths.ETCD_CA, paths.ETCD_CLIENT)

    def _call(self, path: str, timeout: float = 10, **body: object) -> Any:
        return self._server.call("POST", f"/v3/{path}", body, timeout)


def _listed(reply: Any) -> list[Listed]:
    return [
        Listed(each["ID"], each.get("name", ""), each["peerURLs"][0], each.get("isLearner", False))
        for each in reply["members"]
    ]
