"""A control plane's report on itself and on etcd."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pulumi_kops.agent import paths, protocol
from pulumi_kops.agent.etcd.client import Listed
from pulumi_kops.agent.etcd.member import Member
from pulumi_kops.agent.etcd.volumes import Growth
from pulumi_kops.agent.https import HttpError
from pulumi_kops.agent.kube import certificates
from pulumi_kops.agent.kube.access import api
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.protocol import EtcdReport, MemberHealth, Report, WithdrawalAnswer

_LONGEST_SILENCE_SECONDS = 45


class Reporter:
    def __init__(
        self, machine: Machine, members: Mapping[str, Member], volumes: Mapping[str, Growth]
    ) -> None:
        self._machine = machine
        self._members = members
        self._volumes = volumes
        self._last: Report | None = None
        self._written = 0.0

    def keep(
        self, wake: str | None, problems: Mapping[str, str], withdrawal: WithdrawalAnswer | None
    ) -> None:
        machine = self._machine
        with ThreadPoolExecutor() as pool:
            probed = zip(self._members, pool.map(etcd_report, self._members.values()), strict=True)
        etcd = {key: replace(each, volume_bytes=self._volumes[key].filled) for key, each in probed}
        report = Report(
            machine.id,
            machine.config.kubernetes_version,
            api(machine, paths.AGENT_CLIENT).passes("/readyz"),
            etcd,
            certificates.expiry(),
            problems,
            wake,
            abilities=protocol.ABILITIES,
            withdrawal=withdrawal,
        )
        # Sizes change all the time, and are no news.
        news = replace(report, etcd={key: replace(each, space=None) for key, each in etcd.items()})
        if news != self._last or time.monotonic() - self._written > _LONGEST_SILENCE_SECONDS:
            machine.bucket.write(protocol.report_key(machine.config.group), report)
            self._last, self._written = news, time.monotonic()


def etcd_report(member: Member) -> EtcdReport:
    own, seat = member.server.endpoint, member.server.seat
    endpoints = {each.peer_url: each for each in (own, *member.peers())}
    status = own.status()
    try:
        listed = own.members(agreed=False) if status else []
    except HttpError:  # a learner lists nobody
        listed = []

    def health(each: Listed) -> MemberHealth:
        endpoint = endpoints.get(each.peer_url)
        healthy = bool(endpoint and not each.learner and endpoint.healthy())
        leader = bool(status and status.leader_id == each.id)
        return MemberHealth(
            endpoint.member if endpoint else each.name, healthy, each.learner, leader
        )

    with ThreadPoolExecutor() as pool:
        members = sorted(pool.map(health, listed), key=lambda each: each.name)
    space, alarms = (member.server.space(status), status.alarms) if status else (None, ())
    return EtcdReport(seat.member, seat.volume_id, tuple(members), member.restore(), space, alarms)
