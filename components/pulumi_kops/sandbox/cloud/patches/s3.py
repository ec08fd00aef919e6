"""Buckets."""

from typing import Any

import xmltodict
from moto.s3.responses import S3Response

from pulumi_kops.sandbox.cloud.patches import Method, around


@around(S3Response, "_bucket_response_put")
def _tag_bucket_on_creation(
    self: Any, original: Method, request: Any, bucket: str, query: Any
) -> Any:
    response = original(self, request, bucket, query)
    if self.body and not query:
        body = xmltodict.parse(self.body, force_list=["Tag"])["CreateBucketConfiguration"] or {}
        if tags := (body.get("Tags") or {}).get("Tag"):
            self.backend.put_bucket_tagging(bucket, {t["Key"]: t["Value"] or "" for t in tags})
    return response
