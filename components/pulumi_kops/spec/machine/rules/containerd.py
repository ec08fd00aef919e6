"""containerd's settings."""

from pulumi_kops.spec.base import fields_by_key
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.machine.containerd import Containerd, toml_steps
from pulumi_kops.spec.machine.layers import has_nvidia_gpu
from pulumi_kops.spec.machine.rules.places import everywhere
from pulumi_kops.spec.machine.targets import value_at
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, about, group_rule, rule
from pulumi_kops.spec.states import remove

_IN_CONFIG = ("configAdditions", "sandboxImage", "selinuxEnabled", "nri")


def _containerd_problems(own: Containerd) -> Problems:
    for block in ("packages", "runc.packages"):
        for architecture in ("Amd64", "Arm64"):
            url, digest = (f"{block}.{key}{architecture}" for key in ("url", "hash"))
            if value_at(own, url) and not value_at(own, digest):
                fix = f"set hash{architecture}"
                yield Problem(f"spec.containerd.{url}", "it has no checksum", fix, plannable=True)
    for key in _IN_CONFIG if own.config_override else ():
        if fields_by_key(Containerd)[key] in own.model_fields_set:
            reason = "has no effect: configOverride is the whole config"
            yield Problem(f"spec.containerd.{key}", reason, "write it there", warning=True)
    for path, value in own.config_additions.items():
        at = f"spec.containerd.configAdditions.{path}"
        values = value if isinstance(value, list) else [value]
        if path == "version":
            reason = "the other keys are written for version 2"
            yield Problem(at, reason, "delete it", migration=remove, plannable=True)
        elif (steps := toml_steps(path))[0] == "plugins" and len(steps) < 3:
            yield Problem(at, "this is a table, not a key", "give each key by its dotted path")
        elif not all(isinstance(v, str | int | float) for v in values):
            yield Problem(at, "this is not a value or a list", "give each key by its dotted path")


@rule()
def containerd_can_be_set_up(spec: Spec) -> Problems:
    for document, own in everywhere(spec, "containerd"):
        if own.model_fields_set:
            yield from (about(document, problem) for problem in _containerd_problems(own))
    gpus = (has_nvidia_gpu(group.spec) for group in spec.groups())
    if spec.cluster.spec.containerd.nvidia_gpu.enabled and not any(gpus):
        reason = "has no effect yet: no group's machine type has an NVIDIA GPU"
        path = "spec.containerd.nvidiaGPU.enabled"
        yield Problem(path, reason, "add a group of a type such as g6.xlarge", warning=True)


@group_rule("machineType", "mixedInstancesPolicy")
def nvidia_groups_have_gpus(group: InstanceGroupSpec) -> Problems:
    if group.containerd.nvidia_gpu.enabled and not has_nvidia_gpu(group):
        reason = f"has no effect: {group.machine_types[0]} has no NVIDIA GPU"
        fix = "choose a type such as g6.xlarge"
        yield Problem("spec.containerd.nvidiaGPU.enabled", reason, fix, warning=True)
