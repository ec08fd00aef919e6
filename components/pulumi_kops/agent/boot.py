"""The order of a machine's steps. Each starts as soon as what it needs is there."""

import json
import time
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from pulumi_kops.agent import discovery, disk, host, hosts, paths, skew
from pulumi_kops.agent.config import ControlPlane
from pulumi_kops.agent.control_plane import RENEWAL_CHECK_SECONDS, ControlPlaneSteps
from pulumi_kops.agent.install import install
from pulumi_kops.agent.join.client import keep_joined
from pulumi_kops.agent.kube import certificates, kubelet
from pulumi_kops.agent.kube.issuers import Issuers
from pulumi_kops.agent.kube.kubeadm import Kubeadm
from pulumi_kops.agent.leaving.api_server import last_removal, stopping_gently
from pulumi_kops.agent.log import say
from pulumi_kops.agent.machine import Machine
from pulumi_kops.agent.progress import BOOT
from pulumi_kops.agent.steps import Step, Steps
from pulumi_kops.agent.warm_pool import WarmPoolGate


def boot(machine: Machine) -> None:
    """Returns once the machine is a node. Its duties go on in their threads."""
    config, steps, began = machine.config, Steps(), time.monotonic()
    say("START", BOOT, f"{config.role} of {config.group}, Kubernetes {config.kubernetes_version}")
    add = steps.add
    prepared = add("host", partial(_prepare, machine))
    files = {
        each.name: add(f"download/{each.name}", partial(install, each, machine.session), prepared)
        for each in config.downloads
    }
    packages = add("packages", partial(host.install_packages, config), prepared)
    kernel = add("kernel", partial(host.set_up_kernel, config), packages)
    runtime = (files["containerd"], files["runc"], kernel)
    containerd = add("containerd", partial(host.start_services, config), *runtime)
    gate = config.warm_pool and WarmPoolGate(machine, config.warm_pool.lifecycle_hook)
    images = add("images", partial(host.pull_images, config), containerd, background=not gate)
    serving = add("warm-pool", gate.await_service, images, *files.values()) if gate else prepared

    installed = [containerd, *files.values()]
    if config.cluster.ipv6:
        installed.append(add("pod-prefix", partial(kubelet.claim_pod_prefix, machine)))
    if config.control_plane:
        last = _api_server(machine, config.control_plane, steps, serving, files, installed)
    else:
        joined = add("join", partial(keep_joined, machine), serving, every=RENEWAL_CHECK_SECONDS)
        last = [add("kubelet", _keep_kubelet, joined, *installed, every=5)]
    node = add("node", partial(kubelet.await_node, machine), last[0])
    if gate:
        last.append(add("lifecycle-hook", gate.complete_hook, node))
    for step in (node, *last):
        step.wait()
    say("DONE", BOOT, f"took {time.monotonic() - began:.1f} s")


def _prepare(machine: Machine) -> None:
    disk.write(paths.CA, json.loads(Path(paths.BOOT).read_text())["caCertificate"])
    hosts.keep("config", machine.config.hosts)
    kubelet.install(machine)
    host.prepare(machine.config)


def _keep_kubelet() -> None:
    kubelet.keep_running(each.restore for each in discovery.remembered())


def _control_plane(machine: Machine, steps: Steps) -> ControlPlaneSteps:
    if not machine.config.kops_etcd:
        return ControlPlaneSteps(machine, steps)
    from pulumi_kops.agent.takeover.steps import MovingSteps

    return MovingSteps(machine, steps)


def _api_server(
    machine: Machine,
    plane: ControlPlane,
    steps: Steps,
    serving: Step,
    files: Mapping[str, Step],
    installed: list[Step],
) -> list[Step]:
    add, kubeadm, hourly = steps.add, Kubeadm(machine, plane), RENEWAL_CHECK_SECONDS
    fits = add("version", partial(skew.check_api_server, machine))
    keys = add("keys", partial(certificates.fetch_keys, machine), serving)
    own = add("certificates", partial(certificates.keep_issued, machine), keys, every=hourly)
    issued = add(
        "kubeadm-certificates", kubeadm.keep_certificates, keys, files["kubeadm"], every=hourly
    )
    lead = _control_plane(machine, steps) if machine.config.role == "ControlPlane" else None
    etcd = lead.start_etcd([serving, fits], own, files["etcd"]) if lead else []
    issuers = Issuers(machine, plane)
    chosen = [add("issuer", issuers.choose, own)] if issuers.several else []

    def keep_pods() -> None:
        restores = lead.restores() if lead else [each.restore for each in discovery.remembered()]
        generations = lead.generations() if lead else set(filter(None, restores))
        with lead.withdrawal.pods.passing() if lead else nullcontext():
            kubeadm.keep_pods(stopping_gently(issuers.applied()), [*generations, last_removal()])
        kubelet.keep_running(restores)

    # Not before etcd: an API server without it would exit, and be restarted ever more slowly.
    pods = add("static-pods", keep_pods, fits, own, issued, *chosen, *etcd, *installed, every=2)
    api_server = add("api-server", kubeadm.await_api_server, pods)
    if issuers.several:
        add("next-issuer", issuers.move_on, api_server, every=5, background=True)
    return [api_server, *([lead.start_duties(kubeadm, issued, api_server)] if lead else [])]
