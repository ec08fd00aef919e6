import gc
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from pulumi.runtime import resource
from pulumi.runtime.proto import source_pb2

from tests.engine.fixtures import bare_api_server, inside_sandbox, sandbox

__all__ = ["bare_api_server", "inside_sandbox", "sandbox"]

gc.set_threshold(100_000)  # a plan makes many objects, and collecting took a third of its time

# For each resource the SDK notes the whole call stack, which only an engine reads. Under pytest's
# deep stack that took a third of a plan's time.
resource._get_stack_trace = source_pb2.StackTrace

# Property tests draw the same examples in every run, however busy the machine is. Hypothesis would
# otherwise mix in constants from whichever of our modules this worker has loaded by then.
settings.register_profile(
    "steady",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("steady")
providers.is_local_module_file = lambda _: False

# No test sees the registry logins of whoever runs it.
os.environ.update(DOCKER_CONFIG="/nonexistent", HELM_CONFIG_HOME="/nonexistent")

# In the order of their start. The other files that use the engine follow, and then the rest.
_LONGEST = [
    "tests/engine/test_day_two.py",
    "tests/engine/test_lifecycle.py",
    "tests/engine/test_programs.py",
    "tests/engine/test_platform.py",
    "tests/engine/test_plugins.py",
    "tests/settings/test_differential.py",
    "tests/settings/test_every_field.py",
    "tests/settings/test_changes.py",
]


@pytest.hookimpl(wrapper=True)
def pytest_collection(session):
    """Workers collect in turn, so that only the first compiles the tests and the SDKs."""
    if not hasattr(session.config, "workerinput"):
        return (yield)
    with FileLock(Path(session.config.option.basetemp).with_name("collecting.lock")):
        return (yield)


def pytest_collection_modifyitems(config, items):
    """Long files start first, so that no worker is left with one at the end."""
    ranks = {item.path: len(_LONGEST) for item in items if item.get_closest_marker("engine")}
    ranks |= {config.rootpath / file: rank for rank, file in enumerate(_LONGEST)}
    items.sort(key=lambda item: ranks.get(item.path, len(_LONGEST) + 1))


@pytest.fixture(autouse=True, scope="module")
def _short_garbage_collections():
    """Each full collection would walk the SDKs' and moto's millions of objects again."""
    gc.collect()  # the last file's plans, whose tasks each later plan would search
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    """The differential test's counts come from the workers as properties of its reports."""
    stats = terminalreporter.stats
    reports = [*stats.get("passed", ()), *stats.get("failed", ())]
    rows = sorted(row for r in reports for name, row in r.user_properties if name == "differential")
    if rows:
        terminalreporter.section("validate against the real programs")
        total = ("in all", *map(sum, list(zip(*rows, strict=True))[1:]))
        for program, tried, ours, theirs, differences in (*rows, total):
            terminalreporter.line(
                f"{program}: {tried} settings, validate refused {ours}, "
                f"the program refused {theirs}, {differences} disagreements"
            )
