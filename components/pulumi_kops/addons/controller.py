"""What each controller in a cluster says of itself, and what all of them are given."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from pulumi_kops import layout
from pulumi_kops.addons.model import Addon, Chart, HelmRelease, Provisioned
from pulumi_kops.iam import Scope, Statement, allow
from pulumi_kops.kube_objects import CONTROL_PLANE_LABEL, SYSTEM, AwsToken, Json, tolerating
from pulumi_kops.node import rendering
from pulumi_kops.node.documents import without_nulls
from pulumi_kops.spec import ClusterSpec, Spec
from pulumi_kops.spec.base import Model
from pulumi_kops.spec.machine.layers import taints_of
from pulumi_kops.spec.machine.proxy import proxy_environment

CONTROL_PLANE = {CONTROL_PLANE_LABEL: ""}
IP_IN_IP = "4"
# A new pod cannot start beside an old one that holds its ports on the machine.
ONE_AT_A_TIME = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
# The EBS driver or the load balancer controller would not start with one of these.
_CONTROLLERS_OWN_TAGS = re.compile(
    r"kubernetes\.io|CSIVolume(Snapshot)?Name$|ebs\.csi\.aws\.com/"
    r"|(elbv2|ingress|service|gateway)\.k8s\.aws"
)
_EARLY_TAINTS = tolerating(
    "node.cilium.io/agent-not-ready",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/not-ready",
)


@dataclass(frozen=True)
class ClusterController:
    """Subclass it in a module of `controllers`, and the catalogue finds it."""

    spec: Spec
    provisioned: Provisioned = field(default_factory=Provisioned)

    name: ClassVar[str]
    """Names its resources for ever. A pod network's is its key under `networking`."""
    chart: ClassVar[Chart | None] = None
    """A new version updates the release in place."""
    crd_chart: ClassVar[Chart | None] = None
    """Comes first. Helm never updates the definitions in a chart's `crds` folder."""
    namespace: ClassVar[str] = SYSTEM
    secret_values: ClassVar[Sequence[str]] = ()
    account: ClassVar[str] = ""
    """The service account that has its `permissions`."""
    patched_deployment: ClassVar[str | None] = None
    """For a chart that has no value for `host_network`."""
    is_network: ClassVar[bool] = False
    """Whether all others come after it."""
    launches_workers: ClassVar[bool] = False
    """Then it does not come after the pod network, which may wait for a worker."""
    source_check: ClassVar[str | None] = None
    """The action with which it turns off the check by which EC2 would drop its pods' packets."""
    takes_tags_in_a_flag: ClassVar[bool] = False
    """Then it gets only the `listable_tags`."""
    after: ClassVar[Sequence[str]] = ()
    wait: ClassVar[bool] = True

    def is_wanted(self) -> bool:
        return not self.is_network or self.spec.pod_network == self.name

    def is_installed(self) -> bool:
        """False where something else installs it, and it only needs its rights."""
        return True

    def permissions(self, scope: Scope) -> Iterable[Statement]:
        return ()

    def machine_permissions(self, scope: Scope, role: str) -> Iterable[Statement]:
        """For a pod on each machine's own network, which has that machine's role."""
        if self.source_check:
            yield allow("ec2", self.source_check, condition=scope.tagged_as(role))

    def protocols(self) -> Iterable[str]:
        """The IP protocols, besides TCP and UDP, in which workers speak to the control plane."""
        return ()

    def objects(self) -> Sequence[Json]:
        return ()

    def chart_version(self) -> str | None:
        """In place of the pinned one."""
        return None

    def values(self) -> Json:
        """A value of None is left to the chart."""
        return {}

    def pod_patches(self) -> Json:
        deployment = self.patched_deployment
        return {deployment: {"hostNetwork": True}} if deployment and self.host_network else {}

    def addon(self) -> Addon:
        addon = Addon(self.name, objects=self.objects(), wait=self.wait, after=self.after)
        if not self.chart:
            return addon
        release = HelmRelease(
            self.name,
            replace(self.chart, version=self.chart_version() or self.chart.version),
            without_nulls(self.values()),
            self.namespace,
            secret_values=self.secret_values,
            pod_patches=self.pod_patches(),
        )
        first = [HelmRelease(f"{self.name}-crd", self.crd_chart)] if self.crd_chart else []
        return replace(addon, releases=[*first, release])

    # What all are given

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
        taints = {t.key for g in self.spec.groups("ControlPlane") for t in taints_of(self.spec, g)}
        return tolerating(*sorted({CONTROL_PLANE_LABEL, "CriticalAddonsOnly", *taints}))

    @property
    def early_tolerations(self) -> list[Json]:
        """For a pod network's operator, which must run before any node is ready."""
        return [*self.tolerations, *(each | {"effect": "NoSchedule"} for each in _EARLY_TAINTS)]

    @property
    def proxy(self) -> dict[str, str]:
        return proxy_environment(self.spec)

    @property
    def token(self) -> AwsToken:
        return AwsToken(self.provisioned.role_arns.get((SYSTEM, self.account)))

    @property
    def host_network(self) -> bool:
        """Without a role it takes the control plane's, which only the machine itself can fetch."""
        return self.token.role_arn is None

    @property
    def node_selector(self) -> Json | None:
        return CONTROL_PLANE if self.host_network else None

    def environment(self, *, region: bool = True) -> Json:
        """To reach AWS. Some charts have a value of their own for the region."""
        where = {"AWS_REGION": self.spec.region} if region else {}
        return where | self.proxy | self.token.environment

    @property
    def tags(self) -> dict[str, str]:
        """For what controllers make. Their rights on AWS rest on the cluster's tag."""
        labels = {**self.provisioned.default_tags, **self.settings.cloud_labels}
        return {**labels, layout.CLUSTER_TAG: self.spec.name}

    @property
    def listable_tags(self) -> dict[str, str]:
        """The cluster's tags, as far as they survive in an unquoted flag `a=b,c=d`."""
        return {
            key: value
            for key, value in self.tags.items()
            if not re.search(r'[,"#]|: |:$', f"{key}={value}")
            and not ("=" in key or _CONTROLLERS_OWN_TAGS.match(key))
        }

    def tag_warnings(self) -> Iterator[str]:
        if self.takes_tags_in_a_flag and self.is_installed():
            for key in sorted(self.tags.keys() - self.listable_tags.keys()):
                yield (
                    f"{self.name} cannot be given the tag {key!r}, so what it makes starts without "
                    "it. Fix: change the tag; the limits are in docs/tags.md."
                )

    def mirrored(self, image: str) -> str:
        return self.settings.assets.mirrored(image)

    def image(self, repository: str, own: str | None = None, tag: str | None = None) -> Json:
        """A chart's `image` block. Its tag stays the chart's unless the spec names another."""
        if own:
            tagged = ":" in own.rpartition("/")[2]
            repository, _, tag = own.rpartition(":") if tagged else (own, "", "latest")
        return {"repository": self.mirrored(repository), "tag": tag}


def resources(block: Model) -> Json:
    return {"limits": {}, **rendering.resources(block)}
