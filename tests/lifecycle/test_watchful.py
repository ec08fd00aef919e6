"""Which diffs look at the living cluster."""

import pytest

from pulumi_kops.lifecycle import guard, node_groups, rolls, sleep
from pulumi_kops.takeover import steps
from tests.lifecycle.test_steps import before, no_real_account  # noqa: F401


class Looked(BaseException):
    pass


@pytest.fixture(autouse=True)
def looking_is_noticed(monkeypatch):
    def look(_):
        raise Looked

    for module in (node_groups, rolls, sleep, steps):
        monkeypatch.setattr(module, "connected", look)
    monkeypatch.setattr(guard, "signed_in", look)


@pytest.mark.parametrize(
    ("kind", "inputs_of"),
    [
        (guard.ChangeGuardProvider, "ChangeGuard"),
        (rolls.ControlPlaneRollProvider, "ControlPlaneRoll"),
        (rolls.WorkerRollProvider, "WorkerRoll"),
        (node_groups.NodeGroupRollProvider, "WorkerRoll"),
        (sleep.SleepProvider, "WorkerRoll"),
        (steps.MoveProvider, "ControlPlaneRoll"),
    ],
)
def test_a_refresh_does_not_look_and_the_update_after_it_does(before, kind, inputs_of):  # noqa: F811
    provider, state = kind(), before.one(inputs_of)

    provider.read("id", state)
    assert not provider.diff("id", state, state).changes

    provider.check(state, state)
    provider.read("id", state)  # of a second cluster, under an engine that refreshes as it goes
    with pytest.raises(Looked):
        provider.diff("id", state, state)
