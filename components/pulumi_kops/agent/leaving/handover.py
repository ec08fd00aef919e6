"""Passing the lead of etcd on, with no write lost on the way.

A leader drops the writes that reach it while it hands over, and their senders time out. That takes
milliseconds, which is enough on a busy cluster. So nobody writes meanwhile.
"""

from collections.abc import Mapping, Sequence

from pulumi_kops.agent.errors import AgentError
from pulumi_kops.agent.etcd.client import Endpoint
from pulumi_kops.agent.leaving.pause import paused
from pulumi_kops.agent.log import say


def hand_over(members: Mapping[Endpoint, Sequence[Endpoint]]) -> None:
    """`members` has this machine's member of each etcd cluster, with its peers."""
    for own, peers in members.items():
        status = own.status()
        if not status or status.leader_id != status.member_id:
            continue
        fit = {peer: found for peer in peers if (found := peer.status()) and not found.learner}
        with paused(fit):
            # A read with a quorum queues behind the writes that a peer has been given already.
            if not (followers := [peer for peer in fit if peer.healthy()]):
                raise AgentError(f"no other member can lead etcd {own.etcd}")
            own.pass_lead_to(fit[followers[0]].member_id)
        say("INFO", f"etcd/{own.etcd}", f"has passed the lead to member {followers[0].member}")
