"""The spec's settings for machines, as contributions."""

from collections.abc import Iterator

from pulumi_kops.node import pod_network
from pulumi_kops.node.contributions import Contributions, combined
from pulumi_kops.node.defaults import defaults
from pulumi_kops.node.kubeadm import DEFAULT_IMAGE_REPOSITORY
from pulumi_kops.node.settings import (
    authentication,
    containerd,
    control_plane,
    host,
    iam_authenticator,
    kubelet,
    services,
)
from pulumi_kops.spec import InstanceGroup, Spec


def gathered(spec: Spec, group: InstanceGroup) -> Contributions:
    """All that the defaults and the spec give a group."""
    return combined(*defaults(spec, group), *contributions(spec, group))


def contributions(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    """What is laid over the defaults, in order: the user's own files come last."""
    network = list(pod_network.contributions(spec, group))
    yield from network
    yield _mirrors(spec)
    yield kubelet.contribution(spec, group)
    yield from containerd.contributions(spec, group)
    replaced = combined(*network).kubeadm_addons.get("kube-proxy") is False
    yield services.kube_proxy(spec, on_by_default=not replaced)
    if group.spec.role != "Node":
        yield from control_plane.contributions(spec, group)
        yield from authentication.contributions(spec, group)
        yield from iam_authenticator.contributions(spec)
        yield from services.core_dns(spec)
    yield from host.contributions(spec, group)


def _mirrors(spec: Spec) -> Contributions:
    assets = spec.cluster.spec.assets
    images = assets.mirrored(f"{DEFAULT_IMAGE_REPOSITORY}/pause").removesuffix("/pause")
    return Contributions(file_repository=assets.file_repository, image_repository=images)
