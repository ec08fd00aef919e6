"""The resources of a cluster's plugins."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import pulumi
import pulumi_aws as aws

from pulumi_kops import layout
from pulumi_kops.addons import Addon
from pulumi_kops.authorities import Signer
from pulumi_kops.aws import names
from pulumi_kops.aws.firewall_rules import security_group_of
from pulumi_kops.aws.instance_group import InstanceGroup
from pulumi_kops.aws.tags import owned
from pulumi_kops.cluster.connectivity import Connectivity
from pulumi_kops.cluster.context import Context
from pulumi_kops.cluster.data import Data
from pulumi_kops.cluster.identities import Identities
from pulumi_kops.cluster.plugin_keys import declare_key_pairs
from pulumi_kops.component import Component, child_of
from pulumi_kops.concealing import concealed
from pulumi_kops.kube.addon import ClusterAddon
from pulumi_kops.node.contributions import Contributions
from pulumi_kops.plugins import facts
from pulumi_kops.plugins.cloudformation import RenderedStack
from pulumi_kops.plugins.extension import RenderedPlugin
from pulumi_kops.plugins.facts import Text
from pulumi_kops.plugins.objects import RenderedManifest
from pulumi_kops.plugins.references import Referent

_Facts = Mapping[str, pulumi.Output[str]]
_PLAIN = {"apiVersion", "kind", "metadata", "name", "namespace", "type"}


class PluginResources:
    """Key pairs and most stacks come before the machines; the rest comes with `finish`."""

    outputs: dict[str, dict[str, pulumi.Output[Mapping[str, str]]]]

    def __init__(
        self, context: Context, connectivity: Connectivity, identities: Identities, data: Data
    ) -> None:
        self._context, self._extension = context, context.extension
        self._connectivity, self._roles = connectivity, identities.roles
        self._groups: Mapping[str, InstanceGroup] = {}
        self._parents: dict[str, Component] = {}
        self._facts: dict[str, _Facts] = {}
        self._early: list[tuple[RenderedStack, pulumi.Resource]] = []
        self.outputs = {}
        for plugin in self._extension.plugins:
            self._start(plugin, data)

    def contributions(self, group: str) -> pulumi.Output[Contributions]:
        additions = self._extension.groups.get(group)
        if additions is None:
            return pulumi.Output.from_input(None).apply(lambda _: Contributions())
        needed: Any = {
            name: _picked(self._facts[name], need) for name, need in additions.needs.items()
        }
        return pulumi.Output.from_input(needed).apply(additions.contributions)

    def needed_by(self, group: str) -> list[pulumi.Resource]:
        """A stack may hold a policy or a queue that the group's machines use when they boot."""
        return [resource for stack, resource in self._early if stack.group in (None, group)]

    def finish(
        self, groups: Mapping[str, InstanceGroup], in_cluster: pulumi.ResourceOptions
    ) -> list[ClusterAddon]:
        """Plugins are installed one after another, as one may use the CRDs of the one before."""
        self._groups = groups
        installed: list[ClusterAddon] = []
        for plugin in self._extension.plugins:
            stacks = [self._stack(plugin, each) for each in plugin.stacks if each.needs_groups]
            known, parent = self._facts[plugin.name], self._parents[plugin.name]
            objects = [each for source in plugin.manifests for each in _objects(source, known)]
            if objects or plugin.releases:
                # Not awaited: the pods may need the workers that are rolled next.
                addon = Addon(plugin.name, objects=objects, releases=plugin.releases, wait=False)
                opts = in_cluster.merge(child_of(parent, depends_on=[*stacks, *installed[-1:]]))
                installed.append(ClusterAddon(self._name(plugin), {"addon": addon}, opts))
            parent.register_outputs(self.outputs.get(plugin.name, {}))
        return installed

    def _name(self, plugin: RenderedPlugin) -> str:
        return self._context.name(f"plugin-{plugin.name}")

    def _start(self, plugin: RenderedPlugin, data: Data) -> None:
        name, authorities = self._name(plugin), data.authorities
        parent = self._parents[plugin.name] = Component("Plugin", name, self._context.child())
        arns = [self._roles[r].role_arn for r in ("ControlPlane", "Node") if r in self._roles]
        known = {
            facts.API_HOST: self._connectivity.api.endpoint.apply(_host),
            facts.ROLE_ARNS: pulumi.Output.all(*arns).apply(" ".join),
        }
        final, signer = partial(_final, known), Signer(authorities)
        keys = declare_key_pairs(name, plugin.key_pairs, signer, final, child_of(parent))
        trusted = {facts.credential(facts.CLUSTER_CA): authorities.ca_certificate}
        self._facts[plugin.name] = known | trusted | keys
        early = (stack for stack in plugin.stacks if not stack.needs_groups)
        self._early += [(stack, self._stack(plugin, stack)) for stack in early]

    def _stack(self, plugin: RenderedPlugin, stack: RenderedStack) -> pulumi.Resource:
        words = f"{layout.short_name('kops', self._context.spec.name)}-{plugin.name}-{stack.name}"
        title = names.cut(re.sub(r"[^A-Za-z0-9]", "-", words), 128)
        tags = owned(self._context.owned, title)
        declared = aws.cloudformation.Stack(
            f"{self._name(plugin)}-{stack.name}",
            name=title,
            template_body=concealed(_final(self._facts[plugin.name], stack.body)),
            parameters={name: self._value(referent) for name, referent in stack.parameters.items()},
            capabilities=["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"],
            # CloudFormation copies these to the resources, whose names are their own. It takes no
            # empty value.
            tags={key: value for key, value in tags.items() if key != "Name" and value != ""},
            opts=child_of(self._parents[plugin.name]),
        )
        self.outputs.setdefault(plugin.name, {})[stack.name] = declared.outputs
        return declared

    def _value(self, referent: Referent) -> pulumi.Input[str]:
        network, name = self._connectivity.network, "".join(referent.names[:1])
        match referent.kind:
            case "vpc":
                return network.vpc_id
            case "subnet" | "subnets":
                ids = [network.subnet_ids[each] for each in referent.names]
                return pulumi.Output.all(*ids).apply(",".join)
            case "role":
                return self._roles[name].role_name
            case "roleArn":
                return self._roles[name].role_arn
            case "profile":
                return self._roles[name].instance_profile_arn.apply(lambda a: a.rpartition("/")[2])
            case "profileArn":
                return self._roles[name].instance_profile_arn
            case "securityGroup":
                group = security_group_of(self._context.spec.group(name))
                return self._connectivity.firewall.group_ids[group]
            case _:
                return self._groups[name].autoscaling_group_name


def _host(endpoint: str) -> str:
    return re.sub(r":\d+$", "", endpoint.removeprefix("https://"))


def _picked(known: _Facts, needs: Iterable[str]) -> dict[str, pulumi.Output[str]]:
    return {fact: known[fact] for fact in sorted(needs)}


def _final(known: _Facts, text: Text) -> pulumi.Input[str]:
    if not text.needs:
        return text.outline
    return pulumi.Output.all(**_picked(known, text.needs)).apply(text.render)


def _objects(manifest: RenderedManifest, known: _Facts) -> Iterator[Mapping[str, Any]]:
    """What names an object is plain. The rest waits for the facts, and is secret beside a key."""
    text = manifest.text
    if not (text.needs or text.holds_private_key):
        yield from manifest.outlines
        return
    needed: Any = _picked(known, text.needs)
    final: pulumi.Output[Any] = pulumi.Output.from_input(needed).apply(manifest.given)
    if text.holds_private_key:
        final = pulumi.Output.secret(final)
    for index, outline in enumerate(manifest.outlines):
        parts = {key: final[index][key] for key in outline.keys() - _PLAIN}
        notes = {key: final[index]["metadata"][key] for key in outline["metadata"].keys() - _PLAIN}
        yield {**outline, **parts, "metadata": outline["metadata"] | notes}
