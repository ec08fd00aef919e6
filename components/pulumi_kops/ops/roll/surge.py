"""Has a group start new machines while the old ones still serve.

Usually the old ones are detached, which leaves the group's size to the autoscaler. But that would
take them out of the group's load balancers, so a group that has any is made larger for a while.
"""

from collections.abc import Sequence
from typing import NamedTuple

from botocore.exceptions import ClientError

from pulumi_kops import layout
from pulumi_kops.ops.access.account import tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.batching import batches
from pulumi_kops.ops.health.survey import Group, Machine, Surveyor
from pulumi_kops.ops.roll import balancers

LOAN_TAG = "pulumi-kops/surge"
_DETACH_LIMIT = 20  # instances in one call
_REFUSALS = 5
_OVERTAKEN = ("ValidationError", "InvalidInstanceID.NotFound")


class _Loan(NamedTuple):
    """Kept in a tag of the group, and written first, so that another roll can give it back."""

    size: int
    max_size: int
    """Both as they were before."""
    machines: int
    raised_max: int


class Surge:
    def __init__(self, cluster: Connection, surveyor: Surveyor) -> None:
        self._cluster, self._surveyor = cluster, surveyor
        self._loans: dict[str, _Loan | None] = {}  # as last written, since reads lag
        self._refusals = 0

    def lent(self, group: Group) -> int:
        """How much of its desired size is a roll's."""
        loan = self._loan(group)
        return max(min(group.size - loan.size, loan.machines), 0) if loan else 0

    def start(self, group: Group, machines: Sequence[Machine]) -> None:
        """One new machine for each of these."""
        if balancers.has_any(group):
            self._enlarge(group, len(machines))
            return
        try:
            self._detach(group, machines)
        except ClientError as error:
            # The autoscaler may have removed one since the survey. The next survey will show it.
            self._refusals += 1
            if error.response["Error"]["Code"] not in _OVERTAKEN or self._refusals > _REFUSALS:
                raise
            self._cluster.sleep(self._refusals)
        else:
            self._refusals = 0

    def give_back_one(self, group: Group) -> None:
        """To be followed by a termination that lowers the group's size."""
        if loan := self._loan(group):
            self._write(group, loan._replace(machines=loan.machines - 1))

    def end(self, group: Group) -> None:
        if not (loan := self._loan(group)):
            return
        autoscaling, name = self._cluster.aws.autoscaling, group.aws_name
        # A limit that somebody has set since then stays.
        if loan.max_size < loan.raised_max == group.described["MaxSize"]:
            limit = max(loan.max_size, group.size)  # or AWS would end a machine undrained
            autoscaling.update_auto_scaling_group(AutoScalingGroupName=name, MaxSize=limit)
        autoscaling.delete_tags(
            Tags=[{"ResourceId": name, "ResourceType": "auto-scaling-group", "Key": LOAN_TAG}]
        )
        self._loans[group.name] = None

    def _loan(self, group: Group) -> _Loan | None:
        written = tags_of(group.described or {}).get(LOAN_TAG)
        tagged = _Loan(*map(int, written.split("/"))) if written else None
        return self._loans.get(group.name, tagged)

    def _enlarge(self, group: Group, count: int) -> None:
        lent, limit, before = self.lent(group), group.described["MaxSize"], self._loan(group)
        size = group.size + count
        own_limit = before.max_size if before and limit == before.raised_max else limit
        loan = _Loan(group.size - lent, own_limit, lent + count, max(limit, size))
        self._write(group, loan)
        self._cluster.aws.autoscaling.update_auto_scaling_group(
            AutoScalingGroupName=group.aws_name, DesiredCapacity=size, MaxSize=loan.raised_max
        )

    def _write(self, group: Group, loan: _Loan) -> None:
        self._cluster.aws.autoscaling.create_or_update_tags(
            Tags=[
                {
                    "ResourceId": group.aws_name,
                    "ResourceType": "auto-scaling-group",
                    "Key": LOAN_TAG,
                    "Value": "/".join(map(str, loan)),
                    "PropagateAtLaunch": False,
                }
            ]
        )
        self._loans[group.name] = loan

    def _detach(self, group: Group, machines: Sequence[Machine]) -> None:
        aws = self._cluster.aws
        for ids in batches([machine.id for machine in machines], _DETACH_LIMIT):
            # Tagged first, so that a roll that is killed here loses track of no machine.
            aws.ec2.create_tags(
                Resources=ids, Tags=[{"Key": layout.DETACHED_TAG, "Value": group.aws_name}]
            )
            aws.autoscaling.detach_instances(
                AutoScalingGroupName=group.aws_name,
                InstanceIds=ids,
                ShouldDecrementDesiredCapacity=False,
            )
            self._surveyor.detached.update(ids)
