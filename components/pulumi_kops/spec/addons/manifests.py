"""The user's own Kubernetes objects: those beside the spec, and those that `addons` names."""

import json
import posixpath
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from semver import Version

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.channels import in_range
from pulumi_kops.spec.machine.controllers import SCHEDULER_KIND
from pulumi_kops.spec.problems import Invalid, Problem, SpecError, shown
from pulumi_kops.spec.reading.nodes import Parser
from pulumi_kops.spec.reading.sources import MAX_BYTES, Source, read_sources
from pulumi_kops.spec.versions import parse_version

Manifest = Mapping[str, Any]
Fetch = Callable[[str], bytes]
"""Gives what an https:// or s3:// URL holds."""

NOT_FETCHED = b'{"kind": "List", "items": []}'
"""Stands for a URL's content where nothing is downloaded, as in `validate`."""

_SCHEMES = ("http", "https", "s3")
_FIX = "name a file or an https:// or s3:// URL that holds Kubernetes objects"


def extra_objects(spec: Spec, fetch: Fetch) -> list[Manifest]:
    """All of them, in the order written. Of two definitions of one object, the later counts."""
    objects = []
    for index, addon in enumerate(spec.cluster.spec.addons):
        try:
            objects += read_addon(spec, addon.manifest, fetch)
        except Invalid as error:
            path = f"spec.addons[{index}].manifest"
            raise SpecError([Problem(path, error.reason, error.fix)]) from None
    return list({identity(each): each for each in (*objects, *written_objects(spec))}.values())


def written_objects(spec: Spec) -> list[Manifest]:
    """The scheduler's configuration is a file for the machines, not an object."""
    return [each for each in spec.objects if each.get("kind") != SCHEDULER_KIND]


def read_addon(spec: Spec, location: str, fetch: Fetch) -> list[Manifest]:
    def documents(place: str) -> list[Any]:
        found = _documents(place, _text(place, spec.folder, fetch))
        # A failed export would otherwise delete all that the file held.
        if not found:
            raise Invalid(f"{shown(place)} holds no object", "restore it, or take it out of addons")
        return found

    found = documents(location)
    if not any(isinstance(each, dict) and each.get("kind") == "Addons" for each in found):
        return _objects(location, found)
    places = (
        name if "://" in name else posixpath.join(posixpath.dirname(location), name.lstrip("/"))
        for name in _newest_manifests(found[0], spec.kubernetes_version)
    )
    return [each for place in places for each in _objects(place, documents(place))]


def parse_objects(name: str, text: str) -> list[Manifest]:
    return _objects(name, _documents(name, text))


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


def download(url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=30) as response:
            return bytes(response.read(MAX_BYTES + 1))
    except HTTPException as error:
        raise OSError(repr(error)) from None


def _text(location: str, folder: str, fetch: Fetch) -> str:
    scheme, remote, _ = location.partition("://")
    if not remote:
        problems: list[Problem] = []
        sources = read_sources([Path(folder, location).absolute()], problems)
        if problems:
            raise Invalid(f"{shown(location)}: {problems[0].reason}", problems[0].fix)
        return "\n---\n".join(source.text for source in sources)
    if scheme not in _SCHEMES:
        raise Invalid(f"{shown(location)} is not a URL that can be read", _FIX)
    try:
        data = fetch(location)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        return data.decode(json.detect_encoding(data))
    except (OSError, ValueError) as error:
        raise Invalid(f"{shown(location)} cannot be read ({error})", _FIX) from None


def _documents(name: str, text: str) -> list[Any]:
    problems: list[Problem] = []
    try:
        nodes = Parser(problems).parse(Source(name, text))
    except SpecError as error:
        nodes, problems = [], error.problems
    for problem in problems:
        if not problem.warning:
            raise Invalid(f"{problem.place}: {problem.reason}", problem.fix)
    return [node.data() for node in nodes if not node.is_null]


def _objects(name: str, documents: list[Any]) -> list[Manifest]:
    objects: list[Manifest] = []
    for number, document in enumerate(documents, 1):
        is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List")
        is_list = is_list and isinstance(document.get("items"), list)
        try:
            objects += map(checked, document["items"] if is_list else [document])
        except Invalid as error:
            raise Invalid(f"{name}, document {number}: {error.reason}", error.fix) from None
    return objects


def _newest_manifests(channel: Any, kubernetes: Version) -> Iterator[str]:
    """Of each add-on in a kOps channel, the newest version that suits the cluster."""
    try:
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
    return iter(newest.values())
