"""etcd's part of the status report: its members, their room and the backups."""

from datetime import datetime, timedelta

from pulumi_kops.agent import protocol
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.etcd import backups
from pulumi_kops.ops.health.agents import forced_roll, unable_to
from pulumi_kops.ops.health.survey import Survey
from pulumi_kops.ops.health.symptoms import etcd_members
from pulumi_kops.ops.status.conditions import Finding, finding
from pulumi_kops.ops.status.model import EtcdClusterStatus, EtcdMemberStatus

_BACKUP_GRACE = timedelta(minutes=5)
_ODD_FILES_SHOWN = 5
_CARE_STEPS = ("backup/", "upkeep/", "volume/")


class EtcdStatus:
    def __init__(self, cluster: Connection, survey: Survey) -> None:
        self._cluster, self._survey = cluster, survey
        self._fresh = [
            (machine, machine.report.says)
            for machine in survey.machines("ControlPlane")
            if machine.report and machine.report.fresh
        ]
        self._shelves = {etcd: backups.Shelf(cluster, etcd) for etcd in cluster.settings.etcd}
        volumes = inventory.etcd_volumes(cluster.aws, cluster.name)
        self._volumes = {(each.etcd, each.member): each.id for each in volumes}
        self.clusters = [self._described(etcd) for etcd in cluster.settings.etcd]

    def findings(self) -> dict[str, Finding]:
        """Agents of release 0.1.0 report no sizes, and then nothing is claimed of them."""
        members = [member for each in self.clusters for member in each.etcd_members]
        sized = any(member.size_bytes is not None for member in members)
        room = {"EtcdHasRoom": self._has_room()} if sized else {}
        return {**room, "BackupsCurrent": self._backups_current()}

    def problems(self) -> list[str]:
        lost = [
            f"member {member.name} of etcd {each.name} has no volume. Fix: make a blank one, as in "
            "step 1 of docs/runbooks/restore.md."
            for each in self.clusters
            for member in each.etcd_members
            if not member.volume_id
        ]
        stuck = [
            f"{machine}, step {step}: {text}"
            for machine, report in self._fresh
            for step, text in report.problems.items()
            if step.startswith(_CARE_STEPS)
        ]
        odd = [line for shelf in self._shelves.values() for line in shelf.passed_over]
        more = len(odd) - _ODD_FILES_SHOWN
        odd[_ODD_FILES_SHOWN:] = [f"and {more} more files among the backups"] if more > 0 else []
        return [*lost, *stuck, *odd]

    def advice(self) -> list[str]:
        return [
            f"{machine} has an old agent, which neither reports etcd's size, defragments it nor "
            f"uses a grown volume; {forced_roll([machine])} replaces it"
            for machine in unable_to(self._survey, protocol.DEFRAG)
        ]

    def _described(self, etcd: str) -> EtcdClusterStatus:
        own = [report.etcd[etcd] for _, report in self._fresh if etcd in report.etcd]
        spaces = {each.member: each.space for each in own}
        members = [
            EtcdMemberStatus(
                name=each.name,
                volume_id=self._volumes.get((etcd, each.name)),
                healthy=each.healthy,
                size_bytes=space.size if (space := spaces.get(each.name)) else None,
                in_use_bytes=space.in_use if space else None,
                quota_bytes=space.quota if space else None,
            )
            for each in etcd_members(self._survey, self._cluster.settings)
            if each.etcd == etcd
        ]
        newest = self._shelves[etcd].newest()
        return EtcdClusterStatus(
            name=etcd,
            etcd_members=members,
            alarms=sorted({alarm for each in own for alarm in each.alarms}),
            last_backup=newest.taken if newest else None,
        )

    def _has_room(self) -> Finding:
        fix = "Fix: run `pulumi-kops etcd defrag`."
        full = [
            ("EtcdFull", f"etcd {each.name} is full and takes no writes. {fix}")
            for each in self.clusters
            if protocol.NO_SPACE in each.alarms
        ]
        tight = [
            ("EtcdNearlyFull", f"etcd {each.name} has {percent}% of its quota taken. {fix}")
            for each in self.clusters
            if (percent := max(member.percent_of_quota or 0 for member in each.etcd_members))
            >= protocol.NEARLY_FULL_PERCENT
        ]
        limit = protocol.NEARLY_FULL_PERCENT
        return finding([*full, *tight], f"every member is under {limit}% of its quota")

    def _backups_current(self) -> Finding:
        planes = self._survey.machines("ControlPlane")
        began: datetime | None = min((m.instance["LaunchTime"] for m in planes), default=None)
        faults = []
        for each in self.clusters:
            interval = timedelta(seconds=self._cluster.settings.etcd[each.name].backup_interval)
            if not (since := each.last_backup or began):
                faults.append(("NoBackup", f"etcd {each.name} has no backup, and no machine"))
            elif self._shelves[each.name].now - since > 2 * interval + _BACKUP_GRACE:
                message = f"etcd {each.name} has had no backup since {since:%Y-%m-%d %H:%M} UTC"
                faults.append(("BackupOverdue", message))
        return finding(faults, "no backup is overdue")
