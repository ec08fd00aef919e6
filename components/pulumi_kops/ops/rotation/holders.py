"""Which keys the machines have. They are found by the cluster's tags, whoever launched them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from pulumi_kops import layout
from pulumi_kops.agent.generations import Stage, stages_in
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import ignoring, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.guard.keys import fingerprint
from pulumi_kops.ops.health.templates import Templates, origin_of


@dataclass(frozen=True)
class Holder:
    id: str
    tags: dict[str, str]
    launched: datetime

    @property
    def group(self) -> str:
        return self.tags.get(layout.GROUP_TAG, "no group")

    def stage(self, key: str) -> Stage:
        """Only a machine with an API server has the tag."""
        return stages_in(self.tags.get(layout.ROTATION_TAG))[key]

    def __str__(self) -> str:
        return f"{self.id} ({self.group})"


class Holders:
    """Stopped and warming machines count too."""

    def __init__(self, cluster: Connection) -> None:
        self._cluster, self._templates = cluster, Templates(cluster.aws)

    @cached_property
    def _all(self) -> list[Holder]:
        found = inventory.instances(self._cluster.aws, self._cluster.name)
        return [Holder(each["InstanceId"], tags_of(each), each["LaunchTime"]) for each in found]

    def has_gone(self, node: str) -> bool:
        """A node that is not named after an instance cannot be judged."""
        return node.startswith("i-") and node not in self._ids

    @cached_property
    def _ids(self) -> set[str]:
        return {each.id for each in self._all}

    def of(self, *roles: str) -> list[Holder]:
        return [each for each in self._all if _has_role(each.tags, *roles)]

    @property
    def servers(self) -> list[Holder]:
        return self.of(*layout.SERVER_ROLES)

    def workers_without(self, authorities: str) -> list[Holder]:
        """Those whose user data has other certificates. One speaks for its launch template."""
        known: dict[tuple[str, ...], str | None] = {}
        found = []
        for worker in self.of("Node"):
            origin = origin_of(worker.tags, worker.id)
            with ignoring("InvalidInstanceID.NotFound"):  # it has just gone
                if origin not in known:
                    known[origin] = _authorities_in(self._user_data(worker))
                found += [worker] if known[origin] != authorities else []
        return found

    def _user_data(self, worker: Holder) -> str:
        if template := self._templates.of_machine(worker.tags):
            return str(template.data.get("UserData", ""))
        ec2 = self._cluster.aws.ec2
        answer = ec2.describe_instance_attribute(InstanceId=worker.id, Attribute="userData")
        return answer.get("UserData", {}).get("Value", "")

    def groups_without(self, authorities: str) -> Iterator[str]:
        """Those that would launch such a worker, even if they have none now."""
        templates = self._templates
        for group in inventory.autoscaling_groups(self._cluster.aws, self._cluster.name):
            template = templates.of_group(group) if _has_role(tags_of(group), "Node") else None
            if template and _authorities_in(template.data.get("UserData", "")) != authorities:
                yield tags_of(group).get(layout.GROUP_TAG, group["AutoScalingGroupName"])


def _has_role(tags: dict[str, Any], *roles: str) -> bool:
    return any(layout.role_tag(role) in tags for role in roles)


def _authorities_in(user_data: str) -> str | None:
    boot = inventory.boot_file(user_data)
    return fingerprint(boot["caCertificate"]) if boot else None
