"""The resources that an adoption does not import, since making them again harms nothing."""

_STEP = "pulumi-python:dynamic/kops:"
GUARD, KEY_GUARD = f"{_STEP}ChangeGuard", f"{_STEP}KeyGuard"
API_READY, UPKEEP = f"{_STEP}ApiReady", f"{_STEP}BucketUpkeep"
ISSUER_READY = f"{_STEP}IssuerReady"
ROLLS = CONTROL_PLANE_ROLL, WORKER_ROLL = f"{_STEP}ControlPlaneRoll", f"{_STEP}WorkerRoll"
KEY_PAIR = "aws:ec2/keyPair:KeyPair"
KUBERNETES_PROVIDER = "pulumi:providers:kubernetes"

_MADE_AGAIN = {
    # AWS takes the same call twice. An object's import would not bring its content.
    "aws:autoscaling/lifecycleHook:LifecycleHook",
    "aws:cloudwatch/eventTarget:EventTarget",
    "aws:cloudwatch/logMetricFilter:LogMetricFilter",
    "aws:ec2/tag:Tag",
    "aws:ec2/vpcDhcpOptionsAssociation:VpcDhcpOptionsAssociation",
    "aws:iam/rolePolicyAttachment:RolePolicyAttachment",
    "aws:s3/bucketObjectv2:BucketObjectv2",
    KEY_PAIR,
    # The stack's own credentials. The cluster's keys come with the ticket.
    "tls:index/certRequest:CertRequest",
    "tls:index/locallySignedCert:LocallySignedCert",
    "tls:index/privateKey:PrivateKey",
    "tls:index/selfSignedCert:SelfSignedCert",
    KUBERNETES_PROVIDER,
    # These live in the state alone.
    *(GUARD, KEY_GUARD, API_READY, ISSUER_READY, UPKEEP, *ROLLS),
    *(_STEP + step for step in ("EtcdRoom", "MetricsStart", "NodeGroupsGone")),
    *(_STEP + step for step in ("ObjectsApplied", "RunningTags", "Sweep")),
    *(_STEP + step for step in ("AddonHandover", "KopsLeftovers")),
}
REFUSED = {_STEP + step for step in ("Held", "NodeGroupGuard", "NodeGroupRoll", "Sleep")}
"""What leads to them is refused first: Karpenter, the former stack's NodeGroups, and sleep."""


def is_made_again(type_: str) -> bool:
    """A Kubernetes object is applied over the living one, which keeps its uid."""
    return type_ in _MADE_AGAIN or type_.startswith("kubernetes:")
