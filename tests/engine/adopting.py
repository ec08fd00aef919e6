"""Follows the runbook for a lost state, and notes what it sees."""

import shlex
from types import SimpleNamespace

from tests.engine.harness import ROOT, Stack
from tests.engine.survey import survey
from tests.manual import blocks

_RUNBOOK = "docs/runbooks/lost-state.md"


def adopt(former, spec, folder, /, **config):
    """The result's `stack`, of a new project in `folder`, is the cluster's new owner."""
    stack = Stack.of_program(former.sandbox, folder, ROOT / "stacks/__main__.py")
    stack.name, kubeconfig = "heir", former.outputs()["kubeconfig"]
    former.kubectl(kubeconfig, "create", "secret", "generic", "kept", "--from-literal=a=b")
    seen = SimpleNamespace(stack=stack, before=_contents(former, kubeconfig, spec))
    text = blocks(_RUNBOOK, "sh")[0].replace("prod.example.com", spec.name)
    text = text.replace("prod", stack.name).replace("eu-west-1", spec.region)
    init, region, command, up = map(shlex.split, text.splitlines())

    stack.pulumi(*init[1:-1])
    stack.pulumi(*region[1:])
    stack.configure(**config)
    seen.said = stack.run([*command, "--yes"])
    assert up == ["pulumi", "up"]
    seen.up = stack.up()

    stack.refresh()
    seen.preview = stack.preview("--expect-no-changes")
    seen.refusal = former.pulumi("up", "--yes", "--skip-preview", fails=True)
    seen.after = _contents(stack, stack.outputs()["kubeconfig"], spec)
    seen.with_old_kubeconfig = _contents(stack, kubeconfig, spec)
    return seen


def _contents(stack, kubeconfig, spec):
    kinds, not_history = "nodes,secrets,deployments", "--selector=owner!=helm"
    items = stack.kubectl(kubeconfig, "get", kinds, "-A", not_history)["items"]
    account = survey(stack.sandbox, spec.region)
    return {
        "objects": {
            (each["kind"], each["metadata"]["uid"], str(each.get("data"))) for each in items
        },
        "machines": {each["InstanceId"] for each in account["instances"]},
        "counts": {kind: len(found) for kind, found in account.items()},
    }
