"""What can be reached, and from where."""

from collections.abc import Iterable, Iterator

from pulumi_kops import layout
from pulumi_kops.policy.clusters import MACHINES, groups_of_machines, is_control_plane, is_worker
from pulumi_kops.policy.ingress import Ingress, ingress_of, security_groups
from pulumi_kops.policy.resources import Resource, Stack, is_off, is_on, listed, parsed
from pulumi_kops.policy.rule import Findings, Options, resource_rule, stack_rule

_KUBEADM_API_PORT = 6443
_API_PORTS = (layout.API_PORT, layout.API_PASSTHROUGH_PORT, _KUBEADM_API_PORT)
_ETCD_PORTS = (2379, *(port for pair in layout.ETCD_PORTS.values() for port in pair))
_KUBELET_PORTS = (10250, 10255)
_PUBLIC_ACLS = ("public-read", "public-read-write", "authenticated-read")
_PUBLIC_ACCESS_SWITCHES = (
    "blockPublicAcls",
    "blockPublicPolicy",
    "ignorePublicAcls",
    "restrictPublicBuckets",
)


@resource_rule(remedy="list only your own ranges in spec.sshAccess")
def ssh_open_to_world(resource: Resource) -> Iterator[str]:
    """SSH that the whole internet can reach is one leaked key or one flaw away from root."""
    for rule in ingress_of(resource):
        if rule.covers(layout.SSH_PORT):
            yield from (f"SSH is open to {source}" for source in rule.world_ranges)


@stack_rule(remedy="list only your own ranges in spec.kubernetesApiAccess", level="advisory")
def api_open_to_world(stack: Stack) -> Findings:
    """A stolen credential or a flaw in the API server can then be used from anywhere."""
    guards = _groups(stack, filter(is_control_plane, stack.of(*MACHINES)))
    for balancer in stack.of("aws:lb:LoadBalancer"):
        if balancer.tags.get(layout.LOAD_BALANCER_TAG) == "api":
            guards |= security_groups(stack, balancer, "securityGroups")
    for rule in _all_ingress(stack):
        # Elsewhere, 443 is somebody's web site.
        ports = _API_PORTS if rule.targets(stack) & guards else (_KUBEADM_API_PORT,)
        if any(map(rule.covers, ports)):
            for source in rule.world_ranges:
                yield rule.resource, f"the Kubernetes API is open to {source}"


class NodePorts(Options):
    first_port: int = 30000
    last_port: int = 32767


@resource_rule(remedy="narrow spec.nodePortAccess, and publish Services through load balancers")
def node_ports_open_to_world(resource: Resource, options: NodePorts) -> Iterator[str]:
    """Anyone who may create a Service can then publish it to the internet."""
    for rule in ingress_of(resource):
        if rule.covers(options.first_port, options.last_port, udp_too=True):
            yield from (f"NodePorts are open to {source}" for source in rule.world_ranges)


@resource_rule(remedy="remove the rule, or keep spec.nodePortAccess' range clear of these ports")
def cluster_ports_open(resource: Resource) -> Iterator[str]:
    """etcd holds every Secret and a kubelet runs any command; nothing outside needs either."""
    for rule in ingress_of(resource):
        for service, ports in (("etcd", _ETCD_PORTS), ("the kubelet", _KUBELET_PORTS)):
            if any(map(rule.covers, ports)):
                yield from (f"{service} is open to {source}" for source in rule.public_ranges)


@stack_rule(remedy="remove the rule, or give each role its own spec.securityGroupOverride")
def etcd_open_to_workers(stack: Stack) -> Findings:
    """Any pod could then attack etcd directly, past the API server's authorization."""
    machines = stack.of(*MACHINES)
    servers = _groups(stack, filter(is_control_plane, machines))
    workers = _groups(stack, filter(is_worker, machines))
    for rule in _all_ingress(stack):
        if rule.targets(stack) & servers and any(map(rule.covers, _ETCD_PORTS)):
            sources = [str(each) for each in rule.ranges]
            sources += ["the workers"] if rule.source_groups(stack) & workers else []
            yield from ((rule.resource, f"etcd is open to {source}") for source in sources)


@resource_rule(
    remedy="put the group into Private spec.subnets, or set spec.associatePublicIp to false",
    level="advisory",
)
def public_control_plane(resource: Resource) -> Iterator[str]:
    """With a public address, one wrong firewall rule exposes the cluster's keys."""
    if resource.kind in MACHINES and is_control_plane(resource):
        holders = [resource.inputs, *resource.each("networkInterfaces")]
        if any(is_on(each.get("associatePublicIpAddress")) for each in holders):
            yield "control-plane machines get public addresses"


@resource_rule(remedy="block public access; only spec.serviceAccountIssuerDiscovery needs any")
def public_bucket(resource: Resource) -> Iterator[str]:
    """A cluster's bucket holds its keys and backups."""
    if resource.kind in ("aws:s3:Bucket", "aws:s3:BucketAcl", "aws:s3:BucketAclV2"):
        grants = resource.each("grants") + resource.each("accessControlPolicy", "grants")
        uris = (str((grant.get("grantee") or grant).get("uri")) for grant in grants)
        if resource.get("acl") in _PUBLIC_ACLS or any("/groups/global/" in uri for uri in uris):
            yield "the bucket's ACL is public"
    if resource.kind in ("aws:s3:Bucket", "aws:s3:BucketPolicy"):
        for statement in listed(parsed(resource.get("policy")).get("Statement")):
            principal = statement.get("Principal")
            anyone = "*" in listed(
                principal.get("AWS") if isinstance(principal, dict) else principal
            )
            if anyone and statement.get("Effect") == "Allow" and not statement.get("Condition"):
                yield "the bucket's policy lets anyone in"
    if resource.kind == "aws:s3:BucketPublicAccessBlock":
        off = [key for key in _PUBLIC_ACCESS_SWITCHES if is_off(resource.get(key))]
        yield from [f"public access is not blocked: {', '.join(off)} must be on"] if off else []


def _all_ingress(stack: Stack) -> Iterator[Ingress]:
    return (rule for resource in stack for rule in ingress_of(resource))


def _groups(stack: Stack, machines: Iterable[Resource]) -> set[str]:
    return {group for each in machines for group in groups_of_machines(stack, each)}
