"""Two components with no cluster around them: a private pool of spot machines in a new VPC."""

import pulumi
import pulumi_aws as aws

from pulumi_kops import InstanceGroup, Network
from pulumi_kops.spec import InstanceGroupSpec, Subnet

stockholm = aws.Provider("stockholm", region="eu-north-1")
in_stockholm = pulumi.ResourceOptions(providers=[stockholm])

network = Network(
    "build",
    {
        "cluster_name": "build.example.com",
        "cidr": "10.30.0.0/16",
        "subnets": [
            Subnet(name="private", zone="eu-north-1a", type="Private"),
            Subnet(name="utility", zone="eu-north-1a", type="Utility"),
        ],
    },
    in_stockholm,
)
outbound_only = aws.ec2.SecurityGroup(
    "outbound-only",
    vpc_id=network.vpc_id,
    egress=[{"protocol": "-1", "from_port": 0, "to_port": 0, "cidr_blocks": ["0.0.0.0/0"]}],
    opts=pulumi.ResourceOptions(provider=stockholm),
)
runners = InstanceGroup(
    "runners",
    {
        "cluster_name": "build.example.com",
        "group_name": "runners",
        "spec": InstanceGroupSpec(
            role="Node", machine_type="c7g.large", min_size=1, max_size=10, max_price="0.08"
        ),
        "subnet_ids": [network.subnet_ids["private"]],
        "security_group_ids": [outbound_only.id],
        "user_data": pulumi.Output.format("#!/bin/sh\necho {} > /etc/vpc-id\n", network.vpc_id),
    },
    in_stockholm,
)

pulumi.export("vpcId", network.vpc_id)
pulumi.export("autoscalingGroup", runners.autoscaling_group_name)
