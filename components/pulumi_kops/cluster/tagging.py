"""The step that takes `cloudLabels` and the provider's default tags to what already runs."""

from collections.abc import Iterable, Mapping
from typing import Any

import pulumi

from pulumi_kops import lifecycle
from pulumi_kops.addons import Provisioned, controllers_of
from pulumi_kops.aws import lookups
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.cluster.context import Context
from pulumi_kops.spec import InstanceGroup as GroupDocument
from pulumi_kops.spec import Spec


def tag_what_runs(
    context: Context,
    handle: pulumi.Output[dict[str, Any]],
    documents: Iterable[GroupDocument],
    groups: Mapping[str, InstanceGroup],
    *,
    after: pulumi.Resource,
) -> None:
    """`after` is the last roll: by then nothing launches or makes things with the old tags."""
    shared = shared_tags(context.parent, context.spec)
    for controller in controllers_of(context.spec, Provisioned(default_tags=shared)):
        for warning in controller.tag_warnings():
            pulumi.log.warn(warning, resource=context.parent)
    inputs = tagging_inputs(handle, shared, documents, groups, controllers=shared)
    lifecycle.RunningTags(context.name("running-tags"), inputs, context.child(depends_on=[after]))


def shared_tags(parent: pulumi.Resource, spec: Spec) -> dict[str, str]:
    return {**lookups.default_tags(parent), **spec.cluster.spec.cloud_labels}


def tagging_inputs(
    handle: pulumi.Output[dict[str, Any]],
    shared: Mapping[str, str],
    documents: Iterable[GroupDocument],
    groups: Mapping[str, InstanceGroup],
    *,
    controllers: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """For `RunningTags`. Without `controllers`, what those have made is left alone."""
    of_groups = {each.name: {**shared, **each.spec.cloud_labels} for each in documents}
    return {
        "handle": handle,
        "labels": {"groups": of_groups, "controllers": controllers},
        "template_versions": {name: each.launch_template_version for name, each in groups.items()},
    }
