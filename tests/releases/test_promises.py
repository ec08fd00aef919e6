import gzip

import pytest

from pulumi_kops.sandbox.session import open_sandbox
from tests.releases.record import FOLDER, SURFACE, prod_stack
from tests.releases.surface import surface

# It is meant to be replaced once it is half a year old.
RENEWED = {"tls:index/locallySignedCert:LocallySignedCert::prod-keys-admin"}


def test_nothing_public_disappears():
    assert sorted(set(SURFACE.read_text().splitlines()) - set(surface())) == []


def test_nothing_becomes_public_by_accident():
    added = sorted(set(surface()) - set(SURFACE.read_text().splitlines()))

    assert added == [], "if these are meant, run `python -m tests.releases.record surface`"


@pytest.mark.engine
@pytest.mark.parametrize(
    "state", sorted(FOLDER.glob("*/prod.json.gz")), ids=lambda p: p.parent.name
)
def test_upgrading_the_package_replaces_and_deletes_nothing(state, tmp_path):
    (tmp_path / "state.json").write_bytes(gzip.decompress(state.read_bytes()))
    with open_sandbox() as sandbox:  # of its own, since other tests use the name `prod`
        stack = prod_stack(sandbox, state.parent)
        stack.pulumi("stack", "import", f"--file={tmp_path / 'state.json'}")

        steps = stack.preview()

    assert "aws:ec2/vpc:Vpc::prod-network-vpc" not in steps.get("create", ())
    harmful = {op: names - RENEWED for op, names in steps.items() if op not in ("create", "update")}
    assert {op: names for op, names in harmful.items() if names} == {}
