"""Pins the AWS provider to the mock, whatever the Pulumi program configures."""

import os
from typing import Any

from pulumi_kops.sandbox.plugins.provider import ProviderError
from pulumi_kops.sandbox.plugins.terraform.schema import Collection, Object
from pulumi_kops.sandbox.settings import ACCESS_KEY, Settings

_FROM_PROGRAM = ("default_tags", "ignore_tags")


def provider_environment(settings: Settings) -> dict[str, str]:
    # The provider's switch for replaying its own tests skips its waiters' sleeps. It needs both
    # variables, though nothing is read from the path.
    replay = {"VCR_MODE": "REPLAY_ONLY", "VCR_PATH": os.devnull}
    return settings.aws_environment() | replay


def region_of(config: dict[str, Any]) -> str:
    region = config["region"] or os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")
    if not region:
        raise ProviderError("missing region information: run `pulumi config set aws:region NAME`")
    return region


def pin_config(schema: Object, config: dict[str, Any], endpoint: str) -> dict[str, Any]:
    endpoints = schema.fields["endpoints"].type
    assert isinstance(endpoints, Collection)
    assert isinstance(endpoints.element, Object)
    return {
        **{name: field.absent() for name, field in schema.fields.items()},
        **{name: config[name] for name in _FROM_PROGRAM},
        "region": region_of(config),
        "access_key": ACCESS_KEY,
        "secret_key": ACCESS_KEY,
        "endpoints": [dict.fromkeys(endpoints.element.fields, endpoint)],
        # Some clients (S3 Control) prefix the endpoint's host name. With the mock as the proxy,
        # those requests reach it too, and no host name is ever looked up.
        "http_proxy": endpoint,
        "https_proxy": endpoint,
        "max_retries": 2,
        "s3_use_path_style": True,
        "skip_metadata_api_check": "true",
    }
