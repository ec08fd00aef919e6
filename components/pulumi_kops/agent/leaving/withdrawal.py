"""Taking the machine out of service when a roll asks for it, and back if the roll does not end it.

Nothing here outlasts the agent: a new one starts every program again, and reads the request anew.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from pulumi_kops.agent import paths
from pulumi_kops.agent.aws import elb
from pulumi_kops.agent.aws.s3 import Stored
from pulumi_kops.agent.aws.session import AwsError
from pulumi_kops.agent.errors import AgentError, Waiting
from pulumi_kops.agent.etcd.member import Member
from pulumi_kops.agent.kube.access import api
from pulumi_kops.agent.leaving import api_server
from pulumi_kops.agent.leaving.handover import hand_over
from pulumi_kops.agent.log import say
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.protocol import WITHDRAWAL_KEY, WithdrawalAnswer, WithdrawalRequest
from pulumi_kops.agent.report import etcd_report

STEP = "withdrawal"


class Gate:
    """Keeps a step from starting again what has been stopped."""

    def __init__(self) -> None:
        self._lock, self._open = threading.Lock(), True

    @contextmanager
    def passing(self) -> Iterator[None]:
        with self._lock:
            self.check()
            yield

    def check(self) -> None:
        if not self._open:
            raise Waiting("a roll has taken the machine out of service")

    def close(self) -> None:
        with self._lock:
            self._open = False

    def open(self) -> None:
        self._open = True


class Withdrawal:
    def __init__(
        self, machine: Machine, members: Mapping[str, Member], on_change: Callable[[], None]
    ) -> None:
        self.answer: WithdrawalAnswer | None = None
        self.pods = Gate()
        self.etcd = {etcd: Gate() for etcd in machine.config.etcd}
        self._machine, self._members, self._on_change = machine, members, on_change
        self._ends = 0.0
        self._rejoined: str | None = None

    def keep(self) -> None:
        """Does not return while the machine is out of service."""
        if not (stored := self._request()):
            return
        request = stored.value
        if not self.answer or self.answer.id != request.id:
            self._serve(request, age=max(0, time.time() - stored.written))
            raise Waiting("the machine is returning to service")
        if self._rejoined != request.id:  # no roll has taken its request back
            self._rejoin(request)

    def _request(self) -> Stored[WithdrawalRequest] | None:
        stored = self._machine.bucket.read(WithdrawalRequest, WITHDRAWAL_KEY)
        return stored if stored and stored.value.instance_id == self._machine.id else None

    def _serve(self, request: WithdrawalRequest, age: float) -> None:
        self._ends, reason = time.monotonic() + request.seconds - age, "the agent has failed"
        try:
            self._leave(request)
            while True:
                self._check_quorum()
                self._answer(WithdrawalAnswer(request.id))
                time.sleep(2)
                self._check_wanted(request)
        except (AgentError, OSError) as error:
            reason = str(error)
        finally:
            for gate in (*self.etcd.values(), self.pods):
                gate.open()
            self._answer(WithdrawalAnswer(request.id, refusal=reason))

    def _leave(self, request: WithdrawalRequest) -> None:
        time.sleep(request.notice_seconds)
        self._check_wanted(request)
        self._check_spare()
        say("INFO", STEP, "stops the API server")
        self.pods.close()
        assert self._machine.config.control_plane
        api_server.remove_pods(self._machine.config.control_plane, request.id)
        while api_server.processes():
            self._check_time()
            time.sleep(0.3)
        self._check_wanted(request)
        self._check_spare()
        for gate in self.etcd.values():
            gate.close()
        members = self._members.values()
        hand_over({each.server.endpoint: list(each.peers()) for each in members})
        for each in members:
            each.server.stop()

    def _check_time(self) -> None:
        if time.monotonic() > self._ends:
            raise AgentError("the roll has not ended the machine in time")

    def _check_wanted(self, request: WithdrawalRequest) -> None:
        self._check_time()
        with suppress(AwsError):  # while S3 is out, the time limit decides
            if not (stored := self._request()) or stored.value != request:
                raise AgentError("the roll has taken its request back")

    def _check_spare(self) -> None:
        for etcd, member in self._members.items():
            seen = etcd_report(member)
            voters = [each for each in seen.members if not each.learner]
            staying = sum(each.healthy for each in voters if each.name != seen.member)
            if voters and staying <= len(voters) // 2:
                raise AgentError(f"etcd {etcd} would have no quorum without this member")

    def _check_quorum(self) -> None:
        for etcd, member in self._members.items():
            if not any(peer.healthy() for peer in member.peers()):
                raise AgentError(f"etcd {etcd} has no quorum without this member")

    def _answer(self, answer: WithdrawalAnswer) -> None:
        if answer != self.answer:
            self.answer = answer
            stays = f"stays in service, since {answer.refusal}"
            say("INFO", STEP, stays if answer.refusal else "is out of service")
            self._on_change()

    def _rejoin(self, request: WithdrawalRequest) -> None:
        machine = self._machine
        if not api(machine, paths.AGENT_CLIENT).passes("/readyz"):
            raise Waiting("the machine is returning to service")
        for arn in request.target_groups:
            try:
                elb.register(machine.session, arn, machine.id)
            except AwsError as error:
                if error.passing:
                    raise
                say("INFO", STEP, f"leaves it to the next roll to join {arn} again: {error}")
        self._rejoined = request.id
