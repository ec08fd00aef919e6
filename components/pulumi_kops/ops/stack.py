"""Finds a cluster in a Pulumi stack's state, so that a program need not export anything."""

import json
import subprocess
from typing import Any

from pulumi_kops.ops.errors import OperationError
from pulumi_kops.ops.handle import ClusterHandle
from pulumi_kops.ops.kubeconfig import credentials_expiry

_SECRET_MARK = "4dabf18193072939515e22adb298388d"


def find_cluster(stack: str | None = None, name: str | None = None) -> ClusterHandle:
    """The cluster of `stack` (by default the selected one); `name` chooses among several."""
    handles = clusters_in(_export(stack))
    where = f"stack {stack}" if stack else "the selected stack"
    if not handles:
        raise OperationError(f"{where} has no cluster. Fix: run `pulumi up`, or pass --stack.")
    if name is None and len(handles) == 1:
        [name] = handles
    if name not in handles:
        fault = f"no cluster named {name}" if name else "several clusters"
        raise OperationError(
            f"{where} has {fault}. Fix: pass --cluster with one of {', '.join(sorted(handles))}."
        )
    return handles[name]


def clusters_in(exported: str) -> dict[str, ClusterHandle]:
    state = json.loads(exported, object_hook=_revealed)
    resources = state["deployment"].get("resources") or []
    outputs = [r.get("outputs", {}) for r in resources if r["type"] == "kops:index:Cluster"]
    # An update that fails leaves a component's outputs old or absent, and that is just when
    # `status` is wanted. The sweep comes early in every update, so its copy wins.
    sweeps = [r["inputs"] for r in resources if r["type"] == "pulumi-python:dynamic/kops:Sweep"]
    expiries = {
        each["handle"]["name"]: credentials_expiry(each["kubeconfig"])
        for each in outputs
        if each.get("handle") and each.get("kubeconfig")
    }
    return {
        handle["name"]: ClusterHandle(
            **handle, stack_credentials_expire=expiries.get(handle["name"])
        )
        for each in [*outputs, *sweeps]
        if (handle := each.get("handle"))
    }


def _export(stack: str | None) -> str:
    command = ["pulumi", "stack", "export", "--show-secrets", "--non-interactive"]
    try:
        done = subprocess.run(
            [*command, *([f"--stack={stack}"] if stack else [])],
            capture_output=True,
            encoding="utf-8",
        )
    except FileNotFoundError:
        raise OperationError("`pulumi` is not on the PATH; it reads the stack's state") from None
    if done.returncode:
        raise OperationError(f"cannot read the stack: {done.stderr.strip()}")
    return done.stdout


def _revealed(value: dict[str, Any]) -> Any:
    if _SECRET_MARK in value and "plaintext" in value:
        return json.loads(value["plaintext"], object_hook=_revealed)
    return value
