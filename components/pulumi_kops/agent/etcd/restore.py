"""Restoring snapshots: a new generation is founded beside the old data, which is kept."""

import json
import shutil
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pulumi_kops.agent import paths, protocol
from pulumi_kops.agent.aws.s3 import Bucket, Stored
from pulumi_kops.agent.aws.session import AwsError, Session
from pulumi_kops.agent.errors import AgentError, Waiting
from pulumi_kops.agent.etcd.client import Endpoint
from pulumi_kops.agent.etcd.member import Member
from pulumi_kops.agent.etcd.server import EtcdServer
from pulumi_kops.agent.log import say
from pulumi_kops.agent.process import run
from pulumi_kops.agent.protocol import RESTORE_KEY, Founding, RestoreRequest

# Clients must never see a revision twice, also when one snapshot is restored again. So the
# revision jumps to a clock that runs faster than any cluster writes.
_REVISIONS_PER_SECOND = 10_000
# The scratch files have fixed names, so that a killed agent's do not pile up. A new request and
# the takeover of an older one unpack in different threads.
_UNPACKING = threading.Lock()


class Unusable(AgentError):
    """The snapshot cannot be restored."""


def unpack(session: Session, url: str, server: EtcdServer, generation: str) -> None:
    snapshot, partial = Path(paths.STATE, "restore.db"), server.folder("partial")
    with _UNPACKING:
        shutil.rmtree(partial, ignore_errors=True)
        try:
            _fetch(session, url, snapshot)
            try:
                _restore(snapshot, partial, server.endpoint, generation)
            except AgentError as error:
                raise Unusable(f"{url} cannot be restored: {error}") from None
            partial.rename(server.folder(generation))
        finally:
            snapshot.unlink(missing_ok=True)
            shutil.rmtree(partial, ignore_errors=True)  # it may have filled the member's volume


def _fetch(session: Session, url: str, snapshot: Path) -> None:
    bucket, key = protocol.split_url(url)
    try:
        Bucket(session, bucket).download(key, snapshot)
    except AwsError as error:
        raise error if error.passing else Unusable(str(error)) from None
    with snapshot.open("rb") as file:
        if not protocol.is_intact(file):
            raise Unusable(f"{url} is damaged: its checksum does not match")


def _restore(snapshot: Path, folder: Path, own: Endpoint, generation: str) -> None:
    etcdutl = (f"{paths.BIN}/etcdutl", "snapshot")
    revision = json.loads(run(*etcdutl, "status", snapshot, "--write-out=json"))["revision"]
    bump = max(int(time.time() * _REVISIONS_PER_SECOND) - revision, 1_000_000_000)
    run(
        *(*etcdutl, "restore", snapshot, f"--data-dir={folder}", f"--name={own.member}"),
        f"--initial-cluster={own.member}={own.peer_url}",
        f"--initial-advertise-peer-urls={own.peer_url}",
        f"--initial-cluster-token={generation}",
        f"--bump-revision={bump}",
        "--mark-compacted",
        timeout=1800,
    )


def serve_request(bucket: Bucket, members: Mapping[str, Member]) -> bool:
    """Whether an etcd cluster got a new record. Any control plane may run this at any time."""
    stored = bucket.read(RestoreRequest, RESTORE_KEY)
    if not stored or stored.value.state in ("refused", "done"):
        return False
    request = stored.value
    if unknown := sorted(request.snapshots.keys() - members.keys()):
        _refuse(bucket, stored, f"there is no etcd cluster {unknown[0]}")
        return False
    before = {etcd: members[etcd].record() for etcd in request.snapshots}
    pending = [etcd for etcd, was in before.items() if not was or was.value.restore != request.id]
    if not pending:
        if not all(was and was.value.cluster_id for was in before.values()):
            raise Waiting("the restored etcd is starting")
        bucket.swap(RESTORE_KEY, replace(request, state="done"), stored.etag)
        say("INFO", "restore", f"restore {request.id} is done")
        return False
    _begin(bucket, stored, members, {etcd: before[etcd] for etcd in pending})
    return True


def _begin(
    bucket: Bucket,
    stored: Stored[RestoreRequest],
    members: Mapping[str, Member],
    before: Mapping[str, Stored[Founding] | None],
) -> None:
    """Every snapshot is unpacked before any record changes."""
    request = stored.value
    staged: dict[str, Founding] = {}
    try:
        for etcd in before:
            staged[etcd] = members[etcd].stage(request.id, request.snapshots[etcd])
        if _accept(bucket, stored):
            for etcd, record in before.items():
                members[etcd].claim(staged.pop(etcd), record)
    except Unusable as error:
        if request.state == "accepted":
            raise
        _refuse(bucket, stored, str(error))
    finally:
        for etcd, unclaimed in staged.items():
            members[etcd].discard(unclaimed)


def _accept(bucket: Bucket, stored: Stored[RestoreRequest]) -> bool:
    """False if another machine was quicker, or the request was withdrawn or replaced."""
    return bucket.swap(RESTORE_KEY, replace(stored.value, state="accepted"), stored.etag)


def _refuse(bucket: Bucket, stored: Stored[RestoreRequest], reason: str) -> None:
    say("INFO", "restore", f"refused restore {stored.value.id}: {reason}")
    bucket.swap(RESTORE_KEY, replace(stored.value, state="refused", reason=reason), stored.etag)
