"""A cluster's folder in a kOps state store."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import yaml

from pulumi_kops.agent.protocol import split_url
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access.account import Account, explained, ignoring

CONFIG = "config"
CONFIG_MOVED_ASIDE = "config.before-pulumi-kops"
_LARGEST_FILE = 16 << 20


class Folder:
    def __init__(self, aws: Account, url: str) -> None:
        self.url = url.rstrip("/")
        self._aws = aws
        self._bucket, self._prefix = split_url(f"{self.url}/")

    def find(self, name: str) -> bytes | None:
        with explained(f"cannot read {self.url}/{name}"), ignoring("NoSuchKey", "NoSuchBucket"):
            found = self._aws.s3.get_object(Bucket=self._bucket, Key=self._prefix + name)
            if found["ContentLength"] > _LARGEST_FILE:
                raise self._damaged(name, f"it is larger than {_LARGEST_FILE >> 20} MiB")
            return found["Body"].read()
        return None

    def read(self, name: str) -> bytes:
        if (content := self.find(name)) is None:
            raise self._damaged(name, "it is missing")
        return content

    def document(self, name: str) -> Any:
        """Of a file in YAML or JSON that holds one mapping."""
        match self.documents(name, self.read(name)):
            case [dict(only)]:
                return only
        raise self._damaged(name, "it does not hold one document")

    def documents(self, name: str, content: bytes) -> list[Any]:
        try:
            return list(filter(None, yaml.safe_load_all(content)))
        except (yaml.YAMLError, RecursionError):  # the parser's message could quote a key
            raise self._damaged(name, "it is not YAML") from None

    def secret(self, name: str) -> str | None:
        """In base64."""
        content = self.find(name)
        try:
            return None if content is None else str(json.loads(content)["Data"])
        except (ValueError, LookupError, TypeError):
            raise self._damaged(name, "it is not a secret") from None

    def listing(self, folder: str) -> Iterator[tuple[str, datetime]]:
        """Each file below it, by its name in this folder, with the time when it was written."""
        with explained(f"cannot list {self.url}/{folder}"):
            for page in self._aws.s3.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + folder
            ):
                for each in page.get("Contents", []):
                    yield each["Key"].removeprefix(self._prefix), each["LastModified"]

    def rename(self, name: str, new_name: str) -> None:
        """Does nothing if it has been renamed already."""
        s3, source = self._aws.s3, self._prefix + name
        if (content := self.find(name)) is not None:
            s3.put_object(Bucket=self._bucket, Key=self._prefix + new_name, Body=content)
            s3.delete_object(Bucket=self._bucket, Key=source)

    def _damaged(self, name: str, how: str) -> KopsError:
        return KopsError(
            f"{self.url}/{name} is not as kOps leaves it: {how}. Fix: run `kops update cluster "
            "--yes`, or bring back the file's previous version in S3."
        )
