"""A group of like machines: a launch template and an Auto Scaling group."""

from collections.abc import Sequence
from typing import NotRequired

import pulumi
import pulumi_aws as aws

from pulumi_kops import layout
from pulumi_kops.alone import is_alone, refuse_unused, report, stated
from pulumi_kops.aws import lookups, purchasing
from pulumi_kops.aws.image_fit import id_if_it_fits
from pulumi_kops.aws.launch_template import MachineArgs, launch_template
from pulumi_kops.aws.names import group_name
from pulumi_kops.aws.tags import Tags, owned, role_tags
from pulumi_kops.component import Component, answered, check_args, child_of
from pulumi_kops.errors import KopsError
from pulumi_kops.node.config import WARM_POOL_HOOK
from pulumi_kops.quotas import MOST_TAGS
from pulumi_kops.spec.addons import GroupAddonSettings
from pulumi_kops.spec.image_builds import dated_name
from pulumi_kops.spec.images import default_image
from pulumi_kops.spec.machine import GroupMachineSettings
from pulumi_kops.spec.rules import check_group

_DISK_TAG = "k8s.io/cluster-autoscaler/node-template/resources/ephemeral-storage"
_METRICS = [
    "GroupDesiredCapacity",
    "GroupInServiceInstances",
    "GroupMaxSize",
    "GroupMinSize",
    "GroupPendingInstances",
    "GroupStandbyInstances",
    "GroupTerminatingInstances",
    "GroupTotalInstances",
]


class InstanceGroupArgs(MachineArgs):
    group_name: str
    subnet_ids: pulumi.Input[Sequence[pulumi.Input[str]]]
    target_group_arns: NotRequired[Sequence[pulumi.Input[str]]]


class InstanceGroup(Component):
    autoscaling_group_name: pulumi.Output[str]
    launch_template_id: pulumi.Output[str]
    launch_template_version: pulumi.Output[str]
    image_id: pulumi.Output[str]

    def __init__(
        self, name: str, args: InstanceGroupArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        check_args(name, InstanceGroupArgs, args)
        if is_alone(opts):
            _refuse_unused_settings(name, args)
            report(name, check_group(args["spec"]))
        # For policies: a first preview knows neither the image's id nor the whole user data.
        scripts = [part.content for part in args["spec"].additional_user_data]
        known = {"image": args["spec"].image, "additionalUserData": scripts}
        super().__init__("InstanceGroup", name, opts, known)
        self._prefix, self._args, self._spec = name, args, args["spec"]
        self._title = group_name(args["cluster_name"], args["group_name"], self._spec.role)
        self._tags = self._with_default_tags(group_tags(args, self._title))
        pool = self._spec.warm_pool
        self._warm_pool = pool if pool and pool.enabled else None

        partition = lookups.partition(self)
        reference = self._spec.image or default_image(self._spec.architecture, partition)
        image = lookups.image(self, reference, partition)
        self.image_id = image.apply(lambda found: id_if_it_fits(self, name, found, self._spec))
        template = launch_template(
            self,
            name,
            args,
            title=self._title,
            tags=self._tags,
            image_id=self.image_id,
            root_device=image.root_device_name,
            description=image.apply(lambda found: dated_name(found.name, found.creation_date)),
        )
        self.launch_template_id = template.id
        self.launch_template_version = answered(template.latest_version).apply(
            lambda n: str(int(n))
        )
        self.autoscaling_group_name = self._autoscaling_group().name
        self._warm_pool_hook()
        self.register_outputs(
            {
                "autoscaling_group_name": self.autoscaling_group_name,
                "launch_template_id": self.launch_template_id,
                "launch_template_version": self.launch_template_version,
                "image_id": self.image_id,
            }
        )

    def _with_default_tags(self, own: Tags) -> Tags:
        tags: Tags = {**lookups.default_tags(self), **own}
        count = len({*tags, *self._args.get("machine_tags", ())})
        if count > MOST_TAGS and len(tags) > len(own):
            raise KopsError(
                f"{self._prefix}: with the AWS provider's defaultTags its machines would have "
                f"{count} tags, and EC2 takes {MOST_TAGS}. "
                f"Fix: drop {count - MOST_TAGS} of the defaultTags, cloudLabels or nodeLabels."
            )
        return tags

    def _autoscaling_group(self) -> "aws.autoscaling.Group":
        args, spec, pool = self._args, self._spec, self._warm_pool
        template_id, version = self.launch_template_id, self.launch_template_version
        mixed = purchasing.mixed_instances_policy(spec, template_id, version)
        external = spec.external_load_balancers
        return aws.autoscaling.Group(
            f"{self._prefix}-group",
            name=self._title,
            # No desired_capacity: the autoscaler owns it, and an update must not undo its work.
            min_size=spec.sizes[0],
            max_size=spec.sizes[1],
            vpc_zone_identifiers=args["subnet_ids"],
            launch_template=None
            if mixed
            else aws.autoscaling.GroupLaunchTemplateArgs(id=template_id, version=version),
            mixed_instances_policy=mixed,
            capacity_rebalance=spec.capacity_rebalance,
            max_instance_lifetime=spec.lifetime_seconds,
            protect_from_scale_in=spec.instance_protection,
            suspended_processes=list(spec.suspend_processes),
            warm_pool=aws.autoscaling.GroupWarmPoolArgs(
                min_size=pool.min_size, max_group_prepared_capacity=pool.max_size
            )
            if pool
            else None,
            target_group_arns=[
                *args.get("target_group_arns", ()),
                *(each.target_group_arn for each in external if each.target_group_arn),
            ],
            load_balancers=[
                each.load_balancer_name for each in external if each.load_balancer_name
            ],
            enabled_metrics=list(map(aws.autoscaling.Metric, _METRICS)),
            metrics_granularity="1Minute",
            # A machine that is "in service" says nothing of Kubernetes, so don't wait for it.
            wait_for_capacity_timeout="0",
            tags=[
                {"key": key, "value": value, "propagate_at_launch": key in self._tags}
                for key, value in sorted((self._disk_tag() | self._tags).items())
            ],
            opts=child_of(self),
        )

    def _disk_tag(self) -> Tags:
        """With no machine to look at, the autoscaler takes a group's disk to be of size 0."""
        spec = self._spec
        size = spec.size_of_disk_at(spec.kubelet.root_dir)
        if spec.role != "Node" or spec.sizes[0] or not size or len(self._tags) >= MOST_TAGS:
            return {}
        return {_DISK_TAG: f"{size}Gi"}

    def _warm_pool_hook(self) -> None:
        pool = self._warm_pool
        if pool and pool.enable_lifecycle_hook:
            aws.autoscaling.LifecycleHook(
                f"{self._prefix}-warm-pool",
                name=WARM_POOL_HOOK,
                autoscaling_group_name=self.autoscaling_group_name,
                lifecycle_transition="autoscaling:EC2_INSTANCE_LAUNCHING",
                heartbeat_timeout=pool.lifecycle_hook_timeout,
                default_result="ABANDON",
                opts=child_of(self),
            )


def _refuse_unused_settings(name: str, args: InstanceGroupArgs) -> None:
    spec, to_cluster = args["spec"], "put the group into a Cluster's spec"
    has_two_profiles = spec.iam.profile is not None and args.get("instance_profile_arn") is not None
    refuse_unused(
        name,
        (
            stated(spec, GroupMachineSettings.model_fields),
            "only the user data that a Cluster makes takes them to a machine",
            f"{to_cluster}, or do the same in 'user_data'",
        ),
        (
            stated(spec, ["rolling_update", *GroupAddonSettings.model_fields]),
            "nothing rolls or scales a group on its own",
            to_cluster,
        ),
        (stated(spec, ["subnets", "zones"]), "they name a cluster's subnets", "use 'subnet_ids'"),
        (
            stated(spec, ["security_group_override"]),
            "there is no role's group to replace",
            "use 'security_group_ids'",
        ),
        (
            []
            if purchasing.market_options(spec)
            else stated(spec, ["instance_interruption_behavior"]),
            "it is for spot machines of one type",
            "set max_price, without a mixed policy",
        ),
        (
            ["instance_profile_arn"] if has_two_profiles else [],
            "the spec has iam.profile",
            "give only one",
        ),
    )


def group_tags(args: InstanceGroupArgs, title: str) -> Tags:
    """The autoscaler reads labels and taints from these to scale a group up from nothing."""
    spec = args["spec"]
    return {
        **owned(args, title),
        **spec.cloud_labels,
        **role_tags(spec.role),
        layout.GROUP_TAG: args["group_name"],
        **{layout.NODE_LABEL_TAG_PREFIX + key: value for key, value in spec.node_labels.items()},
        **{layout.NODE_TAINT_TAG_PREFIX + t.key: f"{t.value}:{t.effect}" for t in spec.node_taints},
    }
