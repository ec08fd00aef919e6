"""Files, written so that a killed agent leaves the old content or the new and nothing between."""

import hashlib
import io
import os
import shutil
from pathlib import Path
from typing import IO


def place(path: str | Path, source: IO[bytes], mode: int) -> None:
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")  # the kubelet skips hidden manifests
    with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        shutil.copyfileobj(source, file, 1 << 20)
        file.flush()
        os.fchmod(file.fileno(), mode)
        os.fsync(file.fileno())
    partial.replace(path)


def write(path: str | Path, content: str | bytes, mode: int = 0o644) -> bool:
    """Whether that changed the file."""
    data = content.encode() if isinstance(content, str) else content
    path = Path(path)
    if path.exists() and path.read_bytes() == data and path.stat().st_mode & 0o7777 == mode:
        return False
    place(path, io.BytesIO(data), mode)
    return True


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
