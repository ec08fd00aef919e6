"""Where a cluster is and how to reach its account. Stacks store this, so fields are only added."""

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
    web_identity_token: str | None = Field(None, repr=False)
    web_identity_token_file: str | None = None


class AwsAccess(Stored):
    """The settings of Pulumi's AWS provider that decide who calls AWS, and where."""

    profile: str | None = None
    access_key: str | None = None
    secret_key: str | None = Field(None, repr=False)
    token: str | None = Field(None, repr=False)
    shared_config_files: list[str] = []
    shared_credentials_files: list[str] = []
    assume_role_with_web_identity: WebIdentity | None = None
    assume_roles: list[AssumedRole] = []
    sts_region: str | None = None
    endpoints: list[dict[str, str | None]] = []
    https_proxy: str | None = Field(None, repr=False)
    custom_ca_bundle: str | None = None
    s3_use_path_style: bool | None = None
    use_fips_endpoint: bool | None = None
    use_dualstack_endpoint: bool | None = None


class ClusterHandle(Stored):
    """All that an operation needs to find a cluster."""

    name: str
    region: str
    account_id: str
    bucket: str
    endpoint: str
    """The API's URL, on a port that accepts client certificates."""
    access: AwsAccess = AwsAccess()
