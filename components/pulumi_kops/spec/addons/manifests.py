"""The user's own Kubernetes objects: those beside the spec, and those that `addons` names."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from semver import Version

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.channels import in_range
from pulumi_kops.spec.machine.controllers import SCHEDULER_KIND
from pulumi_kops.spec.problems import Invalid, Problem, SpecError, shown
from pulumi_kops.spec.reading.kinds import as_object, flattened
from pulumi_kops.spec.reading.nodes import Parser
from pulumi_kops.spec.reading.sources import Source, decoded, read_sources
from pulumi_kops.spec.versions import parse_version

Manifest = Mapping[str, Any]
Fetch = Callable[[str], bytes]
"""Gives what an https:// or s3:// URL holds."""

NOT_FETCHED = b'{"kind": "List", "items": []}'
"""Stands for a URL's content where nothing is downloaded, as in `validate`."""

_SCHEMES = ("http", "https", "s3")
_FIX = "name a file or an https:// or s3:// URL that holds Kubernetes objects"


class _Document(NamedTuple):
    data: Any
    place: str
    """Its file and line."""


@dataclass
class OwnObjects:
    objects: list[Manifest] = field(default_factory=list)
    channel_addons: dict[str, list[str]] = field(default_factory=dict)
    """Of each add-on in a channel, the ranges of Kubernetes that it has a version for."""


def own_objects(spec: Spec, fetch: Fetch) -> OwnObjects:
    """All of them, in the order written. Of two definitions of one object, the later counts."""
    found = OwnObjects()
    for index, addon in enumerate(spec.cluster.spec.addons):
        try:
            read = read_addon(spec, addon.manifest, fetch)
        except Invalid as error:
            path = f"spec.addons[{index}].manifest"
            raise SpecError([Problem(path, error.reason, error.fix)]) from None
        found.objects += read.objects
        for name, ranges in read.channel_addons.items():
            found.channel_addons.setdefault(name, []).extend(ranges)
    distinct = {identity(each): each for each in (*found.objects, *written_objects(spec))}
    return OwnObjects(list(distinct.values()), found.channel_addons)


def written_objects(spec: Spec) -> list[Manifest]:
    """The scheduler's configuration is a file for the machines, not an object."""
    return [each for each in spec.objects if each.get("kind") != SCHEDULER_KIND]


def read_addon(spec: Spec, location: str, fetch: Fetch) -> OwnObjects:
    def documents(place: str) -> list[_Document]:
        return _documents(_sources(place, spec.folder, fetch), expected_at=place)

    found = documents(location)
    if not any(isinstance(data, dict) and data.get("kind") == "Addons" for data, _ in found):
        return OwnObjects(_objects(found))
    manifests, ranges = _channel(found[0].data, spec.kubernetes_version)
    places = (
        name if "://" in name else posixpath.join(posixpath.dirname(location), name.lstrip("/"))
        for name in manifests
    )
    return OwnObjects([each for place in places for each in _objects(documents(place))], ranges)


def parse_objects(name: str, text: str) -> list[Manifest]:
    return _objects(_documents([Source(name, text)]))


def checked(manifest: Any) -> Manifest:
    metadata = manifest.get("metadata") if isinstance(manifest, Mapping) else None
    if isinstance(metadata, Mapping):
        texts = (manifest.get("apiVersion"), manifest.get("kind"), metadata.get("name"))
        annotated = isinstance(metadata.get("annotations") or {}, Mapping)
        if annotated and all(text and isinstance(text, str) for text in texts):
            return dict(manifest)
    raise Invalid("this is not a Kubernetes object", "give it apiVersion, kind and metadata.name")


def identity(manifest: Manifest) -> tuple[str, ...]:
    """Its API group, kind, namespace and name."""
    group, metadata = manifest["apiVersion"].rpartition("/")[0], manifest["metadata"]
    return group, manifest["kind"], str(metadata.get("namespace") or ""), metadata["name"]


def _sources(location: str, folder: str, fetch: Fetch) -> list[Source]:
    scheme, remote, _ = location.partition("://")
    if not remote:
        problems: list[Problem] = []
        path = Path(folder, location)
        sources = read_sources([path.absolute() if str(path) == "-" else path], problems)
        _refuse_first_error(problems)
        return sources
    if scheme not in _SCHEMES:
        raise Invalid(f"{shown(location)} is not a URL that can be read", _FIX)
    try:
        return [Source(location, decoded(fetch(location)))]
    except (OSError, ValueError) as error:
        raise Invalid(f"{shown(location)} cannot be read ({error})", _FIX) from None


def _documents(sources: list[Source], expected_at: str | None = None) -> list[_Document]:
    problems: list[Problem] = []
    parser = Parser(problems)
    try:
        roots = [(source.name, root) for source in sources for root in parser.parse(source)]
    except SpecError as error:
        roots, problems = [], error.problems
    _refuse_first_error(problems)
    # A failed export would otherwise delete all that the file held.
    if expected_at and not roots:
        fix = "restore it, or take it out of addons"
        raise Invalid(f"{shown(expected_at)} holds no object", fix)
    filled = {file for file, _ in roots}
    if expected_at and (empty := [each.name for each in sources if each.name not in filled]):
        raise Invalid(f"{empty[0]} holds no object", "restore it, or delete the file")
    return [
        _Document(as_object(node), f"{file}:{node.line}")
        for file, root in roots
        for node in flattened(root)
    ]


def _refuse_first_error(problems: list[Problem]) -> None:
    for problem in problems:
        if not problem.warning:
            raise Invalid(f"{problem.place}: {problem.reason}", problem.fix)


def _objects(documents: list[_Document]) -> list[Manifest]:
    objects = []
    for data, place in documents:
        try:
            objects.append(checked(data))
        except Invalid as error:
            raise Invalid(f"{place}: {error.reason}", error.fix) from None
    return objects


def _channel(channel: Any, kubernetes: Version) -> tuple[list[str], dict[str, list[str]]]:
    """Of each add-on in a kOps channel, the newest manifest that suits, and all its ranges."""
    ranges: dict[str, list[str]] = {}
    try:
        for each in channel["spec"]["addons"]:
            name = str(each.get("name", "without a name"))
            ranges.setdefault(name, []).append(str(each.get("kubernetesVersion", "")))
        entries = [
            (each.get("name"), parse_version(str(each.get("version", "0"))), each["manifest"])
            for each in channel["spec"]["addons"]
            if in_range(kubernetes, str(each.get("kubernetesVersion", "")))
        ]
        newest = dict.fromkeys((name for name, *_ in entries), "")
    except (AttributeError, KeyError, TypeError):
        reason = "this add-on channel is not a list of manifests under spec.addons"
        raise Invalid(reason, "give each entry a manifest") from None
    for name, _, manifest in sorted(entries, key=lambda entry: entry[1]):
        newest[name] = str(manifest)
    return list(newest.values()), ranges
