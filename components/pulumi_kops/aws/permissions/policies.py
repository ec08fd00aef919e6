"""Puts the statements together into the policies of a cluster's roles."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pulumi_kops.aws.names import bucket_name
from pulumi_kops.aws.permissions.addons import addon_statements
from pulumi_kops.aws.permissions.cloud_controller import cloud_controller_statements
from pulumi_kops.aws.permissions.machines import machine_statements
from pulumi_kops.aws.permissions.pod_network import pod_network_statements
from pulumi_kops.aws.permissions.statement import Scope, Statement, document, merged
from pulumi_kops.spec import Problem, Spec
from pulumi_kops.spec.iam import POLICY_KEYS
from pulumi_kops.spec.labels import Role

CLOUD_CONTROLLER = "aws-cloud-controller-manager"
_INLINE_LIMIT = 10240  # characters, in all of a role's inline policies together


@dataclass(frozen=True)
class Policies:
    """The policy documents of one cluster."""

    scope: Scope

    @classmethod
    def with_longest_ids(cls, spec: Spec) -> "Policies":
        """For what can be told before AWS is asked: which policies there are, and their size."""
        account = "0" * 12
        bucket = bucket_name(spec.name, account, spec.region)
        return cls(Scope(spec, account, bucket, "Z" * 32 if spec.api_name else None))

    def of_machines(self, role: Role) -> str | None:
        statements = [
            *machine_statements(self.scope, role),
            *pod_network_statements(self.scope, role),
        ]
        if role == "ControlPlane" and not self._controllers_have_roles:
            statements += [each for needed in self._controllers.values() for each in needed]
        return document(merged(statements)) if statements else None

    def of_controllers(self) -> dict[str, str]:
        """By service account in kube-system, for controllers that have roles of their own."""
        controllers = self._controllers if self._controllers_have_roles else {}
        return {account: document(merged(needed)) for account, needed in controllers.items()}

    @property
    def _controllers(self) -> dict[str, list[Statement]]:
        cloud = list(cloud_controller_statements(self.scope))
        return {CLOUD_CONTROLLER: cloud, **addon_statements(self.scope)}

    @property
    def _controllers_have_roles(self) -> bool:
        return self.scope.spec.cluster.spec.iam.use_service_account_external_permissions


def written_policy(statements: str | None) -> str | None:
    """The document for a JSON list of statements from the spec."""
    parsed = json.loads(statements or "[]")
    return document(parsed) if parsed else None


def additional_policy(spec: Spec, role: Role) -> str | None:
    return written_policy(spec.cluster.spec.additional_policies.get(POLICY_KEYS[role]))


def oversized_policies(spec: Spec) -> Iterable[Problem]:
    return spec.locate(_oversized(spec))


def _oversized(spec: Spec) -> Iterator[Problem]:
    policies = Policies.with_longest_ids(spec)
    for role in dict.fromkeys(group.spec.role for group in spec.instance_groups):
        own, added = policies.of_machines(role) or "", additional_policy(spec, role) or ""
        if len(own + added) > _INLINE_LIMIT:
            yield Problem(
                f"spec.additionalPolicies.{POLICY_KEYS[role]}",
                f"the {POLICY_KEYS[role]} role's inline policies would have {len(own + added)} "
                f"characters, {len(own)} of them generated; IAM takes {_INLINE_LIMIT}",
                "move statements to a managed policy, and list it in externalPolicies",
                document="Cluster",
            )
