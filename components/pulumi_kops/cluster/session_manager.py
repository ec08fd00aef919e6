"""Lets machines take sessions from AWS Systems Manager."""

import json
from dataclasses import replace

import pulumi

from pulumi_kops.errors import KopsError
from pulumi_kops.iam import allow
from pulumi_kops.spec import Spec
from pulumi_kops.spec.iam import POLICY_KEYS

# Not AmazonSSMManagedInstanceCore, with which every machine could read every parameter.
_STATEMENTS = [
    allow("ssm", "UpdateInstanceInformation"),
    allow(
        "ssmmessages", "CreateControlChannel CreateDataChannel OpenControlChannel OpenDataChannel"
    ),
]


def with_session_manager(spec: Spec, wanted: bool) -> Spec:
    """As `additionalPolicies`, so that the statements count against IAM's limit."""
    if not isinstance(wanted, bool):
        raise KopsError(f"'session_manager' must be true or false, not {wanted!r}")
    if not (wanted and isinstance(spec, Spec)):  # `Cluster` refuses a wrong `spec` later
        return spec
    groups, policies = spec.instance_groups, dict(spec.cluster.spec.additional_policies)
    if foreign := [group.name for group in groups if group.spec.iam.profile]:
        pulumi.log.warn(
            f"session_manager does not change the iam.profile of {', '.join(foreign)}. "
            f"Fix: give that role the statements {json.dumps(_STATEMENTS)}."
        )
    for key in sorted({POLICY_KEYS[g.spec.role] for g in groups if g.name not in foreign}):
        policies[key] = json.dumps([*json.loads(policies.get(key) or "[]"), *_STATEMENTS])
    settings = spec.cluster.spec.model_copy(update={"additional_policies": policies})
    return replace(spec, cluster=spec.cluster.model_copy(update={"spec": settings}))
