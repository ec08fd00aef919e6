"""What `pulumi up` does to the machines, before and after it installs the add-ons."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from semver import Version

from pulumi_kops import layout
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import listed
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health.survey import Survey, Surveyor
from pulumi_kops.ops.health.symptoms import Symptom, symptoms_of
from pulumi_kops.ops.health.wait import HealthWait, Judge, of_servers, within_reach
from pulumi_kops.ops.roll.rolling import Roll
from pulumi_kops.ops.rotation import finish as rotation


@dataclass(frozen=True)
class Update:
    automatic: bool
    """Whether it rolls what is stale."""
    edited: Collection[str]
    """It answers for the health of these groups. A broken machine in another does not fail it."""
    templates: Mapping[str, tuple[str, int]] = field(default_factory=dict)


def update_servers(cluster: Connection, update: Update) -> None:
    """Returns only when a kubelet of the spec's version may safely start."""

    def judge(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
        return of_servers(survey, _answered_for(update, symptoms))

    groups = cluster.settings.groups
    servers = [name for name in groups if groups[name].role in layout.SERVER_ROLES]
    survey = _carry_out(cluster, update, servers, judge)
    wanted = Version.parse(cluster.settings.kubernetes_version)
    for machine in survey.machines(*layout.SERVER_ROLES):
        version = machine.kubernetes_version
        if version and Version.parse(version).minor < wanted.minor:
            raise OperationError(
                f"{machine} still runs Kubernetes {version}, so the workers were not given "
                f"{wanted}: a kubelet must not be newer than an API server. Fix: replace the "
                "control plane with `pulumi-kops roll`, then run `pulumi up` again."
            )
    rotation.finish(cluster, survey)


def update_workers(cluster: Connection, update: Update) -> None:
    def judge(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
        symptoms = within_reach(cluster, survey, symptoms)
        return _fatal(survey, symptoms) or _answered_for(update, symptoms)

    survey = _carry_out(cluster, update, None, judge)
    rotation.finish(cluster, survey)  # if the control plane had nothing to roll
    symptoms = symptoms_of(survey, cluster.settings)
    if others := [each.message for each in within_reach(cluster, survey, symptoms)]:
        cluster.say(f"{cluster.name} has troubles that this update did not touch:{listed(others)}")
    elif symptoms:
        cluster.say(f"{cluster.name} is up; its nodes turn Ready once it has a pod network")


def unfinished(cluster: Connection, *, automatic: bool) -> list[str]:
    """Why an update has work to do though the spec is as it was."""
    survey = Surveyor(cluster).look()
    symptoms = within_reach(cluster, survey, symptoms_of(survey, cluster.settings))
    if fatal := _fatal(survey, symptoms):
        return [f"{cluster.name} is down:{listed([each.message for each in fatal])}"]
    going = [m for m, replaced in Roll(cluster).plan(survey) if replaced and automatic]
    reasons = dict.fromkeys(
        (each.group, each.staleness or "a roll was cut short") for each in going
    )
    rolls = [f"{group} will roll: {reason}" for group, reason in reasons]
    return [*rolls, *rotation.left_to_do(cluster)]


def _carry_out(
    cluster: Connection, update: Update, groups: Collection[str] | None, judge: Judge
) -> Survey:
    if update.automatic:
        return Roll(cluster, groups, templates=update.templates).run(until=judge)
    return HealthWait(cluster).wait(f"{cluster.name} to be healthy", judge)[0]


def _answered_for(update: Update, symptoms: list[Symptom]) -> list[Symptom]:
    return [
        each
        for each in symptoms
        if each.reason in ("ApiUnreachable", "MachineUnlisted")
        or (each.group in update.edited if each.group else update.edited)
    ]


def _fatal(survey: Survey, symptoms: list[Symptom]) -> list[Symptom]:
    """Nothing, unless the cluster is of no use: it has no API, or none of its workers works."""
    if survey.api_error:
        return symptoms
    unfit = {s.machine for s in symptoms if s.reason in ("MachineNotJoined", "NodeNotReady")}
    if any(machine.id not in unfit for machine in survey.machines("Node")):
        return []
    workers = {name for name, group in survey.groups.items() if group.policy.role == "Node"}
    return [each for each in symptoms if each.group in workers]
