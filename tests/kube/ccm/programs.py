"""Runs a Pulumi program offline."""

import pulumi

from pulumi_kops.plan.answers import Account
from pulumi_kops.plan.recorder import record


def declared_by(program):
    """The Kubernetes objects of a program, by resource name."""
    resources = record(program, Account("us-east-1"))
    return {each.name: each for each in resources if each.type.startswith("kubernetes:")}


def name_secrets():
    """The mocks have no provider to name a Secret, so a transformation does."""

    def transform(resource):
        if resource.type_ == "kubernetes:core/v1:Secret":
            resource.props["metadata"]["name"] = f"{resource.name}-0123"

    pulumi.runtime.register_stack_transformation(transform)
