"""IPv6 subnets, DHCP options, NAT gateways, routes and security groups."""

from typing import Any

from moto.ec2.exceptions import DependencyViolationError
from moto.ec2.models.nat_gateways import NatGateway, NatGatewayBackend
from moto.ec2.models.route_tables import Route
from moto.ec2.models.security_groups import SecurityGroupBackend, SecurityGroupRule
from moto.ec2.models.subnets import Subnet
from moto.ec2.responses.dhcp_options import DHCPOptions
from moto.ec2.responses.subnets import Subnets
from moto.elb.models import elb_backends
from moto.elbv2.models import elbv2_backends

from pulumi_kops.sandbox.cloud.patches import Method, around, define

_HOSTNAME_OPTIONS = {
    "PrivateDnsHostnameTypeOnLaunch": "HostnameType",
    "EnableResourceNameDnsAAAARecordOnLaunch.Value": "EnableResourceNameDnsAAAARecord",
}
_PROTOCOLS_WITH_PORTS = ("tcp", "udp", "6", "17")
_count_addresses = vars(Subnet)["available_ip_address_count"].fget


def _associated_blocks(self: Any) -> list[Any]:
    """moto nests each association's state once too often."""
    blocks = self.ipv6_cidr_block_associations.values()
    return [block for block in blocks if block["ipv6CidrBlockState"]["State"] == "associated"]


define(Subnet, "ipv6_cidr_block_association_set")(property(_associated_blocks))


@around(Subnet, "get_filter_value")
def _filter_by_association(self: Any, original: Method, name: str, *args: Any) -> Any:
    if name == "ipv6-cidr-block-association.association-id":
        return list(self.ipv6_cidr_block_associations)
    return original(self, name, *args)


@around(Subnets, "modify_subnet_attribute")
def _modify_dns_settings(self: Any, original: Method) -> Any:
    subnet = self.ec2_backend.get_subnet(self._get_param("SubnetId"))
    for parameter, option in _HOSTNAME_OPTIONS.items():
        if (value := self._get_param(parameter)) is not None:
            subnet.private_dns_name_options_on_launch[option] = value
    if (value := self._get_param("EnableDns64.Value")) is not None:
        subnet.enable_dns64 = value
    return original(self)


@around(SecurityGroupRule, "__init__")
def _default_to_all_ports(self: Any, original: Method, *args: Any, **options: Any) -> None:
    """moto insists on ports even for a protocol that has none, such as IP-in-IP."""
    if len(args) >= 5 and str(args[1]).lower() not in _PROTOCOLS_WITH_PORTS:
        args = (*args[:3], *(-1 if port is None else port for port in args[3:5]), *args[5:])
    original(self, *args, **options)


@around(SecurityGroupBackend, "modify_security_group_rules")
def _modify_rules_without_ports(self: Any, original: Method, group_id: str, rules: Any) -> None:
    for rule in rules.values():
        if str(rule.get("IpProtocol")).lower() not in _PROTOCOLS_WITH_PORTS:
            rule.setdefault("FromPort", -1)
            rule.setdefault("ToPort", -1)
    original(self, group_id, rules)


def _description(self: Any) -> Any:
    return self.ip_range.get("Description") or self.source_group.get("Description")


define(SecurityGroupRule, "description")(property(_description))


def _available_ipv4_addresses(self: Any) -> int:
    """moto counts an IPv6-only subnet's addresses, which overflows the API's integer."""
    return 0 if self.ipv6_native else int(_count_addresses(self))


define(Subnet, "available_ip_address_count")(property(_available_ipv4_addresses))


@around(DHCPOptions, "create_dhcp_options")
def _tag_dhcp_options(self: Any, original: Method) -> Any:
    answer = original(self)
    answer.result["DhcpOptions"].add_tags(self._parse_tag_specification().get("dhcp-options", {}))
    return answer


define(NatGateway, "availability_mode")("zonal")  # or the provider reads no subnet and no address


@around(NatGatewayBackend, "delete_nat_gateway")
def _free_address_and_interface(self: Any, original: Method, gateway_id: str) -> Any:
    gateway = original(self, gateway_id)
    for address in self.addresses:
        if address.eni is gateway._eni:
            self.disassociate_address(address.public_ip)
    self.enis.pop(gateway._eni.id, None)
    return gateway


def _route_state(self: Any) -> str:
    return "blackhole" if self.instance and self.instance.state != "running" else "active"


def _routed_instance(self: Any) -> Any:
    return self.instance.id if self.instance and self.instance.state != "terminated" else None


define(Route, "state")(property(_route_state))
define(Route, "instance_id")(property(_routed_instance))


@around(SecurityGroupBackend, "delete_security_group")
def _delete_only_an_unused_group(
    self: Any, original: Method, name: str | None = None, group_id: str | None = None
) -> None:
    """Another group's rule holds it, and so does a load balancer."""
    others = (group for group in self.describe_security_groups() if group.id != group_id)
    rules = (rule for group in others for rule in (*group.ingress_rules, *group.egress_rules))
    held = {rule.source_group.get("GroupId") for rule in rules}
    for backends in (elb_backends, elbv2_backends):
        for balancer in backends[self.account_id][self.region_name].load_balancers.values():
            held.update(balancer.security_groups or ())
    if group_id and group_id in held:
        raise DependencyViolationError(f"resource {group_id} has a dependent object")
    original(self, name, group_id)


@around(NatGatewayBackend, "create_nat_gateway")
def _public_unless_told(self: Any, original: Method, **given: Any) -> Any:
    return original(self, **given | {"connectivity_type": given["connectivity_type"] or "public"})
