"""The cluster-wide objects: kubeadm's config, CoreDNS, kube-proxy, and the spec's own."""

import hashlib
import json
import tempfile
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from pulumi_kops.agent import paths, protocol, records
from pulumi_kops.agent.config import Addons, Document, LiveObjects
from pulumi_kops.agent.errors import AgentError, Waiting
from pulumi_kops.agent.kube.access import api
from pulumi_kops.agent.kube.kubeadm import Kubeadm
from pulumi_kops.agent.log import say
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.process import run
from pulumi_kops.agent.protocol import RECEIPT, RECEIPTS, Address
from pulumi_kops.agent.skew import minor

_FIRST_TURN_SECONDS = 30
_WORKLOADS = {"coredns": "deployment/coredns", "kube-proxy": "daemonset/kube-proxy"}


class AddonKeeper:
    def __init__(self, machine: Machine, addons: Addons, kubeadm: Kubeadm) -> None:
        self._machine = machine
        self._addons = addons
        self._kubeadm = kubeadm
        self._last_live: str | None = None

    def keep(self, control_planes: Iterable[Address], *, leads: bool) -> None:
        config = self._machine.config
        # kube-proxy must not be newer than any API server, so the last one to upgrade does this.
        own = minor(config.kubernetes_version)
        if any(minor(each.kubernetes_version) < own for each in control_planes):
            return
        inputs = records.dumps([self._addons, config.control_plane])
        digest = hashlib.sha256(inputs.encode()).hexdigest()
        server = api(self._machine, paths.AGENT_CLIENT)
        found = server.find(f"{RECEIPTS}/{RECEIPT}")
        if not (found or leads) and time.monotonic() < self._patient_until:
            raise Waiting("another control plane has the first turn")
        applied = found["data"] if found else {}
        stored = self._machine.bucket.read(LiveObjects, protocol.OBJECTS_KEY)
        live = stored.value if stored else LiveObjects()
        written = int(applied.get("configWritten", 0))
        if applied.get("digest") == digest:
            # What this machine last applied may have overtaken the newer ones of another.
            if applied.get("live", "") == live.digest and self._last_live in (None, live.digest):
                return
        elif applied and (written, applied["digest"]) > (self._written, digest):
            return
        touched = [_name(each) for each in (*live.objects, *live.patches)]
        # Even what was only patched: if its next pods cannot start, the old ones must not go on.
        if dropped := sorted(set(applied.get("liveObjects", "").split()) - set(touched)):
            _kubectl("delete", "--namespace=kube-system", "--ignore-not-found", *dropped)
        self._apply(live)
        self._last_live = live.digest
        for name in set(applied.get("addons", "").split()) - set(self._addons.from_kubeadm):
            _kubectl("delete", "--namespace=kube-system", "--ignore-not-found", _WORKLOADS[name])
        data = {
            "addons": " ".join(self._addons.from_kubeadm),
            "configWritten": str(max(written, self._written)),
            "digest": digest,
            "kubernetesVersion": config.kubernetes_version,
            "live": live.digest,
            "liveObjects": " ".join(touched),
        }
        if server.find(f"{RECEIPTS}/{RECEIPT}"):
            server.call("PATCH", f"{RECEIPTS}/{RECEIPT}", {"data": data})
        else:
            server.call("POST", RECEIPTS, {"metadata": {"name": RECEIPT}, "data": data})
        say("INFO", "addons", f"applied the objects of Kubernetes {config.kubernetes_version}")

    @cached_property
    def _patient_until(self) -> float:
        """A new cluster's control planes start together, and one of them is enough for this."""
        return time.monotonic() + _FIRST_TURN_SECONDS

    @cached_property
    def _written(self) -> int:
        """When this machine's config was stored, which tells an old machine from a new one."""
        config = json.loads(Path(paths.BOOT).read_text())["config"]
        if stored := self._machine.bucket.get(config["key"], config["version"]):
            return int(stored.written)
        raise AgentError(f"the bucket no longer has {config['key']}")

    def _apply(self, live: LiveObjects) -> None:
        manifests = {
            f"{name}.yaml": self._kubeadm.addon(name) for name in self._addons.from_kubeadm
        }
        objects = (*self._addons.objects, *live.objects)
        manifests |= {f"{n}.json": json.dumps(each) for n, each in enumerate(objects)}
        # They can be for a config that this machine does not have yet, or no longer has.
        fitting = [each for each in live.patches if _name(each) in map(_name, objects)]
        patches = [{"patch": json.dumps(each)} for each in (*fitting, *self._addons.patches)]
        kustomization = json.dumps({"resources": list(manifests), "patches": patches})
        with tempfile.TemporaryDirectory() as folder:
            for name, text in {**manifests, "kustomization.yaml": kustomization}.items():
                Path(folder, name).write_text(text)
            _kubectl(
                *("apply", "--kustomize", folder, "--server-side", "--force-conflicts"),
                *("--field-manager=pulumi-kops", "--validate=false"),
            )
        self._kubeadm.phase("upload-config", "kubeadm", f"--kubeconfig={paths.AGENT_KUBECONFIG}")


def _name(document: Document) -> str:
    return f"{document['kind']}/{document['metadata']['name']}"


def _kubectl(*words: str) -> None:
    own = (f"--kubeconfig={paths.AGENT_KUBECONFIG}", f"--cache-dir={paths.UNTIL_REBOOT}/kubectl")
    run(f"{paths.BIN}/kubectl", *words, *own)
