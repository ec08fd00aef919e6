"""Who may act as whom."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from pulumi_kops import layout
from pulumi_kops.iam import Statement
from pulumi_kops.policy.clusters import MACHINES, as_machines, is_worker, node_config
from pulumi_kops.policy.resources import UNKNOWN, Resource, Stack, listed, parsed
from pulumi_kops.policy.rule import Findings, Options, resource_rule, stack_rule

_ROLE = "aws:iam:Role"
_POLICY = "aws:iam:Policy"
_ROLE_POLICY = "aws:iam:RolePolicy"
_ATTACHMENT = "aws:iam:RolePolicyAttachment"
_DOCUMENT_HOLDERS = (_POLICY, _ROLE_POLICY, "aws:iam:UserPolicy", "aws:iam:GroupPolicy")
_ALMIGHTY = ("AdministratorAccess", "PowerUserAccess", "IAMFullAccess")
_READ_ALL_OF_S3 = (*_ALMIGHTY[:2], "ReadOnlyAccess", "AmazonS3FullAccess", "AmazonS3ReadOnlyAccess")


@resource_rule(remedy="remove `optional` from spec.instanceMetadata.httpTokens")
def imds_v1(resource: Resource) -> Iterator[str]:
    """Without session tokens, any request forgery in a pod yields the machine's credentials."""
    resource = as_machines(resource)
    tokens, endpoint = (
        resource.get("metadataOptions", key) for key in ("httpTokens", "httpEndpoint")
    )
    if resource.kind in MACHINES and endpoint != "disabled" and tokens not in ("required", UNKNOWN):
        yield "the metadata service does not require tokens"


class HopLimit(Options):
    most_hops: int = 2


@resource_rule(
    remedy="lower spec.instanceMetadata.httpPutResponseHopLimit, and give pods roles of their own"
)
def imds_hop_limit(resource: Resource, options: HopLimit) -> Iterator[str]:
    """Two hops take the machine's credentials to its pods, and more can take them further."""
    resource = as_machines(resource)
    hops, endpoint = (
        resource.get("metadataOptions", key) for key in ("httpPutResponseHopLimit", "httpEndpoint")
    )
    serves = resource.kind in MACHINES and endpoint != "disabled"
    if serves and isinstance(hops, int | float) and hops > options.most_hops:
        yield f"the metadata service has a hop limit of {hops:.0f}, above {options.most_hops}"


@resource_rule(remedy="name each action in spec.additionalPolicies or spec.externalPolicies")
def wildcard_iam(resource: Resource) -> Iterator[str]:
    """A wildcard grants more than anyone reviewed, and grows as AWS adds actions."""
    for statement in _statements(resource):
        if statement.get("Effect") == "Allow":
            actions = listed(statement.get("Action"))
            wild = [action for action in actions if str(action).rpartition(":")[2] == "*"]
            wild += ["everything but its NotAction"] if "NotAction" in statement else []
            yield from (f"a statement allows {each}" for each in wild)
    yield from (f"{name} is attached" for name in _managed(resource) if name in _ALMIGHTY)


@stack_rule(
    remedy="limit S3 in spec.additionalPolicies.node to your own buckets, and give the roles "
    "different spec.iam.profile"
)
def worker_reads_secrets(stack: Stack) -> Findings:
    """Whoever reads the cluster's keys is its administrator, for good."""
    stored = (
        each for each in stack.of("aws:s3:BucketObjectv2") if each.get("key") == layout.KEYS_KEY
    )
    keys = [f"{each.get('bucket')}/{layout.KEYS_KEY}" for each in stored]
    roles = {
        role.urn: role
        for machines in filter(is_worker, stack.of(*MACHINES))
        for profile in stack.sources(machines, "iamInstanceProfile", "aws:iam:InstanceProfile")
        for role in stack.sources(profile, "role", _ROLE)
    }
    for role in roles.values():
        statements = list(_statements_of_role(stack, role))
        for key in keys:
            if {each.get("Effect") for each in statements if _reads(each, key)} == {"Allow"}:
                yield role, f"workers can read s3://{key}"


@resource_rule(
    remedy="remove spec.kubelet.anonymousAuth, and AlwaysAllow from spec.kubelet.authorizationMode "
    "and spec.kubeAPIServer.authorizationMode"
)
def missing_authorization(resource: Resource) -> Iterator[str]:
    """Anyone who reaches the port can then run commands in any pod."""
    config = node_config(resource)
    kubelet = config.get("kubelet", {}).get("config", {})
    if kubelet.get("authentication", {}).get("anonymous", {}).get("enabled"):
        yield "the kubelet takes anonymous requests"
    if kubelet.get("authorization", {}).get("mode") == "AlwaysAllow":
        yield "the kubelet allows every request"
    server = (config.get("controlPlane") or {}).get("clusterConfiguration", {}).get("apiServer", {})
    for flag in server.get("extraArgs", ()):
        if flag["name"] == "authorization-mode" and "AlwaysAllow" in flag["value"]:
            yield "the API server allows every request"


def _statements(resource: Resource) -> list[Statement]:
    documents = [resource.get("policy")] if resource.kind in _DOCUMENT_HOLDERS else []
    if resource.kind == _ROLE:
        documents = [each.get("policy") for each in resource.each("inlinePolicies")]
    return [each for document in documents for each in listed(parsed(document).get("Statement"))]


def _managed(resource: Resource) -> list[str]:
    """The names of the AWS-managed policies that it attaches."""
    arns = [resource.get("policyArn"), *resource.each("managedPolicyArns")]
    is_iam = resource.kind.startswith("aws:iam:")
    return [str(arn).rpartition("/")[2] for arn in arns if is_iam and ":aws:policy/" in str(arn)]


def _statements_of_role(stack: Stack, role: Resource) -> Iterator[Statement]:
    holders = [role]
    for each in stack.of(_ROLE_POLICY, _ATTACHMENT):
        named = role.get("name") not in (None, UNKNOWN) and each.get("role") == role.get("name")
        if named or role in stack.sources(each, "role", _ROLE):
            holders += [each, *stack.sources(each, "policyArn", _POLICY)]
    for holder in holders:
        yield from _statements(holder)
        if set(_managed(holder)) & set(_READ_ALL_OF_S3):
            yield {"Effect": "Allow", "Action": "s3:*", "Resource": "*"}


def _reads(statement: Statement, path: str) -> bool:
    def matches(element: str, value: str) -> bool:
        negated = f"Not{element}" in statement
        patterns = listed(statement.get(f"Not{element}" if negated else element))
        # Compares what follows `arn:<partition>:s3:::`, or the whole of an action.
        found = any(fnmatchcase(value, str(p).lower().rpartition(":::")[2]) for p in patterns)
        return found != negated

    may_not_apply = statement.get("Effect") == "Deny" and "Condition" in statement
    return matches("Action", "s3:getobject") and matches("Resource", path) and not may_not_apply
