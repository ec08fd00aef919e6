"""Rolls of the simulated cluster, timed by its own clock."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

from benchmarks.bench import Bench
from benchmarks.measuring import Row, ratio
from pulumi_kops.ops.roll.rolling import Roll
from tests.ops.world import Instance, World, fleet


def rolled(world: World) -> tuple[float, int]:
    """The seconds and the calls that it took."""
    began, machines = world.now, len(world.of("pool"))
    world.measure = lambda: None  # it counts every machine after every change
    world.of = _from_an_index(world)
    Roll(world.connect()).run()
    if world.revisions("pool") != {"second": machines}:
        raise SystemExit(f"the roll left {world.revisions('pool')}")
    return world.now - began, world.calls.total()


def _from_an_index(world: World) -> Callable[[str], list[Instance]]:
    """The world's own `of` goes through every machine, several times for each call."""

    @lru_cache(1)
    def by_group(*_counts: int) -> dict[str, list[Instance]]:
        groups = defaultdict(list)
        for each in world.instances.values():
            groups[each.group.name].append(each)
        return groups

    def of(prefix: str) -> list[Instance]:
        groups = by_group(len(world.instances), len(world.ended))
        return [each for name in groups if name.startswith(prefix) for each in groups[name]]

    return of


def rolls(_: Bench) -> Iterator[Row]:
    ten, one = (rolled(fleet(40, 5, groups_at_once=limit))[0] / 60 for limit in (10, 1))
    yield "roll of 40 groups of 5, 10 at once / one by one", ratio(ten, one, "min"), "0.15"
    large, small = (
        rolled(fleet(groups, 50, max_surge="50%", groups_at_once=10))[1] / 1000
        for groups in (100, 10)
    )
    yield "calls of a roll of 5,000 / 500 machines", ratio(large, small, "k"), "11"
