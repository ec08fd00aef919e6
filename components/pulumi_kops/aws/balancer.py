"""A network load balancer in front of a group of machines, and its DNS records."""

from collections.abc import Mapping, Sequence
from typing import NotRequired

import pulumi
import pulumi_aws as aws

from pulumi_kops import layout
from pulumi_kops.alone import refuse_unused
from pulumi_kops.aws.tags import OwnedArgs, owned
from pulumi_kops.component import child_of
from pulumi_kops.errors import KopsError
from pulumi_kops.layout import short_name
from pulumi_kops.spec import LoadBalancer

_DEFAULT_TLS_POLICY = "ELBSecurityPolicy-TLS13-1-2-2021-06"
_DEFAULT_IDLE_SECONDS = 350  # AWS's; given none, the provider keeps what the listener has


class AccessArgs(OwnedArgs):
    vpc_id: pulumi.Input[str]
    subnet_ids: NotRequired[Mapping[str, pulumi.Input[str]]]
    """The load balancer's subnets, one per zone, by name."""
    security_group_ids: NotRequired[Sequence[pulumi.Input[str]]]
    dual_stack: NotRequired[bool]
    dns_name: NotRequired[str | None]
    hosted_zone_id: NotRequired[pulumi.Input[str] | None]
    """Needed with `dns_name`."""


def check_access(name: str, args: AccessArgs, *, balanced: bool, alone: bool) -> None:
    if args.get("hosted_zone_id") is not None and not args.get("dns_name") and alone:
        refuse_unused(name, (["hosted_zone_id"], "there is no record to make", "give 'dns_name'"))
    if args.get("dns_name") and args.get("hosted_zone_id") is None:
        raise KopsError(f"{name}: 'dns_name' needs 'hosted_zone_id'")
    if balanced and not args.get("subnet_ids"):
        raise KopsError(f"{name}: a load balancer needs 'subnet_ids'")


class Balancer:
    """Declares children of `parent`. `purpose` is `api` or `bastion`."""

    def __init__(
        self, parent: pulumi.Resource, name: str, args: AccessArgs, purpose: str, spec: LoadBalancer
    ) -> None:
        self._parent, self._name, self._args, self._spec = parent, name, args, spec
        self._purpose = {layout.LOAD_BALANCER_TAG: purpose}
        self.listeners: list[aws.lb.Listener] = []
        cluster, log = args["cluster_name"], spec.access_log
        addresses = {subnet.name: subnet for subnet in spec.subnets}
        self.resource = aws.lb.LoadBalancer(
            f"{name}-balancer",
            name=short_name(purpose, cluster),
            load_balancer_type="network",
            internal=spec.type == "Internal",
            ip_address_type="dualstack" if args.get("dual_stack") else "ipv4",
            subnet_mappings=[
                aws.lb.LoadBalancerSubnetMappingArgs(
                    subnet_id=id_,
                    allocation_id=fixed.allocation_id if (fixed := addresses.get(key)) else None,
                    private_ipv4_address=fixed.private_ipv4_address if fixed else None,
                )
                for key, id_ in args["subnet_ids"].items()
            ],
            security_groups=[*args.get("security_group_ids", ()), *spec.additional_security_groups],
            enable_cross_zone_load_balancing=bool(spec.cross_zone_load_balancing),
            access_logs=aws.lb.LoadBalancerAccessLogsArgs(
                enabled=True, bucket=log.bucket, prefix=log.bucket_prefix
            )
            if log
            else None,
            tags=owned(args, f"{purpose}.{cluster}") | self._purpose,
            opts=child_of(parent),
        )

    def forward(
        self, label: str, port: int, target_port: int, *, tls: bool = False
    ) -> pulumi.Output[str]:
        """Listen on `port`; returns the ARN of the target group, which is named after `label`."""
        args, spec, protocol = self._args, self._spec, "TLS" if tls else "TCP"
        idle_seconds = spec.idle_timeout_seconds or _DEFAULT_IDLE_SECONDS
        # A new port replaces the target group while its listener still holds the old one.
        usual = target_port in (layout.API_PORT, layout.SSH_PORT)
        title = short_name(label if usual else f"{label}{target_port}", args["cluster_name"])
        targets = aws.lb.TargetGroup(
            f"{self._name}-{label}",
            name=title,
            vpc_id=args["vpc_id"],
            protocol=protocol,
            port=target_port,
            deregistration_delay=30,
            connection_termination=True,
            # While client addresses are kept, a target cannot reach itself through the balancer.
            preserve_client_ip="false" if spec.type == "Internal" else "true",
            health_check={
                "protocol": "TCP",
                "interval": 10,
                "healthy_threshold": 2,
                "unhealthy_threshold": 2,
            },
            tags=owned(args, title) | self._purpose,
            # The provider deletes first whatever has an explicit name, even a new one.
            opts=child_of(self._parent, delete_before_replace=False),
        )
        listener = aws.lb.Listener(
            f"{self._name}-{port}",
            load_balancer_arn=self.resource.arn,
            protocol=protocol,
            port=port,
            certificate_arn=spec.ssl_certificate if tls else None,
            ssl_policy=(spec.ssl_policy or _DEFAULT_TLS_POLICY) if tls else None,
            tcp_idle_timeout_seconds=None if tls else idle_seconds,
            default_actions=[{"type": "forward", "target_group_arn": targets.arn}],
            tags=owned(args, title),
            # In an update to TCP the provider sends the old TLS policy along, which AWS refuses.
            opts=child_of(
                self._parent, replace_on_changes=["protocol"], delete_before_replace=True
            ),
        )
        self.listeners.append(listener)
        return targets.arn

    def alias(self, label: str, dns_name: str) -> "list[aws.route53.Record]":
        return [
            aws.route53.Record(
                f"{self._name}-{label}-{kind.lower()}",
                zone_id=self._args["hosted_zone_id"],
                name=dns_name,
                type=kind,
                aliases=[
                    {
                        "name": self.resource.dns_name,
                        "zone_id": self.resource.zone_id,
                        "evaluate_target_health": False,
                    }
                ],
                opts=child_of(self._parent),
            )
            for kind in (("A", "AAAA") if self._args.get("dual_stack") else ("A",))
        ]
