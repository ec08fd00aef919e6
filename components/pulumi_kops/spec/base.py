"""What every model of the spec shares."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """Part of a kOps document: kOps' keys in YAML, snake_case in Python."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
    )


class Present(Model):
    """A block that says something by being there, such as `dns: {}`."""


def key(name: str) -> Any:
    """The YAML key of a field, where it is not the field's name in camel case."""
    return Field(alias=name)
