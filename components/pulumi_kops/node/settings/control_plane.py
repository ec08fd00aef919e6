"""The API server, the controller manager, the scheduler and etcd."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from pulumi_kops.agent import paths
from pulumi_kops.agent.config import File
from pulumi_kops.kube_objects import literal
from pulumi_kops.node import rendering
from pulumi_kops.node.contributions import Contributions, HostPath, ProgramBuild
from pulumi_kops.node.documents import patched
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.machine.common import SHARED_FOLDER, StaticPod
from pulumi_kops.spec.machine.controllers import SCHEDULER_API, SCHEDULER_KIND
from pulumi_kops.spec.machine.targets import files_named
from pulumi_kops.spec.values import seconds

SCHEDULER_CONFIG = f"{paths.KUBERNETES}/scheduler.json"


def contributions(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    yield from _api_server(spec)
    if group.spec.role == "ControlPlane":
        manager = spec.cluster.spec.kube_controller_manager
        yield _pod(spec, "kube-controller-manager", manager)
        yield Contributions(controller_manager_flags=_flags(manager))
        yield from _scheduler(spec)
        yield _etcd(spec)


def _flags(block: StaticPod) -> dict[str, str]:
    return {name: literal(value) for name, value in rendering.flags(block).items()}


def _pod(spec: Spec, component: str, block: StaticPod, **more: Any) -> Contributions:
    image = block.image and spec.cluster.spec.assets.mirrored(block.image)
    patch = rendering.pod_patch(component, image=image, resources=_resources(block), **more)
    return Contributions(
        host_paths=tuple(
            HostPath(component, SHARED_FOLDER)
            if path.startswith(f"{SHARED_FOLDER}/")
            else HostPath(component, path, "File")
            for _, path in files_named(block)
        ),
        pod_patches={component: {"spec": patch}} if patch else {},
    )


def _resources(block: StaticPod) -> dict[str, Any]:
    # kubeadm's own request may lie above a limit, which would make the pod invalid.
    request = block.cpu_request or block.cpu_limit
    return rendering.resources(block.model_copy(update={"cpu_request": request}))


def _api_server(spec: Spec) -> Iterator[Contributions]:
    server = spec.cluster.spec.kube_api_server
    # The first issuer signs, but kubeadm before 1.36 sorts a repeated flag. So the others are the
    # container's arguments, which follow its command.
    issuers = [
        literal(f"--service-account-issuer={issuer}")
        for issuer in server.additional_service_account_issuers
    ]
    yield _pod(spec, "kube-apiserver", server, env=rendering.plain(server.env), args=issuers)
    yield Contributions(api_server_flags=_flags(server))
    if plugins := (*server.enable_admission_plugins, *server.append_admission_plugins):
        enabled = ",".join(dict.fromkeys(("NodeRestriction", *plugins)))
        yield Contributions(api_server_flags={"enable-admission-plugins": enabled})
    if server.service_account_key_file:
        keys = [f"{paths.PKI}/sa.pub", *map(literal, server.service_account_key_file)]
        yield Contributions(api_server_flags={"service-account-key-file": keys})
    if server.audit_log_path not in (None, "-"):
        folder = str(PurePosixPath(str(server.audit_log_path)).parent)
        yield Contributions(host_paths=(HostPath("kube-apiserver", folder, read_only=False),))


def _scheduler(spec: Spec) -> Iterator[Contributions]:
    scheduler = spec.cluster.spec.kube_scheduler
    yield _pod(spec, "kube-scheduler", scheduler)
    yield Contributions(scheduler_flags=_flags(scheduler))
    documents = [each for each in spec.objects if each.get("kind") == SCHEDULER_KIND]
    own = rendering.configuration(scheduler)
    if not (documents or own):
        return
    config: dict[str, Any] = {"enableProfiling": False}
    fixed = {
        "apiVersion": SCHEDULER_API,
        "kind": SCHEDULER_KIND,
        "metadata": None,
        "clientConnection": {"kubeconfig": f"{paths.KUBERNETES}/scheduler.conf"},
    }
    for layer in (*documents, own, fixed):
        config = patched(config, layer)
    yield Contributions(
        files=(File(SCHEDULER_CONFIG, json.dumps(config, sort_keys=True)),),
        host_paths=(HostPath("kube-scheduler", SCHEDULER_CONFIG, "File"),),
        scheduler_flags={"config": SCHEDULER_CONFIG},
    )


def _etcd(spec: Spec) -> Contributions:
    clusters = spec.cluster.spec.etcd_clusters
    version = next((etcd.version.removeprefix("v") for etcd in clusters if etcd.version), None)
    return Contributions(
        sources={"etcd": ProgramBuild(version)},
        etcd_environment={
            etcd.name: rendering.present(
                ETCD_HEARTBEAT_INTERVAL=str(round(seconds(etcd.heartbeat_interval) * 1000)),
                ETCD_ELECTION_TIMEOUT=str(round(seconds(etcd.leader_election_timeout) * 1000)),
                ETCD_LISTEN_METRICS_URLS=",".join(etcd.manager.listen_metrics_urls) or None,
            )
            | {each.name: each.value for each in etcd.manager.env if not each.obstacle}
            for etcd in clusters
        },
    )
