"""Where a cluster is and how to reach its account. Stacks store this, so fields are only added."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Stored(BaseModel):
    """Reads Pulumi's camelCase and Python's snake_case, and skips what a newer version added."""

    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, populate_by_name=True, hide_input_in_errors=True
    )


class AssumedRole(Stored):
    role_arn: str | None = None
    session_name: str | None = None
    external_id: str | None = None
    source_identity: str | None = None
    policy: str | None = None
    policy_arns: list[str] = []
    tags: dict[str, str] = {}
    transitive_tag_keys: list[str] = []


class WebIdentity(Stored):
    role_arn: str | None = None
    session_name: str | None = None
    web_identity_token: str | None = Field(default=None, repr=False)
    web_identity_token_file: str | None = None


class AwsAccess(Stored):
    """The settings of Pulumi's AWS provider that decide who calls AWS, and where."""

    profile: str | None = None
    access_key: str | None = None
    secret_key: str | None = Field(default=None, repr=False)
    token: str | None = Field(default=None, repr=False)
    shared_config_files: list[str] = []
    shared_credentials_files: list[str] = []
    assume_role_with_web_identity: WebIdentity | None = None
    assume_roles: list[AssumedRole] = []
    sts_region: str | None = None
    endpoints: list[dict[str, str | None]] = []
    https_proxy: str | None = Field(default=None, repr=False)
    custom_ca_bundle: str | None = None
    s3_use_path_style: bool | None = None
    use_fips_endpoint: bool | None = None
    use_dualstack_endpoint: bool | None = None


class GroupPolicy(Stored):
    """A group's role, and its `rollingUpdate`."""

    role: str
    max_surge: str | None = None
    max_unavailable: str | None = None
    drain_and_terminate: bool = True
    autoscaled: bool = False
    launched_by: str | None = None
    """The controller that starts and replaces its machines, if it has no Auto Scaling group."""


class EtcdLayout(Stored):
    members: dict[str, str]
    """Each member's instance group."""
    backup_store: str | None = None
    backup_interval: float = 900


class TakeoverStage(Stored):
    """How far a cluster has moved from kOps, as its stack declares."""

    stage: str
    next: str | None = None
    """None at the last stage."""
    moved_groups: list[str]
    kept_addons: list[str]


class Settings(Stored):
    """What operations need of the spec and of the user's options. Times are in seconds."""

    kubernetes_version: str = ""
    recommended_version: str | None = None
    """The channel's advice, if it is newer."""
    groups: dict[str, GroupPolicy] = {}
    node_group: str | None = None
    """Set in a `NodeGroup`'s own steps, to which the rest of the cluster is somebody else's."""
    etcd: dict[str, EtcdLayout] = {}
    own_pod_network: bool = False
    """The user installs the pod network, and until then no node can be Ready."""
    load_balanced: bool = True
    interruption_queue: str | None = None
    """Its name, if the termination handler reads one."""
    discovery_store: str | None = None
    """Where the keys of service-account tokens are published."""
    takeover: TakeoverStage | None = None
    """Unset once nothing of kOps is left."""
    asleep: bool = False
    groups_at_once: int = 1
    health_timeout: float = 900
    drain_timeout: float = 900
    settle_time: float = 10


class AccountHandle(Stored):
    """What is known of a cluster before any of it exists."""

    name: str
    region: str
    account_id: str
    access: AwsAccess = AwsAccess()


class ClusterHandle(AccountHandle):
    """All that an operation needs to find a cluster."""

    bucket: str
    endpoint: str = ""
    """The API's URL, on a port that accepts client certificates. The sweep has none."""
    settings: Settings = Settings()
    stack_credentials_expire: datetime | None = None
    """Not stored, but read from the stack's kubeconfig."""
