"""The `api.` record, which the control plane keeps when there is no load balancer."""

from typing import Any


def point_record(route53: Any, name: str, addresses: list[str]) -> None:
    zones = route53.list_hosted_zones()["HostedZones"]
    holders = [zone for zone in zones if f".{name}.".endswith(f".{zone['Name']}")]
    if not holders:
        raise LookupError(f"no hosted zone can hold {name}")
    record = {
        "Name": name,
        "Type": "A",
        "TTL": 60,
        "ResourceRecords": [{"Value": address} for address in addresses],
    }
    route53.change_resource_record_sets(
        HostedZoneId=max(holders, key=lambda zone: len(zone["Name"]))["Id"],
        ChangeBatch={"Changes": [{"Action": "UPSERT", "ResourceRecordSet": record}]},
    )
