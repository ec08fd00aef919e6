"""What the guard keeps of a spec."""

from collections.abc import Iterator

from pulumi_kops import layout
from pulumi_kops.ops.guard import rendered
from pulumi_kops.ops.guard.keys import TITLES, fingerprint
from pulumi_kops.ops.guard.model import REGION, VPC, Facts, MemberFacts
from pulumi_kops.ops.saved_keys import SavedKeys
from pulumi_kops.plugins.extension import Extension
from pulumi_kops.spec import EtcdMemberSpec, Spec
from pulumi_kops.spec.addons.manifests import OwnObjects
from pulumi_kops.spec.issuers import has_service_account_roles, published_issuer
from pulumi_kops.spec.keys import KEYSET_PATHS


def facts_of(
    extension: Extension, own: OwnObjects, saved: SavedKeys | None = None, rotation: str = ""
) -> Facts:
    spec, cluster = extension.spec, extension.spec.cluster.spec
    of_addons, disruptive = rendered.addon_facts(spec)
    if spec.load_balancer:
        disruptive["api.loadBalancer.type"] = spec.load_balancer.type
    made = [each for each in spec.subnets if not each.id]
    return Facts(
        name=spec.name,
        kubernetes_version=str(spec.kubernetes_version),
        pod_network=spec.pod_network,
        fixed={
            REGION: spec.region,
            VPC: cluster.network_id or str(spec.network_cidr),
            "spec.serviceClusterIPRange": spec.service_cidr,
            "spec.podCIDR": spec.pod_cidr or "IPv6",
            "spec.clusterDNSDomain": cluster.cluster_dns_domain,
            "spec.kubeAPIServer.securePort": str(spec.api_port),
            **dict(_keys(spec, saved)),
            **of_addons,
        },
        disruptive=disruptive,
        subnets={each.name: f"{each.cidr} in {each.zone}" for each in made},
        public_subnets={each.name: each.is_public for each in made},
        existing_subnets={each.name: each.id for each in spec.subnets if each.id},
        ipv6_ranges={each.name: each.ipv6_cidr for each in spec.subnets if each.ipv6_cidr},
        roles={group.name: group.spec.role for group in spec.instance_groups},
        security_groups=dict(_security_groups(spec)),
        node_ports="{}-{}".format(*spec.node_port_range),
        unbalanced_api=None if spec.load_balancer else spec.api_name,
        etcd={
            etcd.name: {member.name: _member(spec, member) for member in etcd.etcd_members}
            for etcd in cluster.etcd_clusters
        },
        servers=rendered.servers_of(extension),
        trusted_issuer=published_issuer(spec) if has_service_account_roles(spec) else None,
        objects=rendered.object_facts(extension, own),
        rotation=rotation,
        karpenter=cluster.karpenter.enabled,
        node_pools={group.name: bool(group.spec.min_size) for group in spec.karpenter_groups},
    )


def _keys(spec: Spec, saved: SavedKeys | None) -> Iterator[tuple[str, str]]:
    """Where each comes from. Of two entries the later counts."""
    for file, title in TITLES.items():
        given = saved and f"the one in `keys` ({fingerprint(saved.files[file])})"
        yield title, given or "the generated one"
    for keyset in spec.keysets:
        path, item = KEYSET_PATHS[keyset.name], keyset.spec.primary
        if item and (key := item.private_key_pem):
            title = TITLES[f"{path}.key"]
            yield title, f"Keyset {fingerprint(key.get_secret_value())}"
            if path != "sa" and (certificate := item.certificate):
                yield f"the subject of {title}", certificate.subject.rfc4514_string()


def _security_groups(spec: Spec) -> Iterator[tuple[str, str]]:
    for group in spec.groups(*layout.KUBELET_ROLES):
        usual = "nodes" if group.spec.role == "Node" else "masters"
        yield group.name, group.spec.security_group_override or usual


def _member(spec: Spec, member: EtcdMemberSpec) -> MemberFacts:
    disk = member.disk
    return MemberFacts(
        group=member.instance_group,
        zone=spec.zone_of(member),
        size=disk.size,
        encryption=(disk.key or "the default key") if disk.encrypted else "no encryption",
    )
