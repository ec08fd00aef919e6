"""`pulumi-kops sandbox`, as a process."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.engine.harness import eventually

pytestmark = pytest.mark.engine

SANDBOX = [Path(sys.executable).with_name("pulumi-kops"), "sandbox", "--"]


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_command_gets_no_real_settings_and_its_exit_code_is_kept():
    names = ["AWS_PROFILE", "AWS_SESSION_TOKEN", "PULUMI_ACCESS_TOKEN", "KUBECONFIG"]
    real = dict.fromkeys([*names, "PYTHONDONTWRITEBYTECODE"], "the-real-one")
    program = "import json, os; print(json.dumps(dict(os.environ))); exit(7)"

    result = subprocess.run(
        [*SANDBOX, sys.executable, "-c", program], env=os.environ | real, stdout=subprocess.PIPE
    )

    seen = json.loads(result.stdout)
    assert result.returncode == 7
    assert [name for name, value in seen.items() if value == "the-real-one"] == []
    assert seen["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    assert not Path(seen["PULUMI_KOPS_SANDBOX"]).exists()


def test_kubectl_without_a_cluster_tries_a_port_that_nothing_can_have():
    result = subprocess.run([*SANDBOX, "kubectl", "get", "nodes"], capture_output=True, text=True)

    assert "127.0.0.1:0 was refused" in result.stderr


def test_an_unknown_command_is_named_without_a_traceback():
    result = subprocess.run([*SANDBOX, "no-such-program"], capture_output=True, text=True)

    assert result.returncode == 1
    assert "cannot run 'no-such-program'" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM])
def test_no_process_outlives_the_sandbox(stop):
    program = (
        "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True);"
        "print(flush=True); input()"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [*SANDBOX, sys.executable, "-c", program]
    with subprocess.Popen(command, start_new_session=True, **pipes) as sandbox:
        sandbox.stdout.readline()
        started = psutil.Process(sandbox.pid).children(recursive=True)
        if stop:
            sandbox.send_signal(stop)
        else:
            os.write(sandbox.stdin.fileno(), b"\n")
        assert sandbox.wait(30) == (128 + stop if stop else 0)

    assert len(started) >= 3
    assert [process for process in started if not is_gone(process)] == []


def test_services_end_even_when_the_sandbox_is_killed(tmp_path):
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    environment = os.environ | {"TMPDIR": str(tmp_path)}  # nobody is left to remove its folder
    with subprocess.Popen([*SANDBOX, "sh", "-c", "echo; cat"], env=environment, **pipes) as sandbox:
        sandbox.stdout.readline()
        started = psutil.Process(sandbox.pid).children(recursive=True)
        sandbox.kill()

    eventually(lambda: all(map(is_gone, started)), timeout=10)
