"""What a machine's agent has logged, from CloudWatch Logs. It needs neither SSH nor the API."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pulumi_kops import layout
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import ignoring
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.errors import OperationError

if TYPE_CHECKING:
    from mypy_boto3_logs.type_defs import GetLogEventsRequestTypeDef, OutputLogEventTypeDef

_PAGES_BACK = 5
_POLL_SECONDS = 2.0
_NO_STREAM = "ResourceNotFoundException"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey them


def last_events(cluster: Connection, machine: str, most: int) -> list["OutputLogEventTypeDef"]:
    """A page may be short, or empty, though there is more before it."""
    events: list[OutputLogEventTypeDef] = []
    request = _request(cluster, machine, from_head=False)
    with ignoring(_NO_STREAM):
        for _ in range(_PAGES_BACK):
            request["limit"] = most - len(events)
            page = cluster.aws.logs.get_log_events(**request)
            events[:0] = page["events"]
            if page["nextBackwardToken"] == request.get("nextToken") or len(events) >= most:
                break
            request["nextToken"] = page["nextBackwardToken"]
    return events


def messages(cluster: Connection, machine: str) -> Iterator[str]:
    """The whole log, from its start."""
    events = _further(cluster, _request(cluster, machine, from_head=True))
    return (event["message"] for event in events)


def console(cluster: Connection, machine: str) -> list[str]:
    output = cluster.aws.ec2.get_console_output(InstanceId=machine).get("Output", "")
    return [_CONTROL.sub("", line) for line in output.splitlines()]


def dated(event: "OutputLogEventTypeDef") -> str:
    when = datetime.fromtimestamp(event["timestamp"] / 1000, UTC)
    return f"{when:%Y-%m-%dT%H:%M:%SZ} {_CONTROL.sub('', event['message'])}"


def read(cluster: Connection, machine: str, *, follow: bool = False) -> Iterator[str]:
    """The whole log, or else the console. With `follow` it never ends."""
    if not re.fullmatch(r"i-[0-9a-f]+", machine):
        raise OperationError(
            f"{machine!r} is no instance id. Fix: take one from `pulumi-kops status`."
        )
    request = _request(cluster, machine, from_head=True)
    yield from map(dated, _further(cluster, request))
    if "nextToken" not in request:
        yield from _in_place_of_a_log(cluster, machine, follow)
    while follow:
        cluster.sleep(_POLL_SECONDS)
        yield from map(dated, _further(cluster, request))


def _further(
    cluster: Connection, request: "GetLogEventsRequestTypeDef"
) -> Iterator["OutputLogEventTypeDef"]:
    """Reads to the end, where the token stops changing, and leaves that token in `request`."""
    with ignoring(_NO_STREAM):
        while True:
            page = cluster.aws.logs.get_log_events(**request)
            yield from page["events"]
            if page["nextForwardToken"] == request.get("nextToken"):
                return
            request["nextToken"] = page["nextForwardToken"]


def _in_place_of_a_log(cluster: Connection, machine: str, follow: bool) -> list[str]:
    if all(
        each["InstanceId"] != machine for each in inventory.instances(cluster.aws, cluster.name)
    ):
        raise OperationError(
            f"{cluster.name} has no machine {machine}, and no log of one. "
            "Fix: take an id from `pulumi-kops status`."
        )
    silent = f"{machine} has sent no log to {layout.log_group(cluster.name)}"
    if lines := console(cluster, machine):
        cluster.say(f"{silent}, so this is its console")
    elif follow:
        cluster.say(f"{silent} yet")
    else:
        raise OperationError(
            f"{silent}, and its console is empty. Fix: if it has only just started, add --follow."
        )
    return lines


def _request(cluster: Connection, machine: str, *, from_head: bool) -> "GetLogEventsRequestTypeDef":
    group = layout.log_group(cluster.name)
    return {"logGroupName": group, "logStreamName": machine, "startFromHead": from_head}
