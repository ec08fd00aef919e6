"""What a kubelet may not give itself: the labels in its instance's tags, and an IPv6 pod range."""

import json
from urllib.parse import urlencode

from pulumi_kops import layout
from pulumi_kops.agent.aws import ec2
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.https import HttpError, Server
from pulumi_kops.agent.log import say

_WATCH_SECONDS = 60


def labels_of(instance: ec2.Instance) -> dict[str, str]:
    prefix = layout.NODE_LABEL_TAG_PREFIX
    tagged = {k.removeprefix(prefix): v for k, v in instance.tags.items() if k.startswith(prefix)}
    return {layout.GROUP_TAG: instance.group or "", **tagged}


def label_new_nodes(server: Server, session: Session, cluster: str) -> None:
    """Watches for a minute. A node is new while it lacks the label that names its group."""
    query = {"watch": 1, "labelSelector": f"!{layout.GROUP_TAG}", "timeoutSeconds": _WATCH_SECONDS}
    path = f"/api/v1/nodes?{urlencode(query)}"
    with server.open("GET", path, timeout=_WATCH_SECONDS + 15) as events:
        for event in map(json.loads, events):
            if event["type"] != "ADDED":
                continue
            name = event["object"]["metadata"]["name"]
            instance = ec2.instance(session, name)
            if not instance or instance.cluster != cluster:
                continue
            patch: dict[str, object] = {"metadata": {"labels": labels_of(instance)}}
            prefix = instance.ipv6_prefix
            if prefix and not event["object"].get("spec", {}).get("podCIDR"):
                patch["spec"] = {"podCIDR": prefix, "podCIDRs": [prefix]}
            try:
                server.call("PATCH", f"/api/v1/nodes/{name}", patch)
            except HttpError as error:  # one node must not hold up the others
                say("INFO", "labels", f"cannot label {name}: {error}")
