"""The egress proxy, as the variables that programs read."""

import re
from typing import TYPE_CHECKING

from pulumi_kops import layout

if TYPE_CHECKING:
    from pulumi_kops.spec.bundle import Spec

_LOCAL = ("127.0.0.1", "::1", "localhost", "169.254.169.254", "fd00:ec2::254", ".svc")


def proxy_environment(spec: "Spec") -> dict[str, str]:
    """Empty without a proxy. Programs differ in the case that they read, so both are there."""
    if not (proxy := spec.cluster.spec.egress_proxy):
        return {}
    host, port = proxy.http_proxy.host.rstrip("/"), proxy.http_proxy.port
    url = host if "://" in host else f"http://{host}"
    url = re.sub(r"(:\d+)?$", f":{port}", url, count=1) if port else url
    direct = (
        *re.split(r"[,\s]+", proxy.excludes),
        *_LOCAL,
        spec.cluster.spec.cluster_dns_domain,
        spec.name,
        spec.api_name,
        layout.internal_api_name(spec.name),
        spec.non_masquerade_cidr,
        spec.pod_cidr,
        spec.service_cidr,
        *spec.network_cidrs,
    )
    no_proxy = ",".join(dict.fromkeys(filter(None, direct)))
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": no_proxy}
    return variables | {name.upper(): value for name, value in variables.items()}
