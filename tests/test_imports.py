"""Importing the package leaves the process as it was, in whatever order."""

import subprocess
import sys


def _printed(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_importing_leaves_the_garbage_collector_alone():
    before, after = _printed(
        "import gc\n"
        "def show(): print(gc.get_freeze_count(), gc.isenabled(), *gc.get_threshold(), sep=',')\n"
        "show()\n"
        "from pulumi_kops import load\n"
        "show()"
    )

    assert before == after


def test_pulumi_spares_our_errors_the_traceback_even_if_it_is_imported_after_them():
    assert _printed(
        "import sys\n"
        "from pulumi_kops import SpecError, load\n"
        "print('pulumi' in sys.modules)\n"
        "import pulumi\n"
        "try: load('no-such-spec.yaml')\n"
        "except pulumi.RunError as error: print(isinstance(error, SpecError))"
    ) == ["False", "True"]


def test_what_validate_checks_needs_neither_a_nodes_config_nor_the_cloud_controllers():
    assert _printed(
        "import sys, pulumi_kops.aws.limits\n"
        "for name in ('spec', 'agent.config', 'ccm'): print(f'pulumi_kops.{name}' in sys.modules)"
    ) == ["True", "False", "False"]
