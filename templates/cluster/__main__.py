import pulumi

from pulumi_kops import Cluster, load

cluster = Cluster("cluster", load("cluster.yaml"))
pulumi.export("kubeconfig", cluster.kubeconfig)
