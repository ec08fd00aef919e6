"""One look at a cluster: its groups, their machines, and what Kubernetes knows of each.

Groups and machines are found by the cluster's tags. A look costs a call per page of them, not one
per worker.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pulumi_kops import layout
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.handle import GroupPolicy
from pulumi_kops.ops.errors import ApiError
from pulumi_kops.ops.health.kubernetes_status import holds
from pulumi_kops.ops.health.node_pools import NodePool, node_pools
from pulumi_kops.ops.health.reports import Report, read_report
from pulumi_kops.ops.health.templates import Template, Templates

NEEDS_UPDATE = "kops.k8s.io/needs-update"  # on a Node, asks for its replacement

Standing = Literal["starting", "in service", "standby", "detached", "outside"]
"""A machine's place in its Auto Scaling group. A `detached` one was taken out by a roll. One that
is `outside` waits in a warm pool, was taken out by hand, or was launched by something else."""

_STANDINGS: dict[str, Standing] = {
    "Pending": "starting",
    "Pending:Wait": "starting",
    "Pending:Proceed": "starting",
    "InService": "in service",
    "EnteringStandby": "standby",
    "Standby": "standby",
}
_ENDED = ["shutting-down", "terminated"]
_UNLISTED_SECONDS = 300  # after which a machine that EC2 does not list is taken to be gone
SYSTEM_PODS = "/api/v1/namespaces/kube-system/pods"
_CRITICAL = ("system-node-critical", "system-cluster-critical")
_DAEMON_LABEL = "pod-template-generation"


@dataclass(frozen=True)
class Machine:
    id: str
    group: str
    role: str
    instance: Any = field(repr=False)
    """As EC2 describes it."""
    node: Any = field(repr=False)
    """Its Node, or None."""
    standing: Standing
    staleness: str | None
    """Why it is to be replaced, if it is."""
    report: Report | None

    @property
    def in_service(self) -> bool:
        return self.standing == "in service" and self.instance["State"]["Name"] == "running"

    @property
    def spare(self) -> bool:
        """Whether it runs on top of its group's size, so that nothing will replace it."""
        return self.standing in ("detached", "standby")

    @property
    def up_to_date(self) -> bool:
        return not self.staleness

    @property
    def kubernetes_version(self) -> str | None:
        return tags_of(self.instance).get(layout.VERSION_TAG)

    @property
    def is_kops(self) -> bool:
        """Whether it comes from a template of kOps', in a cluster that is taken over."""
        return layout.REVISION_TAG not in tags_of(self.instance)

    @property
    def claims_to_serve(self) -> bool:
        """Whether its last report, however old, has its API server ready."""
        return bool(self.report and self.report.says.api_server_ready)

    @property
    def node_name(self) -> str:
        return str(self.node["metadata"]["name"]) if self.node else self.id

    @property
    def ready(self) -> bool:
        return is_ready(self.node)

    @property
    def cordoned(self) -> bool:
        return bool(self.node and self.node["spec"].get("unschedulable"))

    def __str__(self) -> str:
        return f"{self.id} ({self.group or 'no group'})"


@dataclass(frozen=True)
class Group:
    name: str
    policy: GroupPolicy
    described: Any = field(repr=False)
    """Its Auto Scaling group, or None if that is missing or it is not meant to have one."""
    template: Template | None
    """What it would launch now; None if AWS does not say."""
    machines: list[Machine]
    pool: NodePool | None = field(default=None, repr=False)
    """Karpenter's, if that launches it and the API has shown it."""
    lacks_pool: bool = False
    """The API answered, and has no NodePool for this group."""

    @property
    def aws_name(self) -> str:
        return str(self.described["AutoScalingGroupName"])

    @property
    def size(self) -> int:
        if self.policy.launched_by:
            return (self.pool and self.pool.promised) or len(self.machines)
        return int(self.described["DesiredCapacity"]) if self.described else 0

    @property
    def declared_by(self) -> str | None:
        """Who holds its `NodeGroup`; None for a group of the spec."""
        tagged: Any = self.described or next((machine.instance for machine in self.machines), {})
        return tags_of(tagged).get(layout.NODE_GROUP_TAG)

    @property
    def may_launch(self) -> bool:
        suspended = (self.described or {}).get("SuspendedProcesses", [])
        return all(each["ProcessName"] != "Launch" for each in suspended)

    def drift_of(self, instance: Any) -> str | None:
        """Why the machine is out of date, going by its tags or by what Karpenter reports."""
        if not self.template:
            return None
        tags, wanted = tags_of(instance), self.template.tags
        version, wanted_version = (each.get(layout.VERSION_TAG) for each in (tags, wanted))
        if version != wanted_version:
            return f"Kubernetes {version} -> {wanted_version}"
        if tags.get(layout.REVISION_TAG) != wanted.get(layout.REVISION_TAG):
            return "its group has changed"
        reason = self.pool.drifted.get(instance["InstanceId"]) if self.pool else None
        return reason and f"Karpenter reports {reason}"


@dataclass(frozen=True)
class Survey:
    groups: dict[str, Group]
    critical_pods: list[Any]
    api_error: str | None
    nodes: list[Any] = field(default_factory=list)
    strays: list[Machine] = field(default_factory=list)
    """Machines with the cluster's tag that are in none of these groups."""
    unlisted: dict[str, str] = field(default_factory=dict)
    """The group of each machine that should exist, but of which EC2 said nothing."""
    others: dict[str, Group] = field(default_factory=dict)
    """The groups that somebody else rolls and answers for. Their machines are no strays."""

    def machines(self, *roles: str) -> list[Machine]:
        every = (machine for group in self.groups.values() for machine in group.machines)
        return [machine for machine in every if not roles or machine.role in roles]

    def misplaced(self, has_moved: Callable[[str], bool], *roles: str) -> list[Machine]:
        """In a move from kOps: its machines in groups that have moved, and ours in the others."""
        return [each for each in self.machines(*roles) if each.is_kops == has_moved(each.group)]


class Surveyor:
    """Takes surveys. It remembers earlier ones, because AWS's answers lag and omit machines."""

    def __init__(
        self, cluster: Connection, groups: Mapping[str, GroupPolicy] | None = None
    ) -> None:
        """`groups` are by default the spec's."""
        self._cluster, self._groups = cluster, groups or cluster.settings.groups
        self._templates = Templates(cluster.aws)
        self._seen: dict[str, str] = {}  # each machine's group
        self._missed_since: dict[str, float] = {}
        self._needs_update: dict[str, bool] = {}
        self.terminated: set[str] = set()
        self.detached: set[str] = set()

    def look(
        self, daemons_except: Collection[str] | None = None, *, kubernetes: bool = True
    ) -> Survey:
        """With `daemons_except`, DaemonSets' pods are fetched only for the other machines."""
        cluster = self._cluster
        self._templates.forget_what_may_change()
        scaled = inventory.autoscaling_groups(cluster.aws, cluster.name)
        groups, others = self._empty_groups(scaled)
        members = (each for group in scaled for each in group["Instances"])
        stages: dict[str, str] = {each["InstanceId"]: each["LifecycleState"] for each in members}
        instances = inventory.instances(cluster.aws, cluster.name, [*inventory.ALIVE, *_ENDED])
        self.terminated |= {i["InstanceId"] for i in instances if i["State"]["Name"] in _ENDED}
        self.terminated |= {id_ for id_, stage in stages.items() if stage.startswith("Terminat")}
        nodes, pods, api_error = {}, [], None
        try:
            if kubernetes:
                nodes = {_instance_id(n): n for n in cluster.kubernetes.each("/api/v1/nodes")}
                pods = list(self._pods(nodes, daemons_except))
                groups |= self._with_pools(groups)
        except ApiError as error:
            nodes, api_error = {}, str(error)

        strays: list[Machine] = []
        for instance in sorted(instances, key=lambda i: (i["LaunchTime"], i["InstanceId"])):
            if (id_ := instance["InstanceId"]) in self.terminated:
                continue
            tags = tags_of(instance)
            name, ours = tags.get(layout.GROUP_TAG, ""), self._is_ours(tags)
            if not ours and name not in others:
                others[name] = self._group(name, GroupPolicy(role=_role(tags)), None)
            home = (groups if ours else others).get(name)
            machine = self._machine(instance, stages.get(id_), nodes.get(id_), home)
            if home and (machine.standing != "outside" or (machine.node and not ours)):
                home.machines.append(machine)
            elif ours:
                strays.append(machine)
            # A controller's machines come and go as it likes, so none of them is ever missed.
            if ours and machine.standing != "outside" and not (home and home.policy.launched_by):
                self._seen[id_] = name
        critical = [pod for pod in pods if pod["spec"].get("priorityClassName") in _CRITICAL]
        unlisted = self._unlisted({each["InstanceId"] for each in instances})
        return Survey(groups, critical, api_error, list(nodes.values()), strays, unlisted, others)

    def _empty_groups(self, scaled: list[Any]) -> tuple[dict[str, Group], dict[str, Group]]:
        """The groups that we answer for, and all others, each still without its machines."""
        described, others = {}, {}
        for group in scaled:
            tags = tags_of(group)
            name = tags.get(layout.GROUP_TAG, "")
            if self._is_ours(tags):
                described[name] = group
                self._seen |= {each["InstanceId"]: name for each in group["Instances"]}
            else:
                others[name] = self._group(name, GroupPolicy(role=_role(tags)), group)
        policies = sorted(self._groups.items())
        return {n: self._group(n, policy, described.get(n)) for n, policy in policies}, others

    def _with_pools(self, groups: Mapping[str, Group]) -> dict[str, Group]:
        launched = [group for group in groups.values() if group.policy.launched_by]
        if not launched or (pools := node_pools(self._cluster.kubernetes)) is None:
            return {}
        return {
            group.name: replace(group, pool=pool, template=pool.template)
            if (pool := pools.get(group.name))
            else replace(group, lacks_pool=True)
            for group in launched
        }

    def _is_ours(self, tags: Mapping[str, str]) -> bool:
        if own := self._cluster.settings.node_group:
            return layout.NODE_GROUP_TAG in tags and tags.get(layout.GROUP_TAG) == own
        return layout.NODE_GROUP_TAG not in tags

    def _group(self, name: str, policy: GroupPolicy, described: Any) -> Group:
        template = self._templates.of_group(described) if described else None
        return Group(name, policy, described, template, [])

    def _pods(self, nodes: dict[str, Any], known: Collection[str] | None) -> Iterator[Any]:
        api = self._cluster.kubernetes
        if known is None:
            yield from api.each(SYSTEM_PODS)
            return
        yield from api.each(SYSTEM_PODS, labelSelector=f"!{_DAEMON_LABEL}")
        for id_ in sorted(nodes.keys() - known):
            on_node = f"spec.nodeName={nodes[id_]['metadata']['name']}"
            yield from api.each(SYSTEM_PODS, labelSelector=_DAEMON_LABEL, fieldSelector=on_node)

    def _unlisted(self, listed: set[str]) -> dict[str, str]:
        now, missing = self._cluster.clock(), self._seen.keys() - listed - self.terminated
        self._missed_since = {id_: self._missed_since.get(id_, now) for id_ in sorted(missing)}
        recent = (id_ for id_, at in self._missed_since.items() if now - at < _UNLISTED_SECONDS)
        return {id_: self._seen[id_] for id_ in recent}

    def _machine(self, instance: Any, stage: str | None, node: Any, group: Group | None) -> Machine:
        id_, tags = instance["InstanceId"], tags_of(instance)
        name = tags.get(layout.GROUP_TAG, "")
        standing = _STANDINGS.get(stage or "", "outside")
        if not stage and group and group.policy.launched_by:
            standing = "starting" if instance["State"]["Name"] == "pending" else "in service"
        if id_ in self.detached or (standing == "outside" and layout.DETACHED_TAG in tags):
            standing = "detached"
        if node:
            self._needs_update[id_] = NEEDS_UPDATE in node["metadata"].get("annotations", {})
        staleness = self._staleness(instance, tags, group) if group else None
        if not staleness and self._needs_update.get(id_):
            staleness = f"annotated {NEEDS_UPDATE}"
        if not staleness and standing == "detached":
            staleness = "detached from its group"
        role = group.policy.role if group else _role(tags)
        reports = role == "ControlPlane" and self._is_ours(tags)
        report = read_report(self._cluster, name, id_) if reports else None
        return Machine(id_, name, role, instance, node, standing, staleness, report)

    def _staleness(self, instance: Any, tags: Mapping[str, str], group: Group) -> str | None:
        """How a machine differs from what its group would launch now."""
        drift, wanted = group.drift_of(instance), group.template
        if drift or group.pool or not wanted:
            return drift
        if (used := self._templates.of_machine(tags)) and (changed := used.differences(wanted)):
            return f"its launch template has changed: {', '.join(changed)}"
        if instance["SubnetId"] not in group.described["VPCZoneIdentifier"].split(","):
            return "its group has left its subnet"
        mixed = group.described.get("MixedInstancesPolicy") or {"LaunchTemplate": {}}
        types = [each.get("InstanceType") for each in mixed["LaunchTemplate"].get("Overrides", [])]
        if types and all(types) and instance["InstanceType"] not in types:
            return f"its group no longer launches {instance['InstanceType']}"
        return None


def is_ready(node: Any) -> bool:
    return holds(node, "Ready")


def _role(tags: Mapping[str, str]) -> str:
    return next((role for role in layout.ROLE_SLUGS if layout.role_tag(role) in tags), "Node")


def _instance_id(node: Any) -> str:
    """A node is named after its instance, or says which it is."""
    return str(node["spec"].get("providerID") or node["metadata"]["name"]).rpartition("/")[2]
