"""Records what this version's users will hold us to.

python -m tests.releases.record surface    after adding something public
python -m tests.releases.record state      once for each release
"""

import gzip
import json
import sys
from importlib.metadata import version
from pathlib import Path

from pulumi_kops.sandbox.session import open_sandbox
from tests.engine.harness import Stack
from tests.planning import STACKS
from tests.releases.surface import surface

FOLDER = Path(__file__).parent
SURFACE = FOLDER / "surface.txt"


def prod_stack(sandbox, release):
    stack = Stack(sandbox, name="prod")
    stack.configure(spec=release / "prod.yaml")
    return stack


def _record_surface():
    known = SURFACE.read_text().splitlines() if SURFACE.exists() else []
    SURFACE.write_text("".join(f"{line}\n" for line in sorted({*known, *surface()})))


def _record_state():
    release = FOLDER / version("pulumi-kops")
    release.mkdir()
    # A zone that the sandbox finds by name has another id in every run.
    spec = (STACKS / "prod.yaml").read_text().replace("spec:\n", "spec:\n  dnsZone: Z0PROD\n", 1)
    (release / "prod.yaml").write_text(spec)
    with open_sandbox() as sandbox:
        stack = prod_stack(sandbox, release)
        stack.up()
        state = json.loads(stack.pulumi("stack", "export"))
    for resource in state["deployment"]["resources"]:
        resource.pop("sourcePosition", None)  # a path on this computer
    (release / "prod.json.gz").write_bytes(gzip.compress(json.dumps(state).encode(), mtime=0))


if __name__ == "__main__":
    {"surface": _record_surface, "state": _record_state}[sys.argv[1]]()
