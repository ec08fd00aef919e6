"""Spot machines, warm pools and rolling updates."""

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, group_in_cluster_rule, group_rule, rule
from pulumi_kops.spec.scaling import RollingUpdate, WarmPool
from pulumi_kops.spec.states import remove
from pulumi_kops.spec.values import amount

_MIXED = "spec.mixedInstancesPolicy"
_ZERO = (0, "0%")
_LEAST_PRICE = 0.001


@group_rule("maxSize", "minSize", "spotAllocationStrategy")
def mixed_instances_agree(group: InstanceGroupSpec) -> Problems:
    policy = group.mixed_instances_policy
    if policy is None:
        return
    if (policy.on_demand_base or 0) > group.sizes[1]:
        reason = f"{policy.on_demand_base} is more than maxSize, {group.sizes[1]}"
        yield Problem(f"{_MIXED}.onDemandBase", reason, "lower it")
    if policy.spot_instance_pools and policy.spot_allocation_strategy not in (None, "lowest-price"):
        reason, path = "has no effect: only lowest-price uses pools", f"{_MIXED}.spotInstancePools"
        yield Problem(path, reason, "delete the key", warning=True, migration=remove)
    wanted, path = policy.instance_requirements, f"{_MIXED}.instanceRequirements"
    if wanted and policy.instances:
        yield Problem(path, "AWS takes either instances or requirements", "keep one of them")
    strategies = {
        "onDemandAllocationStrategy": policy.on_demand_allocation_strategy,
        "spotAllocationStrategy": policy.spot_allocation_strategy,
    }
    for key, strategy in strategies.items():
        if wanted and strategy and strategy.endswith("prioritized"):
            reason = f"{strategy} needs the order of instances, which requirements do not have"
            yield Problem(f"{_MIXED}.{key}", reason, "choose another, or delete the key")
    for key, bounds in {"cpu": wanted.cpu, "memory": wanted.memory}.items() if wanted else ():
        if bounds.min and bounds.max and amount(bounds.max) < amount(bounds.min):
            yield Problem(f"{path}.{key}.max", f"{bounds.max} is less than min", "raise it")


@group_rule("maxPrice")
def spot_settings_have_spot_machines(group: InstanceGroupSpec) -> Problems:
    if group.max_price and float(group.max_price) < _LEAST_PRICE:
        reason = f"AWS takes no price below {_LEAST_PRICE}"
        yield Problem("spec.maxPrice", reason, "raise it, or delete the key")
    behavior, path = group.instance_interruption_behavior, "spec.instanceInterruptionBehavior"
    if behavior and (group.mixed_instances_policy or not group.max_price):
        reason = "has no effect: it is for groups with maxPrice and no mixedInstancesPolicy"
        yield Problem(path, reason, "delete the key", warning=True, migration=remove)
    elif behavior in ("stop", "hibernate"):
        reason = f"{behavior} needs a persistent spot request, which Auto Scaling never makes"
        yield Problem(path, reason, "delete the key", migration=remove, plannable=True)


@group_rule()
def own_warm_pool_suits_the_group(group: InstanceGroupSpec) -> Problems:
    pool = group.warm_pool
    if pool is None or not pool.enabled:
        return
    if group.role in ("ControlPlane", "Bastion"):
        yield Problem("spec.warmPool", f"a {group.role} group has no warm pool", "delete the key")
    else:
        yield from _pool_problems(pool, group)


@group_in_cluster_rule("warmPool", "maxSize")
def inherited_warm_pool_suits_the_group(spec: Spec, group: InstanceGroup) -> Problems:
    if spec.cluster.spec.warm_pool and (pool := spec.warm_pool_of(group)):
        reported = set(own_warm_pool_suits_the_group(group.spec))
        yield from (p for p in _pool_problems(pool, group.spec) if p not in reported)


def _pool_problems(pool: WarmPool, group: InstanceGroupSpec) -> Problems:
    policy = group.mixed_instances_policy
    if pool.max_size is not None and pool.max_size < pool.min_size:
        yield Problem("spec.warmPool.maxSize", "it is less than the pool's minSize", "raise it")
    if group.max_price or (policy and policy.on_demand_above_base not in (None, 100)):
        reason = "AWS keeps no warm pool for a group with spot machines"
        yield Problem("spec.warmPool", reason, "give this group warmPool: {maxSize: 0}")


def _stands_still(update: RollingUpdate) -> Problems:
    if update.max_surge in _ZERO and update.max_unavailable in _ZERO:
        reason = "with maxSurge and maxUnavailable both 0 no machine can be replaced"
        yield Problem("spec.rollingUpdate", reason, "raise one of them")


@rule()
def cluster_can_roll(spec: Spec) -> Problems:
    yield from _stands_still(spec.cluster.spec.rolling_update)


@group_in_cluster_rule()
def group_can_roll(spec: Spec, group: InstanceGroup) -> Problems:
    own = group.spec.rolling_update
    if own.model_fields_set:
        yield from _stands_still(spec.rolling_update_of(group))
    if group.spec.role == "ControlPlane" and own.max_surge not in (None, *_ZERO):
        reason = "a control-plane machine cannot surge: its etcd volumes attach to one machine"
        yield Problem("spec.rollingUpdate.maxSurge", reason, "delete the key", migration=remove)
