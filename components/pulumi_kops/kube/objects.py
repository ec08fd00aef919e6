"""Declares Kubernetes objects of any kind."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pulumi

from pulumi_kops.addons.model import Manifest
from pulumi_kops.spec.addons.manifests import identity

_FIRST = ("Namespace", "CustomResourceDefinition")
_SECRET_PARTS = ("data", "stringData")


def declare_objects(
    prefix: str, objects: Sequence[Manifest], opts: pulumi.ResourceOptions, *, wait: bool = True
) -> list[pulumi.CustomResource]:
    """One after another as written, but namespaces and CRDs first.

    Each is named by its identity, so that adding or moving one touches no other.
    """
    sdk = pulumi.ResourceOptions(version=version("pulumi-kubernetes"))
    declared: list[pulumi.CustomResource] = []
    for manifest in sorted(objects, key=lambda each: each["kind"] not in _FIRST):
        group, kind, namespace, name = identity(manifest)
        module = manifest["apiVersion"] if group else f"core/{manifest['apiVersion']}"
        title = f"{namespace}/{name}" if namespace else name
        # Two colons would end the name within a URN.
        title = title.replace("::", ":%3A")
        options = opts.merge(sdk).merge(pulumi.ResourceOptions(depends_on=declared[-1:]))
        declared.append(
            pulumi.CustomResource(
                f"kubernetes:{module}:{kind}", f"{prefix}-{title}", _inputs(manifest, wait), options
            )
        )
    return declared


def unawaited(metadata: Manifest) -> dict[str, Any]:
    own, skip = metadata.get("annotations") or {}, {"pulumi.com/skipAwait": "true"}
    joined = (
        own.apply(lambda known: skip | known) if isinstance(own, pulumi.Output) else {**skip, **own}
    )
    return {**metadata, "annotations": joined}


def _inputs(manifest: Manifest, wait: bool) -> dict[str, Any]:
    # Generated and exported manifests carry a status, which is the server's to write.
    inputs = {key: value for key, value in manifest.items() if key != "status"}
    if not wait:
        inputs["metadata"] = unawaited(inputs["metadata"])
    if manifest["kind"] == "Secret":
        inputs |= {key: pulumi.Output.secret(inputs[key]) for key in _SECRET_PARTS if key in inputs}
    return inputs
