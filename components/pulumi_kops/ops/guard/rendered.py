"""The facts that show only once a spec and its plugins have been rendered."""

from collections.abc import Iterator, Mapping

from pulumi_kops import layout
from pulumi_kops.addons import controllers_of
from pulumi_kops.addons.controllers.calico import CalicoNetwork
from pulumi_kops.addons.controllers.cilium import CiliumNetwork
from pulumi_kops.addons.controllers.ebs_csi_driver import EbsCsiDriver
from pulumi_kops.agent import records
from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.kube_objects import Json
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.ops.guard.model import ObjectFacts, ServerFacts
from pulumi_kops.ops.guard.servers import server_facts
from pulumi_kops.ops.roll.revision import digest
from pulumi_kops.plugins.extension import Extension
from pulumi_kops.plugins.facts import stand_in
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.spec.addons.manifests import Manifest, OwnObjects, identity
from pulumi_kops.spec.channels import in_range
from pulumi_kops.spec.issuers import published_issuer

# By API group and kind: the keys of `spec` for whose change the provider makes a new object.
_PRECIOUS = {
    ("", "Namespace"): "",
    ("", "PersistentVolume"): "awsElasticBlockStore csi hostPath iscsi local nfs volumeMode",
    ("", "PersistentVolumeClaim"): (
        "accessModes dataSource dataSourceRef selector storageClassName volumeMode volumeName"
    ),
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "scope",
}
_CILIUM_FIXED = ("ipam", "cluster-pool-ipv4-mask-size")
_AMAZON_DEFAULTS = {
    "AWS_VPC_K8S_CNI_VETHPREFIX": "eni",
    "POD_SECURITY_GROUP_ENFORCING_MODE": "strict",
}


def servers_of(extension: Extension) -> list[ServerFacts]:
    groups = extension.spec.groups(*layout.SERVER_ROLES)
    found = (server_facts(_config(extension, group)) for group in groups)
    distinct = {each.model_dump_json(): each for each in found}
    return [distinct[text] for text in sorted(distinct)]


def _config(extension: Extension, group: InstanceGroup) -> NodeConfig:
    added = []
    if additions := extension.groups.get(group.name):
        needs = additions.needs.items()
        added.append(additions.contributions({k: {f: stand_in(f) for f in v} for k, v in needs}))
    known = Provisioned(bucket="", service_account_issuer=published_issuer(extension.spec))
    text = node_config(extension.spec, group, known, *added)
    return records.loads(NodeConfig, text)


def addon_facts(spec: Spec) -> tuple[dict[str, str], dict[str, str]]:
    """Those that are fixed, and those that are disruptive."""
    settings = spec.cluster.spec
    fixed: dict[str, str] = {}
    disruptive: dict[str, str] = {}
    for controller in controllers_of(spec):
        if isinstance(controller, CiliumNetwork):
            modes = _cilium_modes(controller.values())
            fixed = {f"Cilium's {key}": modes.pop(key) for key in _CILIUM_FIXED if key in modes}
            disruptive |= {f"cilium.{key}": value for key, value in modes.items()}
        elif isinstance(controller, CalicoNetwork):
            [pool] = controller.values()["installation"]["calicoNetwork"]["ipPools"]
            # A node takes its tunnel's packets whether or not it would have sent them so.
            disruptive["calico.encapsulation"] = pool["encapsulation"].removesuffix("CrossSubnet")
        elif isinstance(controller, EbsCsiDriver):
            disruptive["kubelet.rootDir"] = (
                settings.kubelet.root_dir or "/var/lib/kubelet"
            ).rstrip("/")
    election = settings.cloud_controller_manager.leader_election
    disruptive["lease.cloud-controller-manager"] = "/".join(
        (
            election.leader_elect_resource_namespace or "kube-system",
            election.leader_elect_resource_name or "cloud-controller-manager",
        )
    )
    if amazon := settings.networking.amazonvpc:
        for name, default in _AMAZON_DEFAULTS.items():
            disruptive[f"amazonvpc.{name}"] = amazon.variables.get(name, default)
    if (cache := settings.kube_dns.node_local_dns).enabled:
        disruptive["nodeLocalDNS.localIP"] = cache.address(ipv6=spec.is_ipv6)
    return fixed, disruptive


def _cilium_modes(values: Json) -> dict[str, str]:
    """By the keys of Cilium's ConfigMap, where `extraConfig` has the last word."""
    cluster, encryption = values.get("cluster") or {}, values["encryption"]
    cipher = encryption["type"] if encryption["enabled"] else None
    extra = values.get("extraConfig") or {}
    modes = {
        "ipam": values["ipam"]["mode"],
        "routing-mode": values["routingMode"],
        "kube-proxy-replacement": values["kubeProxyReplacement"],
        "enable-ipsec": cipher == "ipsec",
        "enable-wireguard": cipher == "wireguard",
        "encrypt-node": bool(encryption.get("nodeEncryption")),
        "cluster-id": cluster.get("id") or 0,
        "cluster-name": cluster.get("name") or "default",
        "cni-chaining-mode": (values.get("cni") or {}).get("chainingMode") or "none",
        "datapath-mode": "veth",
        "identity-allocation-mode": "crd",
        "enable-ipv4": values["ipv4"]["enabled"],
        "enable-ipv6": values["ipv6"]["enabled"],
    }
    if extra.get("routing-mode", modes["routing-mode"]) == "tunnel":
        modes |= {"tunnel-protocol": values.get("tunnelProtocol") or "vxlan", "tunnel-port": 0}
    if extra.get("ipam", modes["ipam"]) == "cluster-pool":
        modes["cluster-pool-ipv4-mask-size"] = 24
    found = {key: str(extra.get(key, value)).lower() for key, value in modes.items()}
    if found["cni-chaining-mode"] == "portmap":  # which only adds host ports, to new pods
        found["cni-chaining-mode"] = "none"
    return found


def object_facts(extension: Extension, own: OwnObjects) -> ObjectFacts:
    of_plugins = (o for p in extension.plugins for file in p.manifests for o in file.outlines)
    version, channels = extension.spec.kubernetes_version, own.channel_addons.items()
    suited = {name for name, ranges in channels if any(in_range(version, r) for r in ranges)}
    return ObjectFacts(
        precious=dict(pair for each in (*own.objects, *of_plugins) for pair in _precious(each)),
        channel_addons=sorted(suited),
        unsuited_addons={name: ranges for name, ranges in channels if name not in suited},
    )


def _precious(manifest: Manifest) -> Iterator[tuple[str, str]]:
    group, kind, namespace, name = identity(manifest)
    if (keys := _PRECIOUS.get((group, kind))) is not None:
        settings = manifest.get("spec")
        fixed = [settings.get(key) for key in keys.split()] if isinstance(settings, Mapping) else []
        yield "/".join(filter(None, (kind, namespace, name))), digest(fixed)
