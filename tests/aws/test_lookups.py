import pulumi_aws
import pytest

from pulumi_kops import Cluster
from pulumi_kops.errors import KopsError
from tests.planning import example
from tests.policy.support import previewed

TOKEN = "aws:index/getRegion:getRegion"


def declare_while_raising(monkeypatch, error):
    def refuse(**_):
        raise error

    monkeypatch.setattr(pulumi_aws, "get_region", refuse)
    previewed(lambda: Cluster("dev", example()))


def test_a_providers_refusal_is_told_without_a_traceback(monkeypatch):
    said = f"invoke of {TOKEN} failed: invocation of {TOKEN} returned an error: no credentials"

    with pytest.raises(KopsError, match=r"^the AWS provider cannot answer: no credentials$"):
        declare_while_raising(monkeypatch, Exception(said))


def test_a_fault_in_the_code_keeps_its_traceback(monkeypatch):
    with pytest.raises(TypeError):
        declare_while_raising(monkeypatch, TypeError())
