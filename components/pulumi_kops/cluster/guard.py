"""Tells the guard who asks, and for what."""

from collections.abc import Iterator, Sequence
from typing import Any

import pulumi

from pulumi_kops import layout, lifecycle
from pulumi_kops.aws import lookups
from pulumi_kops.aws.routing import nat_subnets
from pulumi_kops.cluster.context import Context
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.guard.facts import facts_of
from pulumi_kops.ops.guard.places import Store
from pulumi_kops.sdk.engine import send_what_is_declared
from pulumi_kops.spec import Spec


def guard(
    context: Context, account: pulumi.Output[dict[str, Any]], confirmed: Sequence[str]
) -> pulumi.Output[pulumi.Resource]:
    """What every other child must depend on."""
    if not (isinstance(confirmed, list | tuple) and all(isinstance(c, str) for c in confirmed)):
        raise KopsError(f"operations: 'confirmed' must be a list of texts, not {confirmed!r}")
    spec, zone = context.spec, context.hosted_zone_id
    dns_names = [name.lower().rstrip(".") for name in _dns_names(spec) if name and zone is not None]
    facts = facts_of(context.extension, context.own, context.keys, context.rotation)
    gateways = nat_subnets(spec.subnets, ipv6=spec.is_ipv6)
    if context.takeover:
        facts = facts.model_copy(update={"takeover": context.takeover.facts})
    inputs = {
        "account": account,
        "bucket": context.bucket_name,
        "owner": {
            "cluster": spec.name,
            "region": spec.region,
            "account_id": lookups.account_id(context.parent),
            "project": pulumi.get_project(),
            "stack": f"{pulumi.get_organization()}/{pulumi.get_stack()}",
            "resource": context.prefix,
            "dns_names": dns_names,
        },
        "facts": facts.model_dump() | {"asleep": context.asleep, "nat_subnets": gateways},
        "confirmed": list(confirmed),
        "places": {
            "stores": [store.model_dump() for store in _stores(spec)],
            "dns_names": [{"zone_id": zone, "name": name} for name in dns_names],
        },
    }
    declared = lifecycle.ChangeGuard(context.name("guard"), inputs, context.child())
    send_what_is_declared()  # so that it is judged while the program declares the rest
    return declared.cleared


def _dns_names(spec: Spec) -> Iterator[str | None]:
    yield spec.api_name
    if spec.load_balancer and spec.load_balancer.use_for_internal_api:
        yield layout.internal_api_name(spec.name)
    if spec.groups("Bastion"):
        yield spec.cluster.spec.topology.bastion.bastion_public_name


def _stores(spec: Spec) -> Iterator[Store]:
    discovery = spec.cluster.spec.service_account_issuer_discovery
    if discovery and discovery.discovery_store:
        yield Store(field="discoveryStore", url=discovery.discovery_store.rstrip("/"))
    for etcd in spec.cluster.spec.etcd_clusters:
        if url := etcd.backups.backup_store:
            yield Store(field="backupStore", url=url.rstrip("/"))
