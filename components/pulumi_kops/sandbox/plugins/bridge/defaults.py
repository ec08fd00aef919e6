"""Inputs that Pulumi's AWS provider fills in and Terraform's does not: names, descriptions."""

from pulumi_kops.sandbox.plugins.bridge.binding import Binding
from pulumi_kops.sandbox.plugins.provider import Urn, auto_name
from pulumi_kops.sandbox.plugins.values import Properties

_DEFAULTED = "__defaults"
_NAME_PROPERTY = {
    "aws_key_pair": "keyName",
    "aws_s3_bucket": "bucket",
    "aws_s3_bucket_object": "key",
    "aws_s3_object": "key",
}
_CONSTANTS = {
    "aws_route53_zone": {"comment": "Managed by Pulumi"},
    "aws_security_group": {"description": "Managed by Pulumi"},
}


def with_defaults(
    binding: Binding, urn: Urn, olds: Properties, news: Properties, seed: bytes
) -> Properties:
    defaults: Properties = dict(_CONSTANTS.get(binding.name, {}))
    key = _name_property(binding)
    if key and f"{key}Prefix" not in news:
        fresh = urn.name if key == "key" else auto_name(urn.name, seed, digits=7)
        # The engine sends no `olds` when it checks a replacement, which so gets a new name.
        defaults[key] = olds.get(key, fresh) if key in olds.get(_DEFAULTED, []) else fresh
    used = {name: value for name, value in defaults.items() if news.get(name) is None}
    return news | used | {_DEFAULTED: sorted(used)}


def has_explicit_name(binding: Binding, news: Properties) -> bool:
    """Pulumi's provider then deletes before it replaces, even if the name changes."""
    key = _name_property(binding)
    return key in news and key not in news.get(_DEFAULTED, [])


def _name_property(binding: Binding) -> str:
    if binding.name in _NAME_PROPERTY:
        return _NAME_PROPERTY[binding.name]
    field = binding.schema.fields.get("name")
    return "name" if binding.name.startswith("aws_") and field and field.settable else ""
