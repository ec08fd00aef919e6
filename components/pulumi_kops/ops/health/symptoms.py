"""What is wrong with a cluster, judged from a survey alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pulumi_kops.ops.access.handle import Settings
from pulumi_kops.ops.health.kubernetes_status import condition, holds
from pulumi_kops.ops.health.survey import Group, Machine, Survey

Reason = Literal[
    "ApiUnreachable",
    "ApiServerNotReady",
    "EtcdMemberUnhealthy",
    "GroupMissing",
    "GroupShort",
    "MachineNotJoined",
    "MachineUnlisted",
    "NoRoom",
    "NodeNotReady",
    "NotReplaced",
    "PodNotReady",
    "PodUnscheduled",
    "Unconfirmed",
]

_UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"


@dataclass(frozen=True)
class Symptom:
    reason: Reason
    message: str
    group: str | None = None
    machine: str | None = None


@dataclass(frozen=True)
class MemberState:
    etcd: str
    name: str
    group: str
    voting: bool
    healthy: bool


def symptoms_of(survey: Survey, settings: Settings) -> list[Symptom]:
    found = [Symptom("ApiUnreachable", survey.api_error)] if survey.api_error else []
    for group in survey.groups.values():
        found += _of_group(group)
    for id_, name in survey.unlisted.items():
        found.append(Symptom("MachineUnlisted", f"EC2 does not list {id_} ({name}) yet", name))
    for machine in (each for each in survey.machines() if each.standing != "standby"):
        if machine.role == "ControlPlane" and not (settings.takeover and machine.is_kops):
            found += _of_control_plane(machine)
        if machine.role != "Bastion" and not survey.api_error:
            found += _of_node(machine)
    return [*found, *_of_etcd(survey, settings), *_of_pods(survey)]


def etcd_members(survey: Survey, settings: Settings) -> list[MemberState]:
    """A member is healthy if it has a machine, and every healthy member reports it as healthy.

    An unhealthy member's view does not count, since it may be the one that is cut off.
    """
    said = [m.report.says for m in survey.machines("ControlPlane") if m.report and m.report.fresh]
    states = []
    for etcd, layout in settings.etcd.items():
        reports = [says.etcd[etcd] for says in said if etcd in says.etcd]
        witnesses = [r for r in reports if any(v.healthy and v.name == r.member for v in r.members)]
        for name, group in sorted(layout.members.items()):
            voting = any(v.name == name and not v.learner for r in reports for v in r.members)
            views = [view for each in witnesses for view in each.members if view.name == name]
            healthy = bool(views and survey.groups[group].machines) and all(
                view.healthy and not view.learner for view in views
            )
            states.append(MemberState(etcd, name, group, voting, healthy))
    return states


def _of_group(group: Group) -> Iterator[Symptom]:
    if group.policy.launched_by:
        yield from _of_node_pool(group)
    elif not group.described:
        yield Symptom("GroupMissing", f"{group.name} has no Auto Scaling group", group.name)
    elif (count := sum(machine.in_service for machine in group.machines)) < group.size:
        message = f"{group.name} has {count} of {group.size} machines running"
        yield Symptom("GroupShort", message, group.name)


def _of_node_pool(group: Group) -> Iterator[Symptom]:
    name, pool = group.name, group.pool
    if group.lacks_pool:
        yield Symptom("GroupMissing", f"{name} has no NodePool, or no EC2NodeClass", name)
    elif pool and pool.obstacle:
        yield Symptom("GroupShort", f"{name} cannot launch: {pool.obstacle}", name)
    elif pool and (count := sum(each.in_service for each in group.machines)) < pool.promised:
        yield Symptom("GroupShort", f"{name} has {count} of {pool.promised} machines running", name)


def _of_control_plane(machine: Machine) -> Iterator[Symptom]:
    report = machine.report
    if not report:
        yield _about(machine, "ApiServerNotReady", "has not reported yet")
    elif not report.fresh:
        yield _about(machine, "ApiServerNotReady", f"last reported {report.age:.0f}s ago")
    elif not machine.claims_to_serve:
        why = "".join(f"; {step}: {text}" for step, text in report.says.problems.items())
        yield _about(machine, "ApiServerNotReady", f"has no ready API server{why}")


def _of_node(machine: Machine) -> Iterator[Symptom]:
    if not machine.node:
        yield _about(machine, "MachineNotJoined", "has not joined the cluster")
    elif not machine.ready:
        why = condition(machine.node, "Ready").get("message", "it has posted no status")
        yield _about(machine, "NodeNotReady", f"is not Ready: {why}")
    elif (network := condition(machine.node, "NetworkUnavailable")).get("status") == "True":
        yield _about(machine, "NodeNotReady", f"has no pod network: {network.get('message')}")
    elif any(taint["key"] == _UNINITIALIZED for taint in machine.node["spec"].get("taints", [])):
        yield _about(machine, "NodeNotReady", "waits for the cloud controller")


def _of_etcd(survey: Survey, settings: Settings) -> Iterator[Symptom]:
    planes = survey.machines("ControlPlane")
    if settings.takeover and any(m.is_kops for m in planes) and not any(map(_witnesses, planes)):
        return  # kOps' machines write no reports
    for member in etcd_members(survey, settings):
        if not member.healthy:
            state = "is unhealthy" if member.voting else "has not joined"
            host = next((machine.id for machine in survey.groups[member.group].machines), None)
            message = f"member {member.name} of etcd {member.etcd} {state}"
            yield Symptom("EtcdMemberUnhealthy", message, member.group, host)


def _witnesses(machine: Machine) -> bool:
    return bool(machine.report and machine.report.fresh and machine.claims_to_serve)


def _of_pods(survey: Survey) -> Iterator[Symptom]:
    hosts = {m.node["metadata"]["name"]: m for m in survey.machines() if m.node}
    for pod in survey.critical_pods:
        status, name = pod.get("status", {}), pod["metadata"]["name"]
        # One that has ended or is leaving is its controller's to replace.
        over = status.get("phase") in ("Succeeded", "Failed")
        if holds(pod, "Ready") or over or pod["metadata"].get("deletionTimestamp"):
            continue
        if not (node := pod["spec"].get("nodeName")):
            why = condition(pod, "PodScheduled").get("message", "no node is chosen yet")
            yield Symptom("PodUnscheduled", f"pod kube-system/{name} is not scheduled: {why}")
        elif node in hosts:
            message = f"runs pod kube-system/{name}, which is not ready ({_why_not(status)})"
            yield _about(hosts[node], "PodNotReady", message)


def _why_not(status: Any) -> str:
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    reasons = (each.get("state", {}).get("waiting", {}).get("reason") for each in containers)
    return str(next(filter(None, reasons), status.get("phase", "Pending")))


def _about(machine: Machine, reason: Reason, text: str) -> Symptom:
    return Symptom(reason, f"{machine} {text}", machine.group, machine.id)
