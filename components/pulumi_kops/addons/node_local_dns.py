"""A DNS cache on every node."""

from ipaddress import ip_network

from pulumi_kops.addons.charts import IMAGES
from pulumi_kops.addons.daemons import daemon_set
from pulumi_kops.addons.model import Addon
from pulumi_kops.addons.target import Target
from pulumi_kops.node.documents import system_object

_NAME = "node-local-dns"
_HEALTH_PORT = 3989


def node_local_dns(target: Target) -> Addon | None:
    own = target.settings.kube_dns.node_local_dns
    if not own.enabled:
        return None
    address = own.address(ipv6=target.spec.is_ipv6)
    container = {
        "name": "cache",
        "image": target.mirrored(own.image or IMAGES[_NAME]),
        # It makes its Corefile of the mounted one, again whenever that changes.
        "args": [f"-localip={address}", "-conf=/etc/Corefile", "-setupiptables=false"],
        "livenessProbe": {
            "httpGet": {"host": address, "path": "/health", "port": _HEALTH_PORT},
            "initialDelaySeconds": 60,
            "timeoutSeconds": 5,
        },
        "resources": {"requests": {"cpu": own.cpu_request, "memory": own.memory_request}},
        "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/coredns"}],
    }
    pod = {
        "automountServiceAccountToken": False,
        "containers": [container],
        "volumes": [{"name": "config", "configMap": {"name": _NAME}}],
    }
    corefile = own.external_core_file or _corefile(target, address) + (own.additional_config or "")
    config = system_object("v1", "ConfigMap", _NAME, data={"Corefile.base": corefile})
    return Addon(_NAME, objects=[config, daemon_set(_NAME, pod, own.pod_annotations)])


def _corefile(target: Target, address: str) -> str:
    spec, dns = target.spec, target.settings.kube_dns
    to_core_dns = f"forward . {ip_network(spec.service_cidr)[10]} {{\n        force_tcp\n    }}"
    # What CoreDNS is told about other names would be bypassed by asking the VPC directly.
    customised = dns.stub_domains or dns.upstream_nameservers or dns.external_core_file
    direct = not (dns.node_local_dns.forward_to_kube_dns or customised)
    host = f"[{address}]" if ":" in address else address
    servers = {
        f"{target.settings.cluster_dns_domain} in-addr.arpa ip6.arpa": [
            to_core_dns,
            f"health {host}:{_HEALTH_PORT}",
        ],
        ".": ["forward . /etc/resolv.conf" if direct else to_core_dns],
    }
    common = ["errors", "cache 30", "reload", "loop", f"bind {address}", "prometheus :9253"]
    return "".join(
        f"{zones} {{\n" + "".join(f"    {line}\n" for line in (*common, *lines)) + "}\n"
        for zones, lines in servers.items()
    )
