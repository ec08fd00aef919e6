"""Questions to AWS. Each is asked once per provider, however many components need the answer."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import pulumi
import pulumi_aws as aws

from pulumi_kops import layout
from pulumi_kops.component import answered
from pulumi_kops.errors import KopsError
from pulumi_kops.layout import bucket_name
from pulumi_kops.references import unless_unknown
from pulumi_kops.sdk.files import load_file_by_file
from pulumi_kops.spec.images import ImageId, ImageParameter, NamedImage, parse_image
from pulumi_kops.spec.outputs import is_unknown
from pulumi_kops.spec.regions import partition_of
from pulumi_kops.spec.rules.room import MachineSize

P = ParamSpec("P")
T = TypeVar("T")

_MOST_FILTER_VALUES = 150

# Here, since nearly every program asks before it declares.
load_file_by_file(aws.autoscaling, aws.cloudwatch, aws.ebs, aws.ec2, aws.iam, aws.kms, aws.lb)
load_file_by_file(aws.cloudformation, aws.route53, aws.s3, aws.sqs, aws.ssm, aws.vpc)


def _once_per_provider(
    ask: Callable[Concatenate[pulumi.InvokeOptions, P], T],
) -> Callable[Concatenate[pulumi.Resource, P], T]:
    @functools.wraps(ask)
    def cached(parent: pulumi.Resource, /, *args: P.args, **kwargs: P.kwargs) -> T:
        provider = parent.get_provider("aws:index:lookup") or pulumi.runtime.get_root_resource()
        # On the provider itself: an Output refers to it, so even a weak key would never go.
        known: dict[Any, T] = vars(provider).setdefault("_kops_answers", {})
        question = (ask, args, tuple(kwargs.items()))
        if question not in known:
            try:
                known[question] = ask(pulumi.InvokeOptions(parent=parent), *args, **kwargs)
            except Exception as error:
                if type(error) is not Exception:  # how the SDK passes on a provider's refusal
                    raise
                reason = str(error).rpartition("returned an error: ")[2]
                raise KopsError(f"the AWS provider cannot answer: {reason}") from error
        return known[question]

    return cached


@_once_per_provider
def region(opts: pulumi.InvokeOptions) -> str | None:
    """None while the provider's own settings are unknown."""
    return aws.get_region(opts=opts).region


def partition(parent: pulumi.Resource) -> str:
    return partition_of(region(parent) or "")


@_once_per_provider
def account_id(opts: pulumi.InvokeOptions) -> pulumi.Output[str]:
    return answered(aws.get_caller_identity_output(opts=opts).account_id)


@_once_per_provider
def default_tags(opts: pulumi.InvokeOptions) -> dict[str, str]:
    """The provider's, which it leaves off groups and off what a launch template launches."""
    return {
        key: value
        for key, value in (aws.get_default_tags(opts=opts).tags or {}).items()
        if key not in layout.RESERVED_TAGS and not key.startswith(layout.RESERVED_PREFIXES)
    }


def filter_by(name: str, value: pulumi.Input[str]) -> Any:
    """One Output as a whole: the SDK overlooks an unknown inside a list, and would ask AWS."""
    return pulumi.Output.from_input(value).apply(lambda known: [{"name": name, "values": [known]}])


def key_arn(parent: pulumi.Resource, key: str | None) -> pulumi.Input[str] | None:
    """EC2 also takes a KMS key's id or alias, but the provider takes only an ARN."""
    if key is None or key.startswith("arn:"):
        return key
    resource = key if key.startswith("alias/") else f"key/{key}"
    return pulumi.Output.format(
        "arn:{}:kms:{}:{}:{}", partition(parent), region(parent), account_id(parent), resource
    )


@_once_per_provider
def image(
    opts: pulumi.InvokeOptions, reference: str, partition: str
) -> "pulumi.Output[aws.ec2.GetAmiResult]":
    owners: list[str] | None = None
    value: pulumi.Input[str]
    match parse_image(reference, partition):
        case ImageId(id_):
            field, value = "image-id", unless_unknown(id_)
        case ImageParameter(parameter):
            found = aws.ssm.get_parameter_output(name=parameter, opts=opts)
            field, value = "image-id", pulumi.Output.unsecret(found.value)
        case NamedImage(owner, value):
            field, owners = "name", [owner]
    ami = aws.ec2.get_ami_output(
        filters=filter_by(field, value),
        owners=owners,
        most_recent=True,
        # Publishers deprecate an image after two years; a pinned one must still resolve.
        include_deprecated=True,
        opts=opts,
    )
    return answered(ami.id).apply(lambda _: ami)


@_once_per_provider
def subnet(opts: pulumi.InvokeOptions, subnet_id: str) -> "aws.ec2.GetSubnetResult":
    if is_unknown(subnet_id):
        return aws.ec2.GetSubnetResult()  # type: ignore[no-untyped-call]
    return aws.ec2.get_subnet(id=subnet_id, opts=opts)


@_once_per_provider
def offerings(
    opts: pulumi.InvokeOptions, types: tuple[str, ...], zones: tuple[str, ...]
) -> dict[str, set[str]] | None:
    """Those of `zones`, or of all, in which each type is offered. None if there is no answer."""
    wanted = {"instance-type": types, "location": zones}
    found = aws.ec2.get_instance_type_offerings(
        location_type="availability-zone",
        # EC2 takes 200 values in all; without a filter it lists everything.
        filters=[
            {"name": name, "values": list(values)}
            for name, values in wanted.items()
            if 0 < len(values) <= _MOST_FILTER_VALUES
        ],
        opts=opts,
    )
    if found.instance_types is None:
        return None
    offered: dict[str, set[str]] = {}
    for name, zone in zip(found.instance_types, found.locations, strict=True):
        offered.setdefault(name, set()).add(zone)
    return offered


@_once_per_provider
def types_with(opts: pulumi.InvokeOptions, trait: str, value: str) -> pulumi.Output[list[str]]:
    """All the region's machine types that pass one of DescribeInstanceTypes' filters."""
    filters = cast(Any, [{"name": trait, "values": [value]}])
    found = aws.ec2.get_instance_types_output(filters=filters, opts=opts)
    return found.apply(lambda answer: list(answer.instance_types or ()))


@_once_per_provider
def machine_size(opts: pulumi.InvokeOptions, machine_type: str) -> MachineSize | None:
    found = aws.ec2.get_instance_type(instance_type=machine_type, opts=opts)
    if not found.memory_size:
        return None
    return MachineSize(found.default_vcpus, found.memory_size * 2**20)


@_once_per_provider
def profile_role(opts: pulumi.InvokeOptions, profile_arn: str) -> pulumi.Output[str]:
    name = unless_unknown(profile_arn.rpartition("/")[2])
    return answered(aws.iam.get_instance_profile_output(name=name, opts=opts).role_name)


@_once_per_provider
def has_control_plane(opts: pulumi.InvokeOptions, cluster: str) -> bool:
    """Whether one runs that this package has made."""
    role = layout.ROLE_TAG_PREFIX + layout.ROLE_SLUGS["ControlPlane"]
    found = aws.ec2.get_instances(
        instance_tags={layout.CLUSTER_TAG: cluster, role: "1"},
        filters=[{"name": "tag-key", "values": [layout.REVISION_TAG]}],
        instance_state_names=["pending", "running", "stopping", "stopped"],
        opts=opts,
    )
    return bool(found.ids)


@_once_per_provider
def is_stored(opts: pulumi.InvokeOptions, cluster: str, region: str, key: str) -> bool:
    """Whether the cluster's bucket, which must exist, has this object."""
    bucket = bucket_name(cluster, aws.get_caller_identity(opts=opts).account_id, region)
    return key in (aws.s3.get_objects(bucket=bucket, prefix=key, opts=opts).keys or ())


@_once_per_provider
def hosted_zone_id(
    opts: pulumi.InvokeOptions, record: str, zone: str | None, *, private: bool
) -> pulumi.Input[str]:
    """The id of `zone` (an id or a name), or else of the zone with the longest matching name."""
    if zone and "." not in zone:
        return unless_unknown(zone)
    labels = record.split(".")
    candidates = [zone] if zone else [".".join(labels[i:]) for i in range(1, len(labels))]
    for candidate in candidates:
        try:
            found = aws.route53.get_zone(name=candidate, private_zone=private, opts=opts)
        except Exception as error:  # the SDK raises nothing narrower
            # A provider's errors carry no code, and its list of zones has no names. Should the
            # words change, the program stops; it never takes a wrong zone.
            if "no matching" not in str(error):
                raise
        else:
            return found.zone_id or pulumi.Output.from_input(cast(str, pulumi.UNKNOWN))
    raise KopsError(
        f"Route 53 has no {'private' if private else 'public'} hosted zone for {record} "
        f"(tried {', '.join(candidates)}). Fix: create one, name it in spec.dnsZone, "
        "or do without DNS by setting spec.topology.dns.type to None."
    )
