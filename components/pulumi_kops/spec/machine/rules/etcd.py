"""etcd's version, timing and variables."""

from pulumi_kops.spec.bundle import Spec
from pulumi_kops.spec.problems import Problem
from pulumi_kops.spec.rules.registry import Problems, rule
from pulumi_kops.spec.states import remove
from pulumi_kops.spec.values import seconds


@rule("etcdClusters", "version")
def etcd_has_one_version(spec: Spec) -> Problems:
    stated = [
        (index, etcd.version.removeprefix("v"))
        for index, etcd in enumerate(spec.cluster.spec.etcd_clusters)
        if etcd.version
    ]
    for index, version in stated:
        if version != stated[0][1]:
            reason = f"a machine has one etcd program, and another cluster asks for {stated[0][1]}"
            yield Problem(f"spec.etcdClusters[{index}].version", reason, "write the same for all")


@rule("heartbeatInterval", "leaderElectionTimeout")
def elections_outlast_heartbeats(spec: Spec) -> Problems:
    for index, etcd in enumerate(spec.cluster.spec.etcd_clusters):
        heartbeat, timeout = etcd.heartbeat_interval, etcd.leader_election_timeout
        if not 5 <= round(5000 * seconds(heartbeat)) <= round(1000 * seconds(timeout)) <= 50_000:
            stated = "leader_election_timeout" in etcd.model_fields_set
            key = "leaderElectionTimeout" if stated else "heartbeatInterval"
            yield Problem(
                f"spec.etcdClusters[{index}].{key}",
                f"etcd refuses heartbeats of {heartbeat} with an election timeout of {timeout}",
                "make the timeout at least five heartbeats, and at most 50s",
                plannable=True,
            )


@rule()
def etcd_variables_reach_it(spec: Spec) -> Problems:
    for index, etcd in enumerate(spec.cluster.spec.etcd_clusters):
        for number, variable in enumerate(etcd.manager.env):
            if variable.obstacle:
                path = f"spec.etcdClusters[{index}].manager.env[{number}]"
                reason = f"has no effect: {variable.obstacle}"
                yield Problem(path, reason, "delete it", warning=True, migration=remove)
