"""The mirror from which machines download, if the spec or the environment names one."""

import os
import re

from pulumi_kops.errors import KopsError
from pulumi_kops.masking import holds_login, masked

REPOSITORY_VARIABLE = "PULUMI_KOPS_FILE_REPOSITORY"
_URL = r"(https?|s3)://\S+"


def file_repository(stated: str | None) -> str | None:
    repository = stated or os.environ.get(REPOSITORY_VARIABLE)
    if repository and (holds_login(repository) or not re.fullmatch(_URL, repository)):
        raise KopsError(
            f"{REPOSITORY_VARIABLE}: {masked(repository)!r} is not a URL that machines can use. "
            "Fix: write https://HOST/PATH, without a password."
        )
    return repository or None
