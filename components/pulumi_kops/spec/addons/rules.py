"""Rules for pod networks and add-ons."""

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.documents import title_of
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, rule


@rule()
def has_one_pod_network(spec: Spec) -> Problems:
    first, *others = spec.cluster.spec.networking.chosen or [""]
    for other in others:
        yield Problem(f"spec.networking.{other}", f"{first} is chosen too", "keep one of them")


@rule("networking")
def pod_network_suits_the_addresses(spec: Spec) -> Problems:
    name, networking = spec.pod_network, spec.cluster.spec.networking
    path = f"spec.networking.{name}"
    ipv4_only = name in ("kubenet", "flannel", "kuberouter") or networking.uses_vpc_addresses
    if spec.is_ipv6 and ipv4_only:
        yield Problem(path, f"{name} as set here has no IPv6", "use calico, cilium or kindnet")
    if name == "kubenet" and any(not subnet.is_public for subnet in spec.subnets):
        reason = "kubenet keeps its routes in one table, and private subnets have one per zone"
        yield Problem(path, reason, "use cilium or calico")


@rule()
def extra_objects_are_unsupported(spec: Spec) -> Problems:
    for extra in spec.objects:
        metadata = extra.get("metadata")
        name = metadata.get("name", "") if isinstance(metadata, dict) else ""
        yield Problem(
            "kind",
            "extra Kubernetes objects in a spec are known but unsupported",
            "apply it through the cluster's kubernetes_provider",
            document=title_of(str(extra.get("kind")), str(name)),
            plannable=True,
        )
