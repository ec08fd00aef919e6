"""The names, tags, ports and bucket keys that components, machines and operations agree on.

The node agent ships this module too, so it keeps to Python 3.10 and the standard library.
"""

import base64
from typing import Final

GLOBAL_IPV6 = "2000::/3"

# Ports
SSH_PORT = 22
API_PORT = 443
API_PASSTHROUGH_PORT = 8443  # for client certificates, when the load balancer ends TLS on 443
LOCAL_API_PORT = 7443  # on every machine's loopback; forwards to a healthy control plane
PAUSE_PORT = 3987  # where a control plane asks another to hold its API server still
JOIN_PORT = 3988
ETCD_PORTS = {  # client, peer
    "main": (4001, 2380),
    "events": (4002, 2381),
    "cilium": (4003, 2382),
    "leases": (4004, 2383),
}

# Tags, as kOps writes them
CLUSTER_TAG = "KubernetesCluster"
OWNERSHIP_TAG_PREFIX = "kubernetes.io/cluster/"
GROUP_TAG = "kops.k8s.io/instancegroup"
ROLE_TAG_PREFIX = "k8s.io/role/"
ETCD_TAG_PREFIX = "k8s.io/etcd/"  # + etcd cluster = "<member>/<all members, comma-joined>"
NODE_LABEL_TAG_PREFIX = "k8s.io/cluster-autoscaler/node-template/label/"
NODE_TAINT_TAG_PREFIX = "k8s.io/cluster-autoscaler/node-template/taint/"
DETACHED_TAG = "kops.k8s.io/detached-from-asg"
NODE_POOL_TAG = "karpenter.sh/nodepool"  # on all that Karpenter makes

# Our own tags
REVISION_TAG = "pulumi-kops/revision"
VERSION_TAG = "pulumi-kops/kubernetes-version"
ROTATION_TAG = "pulumi-kops/rotation"  # the stages of the keys that a server has, if any moved
UNUSED_TAG = "pulumi-kops/unused"  # on a version of an object, which the bucket then expires
NODE_GROUP_TAG = "pulumi-kops/node-group"  # on a group outside the spec: who declares it
AUTOSCALED_TAG = "pulumi-kops/autoscaled"  # on such a group: the cluster whose autoscaler finds it
# Tells the API's load balancer from those that the cloud controller makes for Services.
LOAD_BALANCER_TAG = "pulumi-kops/load-balancer"
# + cluster = the keys of a shared subnet's tags that clusters added, parted by spaces
ADDED_TAGS_PREFIX = "pulumi-kops/added/"

# What no label of the user's may be called
RESERVED_TAGS = ("Name", CLUSTER_TAG, GROUP_TAG, DETACHED_TAG)
RESERVED_PREFIXES = (OWNERSHIP_TAG_PREFIX, ROLE_TAG_PREFIX, ETCD_TAG_PREFIX, "pulumi-kops/")

# A role in the spec, as tags and bucket keys spell it
ROLE_SLUGS = {
    "ControlPlane": "control-plane",
    "APIServer": "apiserver",
    "Node": "node",
    "Bastion": "bastion",
}
SERVER_ROLES: Final = ("ControlPlane", "APIServer")  # run an API server
KUBELET_ROLES: Final = ("ControlPlane", "APIServer", "Node")

# The bucket
AGENT_KEY = "agent.pyz"
CONFIG_PREFIX = "config/"
OFFER_KEY = f"{CONFIG_PREFIX}node-groups.json"  # what a NodeGroup of another stack is told
SECRETS_PREFIX = "secrets/"
DISCOVERY_PREFIX = "discovery/"
STATE_PREFIX = "state/"
BACKUPS_PREFIX = "backups/"
CREDENTIALS_PREFIX = f"{STATE_PREFIX}credentials/"
# What only the machines that need it, and those whom IAM gives the bucket's KMS key, can decrypt.
PRIVATE_PREFIXES = (SECRETS_PREFIX, BACKUPS_PREFIX, CONFIG_PREFIX, CREDENTIALS_PREFIX)
# A JSON object of texts, keyed by their paths under kubeadm's pki folder: ca, front-proxy-ca and
# etcd/ca (each .crt and .key), sa.key, sa.pub, and encryption.key (32 bytes in base64). A rotation
# adds to it: see agent/generations.py.
KEYS_KEY = f"{SECRETS_PREFIX}keys.json"
# One more entry of that file, if kOps has encrypted the cluster's objects: as JSON, the providers
# of `secrets`, and the entries for `others`.
KOPS_ENCRYPTION = "kops-encryption.json"
RECORD_KEY = "cluster.json"  # what commands need without the stack; only Pulumi writes it
ROTATION_KEY = "rotation.json"  # how far each key's rotation has come; only the deployer writes it
TAKEOVER_KEY = "takeover.json"  # what a stack remembers of kOps, if the cluster has come from it
DECLARED_PREFIX = "declared/"  # the ingress rules and role policies that the program declares
HANDED_OVER_KEY = "controllers-have-roles"  # once their rights have left the control plane's role


def bucket_name(cluster: str, account_id: str, region: str) -> str:
    """Unique in the world, and yet known in a first preview, so that policies can be checked."""
    return f"{short_name('kops', cluster)}-{account_id}-{region}"


def config_key(role: str, group: str) -> str:
    return f"{CONFIG_PREFIX}{ROLE_SLUGS[role]}/{group}.json"


def internal_api_name(cluster: str) -> str:
    """A name in every API server's certificate, whatever address a client dials."""
    return f"api.internal.{cluster}"


def default_issuer(cluster: str) -> str:
    """Of service account tokens, unless the spec names another."""
    return f"https://{internal_api_name(cluster)}"


def role_tag(role: str) -> str:
    return ROLE_TAG_PREFIX + ROLE_SLUGS[role]


def log_group(cluster: str) -> str:
    """Holds one stream per machine, named by instance id."""
    return f"/pulumi-kops/{cluster}"


def short_name(prefix: str, cluster: str) -> str:
    """At most 32 letters, digits and hyphens, as load balancers and target groups need."""
    name = f"{prefix}-{cluster.replace('.', '-')}"
    return f"{name[:25]}-{name_hash(name)}"


def name_hash(text: str) -> str:
    """32-bit FNV-1a, as kOps uses to shorten names."""
    digest = 0x811C9DC5
    for byte in text.encode():
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return base64.b32hexencode(digest.to_bytes(4, "big")).decode().lower()[:6]
