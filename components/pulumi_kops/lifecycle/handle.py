"""Hands the AWS provider's settings to dynamic resources, which no provider reaches."""

import json
from typing import Any

import pulumi

from pulumi_kops.ops.access.handle import AccountHandle, AwsAccess, ClusterHandle, Settings

_GET_RESOURCE = "pulumi:pulumi:getResource"
# Each setting, and whether it is a text
_TEXT = {str(each.alias): each.annotation == str | None for each in AwsAccess.model_fields.values()}


def account_handle(
    parent: pulumi.Resource, *, name: str, region: str, account_id: pulumi.Input[str]
) -> pulumi.Output[dict[str, Any]]:
    """An `AccountHandle` as plain data. It is a secret, since it may hold the provider's keys."""
    return _handle(AccountHandle, parent, name=name, region=region, account_id=account_id)


def cluster_handle(
    parent: pulumi.Resource,
    *,
    name: str,
    region: str,
    account_id: pulumi.Input[str],
    bucket: pulumi.Input[str],
    settings: Settings,
) -> pulumi.Output[dict[str, Any]]:
    """A `ClusterHandle` as plain data, still without its endpoint. It is a secret too."""
    return _handle(
        ClusterHandle,
        parent,
        name=name,
        region=region,
        account_id=account_id,
        bucket=bucket,
        settings=settings.model_dump(),
    )


def access_now(parent: pulumi.Resource) -> AwsAccess | None:
    """For the program's own calls to AWS. None while one of the provider's settings is unknown."""
    from pulumi_kops.references import awaited  # it brings the spec, which no provider needs

    if provider := parent.get_provider("aws:index:lookup"):
        # As an Output the whole answer is unknown while a new provider's id is.
        state = pulumi.runtime.invoke(_GET_RESOURCE, {"urn": provider.urn}).value["state"]
    else:
        state = awaited(_provider_settings(parent)).value
    settings = _decoded(state)
    return None if pulumi.contains_unknowns(settings) else AwsAccess(**settings)


def _handle(
    kind: type[AccountHandle], parent: pulumi.Resource, **fields: Any
) -> pulumi.Output[dict[str, Any]]:
    every = pulumi.Output.all(**fields, access=_provider_settings(parent).apply(_decoded))
    return pulumi.Output.secret(
        every.apply(lambda known: kind(**known).model_dump(exclude_none=True))
    )


def _provider_settings(parent: pulumi.Resource) -> pulumi.Output[dict[str, Any]]:
    if provider := parent.get_provider("aws:index:lookup"):
        # A provider object has no property for its roles or endpoints; the engine has them all.
        found = pulumi.runtime.invoke_output(_GET_RESOURCE, {"urn": provider.urn})
        return found.apply(lambda resource: dict(resource["state"]))
    return pulumi.Output.from_input({key: pulumi.runtime.get_config(f"aws:{key}") for key in _TEXT})


def _decoded(settings: dict[str, Any]) -> dict[str, Any]:
    """Providers keep every setting that is not a text as JSON."""
    return {
        key: json.loads(value) if isinstance(value, str) and not is_text else value
        for key, is_text in _TEXT.items()
        if (value := settings.get(key))
    }
