"""Builds the real programs from the Go modules in `modules`, once, into the user's cache.

`python -m tests.upstream.build` prints the folder, which `sandbox --programs` takes too.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from filelock import FileLock

from pulumi_kops.sandbox.tools import cache_folder

MODULES = Path(__file__).with_name("modules")

_KUBERNETES = "k8s.io/component-base/version"
# Where each module's own release build writes its version: by module, the variables and values.
_STAMPS = {
    "k8s.io/kubernetes": {
        f"{_KUBERNETES}.gitVersion": "v{0}.{1}.{2}",
        f"{_KUBERNETES}.gitMajor": "{0}",
        f"{_KUBERNETES}.gitMinor": "{1}",
    },
    "k8s.io/kops": {"k8s.io/kops.Version": "{0}.{1}.{2}"},
    "github.com/pulumi/pulumi/pkg/v3": {
        "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version": "v{0}.{1}.{2}"
    },
}
_RENAMED = {"server": "etcd"}  # Go names a program after its package
_ENVIRONMENT = {"CGO_ENABLED": "0", "GOGC": "400"}


def built_programs():
    """The folder that holds a folder of programs for each module."""
    folder = cache_folder() / "upstream"
    folder.mkdir(parents=True, exist_ok=True)
    modules = sorted(MODULES.iterdir())
    with FileLock(folder.with_suffix(".lock")):
        wanted = {folder / f"{module.name}-{_fingerprint(module)}": module for module in modules}
        for outdated in set(folder.iterdir()) - set(wanted):
            shutil.rmtree(outdated)
        missing = [target for target in wanted if not target.exists()]
        if missing and not shutil.which("go"):
            sys.exit("The real programs are built with Go. Fix: install Go 1.26.6 or newer.")
        for count, target in enumerate(missing, start=1):
            print(f"[{count}/{len(missing)}] Building {wanted[target].name}", file=sys.stderr)
            _build(wanted[target], target)
    return folder


def _command(module):
    text = (module / "go.mod").read_text()
    stamps = [
        f"-X {variable}={value.format(*version.groups())}"
        for name, variables in _STAMPS.items()
        if re.search(rf"^(tool |\t){re.escape(name)}/cmd/", text, re.MULTILINE)
        if (version := re.search(rf"{re.escape(name)} v(\d+)\.(\d+)\.(\d+)", text))
        for variable, value in variables.items()
    ]
    tags = ["-tags=no_btrfs"] if module.name == "containerd" else []
    # Without inlining and debug data, a build takes about half as long.
    quick = ["-trimpath", "-gcflags=all=-l -dwarf=false"]
    return ["go", "build", *quick, *tags, f"-ldflags={' '.join(['-s', '-w', *stamps])}"]


def _toolchain(module):
    """Go gets a newer version of itself like any module, if a module needs one."""
    needed = re.search(r"^go (\S+)", (module / "go.mod").read_text(), re.MULTILINE)[1]
    return {"GOTOOLCHAIN": f"go{needed}"} if needed.startswith("1.27") else {}


def _fingerprint(module):
    inputs = [_command(module), [file.read_text() for file in sorted(module.iterdir())]]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


def _build(module, target):
    draft, started = target.with_name("draft"), time.monotonic()
    command = [*_command(module), "-v", "-o", f"{draft}/", "tool"]
    options = {"cwd": module, "env": os.environ | _ENVIRONMENT | _toolchain(module), "text": True}
    said = []
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as go:
        for line in go.stderr:  # one for each module that it gets and each package that it builds
            said.append(line)
            if len(said) % 250 == 0:
                print(f"  {len(said)} steps, {time.monotonic() - started:.0f} s", file=sys.stderr)
    if go.returncode:
        sys.exit(f"{''.join(said[-20:])}Go could not build {module}.")
    for program in list(draft.iterdir()):
        program.rename(program.with_name(_RENAMED.get(program.name, program.name)))
    draft.rename(target)


if __name__ == "__main__":
    print(built_programs())
