"""A preview that finds no changes, beside the other ways to learn as much."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import psutil
import yaml

from benchmarks import opentofu
from benchmarks.bench import EXPORTED, Bench
from benchmarks.measuring import Command, Row, medians, ratio, run
from tests.upstream.kops import built_kops, kops_in

ROUNDS = 3
_KOPS_CLUSTER = "kops.example.com"


def against_opentofu(bench: Bench) -> Iterator[Row]:
    tofu = opentofu.planning(bench.sandbox, bench.deployed / EXPORTED, bench.work / "opentofu")
    for refresh in ("false", "true"):
        flag = f"--refresh={refresh}"
        plan = replace(tofu, words=[*tofu.words, flag[1:]])
        ours, other = medians(_preview(bench, flag), plan, rounds=ROUNDS)
        yield f"no-change preview / `tofu plan`, {flag}", ratio(ours.seconds, other.seconds), "0.7"


def against_kops(bench: Bench) -> Iterator[Row]:
    work = "no-change preview with a refresh / `kops update cluster`"
    if not built_kops():
        yield work, "needs kOps, which `make test-upstream` builds", "2"
        return
    with kops_in(bench.sandbox) as kops:
        flags = ("--networking=cni", "--dns=none")
        kops.build(_KOPS_CLUSTER, _with_one_worker_group(kops.describe(_KOPS_CLUSTER, *flags)))
        words = ["update", "cluster", _KOPS_CLUSTER]
        if "No changes need to be applied" not in (said := kops.run(*words)):
            raise SystemExit(f"kOps finds changes:\n{said}")
        dry_run = Command([kops.program, *words], environment=kops.environment)
        ours, other = medians(_preview(bench, "--refresh"), dry_run, rounds=ROUNDS)
    yield work, ratio(ours.seconds, other.seconds), "2"


def against_flat_program(bench: Bench) -> Iterator[Row]:
    # The same project and stack, so the same state
    flat = shutil.copytree(bench.deployed, bench.work / "flat")
    shutil.copy(Path(__file__).with_name("flat.py"), flat / "__main__.py")
    preview = _preview(bench)
    ours, floor = medians(preview, replace(preview, folder=flat), rounds=ROUNDS)
    yield "no-change preview / a flat program's", ratio(ours.seconds, floor.seconds), "1.15"


def sandbox_share(bench: Bench) -> Iterator[Row]:
    """The CPU time that a preview on AWS would not spend on the user's machine."""
    for flag in ("--refresh=false", "--refresh=true"):
        preview, before = _preview(bench, flag), _sandbox_seconds()
        run(preview)
        mock, plugins = (now - then for now, then in zip(_sandbox_seconds(), before, strict=True))
        measured = f"{mock:.1f} s in the mock, {plugins:.1f} s in the plugins' Python"
        yield f"the sandbox's CPU time in a preview, {flag}", measured, ""


def _preview(bench: Bench, *flags: str) -> Command:
    return bench.pulumi(bench.deployed, "preview", "--expect-no-changes", *flags)


def _sandbox_seconds() -> list[float]:
    """With the children that they have waited for, which the Terraform providers are not."""
    children = psutil.Process().children()
    return [
        sum(sum(each.cpu_times()[:4]) for each in children if module in each.cmdline())
        for module in ("pulumi_kops.sandbox.cloud", "pulumi_kops.sandbox.plugins")
    ]


def _with_one_worker_group(text: str) -> str:
    """As in `ha.yaml`. kOps would make one for each zone."""
    documents = list(yaml.safe_load_all(text))
    first, *others = (each for each in documents if each["spec"].get("role") == "Node")
    first["spec"]["subnets"] += [subnet for each in others for subnet in each["spec"]["subnets"]]
    return yaml.safe_dump_all(each for each in documents if each not in others)
