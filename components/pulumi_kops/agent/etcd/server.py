"""The local etcd process and its data folders."""

import re
import time
from collections.abc import Mapping
from pathlib import Path

from pulumi_kops import layout
from pulumi_kops.agent import disk, paths, systemd
from pulumi_kops.agent.etcd.client import Endpoint, Status
from pulumi_kops.agent.etcd.volumes import Seat
from pulumi_kops.agent.protocol import DEFAULT_QUOTA, Space

_GENERATION = r"\d{8}T\d{6}Z-[0-9a-f]{8}(\.removed-\d+)?"
_OWN_FILES = re.compile(rf"lost\+found|member|founding\.json|partial|\..*\.partial|{_GENERATION}")


class EtcdServer:
    def __init__(self, seat: Seat, environment: Mapping[str, str]) -> None:
        self.seat = seat
        self.endpoint = Endpoint(seat.etcd, seat.member, "127.0.0.1")
        self._environment = environment
        self._unit = f"etcd-{seat.etcd}.service"
        self._settings = Path(paths.ENVIRONMENT).with_name(f"etcd-{seat.etcd}")

    @property
    def quota(self) -> int | None:
        """As etcd reads its setting: 0 is the default, and less than that is no quota."""
        given = int(self._environment.get("ETCD_QUOTA_BACKEND_BYTES") or 0)
        return None if given < 0 else given or DEFAULT_QUOTA

    def space(self, status: Status) -> Space:
        return Space(status.size, status.in_use, self.quota)

    def foreign_files(self) -> list[str]:
        """What is on the volume that no agent has put there."""
        names = (path.name for path in self.seat.folder.iterdir())
        return sorted(name for name in names if not _OWN_FILES.fullmatch(name))

    def generations_with_data(self) -> list[str]:
        return sorted(path.name for path in self.seat.folder.iterdir() if self.has_data(path.name))

    def folder(self, generation: str) -> Path:
        return self.seat.folder / generation

    def has_data(self, generation: str) -> bool:
        return any(self.folder(generation).glob("member/wal/*.wal"))

    def set_aside(self, generation: str) -> None:
        if (folder := self.folder(generation)).exists():
            folder.rename(f"{folder}.removed-{time.time_ns()}")

    def install(self) -> None:
        unit = systemd.service(
            f"etcd ({self.seat.etcd})",
            [f"{paths.BIN}/etcd"],
            f"EnvironmentFile={self._settings}",
            "LimitNOFILE=65536",
            "NoNewPrivileges=yes",
            "OOMScoreAdjust=-999",
            # It hands its leadership over at once, but would then wait for every watch to end.
            "TimeoutStopSec=5",
            "[Unit]",
            f"RequiresMountsFor={self.seat.folder}",
            f"ConditionPathIsMountPoint={self.seat.folder}",
            after=["network.target"],  # so that it still has the network when it stops
        )
        systemd.install(self._unit, unit)

    def run(
        self, generation: str, peers: Mapping[str, str] | None = None, *, new: bool = False
    ) -> None:
        """Without `peers` or `new`, etcd refuses to start on an empty folder."""
        self.leave_unless(generation)
        client_port, peer_port = layout.ETCD_PORTS[self.seat.etcd]
        members = {**(peers or {}), self.seat.member: self.endpoint.peer_url}
        own = {
            "DATA_DIR": str(self.folder(generation)),
            "INITIAL_CLUSTER": ",".join(f"{name}={url}" for name, url in members.items()),
            "INITIAL_CLUSTER_STATE": "new" if new else "existing",
            "INITIAL_CLUSTER_TOKEN": generation,
            "INITIAL_ADVERTISE_PEER_URLS": self.endpoint.peer_url,
            "LISTEN_PEER_URLS": f"https://0.0.0.0:{peer_port}",
            "LISTEN_CLIENT_URLS": f"https://0.0.0.0:{client_port}",
        }
        for side in ("", "PEER_"):
            own |= {
                f"{side}CERT_FILE": paths.ETCD_MEMBER,
                f"{side}KEY_FILE": paths.ETCD_MEMBER,
                f"{side}TRUSTED_CA_FILE": paths.ETCD_CA,
                f"{side}CLIENT_CERT_AUTH": "true",
            }
        own |= self.identity()
        variables = {f"ETCD_{name}": value for name, value in own.items()} | {"NO_PROXY": "*"}
        disk.write(self._settings, systemd.environment_file({**self._environment, **variables}))
        systemd.start(self._unit)

    def identity(self) -> dict[str, str]:
        """The settings by which its peers know it."""
        return {"NAME": self.seat.member, "ADVERTISE_CLIENT_URLS": self.endpoint.client_url}

    def leave_unless(self, generation: str) -> None:
        """Stop etcd if it runs on the data of another generation."""
        if self._settings.exists() and f'"{generation}"' not in self._settings.read_text():
            self.stop()

    def stop(self) -> None:
        systemd.stop(self._unit)
        self._settings.unlink(missing_ok=True)

    def complaint(self) -> str:
        """Its last words, if it has exited."""
        return "" if systemd.is_running(self._unit) else systemd.last_lines(self._unit)
