import pytest

from pulumi_kops.node.downloads import CHECKSUMS_VARIABLE
from pulumi_kops.node.repository import REPOSITORY_VARIABLE


@pytest.fixture(autouse=True)
def _no_repository(monkeypatch):
    for name in (CHECKSUMS_VARIABLE, REPOSITORY_VARIABLE):
        monkeypatch.delenv(name, raising=False)
