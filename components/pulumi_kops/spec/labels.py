"""Roles, and the labels and taints of nodes."""

import re
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import BeforeValidator

from pulumi_kops.spec.problems import Invalid, one_of, shown
from pulumi_kops.spec.values import DNS_NAME, checked, matching

Role = Literal["ControlPlane", "APIServer", "Node", "Bastion"]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]

_ROLE_SPELLINGS = {role.lower(): role for role in get_args(Role)} | {"master": "ControlPlane"}


def role_named(text: Any) -> Any:
    """Takes every spelling that kOps does: `Master`, `control-plane`, `nodes`."""
    if not isinstance(text, str):
        return text
    return _ROLE_SPELLINGS.get(text.lower().replace("-", "").removesuffix("s"), text)


SpeltRole = Annotated[Role, BeforeValidator(role_named)]

_WORD = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:{DNS_NAME.replace('$', '/')}/)?{_WORD}"
LabelKey = Annotated[str, matching(_KEY, "a Kubernetes label key", "example.com/team")]
LabelValue = Annotated[
    str, matching(f"(?:{_WORD})?", "a Kubernetes label value", "blue-1, in at most 63 characters")
]


class Taint(NamedTuple):
    key: str
    value: str
    """Empty if the taint has none."""
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


def parse_taint(text: str) -> Taint:
    match = re.fullmatch(rf"({_KEY})(?:=({_WORD})?)?(?::(\w*))?", text, re.ASCII)
    if not match:
        raise Invalid(f"{shown(text)} is not a taint", "write KEY=VALUE:EFFECT or KEY:EFFECT")
    if match[3] not in get_args(Effect):
        fix = f"end it in a colon and {one_of(get_args(Effect))}, spelt exactly so"
        raise Invalid(f"{shown(text)} has no known effect", fix)
    return Taint(match[1], match[2] or "", match[3])


TaintText = Annotated[str, checked(parse_taint)]

ROLE_LABELS: dict[Role, tuple[str, ...]] = {
    "ControlPlane": (
        "node-role.kubernetes.io/control-plane",
        "kops.k8s.io/kops-controller-pki",
        "node.kubernetes.io/exclude-from-external-load-balancers",
    ),
    "APIServer": ("node-role.kubernetes.io/api-server",),
    "Node": ("node-role.kubernetes.io/node",),
    "Bastion": (),
}
ROLE_TAINTS: dict[Role, tuple[Taint, ...]] = {
    "ControlPlane": (Taint("node-role.kubernetes.io/control-plane", "", "NoSchedule"),),
    "APIServer": (Taint("node-role.kubernetes.io/api-server", "", "NoSchedule"),),
    "Node": (),
    "Bastion": (),
}
