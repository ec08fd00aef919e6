"""What only AWS knows of a spec, asked once for all groups before anything is declared."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module

import pulumi

from pulumi_kops.aws import lookups
from pulumi_kops.errors import KopsError
from pulumi_kops.sdk.engine import start_dynamic_provider, while_waiting
from pulumi_kops.spec import Spec, Subnet, check
from pulumi_kops.spec.problems import Problem, refuse_errors
from pulumi_kops.spec.regions import is_known_zone
from pulumi_kops.spec.rules import offerings, room

_CHOSEN_FOR_GOOD = ("spec.nonMasqueradeCIDR", "spec.podCIDR", "spec.serviceClusterIPRange")
# Of the modules that every cluster needs, those that take longest to load
_NEEDED_NEXT = (
    "pulumi_kops.cluster.assembly",
    "pulumi_aws.ec2.launch_template",
    "pulumi_aws.s3.bucket",
    "pulumi_aws.iam.role",
    "pulumi_aws.autoscaling.group",
    "pulumi_aws.route53.record",
    "pulumi_aws.cloudwatch.event_target",
)


def refuse_other_region(parent: pulumi.Resource, spec: Spec) -> None:
    """The first question, whose answer takes as long as the AWS provider needs to start."""
    loading = (partial(import_module, module) for module in _NEEDED_NEXT)
    while_waiting([start_dynamic_provider, *loading])
    region = lookups.region(parent)
    if region and spec.stated_region not in (None, region):
        raise KopsError(
            f"the zones of {spec.name} are in {spec.region}, but the AWS provider is set to "
            f"{region}. Fix: run `pulumi config set aws:region {spec.region}`."
        )


def with_existing_subnets(parent: pulumi.Resource, spec: Spec) -> Spec:
    """The spec with what it leaves out of existing subnets and resources depend on."""

    def completed(subnet: Subnet) -> Subnet:
        found = lookups.subnet(parent, subnet.id) if subnet.id else None
        if found is None or not is_known_zone(found.availability_zone or ""):
            return subnet
        update = {"zone": subnet.zone or found.availability_zone}
        if spec.is_ipv6 and found.ipv6_cidr_block and not found.assign_ipv6_address_on_creation:
            update["ipv6_cidr"] = subnet.ipv6_cidr or found.ipv6_cidr_block  # so machines ask
        return subnet.model_copy(update=update)

    subnets = tuple(map(completed, spec.cluster.spec.subnets))
    return spec if subnets == tuple(spec.cluster.spec.subnets) else _with(spec, subnets=subnets)


def refuse_what_aws_rules_out(parent: pulumi.Resource, spec: Spec) -> None:
    lookups.account_id(parent)  # for the guard, and asked now so that the answers come together
    problems = list(spec.locate([*_subnet_problems(parent, spec), *type_problems(parent, spec)]))
    refuse_errors(problems)
    told = {(warning.document, warning.reason) for warning in spec.warnings}
    for warning in problems:
        if (warning.document, warning.reason) not in told:
            pulumi.log.warn(str(warning), resource=parent)


def _with(spec: Spec, **settings: object) -> Spec:
    changed = spec.cluster.spec.model_copy(update=settings)
    return replace(spec, cluster=spec.cluster.model_copy(update={"spec": changed}))


def _subnet_problems(parent: pulumi.Resource, spec: Spec) -> Iterator[Problem]:
    """What the rules say once they know the ranges of existing subnets."""
    found = [(each, lookups.subnet(parent, each.id)) for each in spec.subnets if each.id]
    if not found or not all(real.arn for _, real in found):  # no account has answered
        return
    subnets = tuple(
        each.model_copy(
            update={"cidr": real.cidr_block or None, "ipv6_cidr": real.ipv6_cidr_block or None}
        )
        for each, real in found
    )
    # An existing VPC may have more ranges than the spec lists.
    measured = _with(spec, subnets=subnets, network_cidr=None, additional_network_cidrs=())
    accepted = {(each.document, each.path) for each in spec.warnings if each.plannable}
    for problem in check(replace(measured, subnets_are_confirmed=True)):
        if (problem.document, problem.path) not in accepted:
            # A cluster may be living with such an overlap, and could not change these ranges.
            yield replace(problem, warning=problem.warning or problem.path in _CHOSEN_FOR_GOOD)


def type_problems(parent: pulumi.Resource, spec: Spec) -> Iterator[Problem]:
    types = tuple(sorted({name for group in spec.groups() for name in group.spec.launched_types}))
    zones = tuple(sorted({subnet.zone for subnet in spec.subnets}))
    if not types or not all(map(is_known_zone, zones)):
        return
    offered = lookups.offerings(parent, types, zones)
    if offered is None:
        return
    if elsewhere := tuple(name for name in types if name not in offered):
        offered = {**offered, **(lookups.offerings(parent, elsewhere, ()) or {})}
    yield from offerings.offering_problems(spec, offered)
    measured = sorted(room.types_whose_size_matters(spec) & offered.keys())
    sizes = {name: size for name in measured if (size := lookups.machine_size(parent, name))}
    yield from room.size_problems(spec, sizes)
