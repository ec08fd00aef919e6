"""The cluster that add-ons are made for, and what all of them ask of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pulumi_kops import layout
from pulumi_kops.addons.charts import CHARTS
from pulumi_kops.addons.model import Addon, Json, Provisioned, Release
from pulumi_kops.node.documents import SYSTEM, without_nulls
from pulumi_kops.spec import ClusterSpec, Spec
from pulumi_kops.spec.machine.layers import taints_of
from pulumi_kops.spec.machine.proxy import proxy_environment

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
CONTROL_PLANE = {CONTROL_PLANE_LABEL: ""}
AUDIENCE = "amazonaws.com"
# A new pod cannot start beside an old one that holds its ports on the machine.
ONE_AT_A_TIME = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}

_EARLY_TAINTS = (
    "node.cilium.io/agent-not-ready",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/not-ready",
)
_TOKEN_FOLDER = "/var/run/secrets/amazonaws.com"


@dataclass(frozen=True)
class Access:
    """How a controller's pod reaches AWS: with a role of its own, or with the control plane's.

    The metadata service answers only the machine itself, so the latter needs the host's network.
    """

    role_arn: Any
    base_environment: Mapping[str, str]

    @property
    def host_network(self) -> bool:
        return self.role_arn is None

    @property
    def node_selector(self) -> Json | None:
        return dict(CONTROL_PLANE) if self.host_network else None

    @property
    def environment(self) -> Json:
        own = {
            "AWS_ROLE_ARN": self.role_arn,
            "AWS_WEB_IDENTITY_TOKEN_FILE": f"{_TOKEN_FOLDER}/token",
        }
        return {**self.base_environment, **({} if self.host_network else own)}

    @property
    def volumes(self) -> list[Json] | None:
        token = {"audience": AUDIENCE, "expirationSeconds": 86400, "path": "token"}
        volume = {"name": "aws-token", "projected": {"sources": [{"serviceAccountToken": token}]}}
        return None if self.host_network else [volume]

    @property
    def mounts(self) -> list[Json] | None:
        mount = {"name": "aws-token", "mountPath": _TOKEN_FOLDER, "readOnly": True}
        return None if self.host_network else [mount]

    def host_network_patch(self, deployment: str) -> Json:
        return {deployment: {"hostNetwork": True}} if self.host_network else {}


@dataclass(frozen=True)
class Target:
    spec: Spec
    provisioned: Provisioned

    @property
    def settings(self) -> ClusterSpec:
        return self.spec.cluster.spec

    @property
    def replicas(self) -> int:
        """A leader and, where there is a control plane to put it on, a standby."""
        return min(2, len(self.spec.groups("ControlPlane")))

    @property
    def tolerations(self) -> list[Json]:
        """With them a controller can start before any worker has, or when none would take it."""
        taints = (t for g in self.spec.groups("ControlPlane") for t in taints_of(self.spec, g))
        keys = {*CONTROL_PLANE, "CriticalAddonsOnly", *(taint.key for taint in taints)}
        return [{"key": key, "operator": "Exists"} for key in sorted(keys)]

    @property
    def early_tolerations(self) -> list[Json]:
        """For a pod network's operator, which must run before any node is ready."""
        early = (
            {"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in _EARLY_TAINTS
        )
        return [*self.tolerations, *early]

    @property
    def proxy(self) -> dict[str, str]:
        return proxy_environment(self.spec)

    @property
    def tags(self) -> dict[str, str]:
        """For what controllers make. Their rights on AWS rest on the cluster's tag."""
        return {**self.settings.cloud_labels, layout.CLUSTER_TAG: self.spec.name}

    @property
    def listable_tags(self) -> dict[str, str]:
        """The cluster's tags, as far as they survive in an unquoted flag `a=b,c=d`."""
        return {
            key: value
            for key, value in self.tags.items()
            if not re.search(r'[,"#]|: |:$', f"{key}={value}")
            and not re.match(r"kubernetes\.io|.*=", key)
        }

    def access(self, service_account: str) -> Access:
        role_arn = self.provisioned.role_arns.get((SYSTEM, service_account))
        return Access(role_arn, {"AWS_REGION": self.spec.region, **self.proxy})

    def mirrored(self, image: str) -> str:
        return self.settings.assets.mirrored(image)

    def image(self, repository: str, own: str | None = None, tag: str | None = None) -> Json:
        """A chart's `image` block. Its tag stays the chart's unless the spec names another."""
        if own:
            tagged = ":" in own.rpartition("/")[2]
            repository, _, tag = own.rpartition(":") if tagged else (own, "", "latest")
        return {"repository": self.mirrored(repository), "tag": tag}


def charted(name: str, values: Json, *, version: str | None = None, **release: Any) -> Addon:
    """The add-on of one chart. A value of None is left to the chart."""
    chart = replace(CHARTS[name], version=version or CHARTS[name].version)
    return Addon(name, releases=[Release(name, chart, without_nulls(values), **release)])


def variables(environment: Mapping[str, Any]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in environment.items()]


def resources(
    cpu: str, memory: str | None, cpu_limit: str | None = None, memory_limit: str | None = None
) -> Json:
    return {
        "requests": {"cpu": cpu, "memory": memory},
        "limits": {"cpu": cpu_limit, "memory": memory_limit},
    }


def node_affinity(label: str, operator: str) -> Json:
    terms = [{"matchExpressions": [{"key": label, "operator": operator}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {"nodeAffinity": required}


def flags(values: Mapping[str, Any]) -> list[str]:
    words = {name: str(v).lower() if isinstance(v, bool) else v for name, v in values.items()}
    return [f"--{name}={word}" for name, word in words.items() if word is not None]
