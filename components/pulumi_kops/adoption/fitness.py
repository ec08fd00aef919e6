"""Looks at a cluster before it is adopted, and refuses one that an import could harm."""

import uuid
from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.adoption.ticket import HELM_RECORDS, Ticket
from pulumi_kops.agent import protocol
from pulumi_kops.agent.generations import ROTATION, stages_in
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import listed
from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.guard.owner import Owner, recorded_owner
from pulumi_kops.ops.roll import updates
from pulumi_kops.ops.rotation import journal


class Candidate:
    def __init__(self, cluster: Connection) -> None:
        self._cluster = cluster
        self.owner: Owner | None = recorded_owner(cluster.aws, cluster.name)

    def description(self) -> Iterator[str]:
        cluster, handle = self._cluster, self._cluster.handle
        groups = [
            tags_of(i).get(layout.GROUP_TAG) for i in inventory.instances(cluster.aws, handle.name)
        ]
        machines = (f"{name} ({groups.count(name)})" for name in sorted(cluster.settings.groups))
        volumes = inventory.etcd_volumes(cluster.aws, cluster.name)
        yield f"{cluster.name} in {handle.region} of account {handle.account_id}"
        yield f"  Kubernetes: {cluster.settings.kubernetes_version} at {handle.endpoint}"
        yield f"  Machines:   {', '.join(machines)}"
        yield f"  etcd:       {', '.join(sorted(f'{v.etcd}/{v.member}' for v in volumes))}"
        yield f"  Bucket:     {handle.bucket}"
        yield f"  Owner:      {self.owner or 'none is recorded'}"

    def refuse_if_unfit(self) -> None:
        if self._cluster.settings.asleep:
            raise OperationError(
                f"{self._cluster.name} cannot be adopted while it sleeps, since its add-ons need "
                "an API. Fix: wake it with the former stack, or rebuild it from its snapshots."
            )
        if found := [*self._unsupported(), *self._under_way()]:
            raise OperationError(f"{self._cluster.name} cannot be adopted:{listed(found)}")

    def ticket(self) -> Ticket:
        cluster = self._cluster
        pairs = cluster.aws.ec2.describe_key_pairs(Filters=[inventory.owned_by(cluster.name)])
        releases = cluster.kubernetes.each("/api/v1/secrets", labelSelector=HELM_RECORDS)
        return Ticket(
            id=str(uuid.uuid4()),
            former_owner=self.owner.id if self.owner else "",
            keys=cluster.stored_keys,
            key_pairs=[each["KeyPairId"] for each in pairs["KeyPairs"]],
            helm_records=[each["metadata"]["uid"] for each in releases],
            kops=cluster.read_json(layout.TAKEOVER_KEY),
        )

    def _unsupported(self) -> Iterator[str]:
        cluster = self._cluster
        for name, group in cluster.settings.groups.items():
            if group.launched_by:
                yield (
                    f"{group.launched_by} would replace the machines of {name}, since only the "
                    "state knows their user data. Fix: remove the group with the former stack, "
                    "or rebuild the cluster."
                )
        former = self.owner and self.owner.stack.replace("/", f"/{self.owner.project}/", 1)
        for each in inventory.autoscaling_groups(cluster.aws, cluster.name):
            if former and tags_of(each).get(layout.NODE_GROUP_TAG) == former:
                yield (
                    f"{each['AutoScalingGroupName']} is a NodeGroup of the former stack, and is "
                    "not imported. Fix: drain its machines, delete its Auto Scaling group and its "
                    "launch template, and declare it again afterwards."
                )

    def _under_way(self) -> Iterator[str]:
        """Only the former state knows where such a change began."""
        cluster = self._cluster
        where = f"--cluster {cluster.name} --region {cluster.handle.region}"
        stages = stages_in(cluster.stored_keys.get(ROTATION))
        entries = known.entries if (known := journal.read(cluster)) else {}
        unsettled = {key for key, entry in entries.items() if not entry.finished}
        if moving := [
            key for key, stage in stages.items() if key in unsettled or not stage.at_rest
        ]:
            yield (
                f"the rotation of {', '.join(moving)} is under way. Fix: finish it with the former "
                "stack, or rebuild the cluster."
            )
        if (cluster.read_json(protocol.RESTORE_KEY) or {}).get("state") in (
            "requested",
            "accepted",
        ):
            yield f"a restore of etcd is under way. Fix: run `pulumi-kops status --wait {where}`."
        is_moving = bool(cluster.settings.takeover and cluster.settings.takeover.next)
        if unfinished := updates.unfinished(cluster, automatic=not is_moving):
            yield (
                f"{'; '.join(unfinished)}\nFix: finish any roll with `pulumi-kops roll {where}`; "
                f"`pulumi-kops status {where}` says more."
            )
