"""Finds in AWS what a resource declares, and gives the id under which its provider imports it.

A finder gets the resource's inputs, by their names in Python, and returns all that fit.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from ipaddress import ip_network
from typing import Any

from pulumi_kops import layout
from pulumi_kops.ops.access.account import Account, ignoring, tags_of
from pulumi_kops.ops.balancers import Tagged, balancers, target_groups

Inputs = Mapping[str, Any]
Finder = Callable[[Account, Inputs], list[str]]

_PROTOCOLS = {"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
_ABSENT = ("404", "NoSuchEntity", "ResourceNotFoundException")
_GONE = ("deleting", "deleted", "failed")


def _each(aws: Account, service: str, call: str, key: str, **arguments: Any) -> Iterator[Any]:
    client: Any = aws.client(service)
    paged = client.can_paginate(call)
    pages = client.get_paginator(call).paginate(**arguments) if paged else None
    return (item for page in pages or [getattr(client, call)(**arguments)] for item in page[key])


def _filters(values: Mapping[str, str]) -> list[Any]:
    return [{"Name": name, "Values": [value]} for name, value in values.items()]


def _spelled(template: str, exists: Callable[[Account, Inputs], object]) -> Finder:
    """For a resource whose inputs are its id."""

    def find(aws: Account, inputs: Inputs) -> list[str]:
        with ignoring(*_ABSENT):
            return [template.format_map(inputs)] if exists(aws, inputs) else []
        return []

    return find


def _asking(service: str, call: str, key: str = "", **arguments: str) -> Callable[..., object]:
    """Whether the call succeeds, and lists something under `key`. `arguments` name inputs."""

    def ask(aws: Account, inputs: Inputs) -> Any:
        given = {k: [inputs[v]] if k.endswith("s") else inputs[v] for k, v in arguments.items()}
        answer = getattr(aws.client(service), call)(**given)
        return answer[key] if key else answer

    return ask


def _tagged(call: str, key: str, id_key: str) -> Finder:
    def find(aws: Account, inputs: Inputs) -> list[str]:
        ownership = layout.OWNERSHIP_TAG_PREFIX + inputs["tags"][layout.CLUSTER_TAG]
        wanted = {"Name": inputs["tags"]["Name"], ownership: "owned"}
        filters = _filters({f"tag:{tag}": value for tag, value in wanted.items()})
        argument = "Filter" if key == "NatGateways" else "Filters"
        return [
            each[id_key]
            for each in _each(aws, "ec2", call, key, **{argument: filters})
            if wanted.items() <= tags_of(each).items() and each.get("State") not in _GONE
        ]

    return find


def _named(service: str, call: str, key: str, argument: str, id_key: str, absent: str) -> Finder:
    def find(aws: Account, inputs: Inputs) -> list[str]:
        name = [inputs["name"]] if argument.endswith("s") else inputs["name"]
        with ignoring(absent):
            return [each[id_key] for each in _each(aws, service, call, key, **{argument: name})]
        return []

    return find


def _cidr_association(aws: Account, inputs: Inputs) -> list[str]:
    [vpc] = aws.ec2.describe_vpcs(VpcIds=[inputs["vpc_id"]])["Vpcs"]
    return [
        each["AssociationId"]
        for each in vpc["CidrBlockAssociationSet"]
        if (each["CidrBlock"], each["CidrBlockState"]["State"])
        == (inputs["cidr_block"], "associated")
    ]


def _subnet(aws: Account, inputs: Inputs) -> list[str]:
    """By its range, since a spec can turn its tags off."""
    place = {"vpc-id": inputs["vpc_id"], "availability-zone": inputs["availability_zone"]}
    wanted = _range(inputs.get("cidr_block") or inputs["ipv6_cidr_block"])

    def ranges(subnet: Any) -> list[str]:
        ipv6 = (each["Ipv6CidrBlock"] for each in subnet.get("Ipv6CidrBlockAssociationSet", ()))
        return [_range(each) for each in (subnet.get("CidrBlock"), *ipv6) if each]

    found = _each(aws, "ec2", "describe_subnets", "Subnets", Filters=_filters(place))
    return [each["SubnetId"] for each in found if wanted in ranges(each)]


def _route_table(aws: Account, inputs: Inputs) -> Any:
    return aws.ec2.describe_route_tables(RouteTableIds=[inputs["route_table_id"]])["RouteTables"][0]


def _route(aws: Account, inputs: Inputs) -> list[str]:
    destination = inputs.get("destination_cidr_block") or inputs["destination_ipv6_cidr_block"]
    return [
        f"{inputs['route_table_id']}_{destination}"
        for each in _route_table(aws, inputs)["Routes"]
        if destination in (each.get("DestinationCidrBlock"), each.get("DestinationIpv6CidrBlock"))
    ]


def _routes_subnet(aws: Account, inputs: Inputs) -> bool:
    associations = _route_table(aws, inputs)["Associations"]
    return any(each.get("SubnetId") == inputs["subnet_id"] for each in associations)


def _serves_vpc(aws: Account, inputs: Inputs) -> bool:
    vpcs = aws.route53.get_hosted_zone(Id=inputs["zone_id"]).get("VPCs", [])
    return any(each["VPCId"] == inputs["vpc_id"] for each in vpcs)


def _has_log_group(aws: Account, inputs: Inputs) -> bool:
    listed = aws.logs.describe_log_groups(logGroupNamePrefix=inputs["name"])["logGroups"]
    return any(each["logGroupName"] == inputs["name"] for each in listed)


def with_name_tag(listed: Iterable[Tagged], cluster: str, name: str) -> list[Tagged]:
    """kOps gives a load balancer that it makes again another name, and so its target groups."""
    wanted = {"Name": name, layout.CLUSTER_TAG: cluster}
    return [each for each in listed if wanted.items() <= each.tags.items()]


def _balancing(listing: Callable[[Account], Iterable[Tagged]]) -> Finder:
    def find(aws: Account, inputs: Inputs) -> list[str]:
        tags = inputs["tags"]
        named = with_name_tag(listing(aws), tags[layout.CLUSTER_TAG], tags["Name"])
        return [each.id for each in named]

    return find


def _rule(*, egress: bool) -> Finder:
    def find(aws: Account, inputs: Inputs) -> list[str]:
        peers = ("cidr_ipv4", "cidr_ipv6", "prefix_list_id", "referenced_security_group_id")
        traffic = map(inputs.get, ("ip_protocol", "from_port", "to_port"))
        wanted = _opening(*traffic, *map(inputs.get, peers))
        group = _filters({"group-id": inputs["security_group_id"]})
        rules = _each(
            aws, "ec2", "describe_security_group_rules", "SecurityGroupRules", Filters=group
        )
        return [
            each["SecurityGroupRuleId"]
            for each in rules
            if each["IsEgress"] == egress and _opening_of(each) == wanted
        ]

    return find


def _opening_of(rule: Any) -> tuple[Any, ...]:
    keys = ("IpProtocol", "FromPort", "ToPort", "CidrIpv4", "CidrIpv6", "PrefixListId")
    return _opening(*map(rule.get, keys), rule.get("ReferencedGroupInfo", {}).get("GroupId"))


def _opening(*parts: Any) -> tuple[Any, ...]:
    """A protocol, two ports and the peers, as EC2 spells them."""
    protocol, first, last, *peers = parts
    ports = (-1 if port is None else int(port) for port in (first, last))
    named = (_range(peer) if "/" in peer else peer for peer in peers if peer)
    return _PROTOCOLS.get(protocol, protocol), *ports, *named


def _range(cidr: str) -> str:
    return str(ip_network(cidr, strict=False))


def _listener(aws: Account, inputs: Inputs) -> list[str]:
    balancer = inputs["load_balancer_arn"]
    found = _each(aws, "elbv2", "describe_listeners", "Listeners", LoadBalancerArn=balancer)
    return [each["ListenerArn"] for each in found if each["Port"] == inputs["port"]]


def record_set(aws: Account, zone_id: str, name: str, kind: str) -> Any:
    """None if the zone has none."""
    wanted = f"{name.lower().rstrip('.')}.", kind
    listed = aws.route53.list_resource_record_sets(
        HostedZoneId=zone_id, StartRecordName=name, MaxItems="20"
    )["ResourceRecordSets"]
    return next((each for each in listed if (each["Name"], each["Type"]) == wanted), None)


def _dns_record(aws: Account, inputs: Inputs) -> list[str]:
    parts = inputs["zone_id"], inputs["name"].lower().rstrip("."), inputs["type"]
    return ["_".join(parts)] if record_set(aws, *parts) else []


def _identity_provider(aws: Account, inputs: Inputs) -> list[str]:
    ending = f":oidc-provider/{inputs['url'].removeprefix('https://')}"
    found = _each(aws, "iam", "list_open_id_connect_providers", "OpenIDConnectProviderList")
    return [each["Arn"] for each in found if each["Arn"].endswith(ending)]


def _queue(aws: Account, inputs: Inputs) -> list[str]:
    with ignoring("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"):
        return [aws.sqs.get_queue_url(QueueName=inputs["name"])["QueueUrl"]]
    return []


def _bucket_key(aws: Account, inputs: Inputs) -> list[str]:
    """The one that the bucket uses: a destroyed cluster's key keeps the same tags for a month."""
    bucket = layout.bucket_name(inputs["tags"][layout.CLUSTER_TAG], aws.id, aws.s3.meta.region_name)
    rules = aws.s3.get_bucket_encryption(Bucket=bucket)["ServerSideEncryptionConfiguration"][
        "Rules"
    ]
    arns = (each["ApplyServerSideEncryptionByDefault"].get("KMSMasterKeyID") for each in rules)
    return [arn.rpartition("/")[2] for arn in arns if arn]


def _by_name(service: str, call: str, argument: str, key: str = "") -> Finder:
    return _spelled("{name}", _asking(service, call, key, **{argument: "name"}))


_by_bucket = _spelled("{bucket}", _asking("s3", "head_bucket", Bucket="bucket"))

CLOUDFORMATION_STACK = "aws:cloudformation/stack:Stack"
SCALING_GROUP = "aws:autoscaling/group:Group"
IDENTITY_PROVIDER = "aws:iam/openIdConnectProvider:OpenIdConnectProvider"
LAUNCH_TEMPLATE = "aws:ec2/launchTemplate:LaunchTemplate"
RELEASE = "kubernetes:helm.sh/v3:Release"
# The state keeps these under another id than they were imported by.
RENAMED_BY_IMPORT: dict[str, Finder] = {
    "aws:ec2/route:Route": _route,
    "aws:ec2/routeTableAssociation:RouteTableAssociation": _spelled(
        "{subnet_id}/{route_table_id}", _routes_subnet
    ),
    "aws:route53/record:Record": _dns_record,
    "aws:route53/zoneAssociation:ZoneAssociation": _spelled("{zone_id}:{vpc_id}", _serves_vpc),
}
FINDERS: dict[str, Finder] = RENAMED_BY_IMPORT | {
    SCALING_GROUP: _by_name(
        "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroupNames", "AutoScalingGroups"
    ),
    CLOUDFORMATION_STACK: _named(
        "cloudformation", "describe_stacks", "Stacks", "StackName", "StackId", "ValidationError"
    ),
    "aws:cloudwatch/eventRule:EventRule": _by_name("events", "describe_rule", "Name"),
    "aws:cloudwatch/logGroup:LogGroup": _spelled("{name}", _has_log_group),
    "aws:cloudwatch/metricAlarm:MetricAlarm": _by_name(
        "cloudwatch", "describe_alarms", "AlarmNames", "MetricAlarms"
    ),
    "aws:ebs/volume:Volume": _tagged("describe_volumes", "Volumes", "VolumeId"),
    "aws:ec2/egressOnlyInternetGateway:EgressOnlyInternetGateway": _tagged(
        "describe_egress_only_internet_gateways",
        "EgressOnlyInternetGateways",
        "EgressOnlyInternetGatewayId",
    ),
    "aws:ec2/eip:Eip": _tagged("describe_addresses", "Addresses", "AllocationId"),
    "aws:ec2/internetGateway:InternetGateway": _tagged(
        "describe_internet_gateways", "InternetGateways", "InternetGatewayId"
    ),
    LAUNCH_TEMPLATE: _named(
        *("ec2", "describe_launch_templates", "LaunchTemplates", "LaunchTemplateNames"),
        *("LaunchTemplateId", "InvalidLaunchTemplateName.NotFoundException"),
    ),
    "aws:ec2/natGateway:NatGateway": _tagged(
        "describe_nat_gateways", "NatGateways", "NatGatewayId"
    ),
    "aws:ec2/routeTable:RouteTable": _tagged(
        "describe_route_tables", "RouteTables", "RouteTableId"
    ),
    "aws:ec2/securityGroup:SecurityGroup": _tagged(
        "describe_security_groups", "SecurityGroups", "GroupId"
    ),
    "aws:ec2/subnet:Subnet": _subnet,
    "aws:ec2/vpc:Vpc": _tagged("describe_vpcs", "Vpcs", "VpcId"),
    "aws:ec2/vpcDhcpOptions:VpcDhcpOptions": _tagged(
        "describe_dhcp_options", "DhcpOptions", "DhcpOptionsId"
    ),
    "aws:ec2/vpcIpv4CidrBlockAssociation:VpcIpv4CidrBlockAssociation": _cidr_association,
    "aws:iam/instanceProfile:InstanceProfile": _by_name(
        "iam", "get_instance_profile", "InstanceProfileName"
    ),
    IDENTITY_PROVIDER: _identity_provider,
    "aws:iam/role:Role": _by_name("iam", "get_role", "RoleName"),
    "aws:iam/rolePolicy:RolePolicy": _spelled(
        "{role}:{name}", _asking("iam", "get_role_policy", RoleName="role", PolicyName="name")
    ),
    "aws:kms/key:Key": _bucket_key,
    "aws:lb/listener:Listener": _listener,
    "aws:lb/loadBalancer:LoadBalancer": _balancing(balancers),
    "aws:lb/targetGroup:TargetGroup": _balancing(target_groups),
    "aws:s3/bucket:Bucket": _by_bucket,
    "aws:s3/bucketLifecycleConfiguration:BucketLifecycleConfiguration": _by_bucket,
    "aws:s3/bucketPolicy:BucketPolicy": _by_bucket,
    "aws:s3/bucketPublicAccessBlock:BucketPublicAccessBlock": _by_bucket,
    "aws:s3/bucketServerSideEncryptionConfiguration:BucketServerSideEncryptionConfiguration": (
        _by_bucket
    ),
    "aws:s3/bucketVersioning:BucketVersioning": _by_bucket,
    "aws:sqs/queue:Queue": _queue,
    "aws:vpc/securityGroupEgressRule:SecurityGroupEgressRule": _rule(egress=True),
    "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule": _rule(egress=False),
    RELEASE: lambda _, inputs: ["{namespace}/{name}".format_map(inputs)],
}
