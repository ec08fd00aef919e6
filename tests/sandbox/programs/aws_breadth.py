"""One of each AWS resource that the components use, under an explicit provider."""

import base64
import json

import pulumi
import pulumi_aws as aws

size = pulumi.Config().get_int("size", 2)
provider = aws.Provider("aws", region="eu-west-1", default_tags={"tags": {"team": "platform"}})
opts, ask = pulumi.ResourceOptions(provider=provider), pulumi.InvokeOptions(provider=provider)

vpc = aws.ec2.Vpc(
    "vpc",
    cidr_block="10.0.0.0/16",
    assign_generated_ipv6_cidr_block=True,
    enable_dns_hostnames=True,
    opts=opts,
)
aws.ec2.VpcIpv4CidrBlockAssociation("more", vpc_id=vpc.id, cidr_block="10.1.0.0/16", opts=opts)
options = aws.ec2.VpcDhcpOptions("dhcp", domain_name_servers=["AmazonProvidedDNS"], opts=opts)
aws.ec2.VpcDhcpOptionsAssociation("dhcp", vpc_id=vpc.id, dhcp_options_id=options.id, opts=opts)
public = aws.ec2.Subnet(
    "public",
    vpc_id=vpc.id,
    availability_zone="eu-west-1a",
    cidr_block="10.0.0.0/24",
    ipv6_cidr_block=vpc.ipv6_cidr_block.apply(lambda block: block.replace("/56", "/64")),
    assign_ipv6_address_on_creation=True,
    enable_resource_name_dns_a_record_on_launch=True,
    enable_resource_name_dns_aaaa_record_on_launch=True,
    private_dns_hostname_type_on_launch="resource-name",
    opts=opts,
)
private = aws.ec2.Subnet(
    "private", vpc_id=vpc.id, availability_zone="eu-west-1b", cidr_block="10.0.1.0/24", opts=opts
)
ipv6_only = aws.ec2.Subnet(
    "ipv6-only",
    vpc_id=vpc.id,
    availability_zone="eu-west-1b",
    ipv6_native=True,
    ipv6_cidr_block=vpc.ipv6_cidr_block.apply(lambda block: block.replace("00::/56", "01::/64")),
    assign_ipv6_address_on_creation=True,
    enable_dns64=True,
    enable_resource_name_dns_aaaa_record_on_launch=True,
    private_dns_hostname_type_on_launch="resource-name",
    opts=opts,
)
aws.ec2.Tag(
    "tag", resource_id=vpc.default_security_group_id, key="team", value="platform", opts=opts
)
internet = aws.ec2.InternetGateway("internet", vpc_id=vpc.id, opts=opts)
egress = aws.ec2.EgressOnlyInternetGateway("egress", vpc_id=vpc.id, opts=opts)
address = aws.ec2.Eip("nat", domain="vpc", opts=opts)
nat = aws.ec2.NatGateway("nat", subnet_id=public.id, allocation_id=address.allocation_id, opts=opts)
table = aws.ec2.RouteTable("table", vpc_id=vpc.id, opts=opts)
aws.ec2.RouteTableAssociation("table", route_table_id=table.id, subnet_id=private.id, opts=opts)
for name, route in {
    "ipv4": {"destination_cidr_block": "0.0.0.0/0", "nat_gateway_id": nat.id},
    "nat64": {"destination_ipv6_cidr_block": "64:ff9b::/96", "nat_gateway_id": nat.id},
    "ipv6": {"destination_ipv6_cidr_block": "::/0", "egress_only_gateway_id": egress.id},
}.items():
    aws.ec2.Route(name, route_table_id=table.id, **route, opts=opts)

firewall = aws.ec2.SecurityGroup("firewall", vpc_id=vpc.id, opts=opts)
for name, rule in {
    "self": {"ip_protocol": "-1", "referenced_security_group_id": firewall.id},
    "ipip": {"ip_protocol": "4", "referenced_security_group_id": firewall.id},
    "https": {"ip_protocol": "tcp", "from_port": 443, "to_port": 443, "cidr_ipv4": "0.0.0.0/0"},
    "https6": {"ip_protocol": "tcp", "from_port": 443, "to_port": 443, "cidr_ipv6": "::/0"},
    "mtu": {"ip_protocol": "icmp", "from_port": 3, "to_port": 4, "cidr_ipv4": "0.0.0.0/0"},
    "mtu6": {"ip_protocol": "icmpv6", "from_port": -1, "to_port": -1, "cidr_ipv6": "::/0"},
}.items():
    aws.vpc.SecurityGroupIngressRule(
        name, security_group_id=firewall.id, description=f"{name} {size}", **rule, opts=opts
    )
for name, rule in {"out": {"cidr_ipv4": "0.0.0.0/0"}, "out6": {"cidr_ipv6": "::/0"}}.items():
    aws.vpc.SecurityGroupEgressRule(
        name, security_group_id=firewall.id, ip_protocol="-1", **rule, opts=opts
    )


def policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


trust = policy(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})
role = aws.iam.Role("role", assume_role_policy=trust, opts=opts)
aws.iam.RolePolicy(
    "role", role=role.name, policy=policy(Action="ec2:Describe*", Resource="*"), opts=opts
)
managed = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
aws.iam.RolePolicyAttachment("role", role=role.name, policy_arn=managed, opts=opts)
profile = aws.iam.InstanceProfile("profile", role=role.name, tags={"size": str(size)}, opts=opts)
aws.iam.OpenIdConnectProvider(
    "oidc", url="https://issuer.example", client_id_lists=["amazonaws.com"], opts=opts
)

bucket = aws.s3.Bucket("bucket", force_destroy=True, opts=opts)
versioning = aws.s3.BucketVersioning(
    "bucket", bucket=bucket.id, versioning_configuration={"status": "Enabled"}, opts=opts
)
aws.s3.BucketPublicAccessBlock("bucket", bucket=bucket.id, block_public_acls=True, opts=opts)
aws.s3.BucketLifecycleConfiguration(
    "bucket",
    bucket=bucket.id,
    rules=[
        {
            "id": "old",
            "status": "Enabled",
            "filter": {"prefix": "backups/"},
            "noncurrent_version_expiration": {"noncurrent_days": 7},
            "abort_incomplete_multipart_upload": {"days_after_initiation": 1},
        }
    ],
    opts=opts,
)
stored = aws.s3.BucketObjectv2(
    "object", bucket=versioning.bucket, key="size", source=pulumi.StringAsset(str(size)), opts=opts
)
aws.ebs.Volume(
    "volume", availability_zone="eu-west-1a", size=10 * size, type="gp3", encrypted=True, opts=opts
)
aws.cloudwatch.LogGroup("logs", retention_in_days=30, opts=opts)
queue = aws.sqs.Queue(
    "queue", message_retention_seconds=300, sqs_managed_sse_enabled=True, opts=opts
)
aws.sqs.QueuePolicy(
    "queue",
    queue_url=queue.url,
    policy=policy(
        Action="sqs:SendMessage", Principal={"Service": "events.amazonaws.com"}, Resource="*"
    ),
    opts=opts,
)
rule = aws.cloudwatch.EventRule("rule", event_pattern='{"source":["aws.ec2"]}', opts=opts)
aws.cloudwatch.EventTarget("rule", rule=rule.name, arn=queue.arn, opts=opts)
template = {
    "Resources": {"Topic": {"Type": "AWS::SNS::Topic", "Properties": {"TopicName": "events"}}},
    "Outputs": {"Topic": {"Value": {"Ref": "Topic"}}, "Size": {"Value": str(size)}},
}
formation = aws.cloudformation.Stack(
    "formation",
    template_body=json.dumps(template),
    capabilities=["CAPABILITY_NAMED_IAM"],
    opts=opts,
)

balancer = aws.lb.LoadBalancer(
    "balancer",
    load_balancer_type="network",
    subnet_mappings=[{"subnet_id": public.id}],
    ip_address_type="dualstack",
    security_groups=[firewall.id],
    enable_cross_zone_load_balancing=True,
    opts=opts,
)
targets = aws.lb.TargetGroup(
    "targets",
    vpc_id=vpc.id,
    port=443,
    protocol="TCP",
    preserve_client_ip="false",
    connection_termination=True,
    deregistration_delay=30,
    health_check={"protocol": "HTTPS", "path": "/readyz", "interval": 10, "healthy_threshold": 2},
    opts=opts,
)
aws.lb.Listener(
    "listener",
    load_balancer_arn=balancer.arn,
    port=443,
    protocol="TCP",
    default_actions=[{"type": "forward", "target_group_arn": targets.arn}],
    opts=opts,
)
alias = {"name": balancer.dns_name, "zone_id": balancer.zone_id, "evaluate_target_health": False}
for name, zone_id in {
    "api.public.test": aws.route53.get_zone(name="public.test", opts=ask).zone_id,
    "api.private.test": aws.route53.get_zone(name="private.test", private_zone=True, opts=ask).id,
    "api.by-id.test": "Z0123456789ABC",
}.items():
    aws.route53.Record(name, zone_id=zone_id, name=name, type="A", aliases=[alias], opts=opts)

path = "/aws/service/canonical/ubuntu/server/24.04/stable/current/arm64/hvm/ebs-gp3/ami-id"
by_path = {"name": "image-id", "values": [aws.ssm.get_parameter(name=path, opts=ask).value]}
image = aws.ec2.get_ami(filters=[by_path], most_recent=True, opts=ask)
by_name = {"name": "name", "values": ["debian-13-amd64-*"]}
debian = aws.ec2.get_ami(owners=["136693071363"], filters=[by_name], most_recent=True, opts=ask)
launch = aws.ec2.LaunchTemplate(
    "launch",
    image_id=image.id,
    instance_type="m7g.large",
    key_name="mine",
    user_data=stored.version_id.apply(lambda text: base64.b64encode(text.encode()).decode()),
    iam_instance_profile={"name": profile.name},
    network_interfaces=[{"security_groups": [firewall.id], "associate_public_ip_address": "true"}],
    block_device_mappings=[
        {"device_name": "/dev/sda1", "ebs": {"volume_size": 20, "encrypted": "true"}},
        {"device_name": "/dev/sdc", "virtual_name": "ephemeral0"},
    ],
    metadata_options={"http_tokens": "required"},
    opts=opts,
)
version = launch.latest_version.apply(str)
common = {
    "min_size": size,
    "max_size": 9,
    "vpc_zone_identifiers": [public.id, private.id],
    "opts": opts,
}
plain = aws.autoscaling.Group(
    "plain",
    launch_template={"id": launch.id, "version": version},
    target_group_arns=[targets.arn],
    max_instance_lifetime=86400 * size,
    warm_pool={"min_size": 1, "max_group_prepared_capacity": size},
    enabled_metrics=["GroupMinSize", "GroupMaxSize"][: 4 - size],
    suspended_processes=["AZRebalance"],
    **common,
)
aws.autoscaling.LifecycleHook(
    "hook",
    autoscaling_group_name=plain.name,
    lifecycle_transition="autoscaling:EC2_INSTANCE_TERMINATING",
    default_result="CONTINUE",
    heartbeat_timeout=300,
    opts=opts,
)
aws.autoscaling.Group(
    "mixed",
    capacity_rebalance=size == 2,
    mixed_instances_policy={
        "instances_distribution": {
            "on_demand_percentage_above_base_capacity": 50,
            "spot_allocation_strategy": "capacity-optimized",
        },
        "launch_template": {
            "launch_template_specification": {"launch_template_id": launch.id, "version": version},
            "overrides": [{"instance_type": "c7g.large"}, {"instance_type": "m7g.large"}],
        },
    },
    **common,
)

pulumi.export("architectures", [image.architecture, debian.architecture])
pulumi.export("formation", formation.outputs)
pulumi.export("group", plain.name)
pulumi.export("bucket", bucket.bucket)
