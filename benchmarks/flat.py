"""The baseline for a preview: a Pulumi program that declares stored inputs and computes nothing.

It has the package's own tuning of the collector and of the SDKs.
"""

import json
import re
from inspect import signature
from pathlib import Path
from typing import Any

import pulumi
import pulumi_aws
import pulumi_kubernetes
import pulumi_tls

from pulumi_kops.collector import collect_rarely
from pulumi_kops.sdk import engine
from pulumi_kops.sdk.files import load_file_by_file

SDKS = {"aws": pulumi_aws, "kubernetes": pulumi_kubernetes, "tls": pulumi_tls}
made: dict[str, Any] = {}


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        if "plaintext" in value:
            return pulumi.Output.secret(plain(json.loads(value["plaintext"])))
        return {key: plain(item) for key, item in value.items() if key != "__defaults"}
    return [plain(item) for item in value] if isinstance(value, list) else value


def sdk_class(token: str) -> Any:
    """`aws:ec2/vpc:Vpc` is `pulumi_aws.ec2.Vpc`, `kubernetes:apps/v1:…` in `….apps.v1`."""
    package, path, name = token.split(":")
    module, version = SDKS[package], path.partition("/")[2]
    if package != "tls":
        module = getattr(module, re.split(r"[./]", path)[0])
        module = getattr(module, version) if package == "kubernetes" else module
        load_file_by_file(module)
    return getattr(module, name)


def declare(stored: dict[str, Any]) -> Any:
    token, name = stored["type"], stored["urn"].split("::", 3)[3]
    inputs = plain(stored.get("inputs", {}))
    opts = pulumi.ResourceOptions(
        parent=made.get(stored.get("parent", "")),
        provider=made.get(stored.get("provider", "").rpartition("::")[0]),
        depends_on=[made[urn] for urn in stored.get("dependencies", ())],
        protect=stored.get("protect"),
        ignore_changes=stored.get("ignoreChanges"),
    )
    if not stored["custom"]:
        return pulumi.ComponentResource(token, name, inputs, opts)
    if token.startswith("pulumi:providers:"):
        opts.version = inputs.pop("version")
        return pulumi.ProviderResource(token.rpartition(":")[2], name, inputs, opts)
    if token.startswith(("pulumi-python:", "kubernetes:")) and ":helm.sh/" not in token:
        return pulumi.CustomResource(token, name, inputs, opts)
    kind = sdk_class(token)
    known = {key.replace("_", ""): key for key in signature(kind._internal_init).parameters}
    # The others are the provider's own additions.
    arguments = {known[key.lower()]: value for key, value in inputs.items() if key.lower() in known}
    return kind(name, **arguments, opts=opts)


collect_rarely()
engine.remember_source_positions()
engine.send_notes_together()
engine.start_dynamic_provider()
engine.send_what_is_declared()
for resource in json.loads(Path("state.json").read_bytes())["deployment"]["resources"]:
    if resource["type"] != "pulumi:pulumi:Stack" and "::default" not in resource["urn"]:
        made[resource["urn"]] = declare(resource)
