"""What machines download, and extra user data."""

from typing import Annotated, ClassVar, Literal

from pulumi_kops.spec.base import Model
from pulumi_kops.spec.states import States, unsupported
from pulumi_kops.spec.values import Name, matching


class Assets(Model):
    file_repository: (
        Annotated[str, matching(r"(https?|s3)://\S+", "a URL", "https://HOST/PATH")] | None
    ) = None
    """A mirror that serves each release file under the path of its original URL."""

    states: ClassVar[States] = unsupported("containerProxy containerRegistry")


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
