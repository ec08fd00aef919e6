"""v1alpha1 had zones where v1alpha2 has subnets."""

from collections.abc import Iterator
from typing import Any

from pulumi_kops.spec.migrate.draft import Draft

_SUBNETS = "v1alpha2 has subnets in place of zones"
_RENAMED = "v1alpha2 has another name for it"
_UNREAD = "kOps did not read it"


def blocks(draft: Draft, path: str) -> list[dict[str, Any]]:
    """The list at the path, if it is one of mappings."""
    items = draft.get(path)
    return items if isinstance(items, list) and all(isinstance(i, dict) for i in items) else []


def convert(draft: Draft) -> None:
    if draft.get("kind") == "InstanceGroup":
        draft.at("spec.zones", _SUBNETS).move(".subnets")
    elif draft.get("kind") == "Cluster":
        _convert_zones(draft)
        _convert_etcd_members(draft)
        _convert_access(draft)
        _convert_bastion(draft)
        draft.at("spec.multizone", _UNREAD).remove()


def _convert_zones(draft: Draft) -> None:
    private = draft.get("spec.topology.masters") == "private"  # `nodes` did not count
    if zones := blocks(draft, "spec.zones"):
        subnets = [
            {key: value for key, value in subnet.items() if value}
            for zone in zones
            for subnet in _subnets_of(zone, private)
        ]
        draft.at("spec.zones", _SUBNETS).move(".subnets")
        draft.at("spec.subnets", _SUBNETS).replace(subnets)


def _subnets_of(zone: dict[str, Any], private: bool) -> Iterator[dict[str, Any]]:
    name = zone.get("name")
    subnet = {**zone, "zone": name, "privateCIDR": None}
    if not private:
        yield {**subnet, "type": "Public"}
        return
    yield {**subnet, "type": "Private", "cidr": zone.get("privateCIDR")}
    if zone.get("cidr") or not zone.get("id"):  # the id is the private subnet's alone
        yield {
            "name": f"utility-{name}",
            "zone": name,
            "type": "Utility",
            "cidr": zone.get("cidr"),
            "egress": zone.get("egress") if zone.get("egress") == "External" else None,
        }


def _convert_etcd_members(draft: Draft) -> None:
    for index in range(len(blocks(draft, "spec.etcdClusters"))):
        path = f"spec.etcdClusters[{index}].etcdMembers"
        for number, member in enumerate(blocks(draft, path)):
            if zone := member.get("zone"):
                edit = draft.at(f"{path}[{number}].zone", "a member names its group in v1alpha2")
                edit.put(".instanceGroup", f"master-{zone}")
                edit.remove()


def _convert_access(draft: Draft) -> None:
    sources = draft.get("spec.adminAccess")
    reason = (
        "v1alpha2 has one list for SSH and one for the API"
        if sources
        else "in v1alpha1 a missing adminAccess opened SSH and the API to everyone"
    )
    edit = draft.at("spec.adminAccess", reason)
    for path in ("spec.sshAccess", "spec.kubernetesApiAccess"):
        if draft.get(path) is None:
            edit.put(path, sources or ["0.0.0.0/0"])
    edit.remove()


def _convert_bastion(draft: Draft) -> None:
    path = "spec.topology.bastion"
    if draft.get(f"{path}.enable") is not True:
        draft.at(path, "in v1alpha1 it counted only with enable: true").remove()
        return
    draft.at(f"{path}.name", _RENAMED).move(".bastionPublicName")
    draft.at(f"{path}.idleTimeout", _RENAMED).move(".idleTimeoutSeconds")
    draft.at(f"{path}.machineType", _UNREAD).remove()
    draft.at(f"{path}.enable", "a group with role Bastion enables it").remove()
