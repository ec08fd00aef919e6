"""Network load balancers, their listeners and their target groups."""

from typing import Any

from moto.elbv2.exceptions import TargetGroupNotFoundError
from moto.elbv2.models import ELBv2Backend, FakeTargetGroup, elbv2_backends

from pulumi_kops.sandbox.cloud.patches import Method, around, define

_NETWORK_PROTOCOLS = ("TCP", "TCP_UDP", "TLS", "UDP")


@around(ELBv2Backend, "create_load_balancer")
def _show_the_type(self: Any, original: Method, *args: Any, **given: Any) -> Any:
    """Policies tell the types apart by the ARN, and the cloud controller by the DNS name."""
    balancer = original(self, *args, **given)
    if balancer.type == "network":
        balancer.dns_name = f"{balancer.name}-1.elb.{self.region_name}.amazonaws.com"
        del self.load_balancers[balancer.arn]
        self.tagging_service.delete_all_tags_for_resource(balancer.arn)
        balancer.arn = balancer.arn.replace(":loadbalancer/app/", ":loadbalancer/net/")
        self.load_balancers[balancer.arn] = balancer
        self.tagging_service.tag_resource(balancer.arn, given.get("tags"))
    return balancer


@around(ELBv2Backend, "create_target_group")
def _create_target_group(self: Any, original: Method, name: str, **given: Any) -> Any:
    """Asking again for the same group is no error, and a controller that retries does so."""
    wanted = (name, given.get("vpc_id"), given.get("protocol"), given.get("port"))
    for group in self.target_groups.values():
        if (group.name, group.vpc_id, group.protocol, group.port) == wanted:
            return group
    group = original(self, name, **given)
    if group.protocol in _NETWORK_PROTOCOLS:
        preserved = group.target_type != "ip" or "UDP" in group.protocol
        group.attributes["preserve_client_ip.enabled"] = str(preserved).lower()
        group.attributes["proxy_protocol_v2.enabled"] = "false"
    return group


def _balancers_that_forward_to(self: Any) -> list[str]:
    """moto notes them only when a listener or a rule is created."""
    elb = elbv2_backends[self.account_id][self.region_name]
    return [
        balancer.arn
        for balancer in elb.load_balancers.values()
        if any(
            self.arn in elb._get_target_group_arns_from(action.data)
            for listener in balancer.listeners.values()
            for rule in listener.rules.values()
            for action in rule.actions
        )
    ]


define(FakeTargetGroup, "load_balancer_arns")(property(_balancers_that_forward_to, lambda *_: None))


@around(ELBv2Backend, "describe_target_groups")
def _a_balancer_may_have_none(
    self: Any, original: Method, load_balancer_arn: Any, *args: Any, **kwargs: Any
) -> Any:
    try:
        return original(self, load_balancer_arn, *args, **kwargs)
    except TargetGroupNotFoundError:
        if load_balancer_arn:
            return []
        raise


@around(ELBv2Backend, "modify_listener")
def _modify_with_any_protocol(
    self: Any, original: Method, arn: str, port: Any, protocol: Any, *others: Any
) -> Any:
    if protocol not in _NETWORK_PROTOCOLS:
        return original(self, arn, port, protocol, *others)
    # moto refuses most of them, but treats the certificate of TLS rightly under this name.
    listener = original(self, arn, port, "HTTPS" if protocol == "TLS" else "TCP", *others)
    listener.protocol = protocol
    return listener


@around(FakeTargetGroup, "deregister")
def _deregister_only_the_registered(self: Any, original: Method, targets: list[Any]) -> None:
    """AWS passes over a target that has left already."""
    original(self, [each for each in targets if each["Id"] in self.targets])
