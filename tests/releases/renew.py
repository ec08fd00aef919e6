"""Renews the lists that follow from `spec/versions.py`.

    python -m tests.releases.renew checksums SOURCE
    python -m tests.releases.renew gates FOLDER

SOURCE is `upstream` for the makers' own sites, or the URL of a file repository. FOLDER holds the
`kube-scheduler` and `kube-controller-manager` of the Kubernetes to list, built for this machine.
"""

import re
import sys
from pathlib import Path

import requests
from semver import Version

from pulumi_kops.agent.install import checksum_in
from pulumi_kops.node import downloads
from pulumi_kops.spec.machine import features
from pulumi_kops.spec.versions import RELEASES
from tests.settings import binaries

_MARKS = {(False, False): "0", (True, False): "1", (False, True): "F", (True, True): "T", None: "-"}


def needed_pins():
    """The programs and versions of every minor, with each patch up to the recommended one."""
    return {
        pin
        for minor, row in RELEASES.items()
        for patch in range(Version.parse(row.kubernetes).patch + 1)
        for pin in downloads.program_versions(row, f"1.{minor}.{patch}").items()
    }


def renew_checksums(source, file=downloads.PINS_FILE):
    """Only adds lines: a release file that changes under its name must fail on the machines."""
    title, *lines = file.read_text("utf-8").splitlines()
    sums = {(name, version): rest for name, version, *rest in map(str.split, lines)}
    for pin in sorted(needed_pins() - sums.keys()):
        sums[pin] = [_published(source, *pin, each) for each in downloads.ARCHITECTURES]
    ordered = sorted(sums, key=lambda pin: (pin[0], Version.parse(pin[1])))
    _write(file, title, *(" ".join([*pin, *sums[pin]]) for pin in ordered))


def _published(source, name, version, architecture):
    program = downloads.PROGRAMS[name]
    url = program.url.format(v=version, arch=architecture)
    beside = program.checksum_url(url)
    if source != "upstream":
        beside = f"{source.rstrip('/')}/{downloads.repository_path(beside)}"
    reply = requests.get(beside, timeout=30)
    reply.raise_for_status()
    return checksum_in(reply.text, url) or sys.exit(f"{beside} has no checksum for {url}")


def renew_gates(folder, file=features.GATES_FILE):
    """Asks the programs, and drops the columns of minors that are no longer supported."""
    folder = Path(folder).resolve()
    _, version = binaries.run(folder / "kube-scheduler", "--version")
    minor = int(re.search(r"v1\.(\d+)", version)[1])
    if minor not in RELEASES:
        sys.exit(f"{folder} holds Kubernetes 1.{minor}. Add its row to spec/versions.py first.")
    known = features.listed_gates() | {minor: binaries.feature_gates(folder)}
    columns = {each: known[each] for each in sorted(RELEASES.keys() & known.keys())}
    lines = (
        "".join(_MARKS[gates.get(name)] for gates in columns.values()) + f" {name}"
        for name in sorted(set().union(*columns.values()))
    )
    title = file.read_text("utf-8").splitlines()[0]
    _write(file, title, " ".join(f"1.{each}" for each in columns), *lines)


def _write(file, *lines):
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["checksums", source]:
            try:
                renew_checksums(source)
            except requests.RequestException as error:
                sys.exit(str(error))
        case ["gates", folder]:
            renew_gates(folder)
        case _:
            sys.exit(__doc__)
