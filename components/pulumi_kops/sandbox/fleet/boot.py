"""Follows an instance's user data to its config and its cluster's keys, as the agent would."""

import base64
import json
from dataclasses import dataclass
from typing import Any

from pulumi_kops import layout
from pulumi_kops.sandbox.cloud.model import Instance


@dataclass(frozen=True)
class Boot:
    bucket: str
    config: dict[str, Any]  # `agent.config.NodeConfig`


def has_role(instance: Instance, *roles: str) -> bool:
    return any(layout.ROLE_TAG_PREFIX + layout.ROLE_SLUGS[role] in instance.tags for role in roles)


class Bucket:
    def __init__(self, s3: Any) -> None:
        self._s3 = s3
        self._boots: dict[str, Boot] = {}

    def boot_of(self, instance: Instance) -> Boot:
        if instance.user_data not in self._boots:
            self._boots[instance.user_data] = self._follow(instance)
        return self._boots[instance.user_data]

    def keys(self, boot: Boot) -> dict[str, str]:
        return self._read(Bucket=boot.bucket, Key=layout.KEYS_KEY)

    def _follow(self, instance: Instance) -> Boot:
        """Looks for the names of what exists, and so needs no parser for the user data."""
        text = base64.b64decode(instance.user_data).decode()
        for bucket in (entry["Name"] for entry in self._s3.list_buckets()["Buckets"]):
            if bucket not in text:
                continue
            listing = self._s3.get_paginator("list_object_versions")
            pages = listing.paginate(Bucket=bucket, Prefix=layout.CONFIG_PREFIX)
            for key, version in pages.search("Versions[].[Key, VersionId] || `[]`"):
                if key in text and version in text:
                    config = self._read(Bucket=bucket, Key=key, VersionId=version)
                    return Boot(bucket, config)
        raise LookupError(f"the user data of {instance.id} names no node config that exists")

    def _read(self, **location: str) -> dict[str, Any]:
        return dict(json.load(self._s3.get_object(**location)["Body"]))
