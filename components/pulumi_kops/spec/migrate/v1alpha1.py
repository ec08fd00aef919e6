"""v1alpha1 had zones where v1alpha2 has subnets."""

from collections.abc import Iterator
from typing import Any

from pulumi_kops.spec.migrate.draft import Draft

_SUBNETS = "v1alpha2 has subnets in place of zones"
_RENAMED = "v1alpha2 has another name for it"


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


def _convert_zones(draft: Draft) -> None:
    private = "private" in (draft.get("spec.topology.masters"), draft.get("spec.topology.nodes"))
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
    if not zone.get("id"):
        yield {"name": f"utility-{name}", "zone": name, "type": "Utility", "cidr": zone.get("cidr")}


def _convert_etcd_members(draft: Draft) -> None:
    for index in range(len(blocks(draft, "spec.etcdClusters"))):
        path = f"spec.etcdClusters[{index}].etcdMembers"
        for number, member in enumerate(blocks(draft, path)):
            if zone := member.get("zone"):
                edit = draft.at(f"{path}[{number}].zone", "a member names its group in v1alpha2")
                edit.put(".instanceGroup", f"master-{zone}")
                edit.remove()


def _convert_access(draft: Draft) -> None:
    if sources := draft.get("spec.adminAccess"):
        edit = draft.at("spec.adminAccess", "v1alpha2 has one list for SSH and one for the API")
        edit.put(".sshAccess", sources)
        edit.move(".kubernetesApiAccess")
    elif not draft.get("spec.kubernetesApiAccess"):
        reason = "in v1alpha1 a missing adminAccess opened the API to everyone"
        draft.at("spec.kubernetesApiAccess", reason).replace(["0.0.0.0/0"])
    draft.at("spec.topology.bastion.name", _RENAMED).move(".bastionPublicName")
