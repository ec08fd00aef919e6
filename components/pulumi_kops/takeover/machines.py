"""What our machines do for as long as kOps' machines or add-ons are beside them."""

from collections.abc import Collection, Iterator

from pulumi_kops import layout
from pulumi_kops.agent import paths
from pulumi_kops.agent.config import File, KopsEtcd
from pulumi_kops.kube_objects import kube_object
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.node.settings import gathered
from pulumi_kops.spec import InstanceGroup, Spec
from pulumi_kops.takeover.addons import CORE_DNS
from pulumi_kops.takeover.legacy import Legacy

OWN_NODE_LABEL = "pulumi-kops/agent"


def while_moving(spec: Spec, group: InstanceGroup, legacy: Legacy) -> Iterator[Contributions]:
    if group.spec.role != "ControlPlane":
        return
    trust = {name: KopsEtcd(each.peers_ca, each.bridge) for name, each in legacy.etcd.items()}
    yield Contributions(kops_etcd=trust)
    if gathered(spec, group).kubeadm_addons.get("kube-proxy"):  # kOps' machines run their own
        pod = {"nodeSelector": {OWN_NODE_LABEL: ""}}
        patch = kube_object("DaemonSet", "kube-proxy", spec={"template": {"spec": pod}})
        yield Contributions(object_patches=(patch,))


def without_kept_addons(group: InstanceGroup, kept: Collection[str]) -> Iterator[Contributions]:
    if group.spec.role == "ControlPlane" and CORE_DNS in kept:
        yield Contributions(kubeadm_addons={CORE_DNS: False})


def for_kops_addons(spec: Spec, group: InstanceGroup, legacy: Legacy) -> Iterator[Contributions]:
    """These stay on every machine, since an add-on moves only after the control plane's roll."""
    name, leads = layout.internal_api_name(spec.name), group.spec.role == "ControlPlane"
    if not legacy.hosted_zone_id:
        addresses = ["127.0.0.1"] if leads else legacy.api_addresses
        yield Contributions(hosts=tuple(f"{address} {name}" for address in addresses))
    if not leads:
        return
    yield Contributions(files=(File(f"{paths.KUBERNETES}/cloud.config", _cloud_config(spec)),))
    if legacy.has_record_of(name):
        patch = {"metadata": {"annotations": {"dns.alpha.kubernetes.io/internal": name}}}
        yield Contributions(pod_patches={"kube-apiserver": patch})


def _cloud_config(spec: Spec) -> str:
    """kOps' cloud controller reads it from the machine."""
    own = spec.cluster.spec.cloud_config
    closed = own.disable_security_group_ingress
    settings = [
        ("DisableSecurityGroupIngress", None if closed is None else str(closed).lower()),
        ("ElbSecurityGroup", own.elb_security_group),
        ("NLBSecurityGroupMode", own.nlb_security_group_mode),
        *(("NodeIPFamilies", family) for family in own.node_ip_families),
    ]
    return "".join(["[global]\n", *(f"{key} = {value}\n" for key, value in settings if value)])
