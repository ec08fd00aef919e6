"""Lets the engine work beside the program. Under Pulumi's mocks, nothing here sends or waits."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Iterable
from traceback import FrameSummary
from typing import Any
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime import mocks, resource, rpc_manager, settings
from pulumi.runtime.sync_await import _sync_await

_PAUSE_SECONDS = 0.01  # in which the event loop sends the requests that are ready
_NOTES_SECONDS = 0.03
_MOST_TURNS = 1000
_LOCATE = "_get_source_position_for_frame"


def while_waiting(jobs: Iterable[Callable[[], object]]) -> None:
    """Does them one by one, whenever the program waits for an answer."""
    left = iter(jobs)

    def do(job: Callable[[], object]) -> None:
        job()
        while_waiting(left)

    if _is_real() and (job := next(left, None)):
        asyncio.get_event_loop().call_later(_PAUSE_SECONDS, do, job)


def start_dynamic_provider() -> None:
    """The engine starts a plugin for the first request to it, even one that the plugin refuses."""

    async def ask() -> None:
        with contextlib.suppress(Exception):  # the SDK raises nothing narrower
            await pulumi.runtime.invoke_async("pulumi-python:dynamic:start", {})

    if _is_real():
        _before_the_end(ask())


def send_what_is_declared() -> None:
    """The SDK sends nothing until the program waits for something."""

    async def idle() -> None:
        loop = asyncio.get_running_loop()
        for _ in range(_MOST_TURNS):
            if getattr(loop, "_ready", None):
                await asyncio.sleep(0)

    if _is_real():
        _sync_await(idle())


def remember_source_positions() -> None:
    """The SDK sends the whole stack with each resource, and works out each file's URI anew."""
    locate = getattr(resource, _LOCATE, None)
    if locate and locate.__module__ == resource.__name__:
        at = functools.cache(lambda file, line: locate(FrameSummary(file, line, "", line="")))
        setattr(resource, _LOCATE, lambda frame: at(frame.filename, frame.lineno))


def send_notes_together() -> None:
    """The SDK sends four lines to `--debug` for each resource, and waits for each to arrive."""
    if _is_real() and getattr(resource, "log", None) is pulumi.log:
        vars(resource)["log"] = vars(rpc_manager)["log"] = _Notes()


class _Notes:
    """Stands in for `pulumi.log`. Under the Automation API, each program has its own loop."""

    def __init__(self) -> None:
        self._unsent = WeakKeyDictionary[asyncio.AbstractEventLoop, list[str]]()

    def __getattr__(self, name: str) -> object:
        return getattr(pulumi.log, name)

    def debug(self, line: str, *_about: object, **_how: object) -> None:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return pulumi.log.debug(line)
        if loop not in self._unsent:
            _before_the_end(self._send(loop))
        return self._unsent.setdefault(loop, []).append(line)

    async def _send(self, loop: asyncio.AbstractEventLoop) -> None:
        await asyncio.sleep(_NOTES_SECONDS)
        pulumi.log.debug("\n".join(self._unsent.pop(loop)))


def _before_the_end(work: Any) -> None:
    pulumi.Output.from_input(work)  # a program waits for every Output


def _is_real() -> bool:
    monitor = settings.get_monitor()
    return monitor is not None and not isinstance(monitor, mocks.MockMonitor)
