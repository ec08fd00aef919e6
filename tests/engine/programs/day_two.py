"""One cluster, under an explicit provider that assumes a role."""

import json
from pathlib import Path

import pulumi
import pulumi_aws as aws

from pulumi_kops import Cluster, load


def monitored(args):
    """Changes the workers' machines behind the spec's back, once a test asks for it."""
    if args.name == "day-two-nodes-template" and Path("monitored").exists():
        return pulumi.ResourceTransformationResult(
            {**args.props, "monitoring": {"enabled": True}}, args.opts
        )
    return None


role = aws.ProviderAssumeRoleArgs(role_arn="arn:aws:iam::123456789012:role/deploy")
provider = aws.Provider("role", region="us-east-1", assume_roles=[role])
stages = Path("rotation.json")
cluster = Cluster(
    "day-two",
    load("spec.yaml"),
    pulumi.ResourceOptions(providers=[provider], transformations=[monitored]),
    protect_data=False,
    operations={"settle_time": "0", "health_timeout": "2m"},
    rotation=json.loads(stages.read_text()) if stages.exists() else None,
)
pulumi.export("kubeconfig", cluster.kubeconfig)
