"""What the status report says of a cluster that is meant to sleep."""

from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.health.survey import Survey, Surveyor
from pulumi_kops.ops.sleep import journal
from pulumi_kops.ops.sleep.groups import left_running, sleepers
from pulumi_kops.ops.status.conditions import Finding


def look(cluster: Connection) -> tuple[Survey, dict[str, Finding]]:
    """A survey and, if the cluster sleeps, the condition that replaces those on its machines."""
    surveyor = Surveyor(cluster)
    if not cluster.settings.asleep or sleepers(survey := surveyor.look(kubernetes=False)):
        return surveyor.look(), {}
    known = journal.read(cluster) or journal.Journal()
    since = f" since {known.since:%Y-%m-%d %H:%M} UTC" if known.since else ""
    message = f"the cluster sleeps{since}; take `asleep` away to wake it"
    return survey, {"Ready": Finding("False", "Asleep", message)}


def problems(cluster: Connection, survey: Survey) -> list[str]:
    if not cluster.settings.asleep:
        return []
    if awake := sleepers(survey):
        return [f"the cluster should sleep, but has {len(awake)} machines. Fix: run `pulumi up`."]
    return [f"{machine} goes on running, outside any group" for machine in left_running(survey)]
