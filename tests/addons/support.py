"""Specs with add-ons, and what they install."""

from pulumi_kops.addons import Provisioned, addons_of
from pulumi_kops.aws.permissions.policies import Policies
from pulumi_kops.spec.addons.manifests import own_objects
from tests.spec.support import PUBLIC_A, loaded

IPV6 = {"nonMasqueradeCIDR": "::/0", "subnets": [{**PUBLIC_A, "ipv6CIDR": "/64#1"}]}
OWN_ROLES = {
    "iam": {"useServiceAccountExternalPermissions": True},
    "serviceAccountIssuerDiscovery": {
        "discoveryStore": "s3://keys/a",
        "enableAWSOIDCProvider": True,
    },
}
ON = {"enabled": True}
EVERYTHING = {
    "networking": {"cilium": {}},
    "awsLoadBalancerController": {
        **ON,
        "enableShield": True,
        "enableWAF": True,
        "enableWAFv2": True,
    },
    "certManager": ON,
    "clusterAutoscaler": ON,
    "containerd": {"nvidiaGPU": {**ON, "dcgmExporter": ON}},
    "externalDns": {"provider": "external-dns"},
    "kubeDNS": {"nodeLocalDNS": ON},
    "metricsServer": ON,
    "nodeProblemDetector": ON,
    "podIdentityWebhook": ON,
    "snapshotController": {**ON, "installDefaultClass": True},
}
GPU_NODES = {"machineType": "g5.xlarge"}


def provisioned(spec):
    accounts = Policies.with_longest_ids(spec).of_controllers()
    workloads = spec.cluster.spec.iam.service_account_external_permissions
    keys = [*(("kube-system", a) for a in accounts), *((w.namespace, w.name) for w in workloads)]
    return Provisioned(
        vpc_id="vpc-1",
        hosted_zone_id="Z1",
        queue_url="https://queue.example.com/1",
        role_arns={key: f"arn:aws:iam::111111111111:role/{key[1]}" for key in keys},
        auto_scaling_group=lambda group: f"{group}.{spec.name}",
    )


def installed(spec=None, fetch=None, **changes):
    spec = spec or loaded(**changes)
    own = own_objects(spec, fetch).objects
    return {addon.name: addon for addon in addons_of(spec, provisioned(spec), own)}


def values(name, **changes):
    return installed(**changes)[name].releases[0].values
