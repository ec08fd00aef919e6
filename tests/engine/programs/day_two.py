"""One cluster, under an explicit provider that assumes a role."""

import pulumi
import pulumi_aws as aws

from pulumi_kops import Cluster, load

role = aws.ProviderAssumeRoleArgs(role_arn="arn:aws:iam::123456789012:role/deploy")
provider = aws.Provider("role", region="us-east-1", assume_roles=[role])
cluster = Cluster(
    "day-two",
    load("spec.yaml"),
    pulumi.ResourceOptions(providers=[provider]),
    protect_data=False,
    operations={"settle_time": "0", "health_timeout": "2m"},
)
pulumi.export("kubeconfig", cluster.kubeconfig)
pulumi.export("bucket", cluster.store.bucket)
