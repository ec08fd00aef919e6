"""Two clusters, each with an object of the same name."""

import pulumi
import pulumi_kubernetes as k8s

from pulumi_kops import Cluster, load

for name in ("blue", "green"):
    cluster = Cluster(name, load(f"{name}.yaml"), protect_data=False)
    k8s.core.v1.ConfigMap(
        f"{name}-identity",
        metadata={"name": "identity"},
        data={"cluster": name},
        opts=pulumi.ResourceOptions(provider=cluster.kubernetes_provider),
    )
    pulumi.export(name, cluster.kubeconfig)
