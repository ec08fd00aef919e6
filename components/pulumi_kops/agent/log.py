"""The agent's log: to the journal and the console, and in batches to CloudWatch Logs."""

import json
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from pulumi_kops.agent.aws.session import AwsError, Session
from pulumi_kops.agent.progress import Kind, Line

Event = tuple[int, str]  # milliseconds since the epoch, and the message

# CloudWatch takes 10,000 events, 1 MiB and 24 hours in a batch, and counts 26 bytes per event.
_BATCH_BYTES = 1_048_576
_BATCH_MILLISECONDS = 23 * 3600 * 1000
_EVENT_OVERHEAD = 26
_EVENT_CHARACTERS = 4000
_QUEUED_EVENTS = 10_000


class Shipper:
    """Queues lines without ever blocking. If they cannot be sent, the oldest give way."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=_QUEUED_EVENTS)
        self._lock = threading.Lock()
        self._last = 0

    def add(self, message: str) -> None:
        with self._lock:
            self._last = max(self._last, int(time.time() * 1000))  # a batch must be in order
            self._events.append((self._last, message[:_EVENT_CHARACTERS]))

    def flush(self, send: Callable[[list[Event]], None]) -> None:
        while batch := self._take():
            try:
                send(batch)
            except Exception:
                with self._lock:
                    room = _QUEUED_EVENTS - len(self._events)
                    self._events.extendleft(islice(reversed(batch), room))
                raise

    def _take(self) -> list[Event]:
        batch: list[Event] = []
        size = 0
        with self._lock:
            while self._events:
                when, message = self._events[0]
                size += len(message.encode(errors="replace")) + _EVENT_OVERHEAD
                if size > _BATCH_BYTES or (batch and when - batch[0][0] > _BATCH_MILLISECONDS):
                    break
                batch.append(self._events.popleft())
        return batch


class Stream:
    def __init__(self, session: Session, group: str) -> None:
        self._session = session
        self._group = group

    def send(self, batch: list[Event]) -> None:
        events = [{"timestamp": when, "message": message} for when, message in batch]
        try:
            self._call("PutLogEvents", logEvents=events)
        except AwsError as error:
            if error.code != "ResourceNotFoundException":
                raise
            self._call("CreateLogStream")
            self._call("PutLogEvents", logEvents=events)

    def _call(self, action: str, **parameters: Any) -> None:
        stream = self._session.imds.identity.instance_id
        body = json.dumps({"logGroupName": self._group, "logStreamName": stream, **parameters})
        headers = {
            "content-type": "application/x-amz-json-1.1",
            "x-amz-target": f"Logs_20140328.{action}",
        }
        url = f"{self._session.url('logs')}/"
        self._session.request(f"logs:{action}", "POST", url, headers, body.encode()).close()


_shipper = Shipper()


def say(kind: Kind, step: str, text: str) -> None:
    line = str(Line(kind, step, text))
    _shipper.add(line)
    _print(line)


def ship_to(stream: Stream) -> None:
    def ship() -> None:
        while True:
            try:
                _shipper.flush(stream.send)
            except Exception as error:  # no failure of the log may stop a boot
                _print(f"INFO log: {error}")
                time.sleep(10)
            time.sleep(1)

    threading.Thread(target=ship, daemon=True).start()


def _print(line: str) -> None:
    with suppress(OSError):  # the journal may be gone, which must not end the caller's thread
        sys.stdout.write(f"{line}\n")
        sys.stdout.flush()
