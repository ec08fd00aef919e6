"""Signs in to AWS with the settings of the stack's AWS provider."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import botocore.session
from botocore.config import Config
from botocore.credentials import (
    CredentialProvider,
    CredentialResolver,
    DeferredRefreshableCredentials,
)
from botocore.loaders import Loader, create_loader

from pulumi_kops.ops.access.handle import AssumedRole, AwsAccess, WebIdentity

if TYPE_CHECKING:
    from mypy_boto3_sts import STSClient

SESSION_NAME = "pulumi-kops"
# What the provider's `endpoints` may call a service, besides its name in botocore
_ENDPOINT_ALIASES = {
    "elb": ["elasticloadbalancing"],
    "elbv2": ["elasticloadbalancingv2"],
    "logs": ["cloudwatchlogs", "cloudwatchlog"],
    "s3": ["s3api"],
}
_CONNECTING = threading.RLock()  # threads may share botocore's clients, but not their making


class Session:
    def __init__(self, access: AwsAccess, region: str) -> None:
        self._access, self._region = access, region
        self._clients: dict[str, object] = {}
        session = _new_session(access.profile)
        for variable, files in [
            ("config_file", access.shared_config_files),
            ("credentials_file", access.shared_credentials_files),
        ]:
            if files:
                session.set_config_variable(variable, files[-1])
        if access.access_key and access.secret_key:
            session.set_credentials(access.access_key, access.secret_key, access.token)
        elif identity := access.assume_role_with_web_identity:
            session = self._assuming(session, lambda sts: _present_token(sts, identity))
        for role in access.assume_roles:
            if role.role_arn:
                session = self._assuming(session, _assumer(role))
        self._session = session
        self.account_id = self._sts(session).get_caller_identity()["Account"]

    def client(self, service: str) -> object:
        if service not in self._clients:
            self._clients[service] = self._connect(self._session, service)
        return self._clients[service]

    def _assuming(
        self, source: botocore.session.Session, assume: Callable[["STSClient"], Any]
    ) -> botocore.session.Session:
        session = _new_session()
        provider = _RenewedRole(lambda: assume(self._sts(source)))
        session.register_component("credential_provider", CredentialResolver([provider]))
        return session

    def _sts(self, session: botocore.session.Session) -> "STSClient":
        return cast("STSClient", self._connect(session, "sts"))

    def _connect(self, session: botocore.session.Session, service: str) -> object:
        access = self._access
        names = [service, *_ENDPOINT_ALIASES.get(service, [])]
        urls = [url for each in access.endpoints for name in names if (url := each.get(name))]
        config = Config(
            retries={"mode": "standard", "max_attempts": 10},
            proxies={"https": access.https_proxy} if access.https_proxy else None,
            s3={"addressing_style": "path"} if access.s3_use_path_style else None,
            use_fips_endpoint=access.use_fips_endpoint,
            use_dualstack_endpoint=access.use_dualstack_endpoint,
        )
        with _CONNECTING:
            return session.create_client(
                service,
                region_name=(service == "sts" and access.sts_region) or self._region,
                endpoint_url=urls[0] if urls else None,
                verify=access.custom_ca_bundle,
                config=config,
            )


def read_descriptions(*services: str) -> None:
    """What making their clients would read first. It needs no credentials, and calls nothing."""
    for service in services:
        for kind in ("service-2", "endpoint-rule-set-1"):
            with _CONNECTING:
                _loader(None).load_service_model(service, kind, api_version=None)


def _new_session(profile: str | None = None) -> botocore.session.Session:
    session = botocore.session.Session(profile=profile)
    session.lazy_register_component(
        "data_loader", lambda: _loader(session.get_config_variable("data_path"))
    )
    return session


@functools.cache
def _loader(path: str | None) -> Loader:
    """One for all sessions, since reading the descriptions of AWS's APIs is most of their cost."""
    return create_loader(path)


class _RenewedRole(CredentialProvider):
    """A roll can outlast a role's session."""

    METHOD = "assume-role"

    def __init__(self, assume: Callable[[], Any]) -> None:
        self._assume = assume

    def load(self) -> Any:
        return DeferredRefreshableCredentials(self._fetch, self.METHOD)

    def _fetch(self) -> dict[str, str]:
        issued = self._assume()["Credentials"]
        return {
            "access_key": issued["AccessKeyId"],
            "secret_key": issued["SecretAccessKey"],
            "token": issued["SessionToken"],
            "expiry_time": issued["Expiration"].isoformat(),
        }


def _assumer(role: AssumedRole) -> Callable[["STSClient"], Any]:
    arguments: dict[str, Any] = {
        "RoleArn": role.role_arn,
        "RoleSessionName": role.session_name or SESSION_NAME,
        "ExternalId": role.external_id,
        "SourceIdentity": role.source_identity,
        "Policy": role.policy,
        "PolicyArns": [{"arn": arn} for arn in role.policy_arns],
        "Tags": [{"Key": key, "Value": value} for key, value in role.tags.items()],
        "TransitiveTagKeys": role.transitive_tag_keys,
    }
    return lambda sts: sts.assume_role(**{key: v for key, v in arguments.items() if v})


def _present_token(sts: "STSClient", identity: WebIdentity) -> Any:
    file = identity.web_identity_token_file
    return sts.assume_role_with_web_identity(
        RoleArn=identity.role_arn or "",
        RoleSessionName=identity.session_name or SESSION_NAME,
        WebIdentityToken=Path(file).read_text() if file else identity.web_identity_token or "",
    )
