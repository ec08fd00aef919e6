"""What the control planes' agents would write to the bucket: reports, and real snapshots."""

import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pulumi_kops import layout
from pulumi_kops.agent import protocol, records
from pulumi_kops.agent.config import LiveObjects, NodeConfig
from pulumi_kops.agent.kube import callers
from pulumi_kops.kube_objects import kube_object
from pulumi_kops.sandbox.cloud.model import Instance, Volume
from pulumi_kops.sandbox.fleet.apiserver import ApiServer
from pulumi_kops.sandbox.fleet.pki import issue
from pulumi_kops.sandbox.settings import Settings

T = TypeVar("T")

_REPORT_SECONDS = 45
_NO_RESTORE = "no machine boots in this sandbox; rehearse a restore with `sandbox --machines`"


class Agents:
    """One etcd stands for all of a cluster's, so each of their snapshots has the same content."""

    def __init__(self, settings: Settings, s3: Any) -> None:
        self._settings, self._s3 = settings, s3
        self._written: dict[str, tuple[protocol.Report, float]] = {}
        self._backed_up: dict[str, float] = {}  # when, by label
        self._defragged = self._acknowledged = ""
        self._published_by: ApiServer | None = None

    def sync(
        self, server: ApiServer, machines: list[tuple[Instance, NodeConfig]], volumes: list[Volume]
    ) -> None:
        config = machines[-1][1]
        bucket = config.cluster.bucket
        wake = self._read(protocol.Wake, bucket, protocol.WAKE_KEY)
        asked = self._read(protocol.WithdrawalRequest, bucket, protocol.WITHDRAWAL_KEY)
        leaving = {asked.instance_id: protocol.WithdrawalAnswer(asked.id)} if asked else {}
        self._publish(server, bucket)
        self._acknowledge_objects(server, bucket)
        self._back_up(server, config)
        self._defragment(server, config, volumes)
        restore = self._read(protocol.RestoreRequest, bucket, protocol.RESTORE_KEY)
        if restore and restore.state == "requested":
            refusal = replace(restore, state="refused", reason=_NO_RESTORE)
            self._write(bucket, protocol.RESTORE_KEY, refusal)
        running = {own.group for _, own in machines}
        for instance, own in machines:
            etcd = {name: _etcd_report(name, own.group, running, volumes) for name in own.etcd}
            report = protocol.Report(
                instance.id,
                own.kubernetes_version,
                api_server_ready=True,
                etcd={name: each for name, each in etcd.items() if each},
                wake=wake.id if wake else None,
                abilities=protocol.ABILITIES,
                withdrawal=leaving.get(instance.id),  # at once, since all share one API server
            )
            last, when = self._written.get(instance.id, (None, 0.0))
            if report != last or time.monotonic() - when > _REPORT_SECONDS:
                self._write(bucket, protocol.report_key(own.group), report)
                self._written[instance.id] = report, time.monotonic()

    def _publish(self, server: ApiServer, bucket: str) -> None:
        if server is self._published_by:
            return
        for path, body in callers.rights():
            server.client.request("PUT", path, dict(body))
        for caller in callers.CALLERS:
            pair = issue(f"CN={callers.user_of(caller)}", server.authority)
            issued = protocol.Credentials(server.authority.certificate, *pair)
            self._write(bucket, protocol.credentials_key(caller), issued)
        self._published_by = server

    def _acknowledge_objects(self, server: ApiServer, bucket: str) -> None:
        """Like the node config's objects they are not applied, since no pod would run."""
        live = self._read(LiveObjects, bucket, protocol.OBJECTS_KEY)
        if live and live.digest != self._acknowledged:
            receipt = kube_object("ConfigMap", protocol.RECEIPT, data={"live": live.digest})
            server.client.request(
                *("PATCH", f"{protocol.RECEIPTS}/{protocol.RECEIPT}", receipt),
                content_type="application/apply-patch+yaml",
                fieldManager="pulumi-kops",
            )
            self._acknowledged = live.digest

    def _back_up(self, server: ApiServer, config: NodeConfig) -> None:
        request = self._read(protocol.BackupRequest, config.cluster.bucket, protocol.BACKUP_KEY)
        last = self._backed_up.setdefault(protocol.SCHEDULED, time.monotonic())
        if request and request.id not in self._backed_up:
            label = request.id
        elif time.monotonic() - last > config.etcd["main"].backups.interval_seconds:
            label = protocol.SCHEDULED
        else:
            return
        version = self._etcdctl(server, "version").split()[2]
        name = protocol.Snapshot(int(time.time()), label, config.kubernetes_version, version).name
        with tempfile.TemporaryDirectory(dir=self._settings.work) as folder:
            file = Path(folder, name)
            self._etcdctl(server, "snapshot", "save", str(file))
            for etcd, each in config.etcd.items():
                bucket, prefix = protocol.backup_folder(
                    config.cluster.bucket, etcd, each.backups.store
                )
                origin = {protocol.ORIGIN: protocol.origin(config.cluster.name, etcd)}
                self._s3.put_object(
                    Bucket=bucket, Key=prefix + name, Body=file.read_bytes(), Metadata=origin
                )
        self._backed_up[label] = time.monotonic()

    def _defragment(self, server: ApiServer, config: NodeConfig, volumes: list[Volume]) -> None:
        request = self._read(protocol.DefragRequest, config.cluster.bucket, protocol.DEFRAG_KEY)
        if not request or request.id in ("", self._defragged):
            return
        before = self._space(server)
        self._etcdctl(server, "defrag")
        after = self._space(server)
        for etcd in config.etcd:
            names = [name for name, _ in _seats(etcd, volumes).values()]
            sizes = dict.fromkeys(names, before), dict.fromkeys(names, after)
            answer = protocol.Defragged(request.id, *sizes, alarms=())
            self._write(config.cluster.bucket, protocol.defragged_key(etcd), answer)
        self._defragged = request.id

    def _space(self, server: ApiServer) -> protocol.Space:
        [found] = json.loads(self._etcdctl(server, "endpoint", "status", "--write-out=json"))
        size, in_use = found["Status"]["dbSize"], found["Status"]["dbSizeInUse"]
        return protocol.Space(size, in_use, protocol.DEFAULT_QUOTA)

    def _etcdctl(self, server: ApiServer, *words: str) -> str:
        command = [str(self._settings.program("etcdctl")), f"--endpoints={server.etcd_url}", *words]
        done = subprocess.run(command, check=True, capture_output=True, env={}, timeout=60)
        return done.stdout.decode()

    def _read(self, kind: type[T], bucket: str, key: str) -> T | None:
        try:
            return records.loads(kind, self._s3.get_object(Bucket=bucket, Key=key)["Body"].read())
        except self._s3.exceptions.NoSuchKey:
            return None

    def _write(self, bucket: str, key: str, record: object) -> None:
        self._s3.put_object(Bucket=bucket, Key=key, Body=records.dumps(record))


def _seats(etcd: str, volumes: list[Volume]) -> dict[str, tuple[str, str]]:
    """Each group's member and volume."""
    return {
        volume.tags[layout.GROUP_TAG]: (members.partition("/")[0], volume.id)
        for volume in volumes
        if (members := volume.tags.get(layout.ETCD_TAG_PREFIX + etcd))
    }


def _etcd_report(
    etcd: str, group: str, running: set[str], volumes: list[Volume]
) -> protocol.EtcdReport | None:
    """A member is healthy while its group has a machine."""
    seats = _seats(etcd, volumes)
    health = [protocol.MemberHealth(name, host in running) for host, (name, _) in seats.items()]
    return protocol.EtcdReport(*seats[group], tuple(health)) if group in seats else None
