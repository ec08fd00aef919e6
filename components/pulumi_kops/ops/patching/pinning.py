"""From a spec's `image`, in any of its forms, to one that names the newest build and stays put."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.patching.catalogue import Build, Catalogue
from pulumi_kops.spec.image_builds import built_on, family_of
from pulumi_kops.spec.images import (
    EC2_ARCHITECTURES,
    Architecture,
    ImageId,
    NamedImage,
    parse_image,
)
from pulumi_kops.spec.regions import partition_of


class Unanswerable(Exception):
    def __init__(self, reason: str, fix: str, *, warning: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.fix, self.warning = reason, fix, warning


class Pin(NamedTuple):
    reference: str
    build: Build

    def __str__(self) -> str:
        named = self.build.name in self.reference
        return self.reference if named else f"{self.reference} ({self.build.name})"


class Pins:
    def __init__(
        self, client: Callable[[str], Any], region: str, references: Iterable[str]
    ) -> None:
        """`client` connects to a service. The ids among `references` are looked up together."""
        self._client, self._region = cache(client), region
        self._catalogue = Catalogue(self._client("ec2"))
        self._images = {each: parse_image(each, partition_of(region)) for each in references}
        self._ids = {
            reference: image.id if isinstance(image, ImageId) else self._value(image.parameter)
            for reference, image in self._images.items()
            if not isinstance(image, NamedImage)
        }
        self._builds = self._catalogue.by_id(filter(None, self._ids.values()))

    def newest(self, reference: str, architecture: Architecture) -> Pin:
        image = self._images[reference]
        if isinstance(image, NamedImage):
            return self._by_name(reference, image, EC2_ARCHITECTURES[architecture])
        if not (build := self._builds.get(self._ids[reference] or "")):
            raise self._missing(reference)
        if isinstance(image, ImageId):
            newest = self._successor(build)
            return Pin(newest.id, newest)
        # An undated parameter already names what its publisher recommends, so that is pinned.
        if built_on(image.parameter):
            build = self._successor(build)
        # A name tells reviewers and `check` the age, and holds in other regions.
        return Pin(f"{build.owner}/{build.name}" if family_of(build.name) else build.id, build)

    def _by_name(self, reference: str, image: NamedImage, architecture: str) -> Pin:
        moves = "*" in image.name or "?" in image.name
        family = None if moves else family_of(image.name)
        # By family where it has one, since the named build itself may have been withdrawn.
        listed = self._catalogue.named(image.owner, family.pattern if family else image.name)
        fitting = [each for each in listed if each.architecture == architecture]
        if family:
            own = [each for each in fitting if each.name == image.name]
            later = (each for each in fitting if family_of(each.name) == family)
            since = built_on(image.name)
            fitting = own or [b for b in later if since and b.rank[0] > since and not b.withdrawn]
        # The latest by creation date, as a preview would choose.
        if not (build := max(fitting, key=lambda each: each.created, default=None)):
            raise self._missing(reference)
        if not moves or family_of(build.name):
            build = self._successor(build)
        owner = reference.partition("/")[0] if "/" in reference else ""
        return Pin(
            f"{owner or 'self'}/{build.name}" if owner or "/" in build.name else build.name, build
        )

    def _successor(self, build: Build) -> Build:
        if not (newest := self._catalogue.newest(build)):
            raise Unanswerable(
                f"the name {build.name!r} has no date, so its successors cannot be told",
                "name the newest build yourself",
                warning=True,
            )
        return newest

    def _value(self, parameter: str) -> str | None:
        with ignoring("ParameterNotFound", "ParameterVersionNotFound"):
            answer = self._client("ssm").get_parameter(Name=parameter, WithDecryption=True)
            return str(answer["Parameter"]["Value"])
        return None

    def _missing(self, reference: str) -> Unanswerable:
        return Unanswerable(
            f"this account sees no image {reference} in {self._region}",
            "use the credentials that the stack is deployed with, or name another image",
        )
