"""A cluster belongs to one resource in one stack. A parameter in its region says which.

It is no object in the cluster's bucket, since the claim must come before all that two stacks
could both make.
"""

from collections.abc import Iterator

from pydantic import Field, ValidationError

from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import Account, ignoring
from pulumi_kops.ops.access.handle import Stored
from pulumi_kops.ops.errors import OperationError

_FOLDER = "/pulumi-kops/owners"
_OTHER_NAME = "for a second cluster, give this one another metadata.name"


class Owner(Stored):
    """Only `id` decides, and it lives in the stack's state, so the stack may move or be renamed."""

    id: str = ""
    cluster: str
    region: str
    account_id: str
    project: str
    stack: str
    resource: str
    dns_names: list[str] = Field(default_factory=list)
    adoption: str = ""
    """The id of the adoption by which it came to own the cluster."""

    def __str__(self) -> str:
        return f"resource {self.resource!r} in stack {self.stack} of project {self.project}"


def parse_owner(text: str | bytes, where: str) -> Owner:
    try:
        return Owner.model_validate_json(text)
    except ValidationError:
        raise OperationError(
            f"{where} should say who owns a cluster, but cannot be read. Fix: delete it; the "
            "owner's next `pulumi up` carries on without it."
        ) from None


def recorded_owner(aws: Account, cluster: str) -> Owner | None:
    with ignoring("ParameterNotFound"):
        found = aws.ssm.get_parameter(Name=_parameter(cluster))["Parameter"]
        return parse_owner(found["Value"], f"the SSM parameter {found['Name']}")
    return None


def owners_in_region(aws: Account) -> Iterator[Owner]:
    for page in aws.ssm.get_paginator("get_parameters_by_path").paginate(Path=_FOLDER):
        for each in page["Parameters"]:
            yield parse_owner(each["Value"], f"the SSM parameter {each['Name']}")


def refuse_stranger(me: Owner, owner: Owner | None) -> None:
    if owner is None or owner.id == me.id:
        return
    if (owner.project, owner.stack) != (me.project, me.stack):
        fix = f"select that stack, or, {_OTHER_NAME}"
    elif owner.resource != me.resource:
        fix = (
            "if you renamed the resource, keep its old name as an alias: "
            f"`opts=pulumi.ResourceOptions(aliases=[pulumi.Alias(name={owner.resource!r})])`; "
            + _OTHER_NAME
        )
    else:
        fix = (
            "this state is not the one that made the cluster. Log in to the backend that has it, "
            "or bring it back with `pulumi stack import`. If you moved the resource, give it an "
            "alias. If you passed --replace, leave the cluster's guard out of it"
        )
    raise OperationError(
        f"{me.cluster} in {me.region} belongs to {owner}. Fix: {fix}. If that state is lost, "
        "`pulumi-kops adopt` gives the cluster to an empty stack. If that cluster is gone for "
        f"good, delete the SSM parameter {_parameter(me.cluster)}."
    )


def refuse_unrecorded_cluster(aws: Account, me: Owner, bucket: str) -> None:
    """kOps writes no such record, and neither did this package's first release."""
    found = [each["InstanceId"] for each in inventory.instances(aws, me.cluster)]
    found += [volume.id for volume in inventory.etcd_volumes(aws, me.cluster)]
    with ignoring("403", "404"):
        aws.s3.head_bucket(Bucket=bucket)
        raise OperationError(
            f"{me.cluster} in {me.region} belongs to another stack or resource, which made the "
            f"bucket {bucket} with an earlier release. Fix: select that stack; if you renamed the "
            f"resource, keep its old name as an alias; {_OTHER_NAME}."
        )
    if found:
        raise OperationError(
            f"{me.cluster} in {me.region} exists already, and belongs to kOps or another tool: "
            f"{', '.join(found[:3])} {'has' if len(found) == 1 else 'have'} its tag. Fix: give "
            "this cluster another metadata.name, or take that one over with `pulumi-kops adopt`."
        )


def claim(aws: Account, me: Owner) -> None:
    """Of two stacks that try at once, AWS lets one succeed."""
    name = _parameter(me.cluster)
    with ignoring("ParameterAlreadyExists"):
        aws.ssm.put_parameter(Name=name, Value=me.model_dump_json(), Type="String")
        return
    refuse_stranger(me, recorded_owner(aws, me.cluster))
    record(aws, me)


def record(aws: Account, me: Owner) -> None:
    """Whoever has owned the cluster so far."""
    name, text = _parameter(me.cluster), me.model_dump_json()
    aws.ssm.put_parameter(Name=name, Value=text, Type="String", Overwrite=True)


def refuse_former(owner: Owner | None, adoption: str) -> None:
    """For a destroy, which asks the guard last. `adoption` is the one that the state knows of."""
    if owner and owner.adoption not in ("", adoption):
        raise OperationError(
            f"{owner.cluster} has been adopted by {owner}, so this stack may not destroy it. Fix: "
            "drop this stack's state with `pulumi stack rm --force --preserve-config`."
        )


def release(aws: Account, me: Owner) -> None:
    if (owner := recorded_owner(aws, me.cluster)) and owner.id == me.id:
        aws.ssm.delete_parameter(Name=_parameter(me.cluster))


def _parameter(cluster: str) -> str:
    return f"{_FOLDER}/{cluster}"
