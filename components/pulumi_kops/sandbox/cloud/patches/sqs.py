"""Queues."""

from typing import Any

from moto.sqs.models import Queue, SQSBackend

from pulumi_kops.sandbox.cloud.patches import Method, around, define


@define(Queue, "url")
def _url(self: Any, _request_url: Any) -> str:
    """The provider imports a queue by no other form. Clients only send it, to their endpoint."""
    return f"https://sqs.{self.region}.amazonaws.com/{self.account_id}/{self.name}"


@around(SQSBackend, "set_queue_attributes")
def _keep_the_policy(self: Any, original: Method, queue_name: str, attributes: Any) -> Any:
    """moto drops it whenever another attribute is set."""
    return original(self, queue_name, {"Policy": self.get_queue(queue_name).policy} | attributes)
