"""What the dynamic resources share: each runs an operation when one of a few inputs changes."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, ClassVar

from pulumi import dynamic

from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access.account import explained, signed_in_lately
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.handle import ClusterHandle

Properties = dict[str, Any]


class Step(dynamic.ResourceProvider):
    """Is never replaced, and has no fields: all that it knows arrives as inputs.

    While the cluster sleeps it does not run and keeps its outputs, so it catches up on waking.
    """

    serialize_as_secret_always = False
    triggers: ClassVar[tuple[str, ...]] = ()
    """The inputs whose change runs the step again. New credentials or timeouts run nothing."""

    def run(self, cluster: Connection, inputs: Properties) -> None:
        raise NotImplementedError

    def create(self, props: Properties) -> dynamic.CreateResult:
        if is_asleep(props):
            return dynamic.CreateResult(props["handle"]["name"], {**props, "put_off": True})
        with connected(props) as cluster:
            self.run(cluster, props)
        return dynamic.CreateResult(cluster.name, props)

    def is_due(self, olds: Properties, news: Properties) -> bool:
        due = "put_off" in olds or any(olds.get(key) != news.get(key) for key in self.triggers)
        return due and not is_asleep(news)

    def diff(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.DiffResult:
        return dynamic.DiffResult(self.is_due(_olds, _news))

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        with connected(_news) as cluster:
            self.run(cluster, _news)
        return dynamic.UpdateResult(_news)


def is_asleep(inputs: Properties) -> bool:
    handle = inputs["handle"]  # which a preview may not know
    return isinstance(handle, dict) and handle["settings"].get("asleep") is True


@contextlib.contextmanager
def connected(inputs: Properties) -> Iterator[Connection]:
    handle = ClusterHandle.model_validate(inputs["handle"])
    with readable_errors(handle.name):
        cluster = Connection(handle, say=show)
        cluster.sign_in = signed_in_lately
        yield cluster


@contextlib.contextmanager
def readable_errors(cluster: str) -> Iterator[None]:
    try:
        with explained(cluster):
            yield
    except KopsError as error:
        # The SDK reports a failure by its traceback, which would bury a message for the user.
        sys.tracebacklimit = 0
        raise KopsError(str(error)) from None


def show(line: str) -> None:
    # The engine shows a provider's stderr. If it was killed, this write ends the operation.
    print(line, file=sys.stderr, flush=True)
