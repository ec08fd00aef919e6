"""etcd-manager's file `state`, a protobuf message that says where a volume's data is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pulumi_kops.agent.errors import Fatal

_CLUSTER, _VERSION, _QUARANTINED = 2, 3, 4  # fields of EtcdState
_TOKEN = 5  # of its EtcdCluster
_VARINT, _BYTES = 0, 2


@dataclass(frozen=True)
class ManagerState:
    token: str
    etcd_version: str
    quarantined: bool

    @property
    def data_folder(self) -> str:
        return f"data/{self.token}"


def read_state(volume: Path) -> ManagerState:
    path = volume / "state"
    try:
        fields = dict(_fields(path.read_bytes()))
        token = _text(dict(_fields(_bytes(fields[_CLUSTER])))[_TOKEN])
        if not re.fullmatch(r"[\w-]+", token, re.ASCII):
            raise ValueError(token)
        return ManagerState(token, _text(fields[_VERSION]), bool(fields.get(_QUARANTINED)))
    except (FileNotFoundError, LookupError, ValueError):
        raise Fatal(
            f"{path} is missing, or is not as etcd-manager writes it, so no etcd is started on "
            "this volume. Fix: go back one stage, and let kOps' machine repair the member."
        ) from None


def _fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    position = 0
    while position < len(message):
        key, position = _varint(message, position)
        number, position = _varint(message, position)
        if key & 7 == _VARINT:
            yield key >> 3, number
        elif key & 7 == _BYTES and position + number <= len(message):
            yield key >> 3, message[position : position + number]
            position += number
        else:
            raise ValueError(key)


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = 0
    for count in range(10):
        byte = message[position + count]
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError(position)


def _bytes(value: int | bytes) -> bytes:
    if isinstance(value, int):
        raise ValueError(value)
    return value


def _text(value: int | bytes) -> str:
    return _bytes(value).decode()
