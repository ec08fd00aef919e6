import pytest

from pulumi_kops import layout
from pulumi_kops.metadata import Metadata, NotFound
from tests.agent.support import CLUSTER
from tests.manual import blocks


def tags(pairs):
    return [{"Key": key, "Value": value} for key, value in pairs.items()]


@pytest.fixture
def launch(moto, imds):
    client = moto("ec2")

    def one(cluster=CLUSTER):
        own = {layout.CLUSTER_TAG: cluster, layout.GROUP_TAG: "nodes", "k8s.io/role/node": "1"}
        tagging = [{"ResourceType": "instance", "Tags": tags(own)}]
        made = client.run_instances(
            ImageId="ami-12345678", MinCount=1, MaxCount=1, TagSpecifications=tagging
        )
        return made["Instances"][0]["InstanceId"]

    imds.identity["instanceId"] = one()
    return one


def test_a_machine_knows_itself_and_its_cluster(launch, imds):
    own = Metadata().this_instance()

    assert (own.id, own.role, own.group) == (imds.identity["instanceId"], "Node", "nodes")
    assert own.provider_id == f"aws:///eu-west-1a/{own.id}"
    assert Metadata().uid() == CLUSTER


def test_only_the_clusters_running_instances_are_listed_but_a_stopped_one_is_found(
    launch, moto, imds
):
    stopped, foreign = launch(), launch("other.example.com")
    moto("ec2").stop_instances(InstanceIds=[stopped])
    metadata = Metadata()

    assert [each.id for each in metadata.instances()] == [imds.identity["instanceId"]]
    assert metadata.instance(f"aws:///eu-west-1a/{stopped}").state == "stopped"
    for unknown in (foreign, "aws:///eu-west-1a/i-*", ""):
        with pytest.raises(NotFound):
            metadata.instance(unknown)


@pytest.fixture
def create(moto):
    """Makes a load balancer, and returns its DNS name."""
    client, subnet = moto("elbv2"), moto("ec2").describe_subnets()["Subnets"][0]["SubnetId"]

    def one(name, own):
        made = client.create_load_balancer(Name=name, Subnets=[subnet], Tags=tags(own))
        return made["LoadBalancers"][0]["DNSName"]

    return one


def test_the_apis_load_balancer_is_found_among_those_of_services(launch, create):
    create("other", {layout.CLUSTER_TAG: "other", layout.LOAD_BALANCER_TAG: "api"})
    for number in range(21):
        create(f"service-{number}", {layout.CLUSTER_TAG: CLUSTER})
    with pytest.raises(NotFound):
        Metadata().load_balancer_endpoint()
    name = create("api", {layout.CLUSTER_TAG: CLUSTER, layout.LOAD_BALANCER_TAG: "api"})

    assert Metadata().load_balancer_endpoint() == (name, 443)


def test_the_manuals_example_runs(launch, create, capsys):
    name = create("api", {layout.CLUSTER_TAG: CLUSTER, layout.LOAD_BALANCER_TAG: "api"})
    [example] = blocks("docs/machines.md", "python")

    exec(example, {})

    *_, state, endpoint, uid = capsys.readouterr().out.splitlines()
    assert (state, endpoint, uid) == ("running", repr((name, 443)), CLUSTER)
