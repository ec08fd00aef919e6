"""The files and documents that the control plane's programs read as they start."""

import base64
from collections.abc import Iterator
from itertools import islice

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import InstanceGroup, title_of
from pulumi_kops.spec.machine.controllers import SCHEDULER_API, SCHEDULER_KIND
from pulumi_kops.spec.machine.host import FileAsset
from pulumi_kops.spec.machine.layers import files_of, scripts_mention
from pulumi_kops.spec.machine.targets import files_named, value_at
from pulumi_kops.spec.problems import Migration, Problem, shown
from pulumi_kops.spec.rules.registry import Problems, rule
from pulumi_kops.spec.states import replace_with

_MOST_PER_FILE = 20


def _named(spec: Spec) -> Iterator[tuple[InstanceGroup, str, str, str]]:
    """Each group's files that a component reads: the block, its key, and the path."""
    for block in ("kubeAPIServer", "kubeControllerManager", "kubeScheduler"):
        groups = spec.groups("ControlPlane")
        groups += spec.groups("APIServer") if block == "kubeAPIServer" else ()
        for key, path in files_named(value_at(spec.cluster.spec, block)):
            yield from ((group, block, key, path) for group in groups)


@rule("fileAssets", "content", "roles", "path")
def named_files_are_there(spec: Spec) -> Problems:
    told = set()
    for group, block, key, path in _named(spec):
        if path not in files_of(spec, group) and (block, key, path) not in told:
            told.add((block, key, path))
            yield Problem(
                f"spec.{block}.{key}",
                f"no file asset puts {shown(path)} on the machines of {group.name!r}, "
                "and the component cannot start without it",
                "add it to fileAssets, unless the image or a hook provides it",
                warning=True,
            )


@rule("kubernetesVersion", "fileAssets", "content", "roles", "path", "isBase64")
def named_files_can_be_read(spec: Spec) -> Problems:
    named = [(group, key, path) for group, _, key, path in _named(spec)]
    if authority := spec.cluster.spec.kube_api_server.oidc_ca_file:
        named += [(g, "oidcCAFile", authority) for g in spec.groups(*layout.SERVER_ROLES)]
    checked = set()
    for group, key, path in named:
        asset = files_of(spec, group).get(path)
        if asset and (key, id(asset)) not in checked:
            checked.add((key, id(asset)))
            yield from _file_problems(spec, group, key, asset)


def _file_problems(spec: Spec, group: InstanceGroup, key: str, asset: FileAsset) -> Problems:
    from pulumi_kops.spec.machine.embedded.named_files import file_mistakes

    holder, index = next(
        (holder, index)
        for holder in (group, spec.cluster)
        for index, each in enumerate(holder.spec.file_assets)
        if each is asset
    )
    # A hook may fill in a placeholder, except in the files that are copied before any hook runs.
    copied = key in ("authenticationConfigFile", "oidcCAFile")
    may_change = not copied and scripts_mention(spec, group, asset.location)
    for mistake in islice(file_mistakes(spec, group, key, asset.location), _MOST_PER_FILE):
        migration = _upgrade(asset) if mistake.at == "apiVersion" else None
        yield Problem(
            f"spec.fileAssets[{index}].content",
            f"as {key}{mistake.at and f', at {mistake.at}'}: {mistake.reason}",
            mistake.fix,
            warning=mistake.warning or (may_change and not migration),
            document=holder.title,
            migration=migration,
            plannable=True,
        )


def _upgrade(asset: FileAsset) -> Migration | None:
    from pulumi_kops.spec.machine.embedded.versions import upgraded

    text = asset.data.decode(errors="replace")
    if (new := upgraded(text)) == text:
        return None
    return replace_with(base64.b64encode(new.encode()).decode() if asset.is_base64 else new)


@rule("kubernetesVersion")
def scheduler_configuration_can_be_read(spec: Spec) -> Problems:
    documents = [each for each in spec.objects if each.get("kind") == SCHEDULER_KIND]
    for number, document in enumerate(documents):
        from pulumi_kops.spec.machine.embedded.scheduler import check_scheduler

        metadata = document.get("metadata")
        title = title_of(
            SCHEDULER_KIND, metadata.get("name", "") if isinstance(metadata, dict) else ""
        )
        if number:
            yield Problem("kind", "there is another one", "merge them", document=title)
            continue
        if document.get("apiVersion") != SCHEDULER_API:
            yield Problem(
                "apiVersion",
                f"Kubernetes has removed {shown(str(document.get('apiVersion')))}",
                f"write {SCHEDULER_API}",
                document=title,
                migration=replace_with(SCHEDULER_API),
                plannable=True,
            )
        own_image = bool(spec.cluster.spec.kube_scheduler.image)
        found = check_scheduler(document, spec.kubernetes_version.minor, own_image=own_image)
        for each in islice(found, _MOST_PER_FILE):
            yield Problem(*each, document=title, plannable=True)
