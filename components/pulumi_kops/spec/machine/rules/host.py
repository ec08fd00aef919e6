"""Hooks, file assets and mounts."""

import re
from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.spec.base import fields_by_key
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.machine import GroupMachineSettings, sysctls
from pulumi_kops.spec.machine.docker import NO_DOCKER
from pulumi_kops.spec.machine.host import FileAsset, Hook
from pulumi_kops.spec.machine.rules.places import everywhere
from pulumi_kops.spec.machine.targets import value_at
from pulumi_kops.spec.problems import Edit, Problem, shown
from pulumi_kops.spec.rules.registry import (
    Problems,
    about,
    group_rule,
    repeats,
    rule,
)

_OUR_UNITS = re.compile(
    r"(kubelet|containerd|etcd-(main|events|cilium|leases)|pulumi-kops-.*)\.service"
)
_DOCKER_UNIT = re.compile(r"(?<!\S)docker\.(service|socket)\b")
_RUNS_DOCKER = re.compile(
    r"(?m)^[ \t]*Exec\w+=\S*\bdocker\s"
    r"|^(?![ \t]*([#;]|Description=)).*(?<![\w.-])docker[ \t]+"
    r"(run|exec|pull|create|start|stop|kill|rmi?|cp|login|load|ps|image|container|system|-)"
)


def _need_containerd(edit: Edit) -> None:
    edit.replace(_DOCKER_UNIT.sub("containerd.service", str(edit.value)))


def _hook_mistakes(hook: Hook) -> Iterator[tuple[str, str, str]]:
    unit = hook.unit_name("unnamed")
    if _OUR_UNITS.fullmatch(unit):
        yield ".name", f"{unit} is the node agent's", "change it with a drop-in under fileAssets"
    if hook.disabled:
        if not hook.name:
            yield ".disabled", "it does not say which unit to stop", "give it a name, or delete it"
    elif bool(hook.manifest) == bool(hook.exec_container):
        yield "", "a hook needs either manifest or execContainer", "give it one of them"
    elif hook.use_raw_manifest:
        for key in ("requires", "before", "execContainer"):
            if value_at(hook, key):
                yield f".{key}", "a raw manifest is the whole unit", "write this in the manifest"
    elif not unit.endswith(".service"):
        yield ".name", "only a service can be made from a manifest", "set useRawManifest: true"


def _docker_in_hook(path: str, hook: Hook) -> Problems:
    for key in ("requires", "before"):
        for index, unit in enumerate(value_at(hook, key)):
            if _DOCKER_UNIT.search(unit):
                at, fix = f"{path}.{key}[{index}]", "write containerd.service"
                yield Problem(at, NO_DOCKER, fix, migration=_need_containerd, plannable=True)
    if _RUNS_DOCKER.search(hook.manifest or ""):
        reason = "it runs docker, which is not installed"
        yield Problem(f"{path}.manifest", reason, "use execContainer", warning=True)


@rule("execContainer", "manifest", "name")
def hooks_make_units(spec: Spec) -> Problems:
    for document, hooks in everywhere(spec, "hooks"):
        for index, hook in enumerate(hooks):
            path = f"spec.hooks[{index}]"
            for key, reason, fix in _hook_mistakes(hook):
                yield about(document, Problem(path + key, reason, fix, plannable=True))
            yield from (about(document, problem) for problem in _docker_in_hook(path, hook))
        names = [hook.unit_name(str(index)) for index, hook in enumerate(hooks)]
        for index, name in _overlaps(names, hooks):
            problem = Problem(f"spec.hooks[{index}].name", f"{name} is there already", "rename one")
            yield about(document, problem)


def _overlaps(names: list[str], items: list[Hook | FileAsset]) -> Iterator[tuple[int, str]]:
    """The items that repeat an earlier one's name for one of its roles."""
    taken: dict[str, set[str]] = {}
    for index, (name, item) in enumerate(zip(names, items, strict=True)):
        roles = set(item.roles or layout.KUBELET_ROLES)
        if roles & taken.setdefault(name, set()):
            yield index, name
        taken[name] |= roles


def _asset_mistakes(asset: FileAsset) -> Iterator[tuple[str, str, str]]:
    if not asset.path and (not asset.name or {"", ".", ".."} & set(asset.name.split("/"))):
        yield "", "it has no path, and no name to make one from", "give it a path"
    try:
        _ = asset.data
    except ValueError:
        yield ".content", "this is not base64", "encode it, or delete isBase64"


@rule("path", "name")
def file_assets_can_be_written(spec: Spec) -> Problems:
    for document, assets in everywhere(spec, "fileAssets"):
        for index, asset in enumerate(assets):
            for key, reason, fix in _asset_mistakes(asset):
                problem = Problem(f"spec.fileAssets[{index}]{key}", reason, fix, plannable=True)
                yield about(document, problem)
        for index, path in _overlaps([asset.location for asset in assets], assets):
            reason = f"an earlier asset writes {shown(path)} too"
            yield about(document, Problem(f"spec.fileAssets[{index}]", reason, "keep one of them"))


@rule()
def roles_reach_a_machine(spec: Spec) -> Problems:
    for key in ("hooks", "fileAssets"):
        for document, items in everywhere(spec, key):
            own = document.spec.role if isinstance(document, InstanceGroup) else None
            for index, item in enumerate(items):
                if set(item.roles) == {"Bastion"} or (own and item.roles and own not in item.roles):
                    reason = "has no effect: it reaches no machine of these roles"
                    path = f"spec.{key}[{index}].roles"
                    yield about(document, Problem(path, reason, "correct them", warning=True))


@rule()
def sysctls_exist(spec: Spec) -> Problems:
    for document, parameters in everywhere(spec, "sysctlParameters"):
        for index, (name, value) in enumerate(map(sysctls.parts, parameters)):
            doubt = sysctls.doubt(name)
            if (name, value) == ("net.ipv4.ip_forward", "0"):
                doubt = "pods cannot reach other machines without forwarding", "delete it"
            if doubt:
                path = f"spec.sysctlParameters[{index}]"
                yield about(document, Problem(path, *doubt, warning=True))


@group_rule()
def bastions_take_no_settings(group: InstanceGroupSpec) -> Problems:
    for key, name in fields_by_key(GroupMachineSettings).items():
        if group.role == "Bastion" and name in group.model_fields_set - {"additional_user_data"}:
            reason = "has no effect: a bastion runs no node agent"
            yield Problem(f"spec.{key}", reason, "use additionalUserData", warning=True)


@group_rule("volumes")
def mounts_are_of_distinct_volumes(group: InstanceGroupSpec) -> Problems:
    def letters(device: str) -> str:
        return re.sub("^(/dev/)?(sd|xvd)", "", device)

    mounts, attached = group.volume_mounts, {letters(volume.device) for volume in group.volumes}
    used = {
        "device": [letters(mount.device) for mount in mounts],
        "path": [mount.path.rstrip("/") for mount in mounts],
    }
    for key, values in used.items():
        for index, _ in repeats(values):
            yield Problem(f"spec.volumeMounts[{index}].{key}", "it is there already", "keep one")
    for index, device in enumerate(used["device"]):
        if not device.startswith("/") and device not in attached:
            reason = "no volume has this device, and machines wait for it to appear"
            fix = "add it to volumes, unless the image brings it"
            yield Problem(f"spec.volumeMounts[{index}].device", reason, fix, warning=True)
