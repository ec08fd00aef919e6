"""The step after which there is no way back. It comes before any group gets a new template."""

from datetime import UTC, datetime

from pulumi_kops.agent.takeover.records import ENDING_KEY, Ending, renamed_key
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import patiently, wait_until_none
from pulumi_kops.ops.health import reports
from pulumi_kops.takeover import addons
from pulumi_kops.takeover.legacy import Legacy
from pulumi_kops.takeover.seats import Seats
from pulumi_kops.takeover.stages import Stage
from pulumi_kops.takeover.store import CONFIG, CONFIG_MOVED_ASIDE, Folder


def has_begun(cluster: Connection) -> bool:
    return cluster.read_json(ENDING_KEY) is not None


def leave_kops(cluster: Connection, legacy: Legacy, stage: Stage) -> None:
    """May be run again at any point."""
    if not has_begun(cluster):
        Seats(cluster, legacy, stage).await_health()
        reports.send(cluster, ENDING_KEY, Ending(datetime.now(UTC).isoformat(timespec="seconds")))
    reports.wake(cluster)

    def unrenamed() -> list[str]:
        late = (group for group in legacy.seats if not cluster.read_json(renamed_key(group)))
        return [f"the members on {group} still have kOps' names" for group in late]

    wait_until_none(cluster, "etcd", unrenamed, cluster.settings.health_timeout)
    # Its pods would go to the next control planes, and take the port at which workers join.
    patiently(cluster, lambda: addons.make_way(cluster.kubernetes, addons.KOPS_CONTROLLER))
    # `kops delete cluster` would delete by the tags that we go on using.
    Folder(cluster.aws, legacy.store).rename(CONFIG, CONFIG_MOVED_ASIDE)
    cluster.say(f"{cluster.name} has left kOps, which no longer finds it in {legacy.store}")
