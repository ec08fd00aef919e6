"""How a group buys its machines: on demand, spot, or a mix of types."""

from typing import Any

import pulumi
from pulumi_aws import autoscaling, ec2

from pulumi_kops.spec import InstanceGroupSpec
from pulumi_kops.spec.images import has_gpu
from pulumi_kops.spec.machine.layers import has_nvidia_gpu
from pulumi_kops.spec.scaling import InstanceRequirements, MixedInstancesPolicy

_DEFAULT_SPOT_POOLS = 2


def market_options(spec: InstanceGroupSpec) -> "ec2.LaunchTemplateInstanceMarketOptionsArgs | None":
    """Auto Scaling refuses a template that asks for spot when there is a mixed policy."""
    if spec.max_price is None or spec.mixed_instances_policy:
        return None
    return ec2.LaunchTemplateInstanceMarketOptionsArgs(
        market_type="spot",
        spot_options=ec2.LaunchTemplateInstanceMarketOptionsSpotOptionsArgs(
            max_price=spec.max_price or None,
            instance_interruption_behavior=spec.instance_interruption_behavior,
        ),
    )


def mixed_instances_policy(
    spec: InstanceGroupSpec, template_id: pulumi.Input[str], version: pulumi.Input[str]
) -> "autoscaling.GroupMixedInstancesPolicyArgs | None":
    policy = spec.mixed_instances_policy
    if policy is None:
        return None
    template = autoscaling.GroupMixedInstancesPolicyLaunchTemplateLaunchTemplateSpecificationArgs
    override = autoscaling.GroupMixedInstancesPolicyLaunchTemplateOverrideArgs
    if policy.instance_requirements:
        wanted = _requirements(policy.instance_requirements) | _gpu(spec)
        overrides = [override(instance_requirements=wanted)]
    else:
        overrides = [
            override(instance_type=each) for each in policy.instances or spec.machine_types
        ]
    return autoscaling.GroupMixedInstancesPolicyArgs(
        launch_template=autoscaling.GroupMixedInstancesPolicyLaunchTemplateArgs(
            launch_template_specification=template(launch_template_id=template_id, version=version),
            overrides=overrides,
        ),
        instances_distribution=_distribution(policy, spec.max_price),
    )


def _distribution(
    policy: MixedInstancesPolicy, max_price: str | None
) -> "autoscaling.GroupMixedInstancesPolicyInstancesDistributionArgs":
    """Every field is stated, since the provider keeps the old value of one that is left out."""
    on_demand = policy.on_demand_above_base
    if on_demand is None:
        on_demand = 100 if max_price is None else 0
    order = "lowest-price" if policy.instance_requirements else "prioritized"
    strategy = policy.spot_allocation_strategy or "lowest-price"
    pools = policy.spot_instance_pools or _DEFAULT_SPOT_POOLS
    return autoscaling.GroupMixedInstancesPolicyInstancesDistributionArgs(
        on_demand_base_capacity=policy.on_demand_base or 0,
        on_demand_percentage_above_base_capacity=on_demand,
        on_demand_allocation_strategy=policy.on_demand_allocation_strategy or order,
        spot_allocation_strategy=strategy,
        spot_instance_pools=pools if strategy == "lowest-price" else 0,
        spot_max_price=max_price,
    )


def _gpu(spec: InstanceGroupSpec) -> dict[str, Any]:
    """A group's driver, label and taint follow its `machineType`, so its machines must too."""
    if not has_gpu(spec.machine_types[0]):
        return {}
    return {
        "accelerator_types": ["gpu"],
        "accelerator_count": {"min": 1},
        "accelerator_manufacturers": ["nvidia" if has_nvidia_gpu(spec) else "amd"],
    }


def _requirements(wanted: InstanceRequirements) -> Any:
    (least_cpus, most_cpus), (least_mib, most_mib) = wanted.cpu.cpus, wanted.memory.mebibytes
    # AWS takes 0 for "no minimum", but the provider does not.
    return {
        "vcpu_count": {"min": max(least_cpus, 1), "max": most_cpus},
        "memory_mib": {"min": max(least_mib, 1), "max": most_mib},
        "excluded_instance_types": list(wanted.excluded_instance_types) or None,
    }
