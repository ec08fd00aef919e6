"""The commands that the manual has its reader type in a sandbox."""

import subprocess

import pytest

from tests.manual import blocks

pytestmark = pytest.mark.machines


@pytest.mark.parametrize(
    ("page", "also_shown"),
    [("docs/sandbox.md", " Ready "), ("docs/sandbox-machines.md", "DONE boot")],
)
def test_a_pages_commands_show_the_cluster(cluster, page, also_shown):
    _, _, script = blocks(page, "sh")[0].partition("\npulumi up\n")  # the fixture has come so far
    options = {"cwd": cluster.stack.project, "env": cluster.sandbox.environment, "text": True}

    said = subprocess.check_output(["bash", "-ec", script], timeout=120, **options)

    assert [text for text in (*cluster.machines(), also_shown) if text not in said] == []
