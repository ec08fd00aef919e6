"""Turns a template's references to kube-aws's own resources into parameters."""

import re
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.problems import Invalid, closest, shown


class Referent(NamedTuple):
    """What a parameter stands for. `names` are the spec's roles, subnets or groups."""

    kind: str
    names: tuple[str, ...] = ()


# The other attributes are those that are the same as the Ref.
_ATTRIBUTES = {("role", "Arn"): "roleArn", ("profile", "Arn"): "profileArn"}
_SAME_AS_REF = {("securityGroup", "GroupId"), ("vpc", "VpcId"), ("subnet", "SubnetId")}


class Referents:
    """What a stack can name, by logical id."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._shared = _subnets(spec)
        for group in (each for each in spec.instance_groups if not each.spec.by_karpenter):
            words = map(str.capitalize, re.split(r"[^A-Za-z0-9]", group.name))
            self._shared[f"Group{''.join(words)}"] = Referent("group", (group.name,))
        planes = spec.groups("ControlPlane")
        for word in ("Controller", "Etcd"):
            self._shared |= _of_role(word, planes, with_group=len(planes) == 1)

    def of(self, pool: str | None) -> Mapping[str, Referent]:
        """`pool` is the group of a nodePool stack."""
        workers = [self._spec.group(pool)] if pool else self._spec.groups("Node")
        return ChainMap(_of_role("Worker", workers, with_group=bool(pool)), self._shared)


def _subnets(spec: Spec) -> dict[str, Referent]:
    found = {"VPC": Referent("vpc")}
    for index, subnet in enumerate(spec.subnets):
        found[f"Subnet{index}"] = Referent("subnet", (subnet.name,))
    for prefix, kinds in {"": (True, False), "Public": (True,), "Private": (False,)}.items():
        if names := tuple(subnet.name for subnet in spec.subnets if subnet.is_public in kinds):
            found[f"{prefix}Subnets"] = Referent("subnets", names)
    return found


def _of_role(
    word: str, groups: Sequence[InstanceGroup], *, with_group: bool
) -> dict[str, Referent]:
    if not groups:
        return {}
    first = groups[0]
    found = {f"SecurityGroup{word}": Referent("securityGroup", (first.name,))}
    if any(not group.spec.iam.profile for group in groups):
        found[f"IAMRole{word}"] = Referent("role", (first.spec.role,))
        found[f"IAMInstanceProfile{word}"] = Referent("profile", (first.spec.role,))
    if with_group and not first.spec.by_karpenter:
        found[f"{word}s"] = Referent("group", (first.name,))
    return found


class References:
    def __init__(self, known: Mapping[str, Referent], own: Collection[str]) -> None:
        self.parameters: dict[str, Referent] = {}
        self._known, self._own = known, own

    def resolved(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.resolved(item) for item in value]
        if not isinstance(value, dict):
            return value
        match list(value.items()):
            case [("Ref", str(name))]:
                return {"Ref": self._parameter(name) or name}
            case [("Fn::GetAtt", [str(name), str(attribute)])]:
                return self._attribute(name, attribute) or value
            case [("Fn::GetAtt", str(dotted))]:
                return self._attribute(*dotted.partition(".")[::2]) or value
            case [("Fn::Sub", str(text))]:
                return {"Fn::Sub": self._substituted(text, {})}
            case [("Fn::Sub", [str(text), dict(local)])]:
                variables = {name: self.resolved(item) for name, item in local.items()}
                return {"Fn::Sub": [self._substituted(text, local), variables]}
        return {key: self.resolved(item) for key, item in value.items()}

    def resource(self, resource: dict[str, Any]) -> dict[str, Any]:
        """A `DependsOn` outside the stack becomes a parameter, so the whole stack waits for it."""
        rest = {key: self.resolved(item) for key, item in resource.items() if key != "DependsOn"}
        needed = resource.get("DependsOn", [])
        names = map(str, needed if isinstance(needed, list) else [needed])
        inside = [name for name in names if not self._parameter(name)]
        return rest | ({"DependsOn": inside} if inside else {})

    def _attribute(self, name: str, attribute: str) -> dict[str, str] | None:
        parameter = self._parameter(name, attribute)
        return {"Ref": parameter} if parameter else None

    def _substituted(self, text: str, local: Collection[str]) -> str:
        def replacement(found: re.Match[str]) -> str:
            parameter = None if found[1] in local else self._parameter(*found[1].split(".", 1))
            return f"${{{parameter or found[1]}}}"

        return re.sub(r"\$\{([^!${}][^${}]*)\}", replacement, text)

    def _parameter(self, name: str, attribute: str = "") -> str | None:
        """None for what CloudFormation resolves itself."""
        if name in self._own or name.startswith("AWS::"):
            return None
        if name not in self._known:
            meant = closest(name, [*self._own, *self._known])
            reason = f"{shown(name)} is neither in this stack nor one of this cluster's resources"
            raise Invalid(reason, f"did you mean {meant}?" if meant else "see docs/plugins.md")
        referent = self._known[name]
        if kind := _ATTRIBUTES.get((referent.kind, attribute)):
            name, referent = name + attribute, referent._replace(kind=kind)
        elif attribute and (referent.kind, attribute) not in _SAME_AS_REF:
            raise Invalid(f"{name} has no attribute {shown(attribute)} here", "see docs/plugins.md")
        self.parameters[name] = referent
        return name
