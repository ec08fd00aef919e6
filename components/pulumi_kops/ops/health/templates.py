"""What a version of a launch template makes of a machine."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pulumi_kops.agent import paths
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import Account, ignoring, tags_of

# EC2 gives these to every machine that it launches from a template.
_ID_TAG, _VERSION_TAG = "aws:ec2launchtemplate:id", "aws:ec2launchtemplate:version"
_GONE = ("InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateId.VersionNotFound")
_AGENT_FILES = (paths.BOOT, paths.BOOTSTRAP, f"{paths.UNITS}/{paths.AGENT_UNIT}")
_AGENT_FILE = re.compile(
    rf'"path": "({"|".join(map(re.escape, _AGENT_FILES))})",\s*"content": ("(?:[^"\\]|\\.)*")'
)


@dataclass(frozen=True)
class Template:
    id: str
    version: int
    data: Mapping[str, Any] = field(repr=False)

    @cached_property
    def tags(self) -> dict[str, str]:
        """Those that it gives a machine."""
        kinds = self.data.get("TagSpecifications", [])
        return next((tags_of(each) for each in kinds if each["ResourceType"] == "instance"), {})

    @cached_property
    def traits(self) -> dict[str, str]:
        """Its settings, without tags and the agent, since a change of those rolls no machine."""
        said = {**self.data, "UserData": without_agent(self.data.get("UserData", ""))}
        said.pop("TagSpecifications", None)
        return {key: text for key, value in said.items() if (text := _canonical(value))}

    def differences(self, other: "Template") -> list[str]:
        ours, theirs = self.traits, other.traits
        return sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key))


class Templates:
    """Asks once for each numbered version, since those never change."""

    def __init__(self, aws: Account) -> None:
        self._aws = aws
        self._known: dict[tuple[str, str], Template | None] = {}

    def forget_what_may_change(self) -> None:
        self._known = {key: each for key, each in self._known.items() if each and key[1].isdigit()}

    def of_group(self, described: Any) -> Template | None:
        launched = launched_by(described)
        return self._get(*launched) if launched else None

    def of_machine(self, tags: Mapping[str, str]) -> Template | None:
        """None once its template has been deleted."""
        return self._get(tags[_ID_TAG], tags[_VERSION_TAG]) if _ID_TAG in tags else None

    def _get(self, id_: str, version: str) -> Template | None:
        if (id_, version) not in self._known:
            self._known[id_, version] = None
            with ignoring(*_GONE):
                for each in self._aws.ec2.describe_launch_template_versions(
                    LaunchTemplateId=id_, Versions=[version]
                )["LaunchTemplateVersions"]:
                    found = Template(id_, each["VersionNumber"], each["LaunchTemplateData"])
                    self._known[id_, version] = found
        return self._known[id_, version]


def launched_by(group: Any) -> tuple[str, str] | None:
    """The id and the version of an Auto Scaling group's launch template."""
    mixed = (group.get("MixedInstancesPolicy") or {}).get("LaunchTemplate", {})
    used = mixed.get("LaunchTemplateSpecification") or group.get("LaunchTemplate")
    return (used["LaunchTemplateId"], used.get("Version", "$Default")) if used else None


def origin_of(tags: Mapping[str, str], machine: str) -> tuple[str, str]:
    """Equal for machines of one template version. One without a template equals no other."""
    return tags.get(_ID_TAG, machine), tags.get(_VERSION_TAG, machine)


def without_agent(encoded: str) -> str:
    """User data, given in base64, without the parts that change with every release."""

    def kept(file: re.Match[str]) -> str:
        if file[1] == paths.BOOT:
            with contextlib.suppress(ValueError):  # a transform may have left anything there
                # The revision stands for the config, whose text also changes with unset fields.
                return _canonical(json.loads(json.loads(file[2])) | {"agent": "", "config": ""})
            return file[0]
        return file[1]

    return _AGENT_FILE.sub(kept, inventory.unpacked(encoded))


def _canonical(value: Any) -> str:
    """Order means nothing, and providers differ in whether they send what is off or empty."""
    if isinstance(value, Mapping):
        parts = [f"{key}={text}" for key, each in value.items() if (text := _canonical(each))]
    elif isinstance(value, list):
        parts = list(filter(None, map(_canonical, value)))
    else:
        return str(value or "")
    return f"({','.join(sorted(parts))})" if parts else ""
