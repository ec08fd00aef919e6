"""Instances and volumes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from pulumi_kops import layout
from pulumi_kops.agent.aws.session import Session

_VERSION = "2016-11-15"

Filters = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Instance:
    """An EC2 instance. Its id is also its node's name."""

    id: str
    state: str
    zone: str
    private_ip: str | None
    public_ip: str | None
    ipv6: str | None
    private_dns_name: str | None
    tags: Mapping[str, str]
    ipv6_prefix: str | None = None

    @property
    def provider_id(self) -> str:
        return f"aws:///{self.zone}/{self.id}"

    @property
    def cluster(self) -> str | None:
        return self.tags.get(layout.CLUSTER_TAG)

    @property
    def group(self) -> str | None:
        return self.tags.get(layout.GROUP_TAG)

    @property
    def role(self) -> str | None:
        """As a spec spells it: ControlPlane, APIServer, Node or Bastion."""
        slugs = layout.ROLE_SLUGS.items()
        return next((r for r, slug in slugs if layout.ROLE_TAG_PREFIX + slug in self.tags), None)


@dataclass(frozen=True)
class Volume:
    id: str
    state: str
    tags: Mapping[str, str]
    attached_to: str | None
    device: str | None


def instances(session: Session, filters: Filters) -> Iterator[Instance]:
    for item in _described(session, "Instances", "reservationSet/item/instancesSet/item", filters):
        ipv6 = "networkInterfaceSet/item/ipv6AddressesSet/item/ipv6Address"
        yield Instance(
            id=item.findtext("instanceId", ""),
            state=item.findtext("instanceState/name", ""),
            zone=item.findtext("placement/availabilityZone", ""),
            private_ip=item.findtext("privateIpAddress") or None,
            public_ip=item.findtext("ipAddress") or None,
            ipv6=item.findtext("ipv6Address") or item.findtext(ipv6) or None,
            private_dns_name=item.findtext("privateDnsName") or None,
            tags=_tags(item),
            ipv6_prefix=item.findtext("networkInterfaceSet/item/ipv6PrefixSet/item/ipv6Prefix"),
        )


def instance(session: Session, instance_id: str) -> Instance | None:
    found = instances(session, {"instance-id": [instance_id]})
    return next((each for each in found if each.id == instance_id), None)  # filters take wildcards


def pod_addresses(session: Session, instance_type: str) -> int:
    """How many addresses the type's first network card has, beside each interface's own."""
    page = session.query("ec2:DescribeInstanceTypes", _VERSION, {"InstanceType.1": instance_type})
    network = "instanceTypeSet/item/networkInfo"
    interfaces = page.findtext(f"{network}/networkCards/item/maximumNetworkInterfaces")
    interfaces = interfaces or page.findtext(f"{network}/maximumNetworkInterfaces", "")
    return int(interfaces) * (int(page.findtext(f"{network}/ipv4AddressesPerInterface", "")) - 1)


def assign_ipv6_prefix(session: Session, interface_id: str) -> None:
    parameters = {"NetworkInterfaceId": interface_id, "Ipv6PrefixCount": "1"}
    session.query("ec2:AssignIpv6Addresses", _VERSION, parameters)


def volumes(session: Session, filters: Filters) -> Iterator[Volume]:
    for item in _described(session, "Volumes", "volumeSet/item", filters):
        yield Volume(
            id=item.findtext("volumeId", ""),
            state=item.findtext("status", ""),
            tags=_tags(item),
            attached_to=item.findtext("attachmentSet/item/instanceId"),
            device=item.findtext("attachmentSet/item/device"),
        )


def attach(session: Session, volume_id: str, instance_id: str, device: str) -> None:
    parameters = {"VolumeId": volume_id, "InstanceId": instance_id, "Device": device}
    session.query("ec2:AttachVolume", _VERSION, parameters)


def _described(session: Session, kind: str, path: str, filters: Filters) -> Iterator[Element]:
    parameters = {"MaxResults": "500"}
    for number, (name, values) in enumerate(filters.items(), 1):
        parameters[f"Filter.{number}.Name"] = name
        parameters |= {f"Filter.{number}.Value.{n}": value for n, value in enumerate(values, 1)}
    while True:
        page = session.query(f"ec2:Describe{kind}", _VERSION, parameters)
        yield from page.iterfind(path)
        if not (token := page.findtext("nextToken")):
            return
        parameters["NextToken"] = token


def _tags(item: Element) -> dict[str, str]:
    return {
        tag.findtext("key", ""): tag.findtext("value", "") for tag in item.iterfind("tagSet/item")
    }
