import io
from pathlib import Path
from types import SimpleNamespace

import pytest

from pulumi_kops.agent import control_plane, paths, protocol
from pulumi_kops.agent.errors import AgentError
from pulumi_kops.agent.etcd import backups
from pulumi_kops.agent.etcd.client import Status
from pulumi_kops.agent.protocol import SCHEDULED, BackupRequest, Snapshot
from pulumi_kops.agent.steps import Steps
from tests.agent.support import Clock, machine_of, sealed

HOUR, DAY = 3600, 86_400


def snapshot(taken, label=SCHEDULED):
    return Snapshot(taken, label, "1.34.3", "3.6.12")


def test_a_snapshots_name_says_all_about_it():
    taken = snapshot(1_800_000_000, "before-upgrade")

    assert taken.name == "20270115T080000Z_before-upgrade_k8s-1.34.3_etcd-3.6.12.db"
    assert Snapshot.parse(f"backups/main/{taken.name}") == taken
    assert Snapshot.parse("backups/main/notes.txt") is None


@pytest.mark.parametrize("size", [512, (1 << 20) - 16, 1 << 21])
def test_a_changed_or_shortened_snapshot_is_not_intact(size):
    whole = sealed(bytes(size))

    assert protocol.is_intact(io.BytesIO(whole))
    for damaged in (b"x" + whole[1:], whole[:-1], b"", sealed(b"")):
        assert not protocol.is_intact(io.BytesIO(damaged))


def test_snapshots_thin_out_with_age_as_the_days_go_by():
    requested, now = snapshot(75 * DAY + 1, "mine"), 100 * DAY
    kept = {requested}
    for day in range(100):
        kept |= {snapshot(day * DAY + quarter * 900) for quarter in range(96)}
        kept -= set(backups.expired(kept, (day + 1) * DAY, 30))

    ages = [now - each.taken for each in kept - {requested}]
    assert requested in kept
    assert sum(age < DAY for age in ages) == 95
    assert sum(DAY <= age < 7 * DAY for age in ages) == 6 * 24
    assert sorted(age // DAY for age in ages if age >= 7 * DAY) == list(range(7, 31))


def test_the_last_snapshot_never_expires():
    assert list(backups.expired([snapshot(0), snapshot(HOUR)], 1000 * DAY, 30)) == [snapshot(0)]


@pytest.fixture
def leader(moto, monkeypatch):
    Path(paths.STATE).mkdir(parents=True)
    machine = machine_of("cp")
    state = SimpleNamespace(leader="1", content=sealed(b"data"), bucket=machine.bucket)
    member = SimpleNamespace(etcd="main", status=lambda: Status("c", "1", state.leader, False, "3"))
    monkeypatch.setattr(backups, "run", lambda *words, **_: words[3].write_bytes(state.content))

    def keep(scheduled=True):
        backups.Backups(machine, member).keep(scheduled=scheduled)
        return sorted(Snapshot.parse(key).label for key, _ in machine.bucket.list("backups/main/"))

    state.keep = keep
    return state


def test_only_the_leader_backs_up_and_only_once_in_an_interval(leader):
    leader.leader = "2"
    assert leader.keep() == []
    leader.leader = "1"
    assert leader.keep(scheduled=False) == []
    assert leader.keep() == leader.keep() == [SCHEDULED]


def test_a_request_is_answered_once(leader):
    leader.bucket.write(protocol.BACKUP_KEY, BackupRequest("mine"))

    assert leader.keep() == leader.keep() == ["mine"]


def test_a_damaged_snapshot_is_never_stored(leader):
    leader.content = b"cut short"

    with pytest.raises(AgentError, match="damaged"):
        leader.keep()
    assert leader.keep(scheduled=False) == []


def test_a_boot_that_is_stuck_holds_scheduled_backups_up_only_for_a_while(monkeypatch):
    clock, allowed = Clock(), []
    monkeypatch.setattr(control_plane, "time", clock)
    stuck = control_plane.ControlPlaneSteps(machine_of("cp"), Steps())

    for clock.now in (60, HOUR):
        stuck._back_up(SimpleNamespace(keep=lambda scheduled: allowed.append(scheduled)))

    assert allowed == [False, True]
