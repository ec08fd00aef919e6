"""The table of gates, for the minors that conda-forge has no build of."""

import pytest

from pulumi_kops.spec.machine.features import feature_gates
from tests.settings import binaries
from tests.upstream.build import built_programs

pytestmark = pytest.mark.upstream


@pytest.mark.parametrize("minor", [35, 36])
def test_the_gates_are_those_of_our_table(minor):
    [programs] = built_programs().glob(f"kubernetes-1.{minor}-*")

    assert binaries.feature_gates(programs) == feature_gates(minor)
