"""Imports the cluster definitions of OpenShift's cluster-operator."""

from pulumi_kops.cluster_operator.conversion import import_cluster_operator

__all__ = ["import_cluster_operator"]
