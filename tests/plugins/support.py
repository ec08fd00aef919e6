"""Plugins written in a line or two, and what they lead to."""

import json
import textwrap

import pytest

from pulumi_kops import Plugin, Plugins, SpecError, load_plugins
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.plan import plan
from pulumi_kops.plugins.extension import extend
from tests.planning import Declared, example

PLANE, WORKERS = "control-plane-a", "nodes"
TWO_POOLS = example(
    groups={"batch": {"role": "Node", "machineType": "t3.large", "subnets": ["us-east-1a"]}}
)


def plugin(name="demo", **parts):
    return Plugin(metadata={"name": name, "version": "1"}, spec={"cluster": parts})


def role(which, **parts):
    """Keyword arguments for `plugin`."""
    return {"machine": {"roles": {which: parts}}}


def file(content, path="/etc/demo", which="worker"):
    return role(which, files=[{"path": path, "content": content}])


def flag(name, value, component="apiserver"):
    return {"kubernetes": {component: {"flags": [{"name": name, "value": value}]}}}


def stack(kind="root", **parts):
    contents = {part: {"content": json.dumps(value)} for part, value in parts.items()}
    return {"cloudformation": {"stacks": {kind: contents}}}


def manifest(*texts):
    return {"kubernetes": {"manifests": [{"content": text} for text in texts]}}


def written(folder, text, name="demo", files=None):
    """Saves a plugin, in which `text` starts on line 3, below `spec`, and loads the folder."""
    body = textwrap.indent(textwrap.dedent(text).strip("\n"), "  ")
    head = f"metadata: {{name: {name}, version: 0.10}}\nspec:\n"
    for path, content in {"plugin.yaml": f"{head}{body}\n", **(files or {})}.items():
        target = folder / name / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_plugins(folder)


def _as_plugins(given):
    return given[0] if isinstance(given[0], Plugins) else Plugins(given)


def extended(*given, spec=None):
    return extend(spec or example(), _as_plugins(given))


def configs(*given, spec=None):
    """Each group's node config."""
    extension = extended(*given, spec=spec)
    return {
        group.name: json.loads(
            node_config(
                extension.spec,
                group,
                Provisioned("bucket"),
                extension.groups[group.name].contributions({}),
            )
        )
        for group in extension.spec.instance_groups
    }


def files_of(config):
    return {each["path"]: each for each in config["files"]}


def rendered(template, **parts):
    return files_of(configs(plugin(**file(template), **parts))[WORKERS])["/etc/demo"]["content"]


def flags_of(config, component="apiServer"):
    arguments = config["controlPlane"]["clusterConfiguration"][component]["extraArgs"]
    return [f"{each['name']}={each['value']}" for each in arguments]


def errors(action, *arguments, **options):
    with pytest.raises(SpecError) as raised:
        action(*arguments, **options)
    return raised.value.problems


def error(*given, spec=None):
    [problem] = errors(extended, *given, spec=spec)
    return problem


def planned(*given, spec=None):
    return Declared(plan(spec or example(), _as_plugins(given)))
