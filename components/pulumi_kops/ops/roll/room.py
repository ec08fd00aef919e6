"""Whether the pods of some nodes would find a place on the others.

It weighs what a change of machines can take away: labels, taints, volumes' zones and the room for
requests. It knows nothing of pods' affinity to each other, so it errs towards a yes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.health.survey import Machine, Survey, is_ready
from pulumi_kops.ops.roll.drain import has_ended, must_move, pods_on
from pulumi_kops.ops.roll.volume_zones import VolumeZones

_HOSTNAME = "kubernetes.io/hostname"
_QUANTITY = re.compile(r"(.*?)([numkMGTPE]|[KMGTPE]i)?")
_UNITS = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate("num kMGTPE", -3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}
_OPERATORS: dict[str, Callable[[str | None, list[str]], bool]] = {
    "In": lambda label, values: label in values,
    "NotIn": lambda label, values: label not in values,
    "Exists": lambda label, _: label is not None,
    "DoesNotExist": lambda label, _: label is None,
}


class Room:
    """Fetches a node's pods only when it needs them, so a roomy cluster costs a call or two."""

    def __init__(self, cluster: Connection, survey: Survey) -> None:
        self._cluster, self._pods = cluster, dict[str, list[Any]]()
        self._zones = VolumeZones(cluster)
        usable = (n for n in survey.nodes if is_ready(n) and not n["spec"].get("unschedulable"))
        # The newest are the emptiest.
        self._nodes = sorted(usable, key=lambda n: n["metadata"].get("creationTimestamp", ""))[::-1]
        self._growing = {
            machine.node_name
            for group in survey.groups.values()
            if group.policy.autoscaled and group.described
            if group.size < group.described["MaxSize"]
            for machine in group.machines
            if machine.up_to_date
        }
        pools = ((g.pool, len(g.machines)) for g in survey.groups.values() if g.pool)
        self._on_demand = [node for pool, size in pools if (node := pool.node_on_demand(size))]

    def lacking_for(self, leaving: Sequence[Machine], after: Sequence[Machine] = ()) -> list[str]:
        """A line for each pod that would have nowhere to go, once those of `after` have moved."""
        names = {machine.node_name for machine in (*leaving, *after)}
        hosts = [node for node in self._nodes if node["metadata"]["name"] not in names]
        moving = self._moving(leaving)
        used: dict[str, Counter[str]] = {}
        for pod, _ in self._moving(after) if moving else ():
            self._place(pod, hosts, used)
        return [
            f"pod {pod['metadata']['namespace']}/{pod['metadata']['name']} on {machine} would "
            "have nowhere to go. Fix: raise the minSize of a group that can run it, or move or "
            "remove it in an update of its own first."
            for pod, machine in moving
            if not self._place(pod, hosts, used)
        ]

    def _moving(self, machines: Sequence[Machine]) -> list[tuple[Any, Machine]]:
        moving = (
            (pod, machine)
            for machine in machines
            if machine.ready  # or else its pods have nothing to lose
            for pod in self._pods_of(machine.node_name)
            if must_move(pod) and not _is_pinned(pod)
        )
        return sorted(moving, key=lambda pair: _requests(pair[0])["memory"], reverse=True)

    def _place(self, pod: Any, hosts: list[Any], used: dict[str, Counter[str]]) -> bool:
        if any(_admits(node, pod) for node in self._on_demand):
            return True  # Karpenter launches it once the pod waits
        needs = _requests(pod)
        for node in (each for each in hosts if _admits(each, pod) and self._zones.allow(pod, each)):
            name = node["metadata"]["name"]
            if name in self._growing and _holds(node, needs):
                return True  # the autoscaler adds another like it once the pod waits
            if name not in used:
                running = (each for each in self._pods_of(name) if not has_ended(each))
                used[name] = sum(map(_requests, running), Counter())
            if _holds(node, {key: used[name][key] + needs[key] for key in needs}):
                used[name] += needs
                return True
        return False

    def _pods_of(self, node: str) -> list[Any]:
        if node not in self._pods:
            self._pods[node] = pods_on(self._cluster, node)
        return self._pods[node]


def _holds(node: Any, wanted: Mapping[str, int]) -> bool:
    has = _amounts(node["status"].get("allocatable", {}))
    return not has or all(amount <= has[key] for key, amount in wanted.items())


def _requests(pod: Any) -> Counter[str]:
    def of(holder: Any) -> Counter[str]:
        return _amounts(holder.get("resources", {}).get("requests", {}))

    spec, first = pod["spec"], pod["spec"].get("initContainers", [])
    sidecars = [each for each in first if each.get("restartPolicy") == "Always"]
    needs = sum(map(of, [*spec.get("containers", []), *sidecars]), _amounts({"pods": "1"}))
    for each in (*first, spec):
        needs |= of(each)
    return needs


def _amounts(quantities: Mapping[str, str]) -> Counter[str]:
    """In thousandths."""
    parsed = {key: _QUANTITY.fullmatch(text) for key, text in quantities.items()}
    return Counter(
        {key: int(Decimal(q[1]) * _UNITS[q[2] or " "] * 1000) for key, q in parsed.items() if q}
    )


def _admits(node: Any, pod: Any) -> bool:
    labels, spec = node["metadata"].get("labels", {}), pod["spec"]
    taints = (t for t in node["spec"].get("taints", []) if t["effect"] != "PreferNoSchedule")
    return (
        spec.get("nodeSelector", {}).items() <= labels.items()
        and all(any(_tolerates(each, t) for each in spec.get("tolerations", [])) for t in taints)
        and any(all(_meets(labels, need) for need in term) for term in _terms(pod) or [[]])
    )


def _tolerates(toleration: Any, taint: Any) -> bool:
    same_value = toleration.get("value", "") == taint.get("value", "")
    return (
        toleration.get("effect") in (None, "", taint["effect"])
        and toleration.get("key") in (None, "", taint["key"])
        and (toleration.get("operator") == "Exists" or same_value)
    )


def _meets(labels: Mapping[str, str], need: Any) -> bool:
    test = _OPERATORS.get(need["operator"])
    return not test or test(labels.get(need["key"]), need.get("values", []))


def _terms(pod: Any) -> list[list[Any]]:
    """A node must meet all the needs of any one of them."""
    affinity = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {})
    return [term.get("matchExpressions", []) for term in required.get("nodeSelectorTerms", [])]


def _is_pinned(pod: Any) -> bool:
    """No other node could ever take it, so waiting for one would never end."""

    def keys() -> Iterator[str]:
        yield from pod["spec"].get("nodeSelector", {})
        yield from (
            need["key"] for term in _terms(pod) for need in term if need["operator"] == "In"
        )

    return _HOSTNAME in keys()
