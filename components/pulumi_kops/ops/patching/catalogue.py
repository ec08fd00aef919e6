"""Machine images as EC2 lists them, and the newest build of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, Self

from pulumi_kops.ops.batching import batches
from pulumi_kops.spec.image_builds import built_on, family_of

if TYPE_CHECKING:
    from mypy_boto3_ec2 import EC2Client

_MOST_FILTER_VALUES = 150


@dataclass(frozen=True)
class Build:
    id: str
    name: str
    owner: str
    architecture: str
    products: frozenset[str]
    """All sellers in the Marketplace share one owner, and only these tell them apart."""
    created: str
    withdrawn: bool
    """Deprecated, or not yet or no longer available."""

    @classmethod
    def described(cls, image: Any) -> Self:
        ends = image.get("DeprecationTime")
        return cls(
            id=image["ImageId"],
            name=image.get("Name", ""),
            owner=image["OwnerId"],
            architecture=image.get("Architecture", ""),
            products=frozenset(each["ProductCodeId"] for each in image.get("ProductCodes", ())),
            created=image.get("CreationDate", ""),
            withdrawn=image["State"] != "available"
            or bool(ends and datetime.fromisoformat(ends) <= datetime.now(UTC)),
        )

    @property
    def built(self) -> date | None:
        return built_on(self.name, self.created)

    @property
    def rank(self) -> tuple[date, str]:
        return self.built or date.min, self.created

    def is_like(self, other: "Build") -> bool:
        ours, theirs = (
            (b.owner, b.architecture, b.products, family_of(b.name)) for b in (self, other)
        )
        return ours == theirs


class Catalogue:
    """Asks once for all ids, and once for each family of images."""

    def __init__(self, ec2: "EC2Client") -> None:
        self._ec2 = ec2
        self._named: dict[tuple[str, str], list[Build]] = {}

    def by_id(self, ids: Iterable[str]) -> dict[str, Build]:
        """Leaves out those that are gone. It uses a filter, as `ImageIds` would fail on them."""
        return {
            build.id: build
            for some in batches(sorted(set(ids)), _MOST_FILTER_VALUES)
            for build in self._ask("image-id", some)
        }

    def named(self, owner: str, pattern: str) -> list[Build]:
        """Anyone may publish an image of any name, so no search goes without an owner."""
        if (owner, pattern) not in self._named:
            self._named[owner, pattern] = self._ask("name", [pattern], Owners=[owner])
        return self._named[owner, pattern]

    def newest(self, build: Build) -> Build | None:
        """`build` itself if none is newer, and None if its name does not tell its family."""
        if not (family := family_of(build.name)):
            return None
        others = self.named(build.owner, family.pattern)
        offered = (each for each in others if each.is_like(build) and not each.withdrawn)
        return max((build, *offered), key=lambda each: each.rank)

    def _ask(self, field: str, values: list[str], **whose: Any) -> list[Build]:
        found = self._ec2.describe_images(
            Filters=[{"Name": field, "Values": values}], IncludeDeprecated=True, **whose
        )
        return [Build.described(each) for each in found["Images"]]
