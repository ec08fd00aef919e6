"""How the API and the bastions are reached."""

from ipaddress import ip_address, ip_network

from pulumi_kops import layout
from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.group import InstanceGroupSpec
from pulumi_kops.spec.network import LoadBalancer, LoadBalancerSubnet, Scheme, Subnet
from pulumi_kops.spec.problems import Edit, Problem
from pulumi_kops.spec.rules.registry import Problems, repeats, rule
from pulumi_kops.spec.states import remove

_BALANCER = "spec.api.loadBalancer"
_SUBNET_TYPES = {"Public": "Public or Utility", "Internal": "Private or DualStack"}


def _use_load_balancer(edit: Edit) -> None:
    edit.put(_BALANCER, {"class": "Network", "type": "Public"})
    edit.remove()


@rule("api", "loadBalancer")
def api_has_one_way_in(spec: Spec) -> Problems:
    api = spec.cluster.spec.api
    if api.dns is not None and api.load_balancer is not None:
        reason = "has no effect: the records point at the load balancer"
        yield Problem("spec.api.dns", reason, "delete the key", warning=True, migration=remove)
    elif api.dns is not None and spec.dns_type == "None":
        reason = "a cluster without DNS needs a load balancer for its API"
        fix = "replace it with loadBalancer: {type: Public}"
        yield Problem("spec.api.dns", reason, fix, migration=_use_load_balancer)


@rule("kubernetesApiAccess", "loadBalancer", "additionalSecurityGroups", "securityGroupOverride")
def someone_may_reach_the_api(spec: Spec) -> Problems:
    balancer, servers = spec.load_balancer, spec.groups(*layout.SERVER_ROLES)
    doors: list[LoadBalancer | InstanceGroupSpec]
    doors = [balancer] if balancer else [group.spec for group in servers]
    own_rules = any(d.additional_security_groups or d.security_group_override for d in doors)
    if doors and not (spec.cluster.spec.kubernetes_api_access or own_rules):
        reason = "nobody may reach the API, so `pulumi up` would wait for it in vain"
        fix = "list the ranges in which you run Pulumi and kubectl"
        yield Problem("spec.kubernetesApiAccess", reason, fix, warning=True)


@rule()
def dns_settings_have_dns(spec: Spec) -> Problems:
    cluster = spec.cluster.spec
    settings = {
        "spec.dnsZone": cluster.dns_zone,
        "spec.topology.bastion.bastionPublicName": cluster.topology.bastion.bastion_public_name,
    }
    for path, value in settings.items():
        if value and spec.dns_type == "None":
            reason = "has no effect: the cluster has no DNS records"
            yield Problem(path, reason, "delete the key", warning=True, migration=remove)


@rule("subnets", "type")
def load_balancer_has_subnets(spec: Spec) -> Problems:
    balancer = spec.load_balancer
    if balancer is None or not spec.subnets:
        return
    if not balancer.subnets and not spec.load_balancer_subnets(balancer.type):
        yield _no_subnet(f"{_BALANCER}.type", balancer.type)
    zones: set[str] = set()
    for index, chosen in enumerate(balancer.subnets):
        path, subnet = f"{_BALANCER}.subnets[{index}]", spec.subnets_by_name.get(chosen.name)
        if subnet is None:
            reason = f"the cluster has no subnet {chosen.name!r}"
            yield Problem(f"{path}.name", reason, "name one of spec.subnets")
            continue
        if subnet.zone in zones:
            yield Problem(f"{path}.name", f"a second subnet in {subnet.zone}", "name one per zone")
        zones.add(subnet.zone)
        if balancer.type == "Public" and not subnet.is_public:
            reason = f"a Public load balancer cannot be reached in the private {subnet.name!r}"
            yield Problem(f"{path}.name", reason, "name a Public or Utility subnet")
        yield from _address_problems(path, balancer.type, chosen, subnet)


def _no_subnet(path: str, scheme: Scheme) -> Problem:
    reason = f"a load balancer of type {scheme} needs a {_SUBNET_TYPES[scheme]} subnet"
    return Problem(path, reason, "add one, or change the load balancer's type")


def _address_problems(
    path: str, scheme: Scheme, chosen: LoadBalancerSubnet, subnet: Subnet
) -> Problems:
    if chosen.allocation_id and scheme != "Public":
        reason = "only a Public load balancer takes an Elastic IP"
        yield Problem(f"{path}.allocationId", reason, "use privateIPv4Address")
    address, path = chosen.private_ipv4_address, f"{path}.privateIPv4Address"
    if address and scheme != "Internal":
        yield Problem(path, "only an Internal load balancer takes one", "use allocationId")
    elif address and subnet.cidr and ip_address(address) not in ip_network(subnet.cidr):
        yield Problem(path, f"{address} lies outside {subnet.cidr}", "choose one in the subnet")
    elif address and subnet.cidr:
        block = ip_network(subnet.cidr)
        if not 4 <= int(ip_address(address)) - int(block[0]) < block.num_addresses - 1:
            reason = "AWS keeps a subnet's first four addresses and its last"
            yield Problem(path, reason, "choose another")


@rule("sslCertificate")
def load_balancer_settings_agree(spec: Spec) -> Problems:
    balancer = spec.cluster.spec.api.load_balancer
    if balancer is None:
        return
    if balancer.ssl_policy and not balancer.ssl_certificate:
        reason, fix = "a TLS policy needs a certificate", "add sslCertificate, or delete the key"
        yield Problem(f"{_BALANCER}.sslPolicy", reason, fix, migration=remove)
    for index, group in repeats(balancer.additional_security_groups):
        path = f"{_BALANCER}.additionalSecurityGroups[{index}]"
        yield Problem(path, f"{group} is listed twice", "list it once", migration=remove)


@rule("InstanceGroup", "subnets", "type")
def bastions_can_be_reached(spec: Spec) -> Problems:
    bastion, path = spec.cluster.spec.topology.bastion, "spec.topology.bastion"
    if not spec.groups("Bastion"):
        if bastion.model_fields_set:
            reason, fix = "has no effect: no group has role Bastion", "add one, or delete the key"
            yield Problem(path, reason, fix, warning=True)
    elif spec.subnets and not spec.load_balancer_subnets(bastion.load_balancer.type):
        yield _no_subnet(f"{path}.loadBalancer.type", bastion.load_balancer.type)
