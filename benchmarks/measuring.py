"""Runs commands side by side, so that only their ratios matter."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

Row = tuple[str, str, str]


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    folder: Path | None = None
    environment: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""


def run(command: Command) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command.words, cwd=command.folder, env=command.environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{command.words} failed:\n{output.read()[-4000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def medians(*commands: Command, rounds: int) -> list[Cost]:
    """The commands take turns, after one round that fills the caches."""
    _, *turns = ([run(command) for command in commands] for _ in range(1 + rounds))
    return [
        Cost(median(each.seconds for each in costs), median(each.megabytes for each in costs))
        for costs in zip(*turns, strict=True)
    ]


def ratio(ours: float, other: float, unit: str = "s") -> str:
    return f"{ours / other:.2f} ({ours:.3g} {unit} / {other:.3g} {unit})"


def show(rows: Iterable[Row]) -> None:
    print("| Work | Measured | Bar |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
