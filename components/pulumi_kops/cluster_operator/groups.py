"""Machine sets as instance groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pulumi_kops.cluster_operator.deployment import Deployment
from pulumi_kops.cluster_operator.reading import Found
from pulumi_kops.spec import Problem, SpecError
from pulumi_kops.spec.labels import Taint

INFRA_LABEL = "node-role.kubernetes.io/infra"
_MAX_MASTERS = 9


@dataclass(frozen=True)
class Group:
    name: str
    spec: dict[str, Any]
    comment: str


def groups_of(
    deployment: Deployment, zones: Sequence[str], image: str | None, problems: list[Problem]
) -> list[Group]:
    def spec(machines: Found, role: str, size: int, own_zones: Sequence[str]) -> dict[str, Any]:
        written = machines.value
        optional = {
            "nodeLabels": {
                **written.node_labels,
                **({INFRA_LABEL: "true"} if written.infra else {}),
            },
            "taints": [str(Taint(t.key, t.value, t.effect)) for t in written.node_taints],
        }
        return {
            "role": role,
            "image": image or deployment.image(machines),
            "machineType": deployment.machine_type(machines),
            "minSize": size,
            "maxSize": size,
            "subnets": [f"private-{zone}" for zone in own_zones],
            **{key: value for key, value in optional.items() if value},
        }

    master = _master(deployment, problems)
    comment = "A machine of the Master set. Each has a group, to stay beside its etcd volumes."
    groups = {
        name: Group(name, spec(master, "ControlPlane", 1, [zone]), comment)
        for name, zone in _control_planes(master.value.size, zones)
    }
    for name, machines in deployment.sets:
        if machines.value.node_type == "Master":
            continue
        if not name or name in groups:
            reason = f"another group is named {name}" if name else "the machine set has no name"
            problems.append(machines.problem("shortName", reason, "give it a name of its own"))
            continue
        comment = f"The machine set {name}. Raise maxSize to let an autoscaler grow it."
        groups[name] = Group(name, spec(machines, "Node", machines.value.size, zones), comment)
    return list(groups.values())


def _control_planes(size: int, zones: Sequence[str]) -> Iterator[tuple[str, str]]:
    for index in range(size):
        turn, position = divmod(index, len(zones))
        yield f"control-plane-{zones[position]}{f'-{turn + 1}' if turn else ''}", zones[position]


def _master(deployment: Deployment, problems: list[Problem]) -> Found:
    masters = [each for _, each in deployment.sets if each.value.node_type == "Master"]
    if not masters:
        reason, fix = "no machine set has the nodeType Master", "add one, of size 1, 3 or 5"
        raise SpecError([deployment.settings.problem("machineSets", reason, fix)])
    if len(masters) > 1:
        reason, fix = "this is a second Master set", "keep one, with the size of both"
        raise SpecError([masters[1].problem("nodeType", reason, fix)])
    [master] = masters
    if (size := master.value.size) % 2 == 0 or size > _MAX_MASTERS:
        reason = f"each master is an etcd member, and etcd needs an odd number up to {_MAX_MASTERS}"
        raise SpecError([master.problem("size", f"{reason}, not {size}", "write 1, 3 or 5")])
    if getattr(master.value, "short_name", None):
        problems.append(master.dropped("shortName", "control planes are named after their zones"))
    if master.value.infra:
        reason = "control planes get the infra label, but their taint keeps most pods away"
        fix = "let infrastructure pods tolerate node-role.kubernetes.io/control-plane"
        problems.append(master.problem("infra", reason, fix, warning=True))
    return master
