"""What machines download, and extra user data."""

from typing import Annotated, Literal

from pulumi_kops.spec.base import Model
from pulumi_kops.spec.values import Name, matching


class Assets(Model):
    file_repository: (
        Annotated[str, matching(r"(https?|s3)://\S+", "a URL", "https://HOST/PATH")] | None
    ) = None
    """A mirror that serves each release file under the path of its original URL."""
    container_proxy: str | None = None
    """Takes the place of each image's registry host."""
    container_registry: str | None = None
    """Holds every image, under its path with `-` for `/`."""


class UserData(Model):
    name: Name
    type: Literal[
        "text/x-shellscript",
        "text/cloud-config",
        "text/cloud-boothook",
        "text/cloud-config-archive",
        "text/part-handler",
        "text/upstart-job",
        "text/x-include-url",
        "text/x-include-once-url",
    ]
    content: str
