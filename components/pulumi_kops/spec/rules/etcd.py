"""etcd's members and the groups that run them."""

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.problems import Problem, closest
from pulumi_kops.spec.rules.registry import Problems, repeats, rule
from pulumi_kops.spec.values import seconds


@rule("etcdClusters")
def etcd_clusters_are_distinct(spec: Spec) -> Problems:
    clusters = spec.cluster.spec.etcd_clusters
    if all(etcd.name != "main" for etcd in clusters):
        yield Problem("spec.etcdClusters", "there is no etcd cluster named main", "add one")
    for index, name in repeats(etcd.name for etcd in clusters):
        yield Problem(f"spec.etcdClusters[{index}].name", f"{name!r} is listed twice", "keep one")
    stores = [(etcd.backups.backup_store or "").rstrip("/") for etcd in clusters]
    for index, store in repeats(stores):
        if store:
            path = f"spec.etcdClusters[{index}].backups.backupStore"
            yield Problem(path, "two etcd clusters share this store", "give each its own prefix")


@rule("etcdMembers")
def etcd_has_odd_membership(spec: Spec) -> Problems:
    for index, etcd in enumerate(spec.cluster.spec.etcd_clusters):
        path, members = f"spec.etcdClusters[{index}].etcdMembers", etcd.etcd_members
        if len(members) % 2 == 0:
            yield Problem(
                path,
                f"{etcd.name!r} has {len(members)} members; an even number adds no fault tolerance",
                "list 3 or 5 members, or 1 for a cluster you can afford to lose",
            )
        for number, name in repeats(member.name for member in members):
            yield Problem(f"{path}[{number}].name", f"{name!r} names two members", "rename one")


@rule("InstanceGroup", "etcdMembers")
def each_control_plane_runs_one_member(spec: Spec) -> Problems:
    names = dict.fromkeys(group.name for group in spec.groups("ControlPlane"))
    if not names:
        return
    for index, etcd in enumerate(spec.cluster.spec.etcd_clusters):
        path = f"spec.etcdClusters[{index}].etcdMembers"
        groups = [member.instance_group for member in etcd.etcd_members]
        idle = sorted(names.keys() - groups)
        mistakes = {
            number: f"{group!r} already runs a member of {etcd.name!r}"
            for number, group in repeats(groups)
        } | {
            number: f"there is no control-plane group {group!r}"
            for number, group in enumerate(groups)
            if group not in names
        }
        for number, reason in mistakes.items():
            meant = closest(groups[number], idle[:7], cutoff=0.5)
            fix = f"did you mean {meant}?" if meant else "give each member a group of its own"
            yield Problem(f"{path}[{number}].instanceGroup", reason, fix)
        if idle and not mistakes and len(groups) % 2:
            reason = f"{etcd.name!r} has no member on the control-plane group {idle[0]!r}"
            yield Problem(path, reason, "list one member for each control-plane group")


@rule()
def backups_leave_time_between_them(spec: Spec) -> Problems:
    for index, etcd in enumerate(spec.cluster.spec.etcd_clusters):
        if seconds(etcd.manager.backup_interval) < 60:
            path = f"spec.etcdClusters[{index}].manager.backupInterval"
            yield Problem(path, f"{etcd.manager.backup_interval} is too short", "write 1m or more")
