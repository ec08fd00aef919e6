"""The steps of a machine that runs etcd."""

import threading
import time
from collections.abc import Callable
from functools import partial

from pulumi_kops import layout
from pulumi_kops.agent import paths, pki
from pulumi_kops.agent.etcd import restore
from pulumi_kops.agent.etcd.backups import Backups
from pulumi_kops.agent.etcd.client import host_name
from pulumi_kops.agent.etcd.member import Member
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.etcd.upkeep import Upkeep
from pulumi_kops.agent.etcd.volumes import Growth, Seat, take_seats
from pulumi_kops.agent.join.admission import Admission
from pulumi_kops.agent.join.server import JoinServer
from pulumi_kops.agent.join.verify import Verifier
from pulumi_kops.agent.kube.access import api
from pulumi_kops.agent.kube.addons import AddonKeeper
from pulumi_kops.agent.kube.callers import Publisher
from pulumi_kops.agent.kube.kubeadm import Kubeadm
from pulumi_kops.agent.kube.labels import label_new_nodes
from pulumi_kops.agent.leaving.pause import serve_pauses
from pulumi_kops.agent.leaving.withdrawal import STEP, Withdrawal
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.peers import Peers
from pulumi_kops.agent.report import Reporter
from pulumi_kops.agent.steps import Step, Steps

RENEWAL_CHECK_SECONDS = 3600
_FIRST_BACKUP_SECONDS = 600


class ControlPlaneSteps:
    member_type = Member

    def __init__(self, machine: Machine, steps: Steps) -> None:
        self._machine = machine
        self._steps = steps
        self._seats: dict[str, Seat] = {}
        self._members: dict[str, Member] = {}
        self._volumes: dict[str, Growth] = {}
        self._peers = Peers(machine, self._seats)
        self._woken: list[Step] = []
        self._began = time.monotonic()
        self.withdrawal = Withdrawal(machine, self._members, self._wake)

    def start_etcd(self, first: list[Step], certificates: Step, downloaded: Step) -> list[Step]:
        """The steps that succeed once the members are healthy."""
        add = self._steps.add
        volumes = add("volumes", self._take_seats, *first)
        peers = add("peers", self._keep_peers, volumes, every=2)
        issued = add(
            "etcd-certificate", self._issue, volumes, certificates, every=RENEWAL_CHECK_SECONDS
        )
        ready = (peers, issued, downloaded)
        members = [
            add(f"etcd/{etcd}", partial(self._converge, etcd), *ready, every=15)
            for etcd in self._machine.config.etcd
        ]
        reporter = Reporter(self._machine, self._members, self._volumes)

        def report() -> None:
            reporter.keep(self._peers.wake, self._steps.problems(), self.withdrawal.answer)

        self._woken += [
            *members,
            add("report", report, peers, issued, every=5, background=True),
            add("restore", self._restore, *ready, every=60, background=True),
            add(STEP, self.withdrawal.keep, peers, issued, every=30, background=True),
        ]
        add("pauses", partial(serve_pauses, lambda: self._machine.address), background=True)
        return members

    def start_duties(self, kubeadm: Kubeadm, issued: Step, api_server: Step) -> Step:
        """The step that succeeds once the cluster-wide objects are there."""
        machine, config, add = self._machine, self._machine.config, self._steps.add
        assert config.addons
        add("join-server", self._serve_joins, issued)
        server = api(machine, paths.AGENT_CLIENT)
        label = partial(label_new_nodes, server, machine.session, config.cluster.name)
        add("labels", self._in_service(label), api_server, every=1, background=True)
        if config.api_record:
            add("dns", partial(self._peers.keep_dns, config.api_record), api_server, every=10)
        keeper = AddonKeeper(machine, config.addons, kubeadm)
        keep_addons = self._in_service(partial(self._keep_addons, keeper))
        addons = add("addons", keep_addons, api_server, every=60)
        publish = self._in_service(Publisher(server, machine.bucket).keep)
        self._woken += [addons, add("callers", publish, api_server, every=300, background=True)]
        return addons

    def generations(self) -> list[str]:
        return [found.generation for each in self._members.values() if (found := each.current())]

    def restores(self) -> list[str | None]:
        return [self._members["main"].restore()]

    def _in_service(self, action: Callable[[], object]) -> Callable[[], None]:
        """For a duty that needs the API server, whose planned absence is no error."""

        def duty() -> None:
            self.withdrawal.pods.check()
            action()

        return duty

    def server_on(self, seat: Seat) -> EtcdServer:
        return EtcdServer(seat, self._machine.config.etcd[seat.etcd].environment)

    def member_profile(self) -> pki.Profile:
        hosts = [host_name(etcd, seat.member) for etcd, seat in self._seats.items()]
        names = (*hosts, "127.0.0.1", self._machine.address)
        return pki.Profile(f"/CN={self._machine.id}", "serverAuth,clientAuth", names)

    def _take_seats(self) -> None:
        machine = self._machine
        seats = take_seats(machine)
        servers = [self.server_on(seat) for seat in seats.values()]
        for server in servers:
            server.install()
        self._seats.update(seats)
        for server in servers:
            etcd = server.seat.etcd
            peers = partial(self._peers.endpoints, etcd)
            unpack = partial(restore.unpack, machine.session)
            self._members[etcd] = self.member_type(server, machine.bucket, peers, unpack)
            self._start_care(server)

    def _start_care(self, server: EtcdServer) -> None:
        """None of it waits for the API server, which a full etcd may keep from starting."""
        machine, seat = self._machine, server.seat
        add = partial(self._steps.add, background=True)
        back_up = partial(self._back_up, Backups(machine, server.endpoint))
        upkeep = Upkeep(server, machine.bucket, partial(self._peers.endpoints, seat.etcd))
        self._woken += [
            add(f"backup/{seat.etcd}", back_up, every=20),
            add(f"upkeep/{seat.etcd}", upkeep.keep, every=30),
        ]
        assert seat.device
        self._volumes[seat.etcd] = growth = Growth(seat.volume_id, seat.device)
        add(f"volume/{seat.etcd}", growth.keep, every=2)

    def _keep_peers(self) -> None:
        if self._peers.keep(self._members["main"].restore()):
            self._wake()

    def _wake(self) -> None:
        for step in self._woken:
            step.wake()

    def _issue(self) -> None:
        pki.keep_issued(paths.ETCD_MEMBER, paths.ETCD_CA, self.member_profile(), self._machine.id)

    def _converge(self, etcd: str) -> None:
        with self.withdrawal.etcd[etcd].passing():
            self._members[etcd].converge()

    def _keep_addons(self, keeper: AddonKeeper) -> None:
        record = self._members["main"].current()
        founder = bool(record and record.founder == self._seats["main"].member)
        keeper.keep(self._peers.addresses, leads=founder)

    def _back_up(self, backups: Backups) -> None:
        # Not before the cluster has its first objects, or the newest backup would be an empty one.
        # But a leader whose boot is stuck must not leave a living cluster without backups.
        overdue = time.monotonic() - self._began > _FIRST_BACKUP_SECONDS
        backups.keep(scheduled=overdue or self._steps.done("addons"))

    def _restore(self) -> None:
        if restore.serve_request(self._machine.bucket, self._members):
            self._peers.wake_all()

    def _serve_joins(self) -> None:
        machine, config = self._machine, self._machine.config
        verifier = Verifier(machine.session, config.cluster.name, config.joining_roles)
        own = api(machine, paths.AGENT_CLIENT)
        admission = Admission(machine, own, lambda: self._peers.addresses)
        server = JoinServer((machine.address, layout.JOIN_PORT), verifier, admission, paths.PKI)
        threading.Thread(target=server.serve_forever, daemon=True).start()
