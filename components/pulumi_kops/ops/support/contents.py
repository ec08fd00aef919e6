"""What goes into a support bundle. It takes named parts, and none of them is meant for secrets."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

from pulumi_kops import layout
from pulumi_kops.agent import protocol
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.health import logs
from pulumi_kops.ops.health.survey import is_ready
from pulumi_kops.ops.status import observe

Part = tuple[str, Callable[[], Any]]
"""A file's name, and what fetches its JSON document or its list of lines."""

MOST_LOGS, _MOST_LINES, _MOST_ACTIVITIES = 50, 2000, 20
_SYSTEM = "/api/v1/namespaces/kube-system"
_CONTROL_PLANE = layout.role_tag("ControlPlane")
# No annotations, environment, commands, arguments, probes or volumes: people put secrets there.
_METADATA = "name namespace labels ownerReferences creationTimestamp deletionTimestamp"
_POD = "nodeName nodeSelector tolerations priorityClassName hostNetwork"
_EVENT = "type reason message count firstTimestamp lastTimestamp eventTime involvedObject"


class Contents:
    def __init__(self, cluster: Connection) -> None:
        self._cluster, self._aws = cluster, cluster.aws
        self._ready: set[str] = set()

    def parts(self) -> Iterator[Part]:
        """Each is to be fetched before the next is asked for."""
        cluster, aws = self._cluster, self._aws
        yield "cluster.json", self._settings
        yield "status.json", lambda: observe(cluster).model_dump(mode="json", by_alias=True)
        yield "aws/instances.json", lambda: self._instances
        yield "aws/groups.json", lambda: self._groups
        yield "aws/scaling-activities.json", self._activities
        yield "aws/volumes.json", partial(inventory.volumes, aws, cluster.name)
        for name, group in cluster.settings.groups.items():
            if group.role == "ControlPlane":
                yield f"reports/{name}.json", partial(cluster.read_json, protocol.report_key(name))
        yield "kubernetes/nodes.json", self._nodes
        yield "kubernetes/pods.json", partial(self._listed, "pods", _pod)
        yield "kubernetes/events.json", partial(self._listed, "events", partial(_only, _EVENT))
        machines = sorted(self._instances, key=self._urgency)
        for machine in (each["InstanceId"] for each in machines[:MOST_LOGS]):
            yield f"logs/{machine}.log", partial(self._log, machine)

    def _settings(self) -> Any:
        handle = self._cluster.handle.model_dump(mode="json", by_alias=True, exclude={"access"})
        return {"writtenBy": f"pulumi-kops {version('pulumi-kops')}", **handle}

    @cached_property
    def _instances(self) -> list[Any]:
        return inventory.instances(self._aws, self._cluster.name)

    @cached_property
    def _groups(self) -> list[Any]:
        return inventory.autoscaling_groups(self._aws, self._cluster.name)

    def _activities(self) -> Any:
        describe = partial(
            self._aws.autoscaling.describe_scaling_activities, MaxRecords=_MOST_ACTIVITIES
        )
        names = (group["AutoScalingGroupName"] for group in self._groups)
        return {name: describe(AutoScalingGroupName=name)["Activities"] for name in names}

    def _nodes(self) -> Any:
        nodes = [_node(each) for each in self._cluster.kubernetes.each("/api/v1/nodes")]
        self._ready = {node["metadata"]["name"] for node in nodes if is_ready(node)}
        return nodes

    def _listed(self, kind: str, trimmed: Callable[[Any], Any]) -> Any:
        return [trimmed(each) for each in self._cluster.kubernetes.each(f"{_SYSTEM}/{kind}")]

    def _urgency(self, instance: Any) -> tuple[bool, bool]:
        return _CONTROL_PLANE not in tags_of(instance), instance["InstanceId"] in self._ready

    def _log(self, machine: str) -> list[str]:
        events = logs.last_events(self._cluster, machine, _MOST_LINES)
        if lines := list(map(logs.dated, events)) or logs.console(self._cluster, machine):
            return lines
        raise OperationError("it has sent no log, and its console is empty")


def _node(node: Any) -> Any:
    status = {key: value for key, value in node["status"].items() if key != "images"}
    return {"metadata": _only(_METADATA, node["metadata"]), "spec": node["spec"], "status": status}


def _pod(pod: Any) -> Any:
    containers = [_only("name image resources", each) for each in pod["spec"].get("containers", [])]
    return {
        "metadata": _only(_METADATA, pod["metadata"]),
        "spec": _only(_POD, pod["spec"]) | {"containers": containers},
        "status": pod.get("status", {}),
    }


def _only(keys: str, document: Mapping[str, Any]) -> dict[str, Any]:
    return {key: document[key] for key in keys.split() if key in document}
