import json

from typer.testing import CliRunner

from pulumi_kops.cli import app
from tests.planning import STACKS


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_the_tree_shows_components_with_their_resources():
    lines = run("plan", str(STACKS / "dev.yaml")).splitlines()

    assert lines[0] == "dev  Cluster"
    assert any(line.endswith("aws:Volume  20 GiB gp3 in us-east-1a  protected") for line in lines)


def test_json_refers_to_resources_by_their_id_and_is_the_same_on_every_run():
    printed = run("plan", str(STACKS / "dev.yaml"), "--json")

    by_type = {each["type"]: each for each in json.loads(printed)["resources"]}
    vpc, subnet = by_type["aws:ec2/vpc:Vpc"], by_type["aws:ec2/subnet:Subnet"]
    assert subnet["inputs"]["vpcId"] == vpc["id"]
    assert subnet["property_dependencies"]["vpcId"] == [vpc["urn"]]
    assert run("plan", str(STACKS / "dev.yaml"), "--json") == printed


def test_a_setting_that_up_refuses_but_that_leaves_aws_well_defined_is_planned_with_one_warning():
    spec = (STACKS / "dev.yaml").read_text().removesuffix("  subnets: [us-east-1a]\n")

    result = CliRunner().invoke(app, ["plan", "-"], spec, catch_exceptions=False)

    assert "dev-nodes-group" in result.stdout
    assert result.stderr.count("`pulumi up` refuses this") == 1
