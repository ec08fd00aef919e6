"""The API server's AuthenticationConfiguration: anonymous requests and OIDC."""

from collections.abc import Iterator, Mapping
from typing import Any

from pulumi_kops.agent import paths
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.node.rendering import present
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.machine.api_server import KubeApiServer
from pulumi_kops.spec.machine.host import FileAsset
from pulumi_kops.spec.machine.layers import files_of


def contributions(spec: Spec, group: InstanceGroup) -> Iterator[Contributions]:
    server, files = spec.cluster.spec.kube_api_server, files_of(spec, group)
    if server.anonymous_auth:
        yield Contributions(authentication={"anonymous": {"enabled": True, "conditions": []}})
    if server.oidc_issuer_url:
        yield Contributions(authentication={"jwt": [_oidc(server, files)]})
    # On its own, a file that is silent on anonymous requests would let them all in.
    if (own := files.get(server.authentication_config_file or "")) and (document := own.document()):
        yield Contributions(
            authentication={**document, "anonymous": _anonymous(document.get("anonymous"))},
            api_server_flags={"authentication-config": paths.AUTHENTICATION_CONFIG},
        )


def _anonymous(stated: Any) -> dict[str, Any]:
    """Whatever the file says, the kubelet's probes have to get through."""
    if not (isinstance(stated, Mapping) and stated.get("enabled")):
        return {}
    listed = stated.get("conditions")
    if not isinstance(listed, list) or not listed:
        return {"conditions": []}
    probes = [{"path": path} for path in ("/livez", "/readyz")]
    return {"conditions": listed + [probe for probe in probes if probe not in listed]}


def _oidc(server: KubeApiServer, files: Mapping[str, FileAsset]) -> dict[str, Any]:
    """What the API server makes of its `--oidc-` flags, which it refuses beside this file."""
    claim = server.oidc_username_claim or "sub"
    prefix = server.oidc_username_prefix or (
        "" if claim == "email" else f"{server.oidc_issuer_url}#"
    )
    groups = {"claim": server.oidc_groups_claim, "prefix": server.oidc_groups_prefix or ""}
    authority = files.get(server.oidc_ca_file or "")
    required = (each.partition("=") for each in server.oidc_required_claim)
    return present(
        issuer=present(
            url=server.oidc_issuer_url,
            audiences=[server.oidc_client_id],
            certificateAuthority=authority and authority.data.decode(errors="replace"),
        ),
        claimMappings=present(
            username={"claim": claim, "prefix": "" if prefix == "-" else prefix},
            groups=groups if server.oidc_groups_claim else None,
        ),
        claimValidationRules=[{"claim": name, "requiredValue": v} for name, _, v in required],
    )
