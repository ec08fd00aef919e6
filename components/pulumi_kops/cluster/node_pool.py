"""A group whose machines Karpenter launches: two objects in the cluster, and nothing in AWS."""

import base64
from collections.abc import Mapping
from functools import partial
from typing import Any

import pulumi

from pulumi_kops import layout
from pulumi_kops.addons.node_pools import Launch, node_class, node_pool
from pulumi_kops.aws import lookups
from pulumi_kops.aws.image_fit import id_if_it_fits
from pulumi_kops.aws.instance_group import InstanceGroupArgs, group_tags
from pulumi_kops.aws.names import group_name
from pulumi_kops.component import Component, child_of
from pulumi_kops.kube.objects import declare_objects
from pulumi_kops.lifecycle.held import Held
from pulumi_kops.ops.health.templates import without_agent
from pulumi_kops.ops.roll.revision import digest
from pulumi_kops.spec import Spec
from pulumi_kops.spec.addons.karpenter import OWN_TAG

_DRAINING = "30m"  # a node class stays until its last machine has gone


class NodePool(Component):
    launch: pulumi.Output[str]
    """Changes whenever its machines' user data does."""

    def __init__(
        self,
        name: str,
        spec: Spec,
        args: InstanceGroupArgs,
        opts: pulumi.ResourceOptions,
        *,
        auto_roll: bool,
    ) -> None:
        own, group = args["spec"], spec.group(args["group_name"])
        scripts = [part.content for part in own.additional_user_data]
        # The type and the inputs of any other group, so that policies judge it alike.
        known = {"image": own.image, "additionalUserData": scripts}
        super().__init__("InstanceGroup", name, opts, known)
        image = lookups.image(self, str(own.image), spec.partition)
        held = self._held(name, args)
        profile = pulumi.Output.from_input(args["instance_profile_arn"] or "")
        launch = Launch(
            image_id=image.apply(lambda found: id_if_it_fits(self, name, found, own)),
            root_device=image.root_device_name,
            instance_profile=profile.apply(lambda arn: arn.rpartition("/")[2]),
            subnet_ids=args["subnet_ids"],
            security_group_ids=args["security_group_ids"],
            public_addresses=bool(own.associate_public_ip),
            user_data=held["userData"],
            tags=held["tags"],
            key_arn=partial(lookups.key_arn, self),
        )
        objects = [node_class(spec, group, launch), node_pool(spec, group, auto_roll=auto_roll)]
        patient = child_of(self, custom_timeouts=pulumi.CustomTimeouts(delete=_DRAINING))
        declare_objects(name, objects, patient)
        self.register_outputs({})

    def _held(self, name: str, args: InstanceGroupArgs) -> pulumi.Output[Mapping[str, Any]]:
        """Holds back a new agent or tag, for which Karpenter would replace every machine."""
        title = group_name(args["cluster_name"], args["group_name"], "Node")
        tags = {**lookups.default_tags(self), **group_tags(args, title), **args["machine_tags"]}
        user_data: pulumi.Output[Any] = pulumi.Output.from_input(args["user_data"])
        traits = user_data.apply(lambda data: without_agent(base64.b64encode(data).decode()))
        launch = pulumi.Output.all(args["machine_tags"][layout.REVISION_TAG], traits).apply(digest)
        self.launch = pulumi.Output.unsecret(launch)
        value = {
            "userData": user_data.apply(bytes.decode),
            "tags": {key: tag for key, tag in tags.items() if not OWN_TAG.fullmatch(key)},
        }
        return Held(f"{name}-launch", value, self.launch, child_of(self)).value
