"""Waits for the API servers to sign service account tokens as the cluster's issuer."""

from pulumi_kops import layout
from pulumi_kops.agent.kube.issuers import running
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health.survey import SYSTEM_PODS


def wait_for_issuer(cluster: Connection, issuer: str) -> None:
    """A pod that started sooner would keep, for hours, a token that AWS refuses."""
    roles = {layout.role_tag(role) for role in layout.SERVER_ROLES}

    def obstacles() -> list[str]:
        instances = inventory.instances(cluster.aws, cluster.name)
        servers = {each["InstanceId"] for each in instances if roles & tags_of(each).keys()}
        pods = cluster.kubernetes.each(SYSTEM_PODS, labelSelector="component=kube-apiserver")
        found = {node: each for node, each in sorted(running(pods).items()) if node in servers}
        if stale := [node for node, each in found.items() if issuer not in each.issuers]:
            raise OperationError(
                f"the API server of {', '.join(stale)} does not know the issuer {issuer}, so no "
                "pod was given a role of its own yet. Fix: replace the control plane with "
                "`pulumi-kops roll`, then run `pulumi up` again."
            )
        return [
            f"{node} still signs as {each.issuers[0]}"
            for node, each in found.items()
            if each.issuers[0] != issuer
        ]

    goal = f"the API servers to sign as {issuer}"
    wait_until_none(cluster, goal, obstacles, cluster.settings.health_timeout)
