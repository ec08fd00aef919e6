"""Kinds of values that several add-ons have."""

from typing import Annotated

from pulumi_kops.spec.values import matching

Image = Annotated[str, matching(r"\w[\w./:@-]*", "an image", "registry.example.com/name:v1.2.3")]
Tag = Annotated[str, matching(r"\w[\w.-]{0,62}", "an image's tag", "v1.2.3")]
Registry = Annotated[str, matching(r"\w[\w./:-]*", "a registry", "registry.example.com")]
Word = Annotated[str, matching(r"[+-]?\w[\w.,;:=|/-]*", "a single word", "drop")]
