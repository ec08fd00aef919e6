from tests.planning import planned

DNS = {"dns": {"type": "Public"}}
CERTIFICATE = "arn:aws:acm:us-east-1:111122223333:certificate/api"


def test_without_dns_the_api_is_the_load_balancer_alone():
    declared = planned()

    assert declared.one("Listener")["port"] == 443
    assert not declared.of("Record")


def test_with_dns_the_apis_name_is_an_alias_of_the_load_balancer():
    declared = planned(topology=DNS)

    record = declared.one("Record")
    [balancer] = declared.of("LoadBalancer").values()
    assert record["name"] == "api.dev.example.com"
    assert record["aliases"][0]["name"] == balancer.outputs["dnsName"]


def test_without_a_load_balancer_the_control_plane_may_keep_the_record():
    declared = planned(topology=DNS, api={"dns": {}})

    assert not declared.of("LoadBalancer")
    zone = declared.one("Record")["zoneId"]
    statements = declared.statements("masters.dev.example.com")
    [statement] = (s for s in statements if "route53:ChangeResourceRecordSets" in s["Action"])
    assert statement["Resource"] == [f"arn:aws:route53:::hostedzone/{zone}"]


def test_a_certificate_leaves_a_port_for_client_certificates():
    declared = planned(topology=DNS, api={"loadBalancer": {"sslCertificate": CERTIFICATE}})

    listeners = {each["port"]: each for each in declared.inputs("Listener")}
    assert (listeners[443]["protocol"], listeners[443]["certificateArn"]) == ("TLS", CERTIFICATE)
    assert listeners[8443]["protocol"] == "TCP"
    assert len(declared.one("Group", "dev-control-plane-a-group")["targetGroupArns"]) == 2


def test_a_control_plane_can_reach_itself_through_an_internal_load_balancer():
    declared = planned("prod", api={"loadBalancer": {"type": "Internal"}})

    assert declared.one("LoadBalancer", "prod-api-balancer")["internal"] is True
    assert declared.one("TargetGroup", "prod-api-tcp")["preserveClientIp"] == "false"


def test_a_private_zone_is_joined_to_a_new_vpc():
    declared = planned(topology={"dns": {"type": "Private"}}, dnsZone="Z123")

    association = declared.one("ZoneAssociation")
    assert association == {"zoneId": "Z123", "vpcId": declared.of("Vpc")["dev-network-vpc"].id}


def test_bastions_sit_behind_a_load_balancer_of_their_own():
    declared = planned("prod")

    targets = declared.of("TargetGroup")["prod-ssh-bastion"]
    assert declared.one("Group", "prod-bastions-group")["targetGroupArns"] == [
        targets.outputs["arn"]
    ]
    assert declared.one("Record", "prod-ssh-record-a")["name"] == "bastion.prod.example.com"


def test_a_cluster_in_existing_subnets_makes_no_network_of_its_own():
    subnet = {"name": "us-east-1a", "zone": "us-east-1a", "type": "Public", "id": "subnet-1"}

    declared = planned(networkID="vpc-1", subnets=[subnet])

    in_network = [each for each in declared if each.name.startswith("dev-network-")]
    assert {each.type for each in in_network} == {"aws:ec2/tag:Tag"}
    assert declared.one("Group", "dev-nodes-group")["vpcZoneIdentifiers"] == ["subnet-1"]
    assert declared.one("LoadBalancer")["subnetMappings"] == [{"subnetId": "subnet-1"}]


def test_api_server_groups_serve_beside_the_control_plane():
    declared = planned(groups={"api": {"role": "APIServer", "subnets": ["us-east-1a"]}})

    group = declared.one("Group", "dev-api-group")
    assert group["name"] == "api.apiservers.dev.example.com"
    assert group["targetGroupArns"] == [declared.of("TargetGroup")["dev-api-tcp"].outputs["arn"]]


def test_an_existing_security_group_in_the_roles_place_is_the_one_with_the_clusters_tag():
    groups = {"securityGroupOverride": "sg-1", "additionalSecurityGroups": ["sg-2"]}

    tags = planned(groups={"nodes": groups}).inputs("Tag")

    assert {tag["resourceId"] for tag in tags} == {"sg-1"}
    assert ("kubernetes.io/cluster/dev.example.com", "shared") in [
        (t["key"], t["value"]) for t in tags
    ]
