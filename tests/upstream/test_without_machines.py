"""The real engine, Kubernetes provider, API server and etcd in the sandbox that boots nothing."""

import pytest

from pulumi_kops import load
from pulumi_kops.sandbox.session import open_sandbox
from tests.engine import sleeping
from tests.engine.adopting import adopt
from tests.engine.harness import ROOT, Stack
from tests.engine.survey import survey

pytestmark = pytest.mark.upstream


def test_the_dev_stack_comes_up_sleeps_and_wakes_though_the_provider_waits_for_pods(programs):
    with open_sandbox(programs=programs) as sandbox:
        stack = Stack(sandbox)
        stack.configure(protectData="false")
        stack.up()
        kubeconfig = stack.outputs()["kubeconfig"]
        deployments = stack.kubectl(kubeconfig, "get", "deployments", "-A")["items"]
        server = stack.kubectl(kubeconfig, "version")["serverVersion"]
        sleeping.sleep_and_wake(stack)
        sleeping.set_asleep(stack, True)
        stack.up()
        stack.destroy()

    assert deployments
    assert all(each["status"]["readyReplicas"] for each in deployments)
    assert server["gitVersion"] == f"v{programs.of('kube-apiserver')[-1].version}"


def test_another_stack_adopts_it_in_one_update(programs, tmp_path):
    file = ROOT / "stacks/dev.yaml"
    with open_sandbox(programs=programs) as sandbox:
        former = Stack(sandbox)
        former.configure(protectData="false")
        former.up()
        seen = adopt(former, load(file), tmp_path, spec=file, protectData="false")
        former.pulumi("destroy", "--yes", "--skip-preview", "--continue-on-error", fails=True)
        left = {kind: len(found) for kind, found in survey(sandbox, load(file).region).items()}

    assert set(seen.up) == {"import", "create", "update"}
    assert seen.before == seen.after == seen.with_old_kubeconfig
    assert (seen.preview, left) == ({}, seen.after["counts"])
    assert "belongs to resource 'heir'" in seen.refusal
