"""The `api.` record, which the control plane keeps when there is no load balancer."""

from pulumi_kops.agent.config import ApiRecord
from pulumi_kops.sandbox.cloud.client import Cloud
from pulumi_kops.sandbox.cloud.model import Instance
from pulumi_kops.sandbox.fleet.boot import CannotBoot


def point_record(cloud: Cloud, wanted: ApiRecord, control_planes: list[Instance]) -> None:
    zone_id, name = wanted.hosted_zone_id, wanted.name
    cloud.provide(
        "aws_route53_record", {"zone_id": zone_id, "name": name}, control_planes[0].region
    )
    addresses = [i.public_ip if wanted.public else i.private_ip for i in control_planes]
    if not any(addresses):
        raise CannotBoot(f"no control plane has a public address for {name}")
    values = [{"Value": address} for address in addresses if address]
    record = {"Name": name, "Type": "A", "TTL": 60, "ResourceRecords": values}
    cloud.client("route53", control_planes[0].region).change_resource_record_sets(
        HostedZoneId=zone_id,
        ChangeBatch={"Changes": [{"Action": "UPSERT", "ResourceRecordSet": record}]},
    )
