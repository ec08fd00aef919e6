"""etcd's cluster API, through its JSON gateway."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pulumi_kops import layout
from pulumi_kops.agent import hosts, paths
from pulumi_kops.agent.https import HttpError, Server
from pulumi_kops.agent.protocol import NO_SPACE, Address

_LONGEST_UPKEEP_SECONDS = 600


def host_name(etcd: str, member: str) -> str:
    """etcd knows a member by this name, so it is the same member at a new address."""
    return f"{re.sub(r'[^a-z0-9.-]', '-', member.lower())}.{etcd}.etcd.internal"


def keep_hosts(addresses: Iterable[Address]) -> None:
    seats = ((each.address, *seat) for each in addresses for seat in each.members.items())
    hosts.keep("etcd", (f"{address} {host_name(etcd, name)}" for address, etcd, name in seats))


@dataclass(frozen=True)
class Status:
    cluster_id: str
    member_id: str
    leader_id: str | None
    learner: bool
    version: str
    size: int = 0
    in_use: int = 0
    alarms: tuple[str, ...] = ()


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
            int(reply.get("dbSize", 0)),
            int(reply.get("dbSizeInUse", 0)),
            tuple(sorted(set(re.findall(r"alarm:\s*(\w+)", " ".join(reply.get("errors", [])))))),
        )

    def healthy(self) -> bool:
        """Whether it can read with a quorum. A full one can, and its API server must start."""
        try:
            self._server.check("/health")
        except HttpError as error:
            # Older versions get `/health?exclude=` wrong once two members have raised the alarm.
            return bool(error.status) and self._is_merely_full()
        return True

    def _is_merely_full(self) -> bool:
        status = self.status()
        try:
            return bool(status and status.alarms == (NO_SPACE,) and self._revision())
        except HttpError:
            return False

    def _revision(self) -> str:
        """Asking for it takes a quorum."""
        return str(self._call("kv/range", 3, key="AA==")["header"]["revision"])

    def drop_history(self) -> None:
        """The API servers do this every five minutes, but cannot once etcd is full."""
        revision = self._revision()
        try:
            self._call("kv/compaction", _LONGEST_UPKEEP_SECONDS, revision=revision, physical=True)
        except HttpError as error:
            if "has been compacted" not in error.text:
                raise

    def defragment(self) -> None:
        """The member serves nothing meanwhile."""
        self._call("maintenance/defragment", _LONGEST_UPKEEP_SECONDS)

    def disarm(self, alarm: str) -> None:
        """Also where a member that is gone has raised it, as in a restored snapshot."""
        for each in self._call("maintenance/alarm", action="GET").get("alarms", []):
            if each["alarm"] == alarm:
                self._call("maintenance/alarm", action="DEACTIVATE", **each)

    def members(self, *, agreed: bool = True) -> list[Listed]:
        return _listed(self._call("cluster/member/list", linearizable=agreed))

    def add_learner(self, peer_url: str) -> list[Listed]:
        return _listed(self._call("cluster/member/add", peerURLs=[peer_url], isLearner=True))

    def promote(self, member_id: str) -> None:
        self._call("cluster/member/promote", ID=member_id)

    def pass_lead_to(self, member_id: str) -> None:
        """Returns once that member leads."""
        self._call("maintenance/transfer-leadership", targetID=member_id)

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
