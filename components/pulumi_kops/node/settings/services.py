"""kube-proxy and CoreDNS, as patches over kubeadm's manifests."""

from collections.abc import Iterator

from pulumi_kops.agent.config import Document
from pulumi_kops.kube_objects import kube_object
from pulumi_kops.node import rendering
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.node.kubeadm import DEFAULT_IMAGE_REPOSITORY
from pulumi_kops.node.rendering import present
from pulumi_kops.spec import Spec
from pulumi_kops.spec.values import amount

_COREDNS_MEMORY = ("70Mi", "170Mi")  # kubeadm's request and limit


def kube_proxy(spec: Spec, on_by_default: bool) -> Contributions:
    own = spec.cluster.spec.kube_proxy
    if not (on_by_default if own.enabled is None else own.enabled):
        return Contributions(kubeadm_addons={"kube-proxy": False})
    image = own.image and spec.cluster.spec.assets.mirrored(own.image)
    pod = rendering.pod_patch("kube-proxy", image=image, resources=rendering.resources(own))
    patch = kube_object("DaemonSet", "kube-proxy", spec={"template": {"spec": pod}})
    modules = ("ip_vs", f"ip_vs_{own.ipvs_scheduler or 'rr'}", "nf_conntrack")
    return Contributions(
        kubeadm_addons={"kube-proxy": True},
        kube_proxy_config=rendering.configuration(own),
        kernel_modules=modules if own.proxy_mode == "ipvs" else (),
        object_patches=(patch,) if pod else (),
    )


def core_dns(spec: Spec) -> Iterator[Contributions]:
    own = spec.cluster.spec.kube_dns
    if own.stub_domains or own.upstream_nameservers or own.cache_max_size or spec.is_ipv6:
        corefile: str | None = own.external_core_file or _corefile(spec)
    else:
        corefile = own.external_core_file
    if corefile:
        config = kube_object("ConfigMap", "coredns", data={"Corefile": corefile})
        yield Contributions(object_patches=(config,))
    # kubeadm would drop the `coredns/` of the image's path, which a mirror keeps.
    default = f"{DEFAULT_IMAGE_REPOSITORY}/coredns/coredns:v{spec.release.coredns}"
    image = spec.cluster.spec.assets.mirrored(own.core_dns_image or default)
    pod = rendering.pod_patch(
        "coredns", image=None if image == default else image, resources=_resources(spec)
    ) | present(tolerations=rendering.plain(own.tolerations), affinity=own.affinity)
    template = present(metadata=present(annotations=own.pod_annotations), spec=pod)
    if changes := present(replicas=own.replicas, template=template):
        yield Contributions(object_patches=(kube_object("Deployment", "coredns", spec=changes),))


def _resources(spec: Spec) -> Document:
    """What is stated of memory moves kubeadm's other bound, if the two would cross."""
    own = spec.cluster.spec.kube_dns
    request, limit = own.memory_request, own.memory_limit
    if request and not limit:
        limit = max(request, _COREDNS_MEMORY[1], key=amount)
    if limit and not request:
        request = min(limit, _COREDNS_MEMORY[0], key=amount)
    bounds = {"memory_request": request, "memory_limit": limit}
    return rendering.resources(own.model_copy(update=bounds))


def _corefile(spec: Spec) -> str:
    own, domain = spec.cluster.spec.kube_dns, spec.cluster.spec.cluster_dns_domain
    size = f" {own.cache_max_size}" if own.cache_max_size else ""
    # The cluster's own names come from memory already, so the cache would only make them stale.
    cache = [f"disable {kind} {domain}" for kind in ("success", "denial")]
    cache += [f"{kind}{size}" for kind in ("success", "denial") if size]
    reverse = "in-addr.arpa ip6.arpa"
    upstream = " ".join(own.upstream_nameservers) or "/etc/resolv.conf"
    root = [
        "errors",
        *_block("health", "lameduck 5s"),
        "ready",
        *_block(
            f"kubernetes {domain} {reverse}", "pods insecure", f"fallthrough {reverse}", "ttl 30"
        ),
        "prometheus :9153",
        *_block(f"forward . {upstream}", "max_concurrent 1000"),
        *_block("cache 30", *cache),
        *("loop", "reload", "loadbalance"),
        *(["dns64"] if spec.is_ipv6 else []),
    ]
    lines = _block(".:53", *root)
    for zone, servers in sorted(own.stub_domains.items()):
        lines += _block(f"{zone}:53", "errors", "cache 30", f"forward . {' '.join(servers)}")
    return "\n".join(lines) + "\n"


def _block(head: str, *lines: str) -> list[str]:
    return [f"{head} {{", *(f"    {line}" for line in lines), "}"]
