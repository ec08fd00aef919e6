"""Specs made of the example stacks, and questions to their plans."""

import json
from pathlib import Path

import yaml

from pulumi_kops.plan import plan, record
from pulumi_kops.plan.answers import Account
from pulumi_kops.spec import Cluster, InstanceGroup, Spec

STACKS = Path(__file__).parents[1] / "stacks"


def example(stack="dev", *, name=None, groups=None, **settings):
    """A stack's spec with some keys replaced. A group that is None is removed."""
    cluster, *documents = yaml.safe_load_all((STACKS / f"{stack}.yaml").read_text())
    cluster["spec"] |= settings
    cluster["metadata"]["name"] = name or cluster["metadata"]["name"]
    specs = {document["metadata"]["name"]: document["spec"] for document in documents}
    for group, changes in (groups or {}).items():
        specs[group] = None if changes is None else specs.get(group, {}) | changes
    return Spec(
        cluster=Cluster(metadata=cluster["metadata"], spec=cluster["spec"]),
        instance_groups=[
            InstanceGroup.model_validate({"metadata": {"name": group}, "spec": spec})
            for group, spec in specs.items()
            if spec is not None
        ],
    )


class Declared(list):
    def of(self, kind):
        """Resources by the end of their type, such as `ec2/vpc:Vpc` or `Vpc`, keyed by name."""
        return {each.name: each for each in self if each.type.endswith(f":{kind}")}

    def inputs(self, kind):
        return [each.inputs for each in self.of(kind).values()]

    def one(self, kind, name=None):
        [found] = (each for each in self.of(kind).values() if name in (None, each.name))
        return found.inputs

    def statements(self, role_name):
        policies = (each for each in self.inputs("RolePolicy") if each["role"] == role_name)
        return [s for each in policies for s in json.loads(each["policy"])["Statement"]]


def planned(stack="dev", **changes):
    return Declared(plan(example(stack, **changes)))


def declared_by(program, region="us-east-1"):
    return Declared(record(program, Account(region)))
