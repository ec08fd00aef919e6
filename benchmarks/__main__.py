"""`make bench`: prints a table of ratios, each measured within this run, beside its bar.

`python -m benchmarks NAME...` runs only those.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

from benchmarks import previews
from benchmarks.bench import ROOT, Bench
from benchmarks.measuring import Command, Row, medians, ratio, show
from benchmarks.rolls import rolls
from pulumi_kops import Spec, load
from pulumi_kops.plan import plan
from pulumi_kops.plan.answers import Account
from pulumi_kops.spec import Metadata, dump

PROD = ROOT / "stacks/prod.yaml"
CLI = Path(sys.executable).with_name("pulumi-kops")


def with_groups(count: int) -> Spec:
    spec = load(PROD)
    extra = range(count - len(spec.instance_groups))
    nodes = spec.group("nodes")
    more = [nodes.model_copy(update={"metadata": Metadata(name=f"pool-{n}")}) for n in extra]
    return replace(spec, instance_groups=[*spec.instance_groups, *more])


def validating(_: Bench) -> Iterator[Row]:
    imports = Command([sys.executable, "-c", "from pydantic import BaseModel; import yaml"])
    ours, floor = medians(Command([CLI, "validate", PROD]), imports, rounds=15)
    yield "`validate` / importing pydantic and YAML", ratio(ours.seconds, floor.seconds), "3"


def many_groups(bench: Bench) -> Iterator[Row]:
    folders = [bench.project(f"groups-{n}", dump(with_groups(n))) for n in (20, 200)]
    commands = {
        "`plan`": [Command([CLI, "plan", "c0.yaml", "--json"], each) for each in folders],
        "preview": [bench.pulumi(each, "preview") for each in folders],
    }
    for name, pair in commands.items():
        few, many = medians(*pair, rounds=3)
        yield f"{name}, time at 200 / 20 groups", ratio(many.seconds, few.seconds), "10"
        bar = "10, and 500 MB" if name == "`plan`" else "10"
        yield f"{name}, memory at 200 / 20 groups", ratio(many.megabytes, few.megabytes, "MB"), bar


def many_clusters(bench: Bench) -> Iterator[Row]:
    folders = [bench.project(f"clusters-{n}", *[PROD.read_text()] * n) for n in (1, 20)]
    one, many = medians(*(bench.pulumi(each, "preview") for each in folders), rounds=3)
    yield "preview, time per cluster of 20 / of one", ratio(many.seconds / 20, one.seconds), "1"


def lookups(_: Bench) -> Iterator[Row]:
    counts = []
    for groups in (20, 200):
        with mock.patch.object(Account, "answer", autospec=True, side_effect=Account.answer) as spy:
            plan(with_groups(groups))
        counts.append(spy.call_count)
    yield "AWS lookups at 20 and at 200 groups", "{} and {}".format(*counts), "the same"


def longest_chain(_: Bench) -> Iterator[Row]:
    resources = {each.urn: each for each in plan(load(PROD))}

    @cache
    def chain(urn: str) -> tuple[str, ...]:
        resource = resources[urn]
        provider = resource.provider.rpartition("::")[0]
        needs = [
            need
            for need in (*resource.dependencies, resource.parent, provider)
            if need in resources
        ]
        own = (resource.name,) if resource.id else ()
        return (*max(map(chain, needs), key=len, default=()), *own)

    longest = max(map(chain, resources), key=len)
    yield "longest chain of dependent resources", f"{len(longest)}: {' → '.join(longest)}", ""


BENCHMARKS = {
    "validate": validating,
    "opentofu": previews.against_opentofu,
    "flat": previews.against_flat_program,
    "sandbox": previews.sandbox_share,
    "kops": previews.against_kops,
    "groups": many_groups,
    "clusters": many_clusters,
    # Last: a child's peak memory starts from that of the process which it was forked from.
    "lookups": lookups,
    "chain": longest_chain,
    "rolls": rolls,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"no benchmark is called {min(unknown)}; there are {', '.join(BENCHMARKS)}")
    with Bench() as shared:
        show(row for name in sys.argv[1:] or BENCHMARKS for row in BENCHMARKS[name](shared))
