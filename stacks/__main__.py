"""One cluster, from the spec that the stack's config names."""

import pulumi

from pulumi_kops import Cluster, load

config = pulumi.Config()
cluster = Cluster(
    pulumi.get_stack(),
    load(config.require("spec")),
    protect_data=config.require_bool("protectData"),
    operations=config.get_object("operations"),
)

pulumi.export("endpoint", cluster.endpoint)
pulumi.export("kubeconfig", cluster.kubeconfig)
pulumi.export("vpcId", cluster.network.vpc_id)
pulumi.export("bucket", cluster.store.bucket)
if cluster.bastion:
    pulumi.export("bastion", cluster.bastion.host)
