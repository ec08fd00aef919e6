"""House rules, and versions."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

from pulumi_kops import layout
from pulumi_kops.policy.clusters import (
    AUTOSCALING_GROUP,
    INSTANCE,
    LAUNCH_TEMPLATE,
    MACHINES,
    NODE_POOL,
    containers,
    node_config,
)
from pulumi_kops.policy.resources import UNKNOWN, Resource, Stack, parsed
from pulumi_kops.policy.rule import Findings, Options, resource_rule, stack_rule
from pulumi_kops.spec.image_builds import built_on
from pulumi_kops.spec.versions import RELEASES, parse_version

_CLUSTER = "kops:index:Cluster"
_MOVING_IMAGES = {
    "image": r"[*?]|^ssm:.*(latest|current)",
    "imageId": r"^resolve:ssm:.*(latest|current)",
    "ami": r"^resolve:ssm:.*(latest|current)",
}
_TYPE_LABEL = "node.kubernetes.io/instance-type"
# What costs money, or tells whose the rest is.
_TAGGED = (
    LAUNCH_TEMPLATE,
    INSTANCE,
    AUTOSCALING_GROUP,
    "aws:cloudwatch:LogGroup",
    "aws:cloudwatch:MetricAlarm",
    "aws:ebs:Volume",
    "aws:ec2:Eip",
    "aws:ec2:NatGateway",
    "aws:ec2:SecurityGroup",
    "aws:ec2:Vpc",
    "aws:iam:Role",
    "aws:kms:Key",
    "aws:lb:LoadBalancer",
    "aws:s3:Bucket",
)


class Tags(Options):
    tags: Sequence[str] = ()


@resource_rule(remedy="add them to spec.cloudLabels")
def required_tags(resource: Resource, options: Tags) -> Iterator[str]:
    """Tags say who owns and who pays."""
    if resource.kind not in _TAGGED or resource.get("tags") is UNKNOWN:
        return
    present = set(resource.tags)
    if resource.kind != AUTOSCALING_GROUP:  # the provider's default tags skip these
        present |= set(parsed(resource.provider_inputs.get("defaultTags")).get("tags") or ())
    if missing := [tag for tag in options.tags if tag not in present]:
        yield f"the tags {', '.join(missing)} are missing"
    elif resource.kind == LAUNCH_TEMPLATE:
        yield from _missing_at_launch(resource, options.tags)


def _missing_at_launch(template: Resource, required: Sequence[str]) -> Iterator[str]:
    """Neither a template's own tags nor the provider's reach what it launches."""
    listed = template.get("tagSpecifications") or []
    given = {each.get("resourceType"): each.get("tags") or {} for each in listed}
    if listed is UNKNOWN or UNKNOWN in (*given, *given.values()):
        return
    for kind, things in (("instance", "machines"), ("volume", "disks")):
        if missing := [tag for tag in required if tag not in given.get(kind, ())]:
            yield f"its tagSpecifications launch {things} without the tags {', '.join(missing)}"


class Allowed(Options):
    allowed: Sequence[str] = ("*",)

    def refuses(self, value: Any) -> bool:
        return isinstance(value, str) and not any(fnmatchcase(value, p) for p in self.allowed)


@resource_rule(remedy="change spec.machineType or spec.mixedInstancesPolicy.instances")
def allowed_instance_types(resource: Resource, options: Allowed) -> Iterator[str]:
    """Only some types fit the budget and its reservations."""
    overrides = resource.each("mixedInstancesPolicy", "launchTemplate", "overrides")
    types = [each.get("instanceType") for each in overrides]
    types += [resource.get("instanceType")] if resource.kind in MACHINES else []
    if resource.kind == NODE_POOL:
        needs = resource.each("spec", "template", "spec", "requirements")
        named = [n for n in needs if (n.get("key"), n.get("operator")) == (_TYPE_LABEL, "In")]
        types += [each for need in named for each in need.get("values") or ()]
        if needs and not named and "*" not in options.allowed:
            yield "Karpenter may choose types that are not allowed"
    yield from (f"the type {each} is not allowed" for each in types if options.refuses(each))
    for wanted in (each.get("instanceRequirements") for each in overrides):
        if isinstance(wanted, dict) and "*" not in options.allowed:
            # Patterns are compared as names: `m7i.*` is within `m7*`.
            patterns = wanted.get("allowedInstanceTypes") or ["*"]
            if isinstance(patterns, list) and any(map(options.refuses, patterns)):
                yield "instanceRequirements may choose types that are not allowed"


@resource_rule(remedy="choose spec.subnets[].zone in an allowed region")
def allowed_regions(resource: Resource, options: Allowed) -> Iterator[str]:
    """Law or contract may say where data stays."""
    region = resource.get("region") or resource.provider_inputs.get("region")
    if resource.kind in _TAGGED and resource.kind != "aws:iam:Role" and options.refuses(region):
        yield f"the region {region} is not allowed"


class Support(Options):
    on: date | None = None
    """Judge by this day instead of today: a later one warns ahead, a fixed one never changes."""


@resource_rule(remedy="raise spec.kubernetesVersion, one minor at a time", level="advisory")
def kubernetes_past_support(resource: Resource, options: Support) -> Iterator[str]:
    """Upstream no longer fixes its vulnerabilities."""
    config = node_config(resource)
    if config.get("role") == "ControlPlane":
        minor = parse_version(config["kubernetesVersion"]).minor
        release = RELEASES.get(minor)
        if release and release.end_of_support < (options.on or date.today()):
            yield f"support for Kubernetes 1.{minor} ended on {release.end_of_support}"


class Age(Support):
    most_days: int = 365


@resource_rule(remedy="run `pulumi-kops upgrade`, or name a newer spec.image", level="advisory")
def old_image(resource: Resource, options: Age) -> Iterator[str]:
    """Each new machine boots with every vulnerability found since its image was built."""
    # A group's template is described by its image's name and date, since an id tells nothing.
    described = resource.get("description")
    is_ours = resource.kind == LAUNCH_TEMPLATE and layout.GROUP_TAG in resource.tags
    if (
        is_ours
        and isinstance(described, str)
        and (built := built_on(described.split(", built ")[-1]))
    ):
        days = ((options.on or date.today()) - built).days
        if days > options.most_days:
            yield f"the image {described}, is {days} days old"


@stack_rule(remedy="remove spec.cloudControllerManager.image, or match its minor to the cluster's")
def cloud_controller_version(stack: Stack) -> Findings:
    """A cloud controller must be of the cluster's minor, or of the one that is pinned for it."""
    minors = {}
    for resource in stack:
        if (config := node_config(resource)).get("role") == "ControlPlane":
            cluster = stack.ancestor(resource, _CLUSTER)
            minors[cluster and cluster.urn] = parse_version(config["kubernetesVersion"]).minor
    only = next(iter(minors.values())) if len(minors) == 1 else None
    for resource in stack:
        for image in (str(each.get("image")) for each in containers(resource)):
            tag = re.search(r"cloud-controller-manager[^/:]*:v?1\.(\d+)\.", image)
            cluster = stack.ancestor(resource, _CLUSTER)
            minor = minors.get(cluster.urn) if cluster else only
            # Other clouds' controllers are numbered in other ways, and run other clusters.
            if tag and minor and not _serves(int(tag[1]), minor) and (cluster or "aws" in image):
                yield resource, f"{image} is not for Kubernetes 1.{minor}"


def _serves(controller: int, minor: int) -> bool:
    row = RELEASES.get(minor)
    return controller in (minor, row and parse_version(row.cloud_controller).minor)


@resource_rule(
    remedy="name one build in spec.image, and a version or digest for a container", level="advisory"
)
def unpinned_image(resource: Resource) -> Iterator[str]:
    """What runs then changes with no change to the code, and so with no review."""
    if resource.kind in (*MACHINES, "kops:index:InstanceGroup"):
        for key, moves in _MOVING_IMAGES.items():
            if isinstance(image := resource.get(key), str) and re.search(moves, image):
                yield f"the image {image} is whichever is newest"
    for image in (container.get("image") for container in containers(resource)):
        if isinstance(image, str) and not re.search(r"@sha256:|:(?!latest$)[^/]+$", image):
            yield f"the image {image} has no fixed version"
