"""Turns a Terraform plan into a Pulumi diff."""

from typing import Any

from pulumi_kops.sandbox.plugins.bridge.binding import Binding
from pulumi_kops.sandbox.plugins.provider import Diff
from pulumi_kops.sandbox.plugins.terraform.client import Plan
from pulumi_kops.sandbox.plugins.terraform.planning import same
from pulumi_kops.sandbox.plugins.values import UNKNOWN


def diff_of(binding: Binding, plan: Plan, delete_first: bool) -> Diff:
    prior, planned = plan.prior.value, plan.planned.value
    changed = {
        name
        for name, field in binding.schema.fields.items()
        if not same(field.type, prior.get(name), planned.get(name))
    }
    # Providers also list paths whose value did not change (`id`, unset attributes).
    forcing = {
        str(path[0])
        for path in plan.replace_paths
        if path[0] in changed and (_at(prior, path) or None) != (_at(planned, path) or None)
    }

    def causes(names: set[str]) -> set[str]:
        """Leave out attributes that are merely recomputed, unless nothing else changed."""
        direct = {n for n in names if plan.config[n] is not None or planned[n] is not UNKNOWN}
        return {binding.pulumi_names.get(name, name) for name in direct or names}

    replaces = causes(forcing)
    return Diff(causes(changed) | replaces, replaces, delete_first and bool(replaces))


def _at(value: Any, path: list[str | int]) -> Any:
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else None
    return value
