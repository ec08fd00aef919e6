"""Sums symptoms up as conditions, and remembers in the bucket since when each has held."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pulumi_kops import layout
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.health.survey import Survey
from pulumi_kops.ops.health.symptoms import Symptom
from pulumi_kops.ops.health.wait import groups_of
from pulumi_kops.ops.status.model import Condition

_KEY = f"{layout.STATE_PREFIX}conditions.json"


Fault = tuple[str, str]
"""A reason and a message."""


class Finding(NamedTuple):
    status: str
    reason: str
    message: str


def finding(faults: Sequence[Fault], otherwise: str) -> Finding:
    if not faults:
        return Finding("True", "AsExpected", otherwise)
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    return Finding("False", faults[0][0], faults[0][1] + more)


def of_health(survey: Survey, symptoms: Sequence[Symptom]) -> dict[str, Finding]:
    servers = groups_of(survey, layout.SERVER_ROLES)

    def condition_of(symptom: Symptom) -> str:
        if symptom.reason == "GroupMissing":
            return "InfraProvisioned"
        if symptom.reason == "EtcdMemberUnhealthy":
            return "EtcdHealthy"
        if symptom.reason in ("PodNotReady", "PodUnscheduled"):
            return "ComponentsInstalled"
        of_server = symptom.group is None or symptom.group in servers
        return "ControlPlaneInstalled" if of_server else "NodeConfigInstalled"

    meanings = {
        "InfraProvisioned": "every group exists",
        "EtcdHealthy": "every member is healthy",
        "ControlPlaneInstalled": "every API server is ready",
        "ComponentsInstalled": "every critical pod is ready",
        "NodeConfigInstalled": "every group has its machines, and they are Ready",
    }
    found = {
        kind: finding([(p.reason, p.message) for p in symptoms if condition_of(p) == kind], meaning)
        for kind, meaning in meanings.items()
    }
    if survey.api_error:
        serving = any(m.claims_to_serve and m.report and m.report.fresh for m in survey.machines())
        reason = "ApiOutOfReach" if serving else "ApiUnreachable"
        unseen = Finding("Unknown", reason, "only the API could tell")
        found |= {"ComponentsInstalled": unseen, "NodeConfigInstalled": unseen}
    ready = finding([(p.reason, p.message) for p in symptoms], "the cluster can be used")
    return {"Ready": ready, **found}


def dated(cluster: Connection, findings: Mapping[str, Finding], now: datetime) -> list[Condition]:
    before: dict[str, Any] = cluster.read_json(_KEY) or {}
    after = {}
    for kind, found in findings.items():
        was = before.get(kind, {})
        same = was.get("status") == found.status
        after[kind] = {
            "status": found.status,
            "lastTransitionTime": was["lastTransitionTime"] if same else now.isoformat(),
            "everTrue": was.get("everTrue") or found.status == "True",
        }
    if after != before:
        with ignoring("AccessDenied"):  # a role that may only read still gets its report
            cluster.write_json(_KEY, after)
    return [
        Condition.model_validate(
            {**found._asdict(), **after[kind], "type": kind, "lastProbeTime": now}
        )
        for kind, found in findings.items()
    ]
