"""Machines that joined after a snapshot was taken.

Each goes on using a range of pod addresses that the restored cluster takes for free, so they are
replaced. That costs no pod: the snapshot knows none of theirs.
"""

import time
from collections.abc import Collection
from itertools import islice

from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.waiting import wait_until_none
from pulumi_kops.ops.etcd.fitness import flag
from pulumi_kops.ops.health import logs
from pulumi_kops.ops.health.survey import Machine, Survey, Surveyor
from pulumi_kops.ops.health.wait import wait_for_servers
from pulumi_kops.ops.roll import replacement

_LONGEST_WAITING_LOG = 50_000
_LOG_IS_WHOLE_SECONDS = 7 * 86400


def has_pod_ranges(config: NodeConfig) -> bool:
    """Not where pods have addresses of the VPC, which EC2 gives out."""
    allocates = flag(config, "controllerManager", "allocate-node-cidrs") != "false"
    return allocates and not config.cluster.ipv6


def find(cluster: Connection, survey: Survey, known: Collection[str]) -> list[Machine]:
    """Refuses if one of them would have no successor."""
    planes = (each for each in survey.machines("ControlPlane") if each.id not in known)
    found = [
        *(each for each in planes if _may_have_served(cluster, each)),
        *_workers(survey, known),
    ]
    for group in (*survey.groups.values(), *survey.others.values()):
        # What launches Karpenter's machines is in the cluster, whose API may be down.
        if not group.policy.launched_by and any(each in found for each in group.machines):
            replacement.refuse_unless_it_can_launch(cluster, group)
    return found


def replace_workers(cluster: Connection, surveyor: Surveyor, known: Collection[str]) -> None:
    """All at once, so that each has gone before a successor is given its range."""
    survey = surveyor.look(kubernetes=False)
    for machine in _workers(survey, known):
        cluster.say(f"replacing {machine}")
        replacement.terminate(cluster, surveyor, machine)
    for machine in survey.strays:
        if machine.id not in known and machine.instance["State"]["Name"] == "running":
            cluster.say(
                f"{machine} is in no group, so it stays. If it has joined the cluster, its pods' "
                "addresses may be given out again. Fix: terminate it."
            )


def _workers(survey: Survey, known: Collection[str]) -> list[Machine]:
    """Those of `NodeGroup`s too, and API servers that hold no etcd."""
    of_others = (machine for group in survey.others.values() for machine in group.machines)
    every = (*survey.machines("APIServer", "Node"), *of_others)
    return [machine for machine in every if machine.id not in known]


def replace_control_plane(cluster: Connection, surveyor: Surveyor, old: Machine) -> None:
    """Returns once its successor serves."""
    cluster.say(f"replacing {old}")
    replacement.terminate(cluster, surveyor, old)

    def obstacles() -> list[str]:
        machines = surveyor.look(kubernetes=False).groups[old.group].machines
        return [] if machines else [f"{old.group} has started no machine"]

    wait_until_none(cluster, f"the successor of {old}", obstacles, cluster.settings.health_timeout)
    wait_for_servers(cluster, settle=True)


def _may_have_served(cluster: Connection, machine: Machine) -> bool:
    """One that has waited for etcd ever since its launch has no range yet."""
    age = time.time() - machine.instance["LaunchTime"].timestamp()
    with ignoring("AccessDeniedException"):
        lines = list(islice(logs.messages(cluster, machine.id), _LONGEST_WAITING_LOG))
        whole = 0 < len(lines) < _LONGEST_WAITING_LOG and age < _LOG_IS_WHOLE_SECONDS
        return not whole or any(line.startswith("START static-pods:") for line in lines)
    return True
