"""What the dynamic resources share whose diff looks at the living cluster."""

import functools
import threading

from pulumi import dynamic

from pulumi_kops.lifecycle.step import Properties


class Watchful(dynamic.ResourceProvider):
    """The engine also asks for a diff after each read of a refresh, where a look would be wasted.

    That one compares the state with itself. Any that has the program's inputs follows a check.
    """

    _was_read = _was_checked = False

    def vet(self, olds: Properties, news: Properties) -> dynamic.CheckResult:
        """In place of `check`."""
        return dynamic.CheckResult(news, [])

    def has_work(self, id_: str, olds: Properties, news: Properties) -> bool:
        """In place of `diff`, and never asked by a refresh."""
        raise NotImplementedError

    def read(self, id_: str, props: Properties) -> dynamic.ReadResult:
        self._was_read = True
        return super().read(id_, props)

    def check(self, _olds: Properties, _news: Properties) -> dynamic.CheckResult:
        self._was_checked = True
        return self.vet(_olds, _news)

    def diff(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.DiffResult:
        is_refreshing = self._was_read and not self._was_checked
        return dynamic.DiffResult(not is_refreshing and self.has_work(_id, _olds, _news))


@functools.cache
def prepare_to_look() -> None:
    """Loads what the first look needs, at a time when the engine waits for something else."""
    threading.Thread(target=_load_clients, daemon=True).start()


def _load_clients() -> None:
    from pulumi_kops.ops.access import sessions, transport  # noqa: F401

    sessions.read_descriptions("sts", "ssm", "s3", "autoscaling", "ec2")
