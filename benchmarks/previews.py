"""A preview that finds no changes, beside the other ways to learn as much."""

from collections.abc import Iterator
from dataclasses import replace

import psutil
import yaml

from benchmarks import opentofu
from benchmarks.bench import EXPORTED, Bench
from benchmarks.measuring import Command, Row, medians, ratio, run
from tests.upstream.kops import built_kops, kops_in

ROUNDS = 7
_PREVIEW = ("preview", "--expect-no-changes")
_KOPS_CLUSTER = "kops.example.com"


def against_opentofu(bench: Bench) -> Iterator[Row]:
    tofu = opentofu.planning(bench.sandbox, bench.deployed / EXPORTED, bench.work / "opentofu")
    plan = replace(tofu, words=[*tofu.words, "-refresh=false"])
    ours, other = medians(_preview(bench), plan, rounds=ROUNDS)
    yield "no-change preview / `tofu plan`, no refresh", ratio(ours.seconds, other.seconds), "0.7"
    yield from _with_a_refresh(bench, "`tofu plan`", tofu, bar="0.7")


def against_kops(bench: Bench) -> Iterator[Row]:
    name = "`kops update cluster`"
    if not built_kops():
        yield f"no-change preview / {name}", "needs kOps, which `make test-upstream` builds", "2"
        return
    with kops_in(bench.sandbox) as kops:
        flags = ("--networking=cni", "--dns=none")
        kops.build(_KOPS_CLUSTER, _with_one_worker_group(kops.describe(_KOPS_CLUSTER, *flags)))
        words = ["update", "cluster", _KOPS_CLUSTER]
        if "No changes need to be applied" not in (said := kops.run(*words)):
            raise SystemExit(f"kOps finds changes:\n{said}")
        dry_run = Command([kops.program, *words], environment=kops.environment)
        yield from _with_a_refresh(bench, name, dry_run, bar="2")


def against_flat_program(bench: Bench) -> Iterator[Row]:
    ours, flat = medians(_preview(bench), bench.pulumi(bench.flat, *_PREVIEW), rounds=ROUNDS)
    yield "no-change preview / a flat program's", ratio(ours.seconds, flat.seconds), "1.15"


def sandbox_share(bench: Bench) -> Iterator[Row]:
    """What a preview on AWS would not spend on the user's machine."""
    wrapped = bench.sandboxed_pulumi(bench.deployed, *_PREVIEW)
    more, usual = medians(wrapped, _preview(bench), rounds=ROUNDS)
    work = "no-change preview with the sandbox's launcher and packages / without"
    yield work, ratio(more.seconds, usual.seconds), ""
    for flag in ("--refresh=false", "--refresh=true"):
        preview, before = _preview(bench, flag), _sandbox_seconds()
        run(preview)
        mock, plugins = (now - then for now, then in zip(_sandbox_seconds(), before, strict=True))
        measured = f"{mock:.1f} s in the mock, {plugins:.1f} s in the plugins' Python"
        yield f"the sandbox's CPU time in a preview, {flag}", measured, ""


def _with_a_refresh(bench: Bench, name: str, baseline: Command, bar: str) -> Iterator[Row]:
    """The second row tells how much of the first is Pulumi's own time."""
    flat = bench.pulumi(bench.flat, *_PREVIEW, "--refresh")
    idle = replace(flat, environment={**flat.environment, "PYTHONPATH": str(bench.idle_package)})
    ours, floor, other = medians(_preview(bench, "--refresh"), idle, baseline, rounds=ROUNDS)
    yield f"no-change preview with a refresh / {name}", ratio(ours.seconds, other.seconds), bar
    yield f"an idle program's / {name}", ratio(floor.seconds, other.seconds), ""


def _preview(bench: Bench, *flags: str) -> Command:
    return bench.pulumi(bench.deployed, *_PREVIEW, *flags)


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
