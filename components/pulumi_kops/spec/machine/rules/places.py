"""Where in the documents a block that has several layers is written."""

from collections.abc import Iterator
from typing import Any

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import Cluster, InstanceGroup
from pulumi_kops.spec.machine.kubelet import Kubelet
from pulumi_kops.spec.machine.targets import value_at

Holder = Cluster | InstanceGroup


def everywhere(spec: Spec, key: str) -> Iterator[tuple[Holder, Any]]:
    """A key that the cluster and each group have."""
    documents: tuple[Holder, ...] = (spec.cluster, *spec.instance_groups)
    return ((document, value_at(document.spec, key)) for document in documents)


def kubelets(spec: Spec) -> Iterator[tuple[Holder, str, Kubelet]]:
    yield spec.cluster, "spec.masterKubelet", spec.cluster.spec.master_kubelet
    for document, kubelet in everywhere(spec, "kubelet"):
        yield document, "spec.kubelet", kubelet
