"""The life cycle of a typed Kubernetes resource, a CustomResource, or a Patch of either."""

import functools
from typing import Any

from pulumi_kops.sandbox.kubeclient import ApiError, Manifest, NotFound
from pulumi_kops.sandbox.plugins.kube.connection import Connection
from pulumi_kops.sandbox.plugins.kube.helm import record_reference
from pulumi_kops.sandbox.plugins.provider import (
    Diff,
    ProviderError,
    Resource,
    Urn,
    auto_name,
    changed_keys,
)
from pulumi_kops.sandbox.plugins.values import (
    UNKNOWN,
    Properties,
    Unknown,
    conceal,
    contains,
    reveal,
    secret_keys,
)

_AUTONAMED = "pulumi.com/autonamed"
_IDENTITY = ["metadata.name", "metadata.namespace"]
_REPLACED_BY = {
    "ClusterRoleBinding": ["roleRef"],
    "ConfigMap": ["data", "binaryData"],
    "DaemonSet": ["spec.selector"],
    "Deployment": ["spec.selector"],
    "Job": ["spec.selector", "spec.template"],
    "RoleBinding": ["roleRef"],
    "Secret": ["type", "data", "stringData"],
    "StatefulSet": ["spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"],
    "StorageClass": ["provisioner", "parameters"],
}
# A replacement is previewed while the object that it replaces still exists.
_SIGNS_OF_REPLACEMENT = ("immutable", "cannot change", "Forbidden:")


class Objects:
    def __init__(self, urn: Urn, connection: Connection) -> None:
        self._urn, self._connection = urn, connection
        self._is_patch = urn.token.endswith("Patch")
        # Each resource owns its fields, so two that set one field conflict.
        self._manager = auto_name("pulumi-kubernetes", repr(urn).encode(), 8)

    def check(self, olds: Properties, news: Properties, seed: bytes) -> Properties:
        metadata = news.get("metadata", {})
        if not isinstance(metadata, dict) or "name" in metadata:
            return news
        if self._is_patch:
            raise ProviderError("patch resources require the resource `.metadata.name` to be set")
        name = (
            olds["metadata"]["name"] if _is_autonamed(olds) else auto_name(self._urn.name, seed, 8)
        )
        annotations = metadata.get("annotations", {}) | {_AUTONAMED: "true"}
        return news | {"metadata": metadata | {"name": name, "annotations": annotations}}

    def diff(self, old: Resource, news: Properties) -> Diff:
        before, after = reveal(old.inputs), reveal(news)
        kind = after["kind"]
        mutable = self._is_patch or self._connection.has(f"enable{kind}Mutable")
        paths = _IDENTITY + ([] if mutable else _REPLACED_BY.get(kind, []))
        forcing = {path for path in paths if _at(before, path) != _at(after, path)}
        same_name = forcing.isdisjoint(_IDENTITY) and not _is_autonamed(after)
        replaces = {path.split(".")[0] for path in forcing}
        return Diff(changed_keys(before, after), replaces, bool(forcing) and same_name)

    def preview(self, inputs: Properties) -> Resource:
        """The dry run only validates: its uid and timestamps would not be the real ones."""
        checkable = not (self._connection.failure or contains(inputs, Unknown))
        # A patch alone is no valid object, and its target may be part of the same update.
        if checkable and (not self._is_patch or self._connection.api.find(reveal(inputs))):
            try:
                self._connection.api.apply(reveal(inputs), self._manager, force=True, dry_run=True)
            except NotFound:
                pass  # its namespace or its kind may be part of the same update
            except ApiError as error:
                if not any(sign in str(error) for sign in _SIGNS_OF_REPLACEMENT):
                    raise
        return Resource("", inputs, inputs)

    def create(self, inputs: Properties) -> Resource:
        manifest = reveal(inputs)
        may_exist = self._is_patch or self._connection.has("upsertExistingObjects")
        if not may_exist and self._connection.api.find(manifest):
            raise ProviderError(
                f"{manifest['kind']} {manifest['metadata']['name']!r} already exists; "
                "use a Patch resource, or set upsertExistingObjects on the provider"
            )
        return self.update(inputs)

    def update(self, inputs: Properties) -> Resource:
        manifest = reveal(inputs)
        if self._patches_recorded_chart(manifest):
            return _resource(inputs, manifest)
        annotations = manifest["metadata"].get("annotations", {})
        force = annotations.get("pulumi.com/patchForce") == "true" or self._connection.has(
            "enablePatchForce"
        )
        return _resource(inputs, self._connection.api.apply(manifest, self._manager, force=force))

    def read(self, old: Resource) -> Resource | None:
        api, manifest = self._connection.api, reveal(old.inputs) or self._reference(old.id)
        if (live := api.find(manifest)) is None:
            return old if self._patches_recorded_chart(manifest) else None
        if not old.inputs:
            return _resource(manifest, live)
        # Asking the server what an apply would do ignores defaulting and normalisation.
        wanted = api.apply(manifest, self._manager, force=True, dry_run=True)
        drifted = {key: _prune(live.get(key), manifest.get(key)) for key in _drift(live, wanted)}
        return _resource(conceal(old.inputs | drifted, _secrets(old.inputs)), live)

    def delete(self, old: Resource) -> None:
        api, manifest = self._connection.api, reveal(old.inputs)
        if not self._is_patch:
            api.delete(manifest)
        elif api.find(manifest):  # applying no fields gives up those that the patch owns
            api.apply(self._reference(old.id), self._manager)

    def _patches_recorded_chart(self, manifest: Manifest) -> bool:
        """A patch of what a remote chart would have made is only recorded too."""
        api, metadata = self._connection.api, manifest["metadata"]
        release = metadata.get("annotations", {}).get("meta.helm.sh/release-name")
        if not (self._is_patch and release) or api.find(manifest):
            return False
        return bool(api.find(record_reference(release, metadata.get("namespace"))))

    def _reference(self, id_: str) -> Manifest:
        _, version, kind = self._urn.token.removesuffix("Patch").split(":")
        namespace, _, name = id_.rpartition("/")
        metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
        return {"apiVersion": version.removeprefix("core/"), "kind": kind, "metadata": metadata}


def _resource(inputs: Properties, live: Manifest) -> Resource:
    metadata = live["metadata"]
    id_ = "/".join(filter(None, [metadata.get("namespace"), metadata["name"]]))
    return Resource(id_, inputs, conceal(_public(live), _secrets(inputs)))


def _secrets(inputs: Properties) -> set[str]:
    return secret_keys(inputs) | ({"data", "stringData"} if inputs["kind"] == "Secret" else set())


def _public(live: Manifest) -> Manifest:
    return live | {"metadata": {k: v for k, v in live["metadata"].items() if k != "managedFields"}}


def _drift(live: Manifest, wanted: Manifest) -> set[str]:
    def settable(manifest: Manifest) -> Manifest:
        metadata = {key: manifest["metadata"].get(key) for key in ("labels", "annotations")}
        return manifest | {"metadata": metadata, "status": None}

    left, right = settable(live), settable(wanted)
    return {key for key in left | right if left.get(key) != right.get(key)}


def _prune(live: Any, like: Any) -> Any:
    """Keep only the parts of `live` that `like` sets."""
    if isinstance(live, dict) and isinstance(like, dict):
        return {key: _prune(live[key], like[key]) for key in like if key in live}
    if isinstance(live, list) and isinstance(like, list) and len(live) == len(like):
        return [_prune(a, b) for a, b in zip(live, like, strict=True)]
    return live


def _is_autonamed(inputs: Properties) -> bool:
    annotations = _at(reveal(inputs), "metadata.annotations")
    return isinstance(annotations, dict) and _AUTONAMED in annotations


def _at(value: Any, path: str) -> Any:
    def step(node: Any, key: str) -> Any:
        return node if node is None or node is UNKNOWN else node.get(key)

    return functools.reduce(step, path.split("."), value)
