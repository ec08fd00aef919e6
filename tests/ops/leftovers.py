"""What controllers leave behind, planted in a mock account."""


def plant(client, vpc, subnet, label, tags):
    """One of each kind with these tags. Returns their ids; `client` makes a service's client."""
    ec2, elbv2 = client("ec2"), client("elbv2")
    listed = [{"Key": key, "Value": value} for key, value in (tags | {"Name": label}).items()]
    group = ec2.create_security_group(GroupName=label, Description=label, VpcId=vpc)["GroupId"]
    interface = ec2.create_network_interface(SubnetId=subnet, Groups=[group])["NetworkInterface"]
    volume = ec2.create_volume(AvailabilityZone="us-east-1a", Size=8)["VolumeId"]
    ec2.create_tags(Resources=[group, interface["NetworkInterfaceId"], volume], Tags=listed)
    listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}
    client("elb").create_load_balancer(
        LoadBalancerName=label,
        Listeners=[listener],
        Subnets=[subnet],
        SecurityGroups=[group],
        Tags=listed,
    )
    elbv2.create_load_balancer(Name=f"{label}-nlb", Type="network", Subnets=[subnet], Tags=listed)
    elbv2.create_target_group(
        Name=f"{label}-targets", Protocol="TCP", Port=30080, VpcId=vpc, Tags=listed
    )
    return {
        "security group": group,
        "interface": interface["NetworkInterfaceId"],
        "volume": volume,
        "classic": label,
        "balancer": f"{label}-nlb",
        "target group": f"{label}-targets",
    }


def remaining(client, planted):
    """The kinds of `planted` that still exist."""
    ec2, elbv2 = client("ec2"), client("elbv2")
    everything = repr(
        [
            [each["GroupId"] for each in ec2.describe_security_groups()["SecurityGroups"]],
            [
                e["NetworkInterfaceId"]
                for e in ec2.describe_network_interfaces()["NetworkInterfaces"]
            ],
            [each["VolumeId"] for each in ec2.describe_volumes()["Volumes"]],
            [
                each["LoadBalancerName"]
                for each in client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
            ],
            [each["LoadBalancerName"] for each in elbv2.describe_load_balancers()["LoadBalancers"]],
            [each["TargetGroupName"] for each in elbv2.describe_target_groups()["TargetGroups"]],
        ]
    )
    return {kind for kind, id_ in planted.items() if repr(id_) in everything}
