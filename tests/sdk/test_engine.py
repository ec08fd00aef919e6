"""What the program does beside the engine, against one that only notes what it is sent."""

import asyncio
import contextvars
import threading
from traceback import FrameSummary
from types import SimpleNamespace

import pulumi
import pytest
from pulumi.runtime import resource, rpc_manager, settings
from pulumi.runtime.proto import provider_pb2, resource_pb2
from pulumi.runtime.stack import wait_for_rpcs

from pulumi_kops.plan.answers import Account
from pulumi_kops.plan.recorder import Recorder
from pulumi_kops.sdk import engine


class Engine:
    def __init__(self):
        self.logged, self.invoked, self.registered = [], [], threading.Event()

    def Log(self, request):
        self.logged.append(request.message)

    def Invoke(self, request):
        self.invoked.append(request.tok)
        return provider_pb2.InvokeResponse(failures=[{"reason": "unknown function"}])

    def RegisterResource(self, request):
        self.registered.set()
        return resource_pb2.RegisterResourceResponse(urn=f"urn:pulumi:s::p::t::{request.name}")

    def SupportsFeature(self, request):
        return SimpleNamespace(hasSupport=True)


@pytest.fixture
def run(monkeypatch):
    for module in (resource, rpc_manager):
        monkeypatch.setattr(module, "log", pulumi.log)

    def running(program):
        async def main():
            settings.configure(settings.Settings("p", "s", monitor=served, engine=served))
            settings.ROOT.set(None)
            await program(served)
            await wait_for_rpcs()

        served = Engine()
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(main(), context=contextvars.Context())
        return served

    return running


def test_every_note_arrives_in_fewer_messages(run):
    async def program(_):
        for number in range(10):
            pulumi.ComponentResource("a:b:C", f"c{number}")

    async def hastened(served):
        engine.send_notes_together()
        await program(served)

    one_by_one, together = run(program).logged, run(hastened).logged

    assert sorted("\n".join(together).splitlines()) == sorted(one_by_one)
    assert len(together) < len(one_by_one)


def test_a_declared_resource_is_sent_while_the_program_goes_on(run):
    async def program(served):
        pulumi.ComponentResource("a:b:C", "early")
        engine.send_what_is_declared()
        assert served.registered.wait(60)  # which blocks the event loop

    run(program)


def test_jobs_are_done_in_order_once_the_program_waits(run):
    async def program(_):
        done, last = [], asyncio.Event()
        engine.while_waiting([lambda: done.append(1), lambda: done.append(2), last.set])
        assert done == []
        await last.wait()
        assert done == [1, 2]

    run(program)


def test_the_dynamic_providers_refusal_fails_nothing(run):
    async def program(_):
        engine.start_dynamic_provider()

    assert [token.partition(":")[0] for token in run(program).invoked] == ["pulumi-python"]


def test_a_source_position_is_worked_out_once():
    engine.remember_source_positions()
    locate = resource._get_source_position_for_frame

    first, again, other = (locate(FrameSummary("/a b/c.py", line, "f")) for line in (7, 7, 8))

    assert (first.uri, first.line, other.line) == ("file:///a%20b/c.py", 7, 8)
    assert again is first


def test_mocks_see_none_of_it(monkeypatch):
    monkeypatch.setattr(resource, "log", pulumi.log)
    done = []

    def program():
        engine.send_notes_together()
        engine.while_waiting([lambda: done.append(1)])
        pulumi.Output.from_input(asyncio.sleep(0.05))

    Recorder(Account("eu-west-1")).run(program)

    assert (done, resource.log) == ([], pulumi.log)
