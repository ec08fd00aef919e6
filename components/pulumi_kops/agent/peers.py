"""A control plane's view of the others, and its own entry among them."""

import secrets
import time
from collections.abc import Mapping

from pulumi_kops.agent import paths, protocol
from pulumi_kops.agent.aws import route53
from pulumi_kops.agent.config import ApiRecord
from pulumi_kops.agent.discovery import Discovery
from pulumi_kops.agent.etcd.client import Endpoint, keep_hosts
from pulumi_kops.agent.etcd.volumes import Seat
from pulumi_kops.agent.https import Server
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.protocol import Address, Wake

_REFRESH_SECONDS = 60


class Peers:
    def __init__(self, machine: Machine, seats: Mapping[str, Seat]) -> None:
        self.addresses: tuple[Address, ...] = ()
        self.wake: str | None = None
        self._machine = machine
        self._seats = seats
        self._discovery = Discovery(machine.bucket)
        self._refreshed = float("-inf")
        self._published: Address | None = None
        self._in_dns: list[str] = []

    def keep(self, restore: str | None) -> bool:
        """Whether someone has asked the control planes to wake."""
        machine = self._machine
        own = Address(
            machine.id,
            machine.address,
            machine.config.kubernetes_version,
            {etcd: seat.member for etcd, seat in self._seats.items()},
            machine.instance.private_ip,
            machine.instance.public_ip,
            restore,
        )
        if own != self._published:
            machine.bucket.write(protocol.address_key(machine.config.group), own)
            self.wake_all()
            self._published = own
        found = machine.bucket.read(Wake, protocol.WAKE_KEY)
        wake = found.value.id if found else None
        if wake == self.wake and time.monotonic() - self._refreshed < _REFRESH_SECONDS:
            return False
        self.addresses = self._discovery.read()
        keep_hosts(self.addresses)
        if all(each.members != own.members for each in self.addresses):
            self._published = None  # the entry has been deleted
        self.wake, self._refreshed, woken = wake, time.monotonic(), wake != self.wake
        return woken

    def wake_all(self) -> None:
        self._machine.bucket.write(protocol.WAKE_KEY, Wake(secrets.token_hex(8)))

    def endpoints(self, etcd: str) -> list[Endpoint]:
        """The other members."""
        return [
            Endpoint(etcd, member, each.address)
            for each in self.addresses
            if (member := each.members.get(etcd)) and member != self._seats[etcd].member
        ]

    def keep_dns(self, record: ApiRecord) -> None:
        machine = self._machine
        port = machine.config.cluster.api_port
        ready = sorted(
            address
            for each in self.addresses
            if (address := (record.public and each.public_ip) or each.private_ip)
            and Server(each.address, port, machine.api_name, paths.CA, paths.AGENT_CLIENT).passes(
                "/readyz"
            )
        )
        if ready and ready != self._in_dns:
            route53.upsert(machine.session, record.hosted_zone_id, record.name, ready)
            self._in_dns = ready
