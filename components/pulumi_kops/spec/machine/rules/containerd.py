"""containerd's settings."""

from itertools import islice

from pulumi_kops import layout
from pulumi_kops.spec.base import fields_by_key
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.machine.containerd import Containerd, toml_steps, toml_value
from pulumi_kops.spec.machine.layers import (
    containerd_of,
    files_of,
    has_nvidia_gpu,
    nvidia_of,
    scripts_mention,
)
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


def _config_problems(spec: Spec, group: InstanceGroup, own: Containerd) -> Problems:
    import tomllib

    from pulumi_kops.spec.machine.embedded import containerd as config

    written = {tuple(toml_steps(path)): path for path in own.config_additions}
    if own.config_override:
        given = dict(config.leaves(tomllib.loads(own.config_override)))
    else:
        given = {steps: toml_value(own.config_additions[path]) for steps, path in written.items()}
        given[("version",)] = 2
        if not any(steps[-2:] == ("registry", "config_path") for steps in given):
            given["plugins", "cri", "registry", "config_path"] = "the machines' default"
    runtimes = {"runc", *(["nvidia"] if nvidia_of(spec, group) and not own.config_override else [])}
    newest = config.newest_config_version(own.version or spec.release.containerd)
    paths = {config.dotted(steps): path for steps, path in written.items()}
    may_change = scripts_mention(spec, group, "containerd/") or any(
        path.startswith("/etc/containerd/") and path.endswith(".toml") and "/certs.d/" not in path
        for path in files_of(spec, group)
    )
    for at, reason, fix, warning in islice(config.check_config(given, runtimes, newest), 20):
        if own.config_override:
            path, reason = "configOverride", f"at {at}: {reason}"
            is_groups = bool(group.spec.containerd.config_override)
        else:
            key = paths.get(at.partition("[")[0], at)
            path, is_groups = (
                f"configAdditions.{key}",
                key in group.spec.containerd.config_additions,
            )
        problem = Problem(
            f"spec.containerd.{path}", reason, fix, warning or may_change, plannable=True
        )
        yield about(group if is_groups else spec.cluster, problem)


@rule("kubernetesVersion", "configAdditions", "configOverride", "nvidiaGPU", "machineType")
def containerd_takes_its_config(spec: Spec) -> Problems:
    found: dict[Problem, None] = {}  # the cluster's mistake is told once, not for each group
    for group in spec.groups(*layout.KUBELET_ROLES):
        own = containerd_of(spec, group)
        if own.config_override or own.config_additions:
            found |= dict.fromkeys(_config_problems(spec, group, own))
        if own.root and own.root == own.state:
            holder = group if group.spec.containerd.state else spec.cluster
            problem = Problem("spec.containerd.state", "it is root too", "give each its own folder")
            found[about(holder, problem)] = None
    yield from found


@group_rule("machineType", "mixedInstancesPolicy")
def nvidia_groups_have_gpus(group: InstanceGroupSpec) -> Problems:
    if group.containerd.nvidia_gpu.enabled and not has_nvidia_gpu(group):
        reason = f"has no effect: {group.machine_types[0]} has no NVIDIA GPU"
        fix = "choose a type such as g6.xlarge"
        yield Problem("spec.containerd.nvidiaGPU.enabled", reason, fix, warning=True)
