"""The seam between the mock AWS and whatever stands for its instances."""

import contextlib
import socket
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from pulumi_kops.sandbox.cloud.client import Cloud
from pulumi_kops.sandbox.cloud.model import Inventory, Target
from pulumi_kops.sandbox.settings import Settings


class Fleet(Protocol):
    def sync(self, inventory: Inventory) -> None:
        """Catch up with the account. Called after changes and every few seconds, by one thread."""

    def connect(self, target: Target) -> socket.socket:
        """The proxy's last hop. Raises OSError, with the reason, if nothing listens there."""


FleetFactory = Callable[[Settings, Cloud], contextlib.AbstractContextManager[Fleet]]


@contextlib.contextmanager
def following(cloud: Cloud, fleet: Fleet, log: Path) -> Iterator[None]:
    """Keep `fleet` in step with the account. A failed step is logged, and tried again."""
    stopped, syncing = threading.Event(), threading.Lock()

    def follow() -> None:
        revision = -1
        while not stopped.wait(0.25):  # lets a burst of changes gather
            try:
                inventory = cloud.inventory(after=revision)
                revision = inventory.revision
                with syncing:
                    if not stopped.is_set():
                        fleet.sync(inventory)
            except Exception:
                if not stopped.is_set():
                    with log.open("a") as file:
                        traceback.print_exc(file=file)

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        with syncing:  # a step that is under way may still start a process
            pass
