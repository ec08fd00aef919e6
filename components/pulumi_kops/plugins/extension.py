"""Applies plugins to a spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pulumi_kops import layout
from pulumi_kops.addons import HelmRelease
from pulumi_kops.errors import KopsError
from pulumi_kops.plugins import cloudformation, objects
from pulumi_kops.plugins.claims import Claims
from pulumi_kops.plugins.cloudformation import RenderedStack
from pulumi_kops.plugins.groups import GroupAdditions
from pulumi_kops.plugins.keypairs import RenderedKeyPair, key_pairs
from pulumi_kops.plugins.locations import SourceLocation, collected
from pulumi_kops.plugins.model import Parts, Plugin
from pulumi_kops.plugins.policies import additional_policies
from pulumi_kops.plugins.references import Referents
from pulumi_kops.plugins.settings import (
    LoadedPlugins,
    Plugins,
    is_enabled,
    settings_problems,
    values_of,
)
from pulumi_kops.plugins.templates import Renderer
from pulumi_kops.spec import InstanceGroup, Problem, Spec, check
from pulumi_kops.spec.addons.manifests import written_objects
from pulumi_kops.spec.loading import tolerated
from pulumi_kops.spec.problems import refuse_errors


@dataclass
class RenderedPlugin:
    """The parts of a plugin that are resources of their own."""

    name: str
    key_pairs: list[RenderedKeyPair]
    stacks: list[RenderedStack] = field(default_factory=list)
    manifests: list[objects.RenderedManifest] = field(default_factory=list)
    releases: list[HelmRelease] = field(default_factory=list)


@dataclass(frozen=True)
class Extension:
    spec: Spec
    """With the plugins' node labels, tags and IAM statements in it."""
    plugins: Sequence[RenderedPlugin] = ()
    """Those that are enabled anywhere."""
    groups: Mapping[str, GroupAdditions] = field(default_factory=dict)
    warnings: Sequence[Problem] = ()


class _Reviewed(Plugins):
    """Plugins whose problems a plan has tolerated and shown."""


def extend(spec: Spec, plugins: Plugins | None) -> Extension:
    """Renders the enabled plugins for a valid spec. Raises `SpecError` with all that is wrong."""
    if plugins is None:
        return Extension(spec)
    extension, problems = _rendered(spec, plugins)
    shown = isinstance(plugins, _Reviewed)
    return extension if shown else replace(extension, warnings=_accepted(problems))


def review_for_plan(spec: Spec, plugins: Plugins) -> tuple[Plugins, list[Problem]]:
    """Only warns of the parts without which the AWS side is well defined, and leaves them out."""
    _, problems = _rendered(spec, plugins)
    warnings = _accepted([tolerated(each) if each.plannable else each for each in problems])
    return _Reviewed(plugins.plugins, plugins.settings, plugins.group_settings), warnings


def _rendered(spec: Spec, plugins: Plugins) -> tuple[Extension, list[Problem]]:
    if not (isinstance(plugins, Plugins) and all(isinstance(p, Plugin) for p in plugins.plugins)):
        raise KopsError("'plugins' must be Plugins([Plugin(...)]), or what load_plugins() returns")
    noted = plugins.warnings if isinstance(plugins, LoadedPlugins) else ()
    problems = _accepted([*noted, *settings_problems(plugins, spec)])
    rendering = _Rendering(spec, plugins, problems)
    in_order = sorted(plugins.plugins, key=lambda plugin: plugin.metadata.name)
    rendered = [each for plugin in in_order if (each := rendering.add(plugin))]
    extended = rendering.extended_spec()
    return Extension(extended, rendered, rendering.groups), problems + _new_errors(spec, extended)


class _Rendering:
    def __init__(self, spec: Spec, plugins: Plugins, problems: list[Problem]) -> None:
        self._spec, self._plugins, self._problems = spec, plugins, problems
        self._members = spec.groups(*layout.KUBELET_ROLES)
        self.groups = {g.name: GroupAdditions(spec, g, problems) for g in self._members}
        self._claims, self._referents = Claims(), Referents(spec)
        for each in written_objects(spec):
            with collected([]):  # a repeat within the spec is the spec's affair
                self._claims.is_new(objects.title(each), (each, ""), SourceLocation("the spec"))

    def add(self, plugin: Plugin) -> RenderedPlugin | None:
        problems, for_cluster = self._problems, is_enabled(self._plugins, plugin)
        groups = [g for g in self._members if is_enabled(self._plugins, plugin, g.name)]
        if not (for_cluster or groups):
            return None
        renderer = self._renderer(plugin, None)
        rendered = RenderedPlugin(plugin.metadata.name, key_pairs(renderer, problems))
        stacks = []
        if for_cluster:
            rendered.manifests = objects.manifests(renderer, self._claims, problems)
            rendered.releases = objects.releases(renderer, self._claims, problems)
            stacks += [(renderer, kind) for kind in cloudformation.CLUSTER_STACKS]
            for additions in self.groups.values():
                additions.add_cluster_wide(renderer)
        elif _has_cluster_parts(renderer.parts):
            reason = "it is enabled for groups only, so its cluster-wide parts are left out"
            fix = "enable it for the cluster, and disable it for the other groups"
            problems.append(renderer.place.warning(reason, fix))
        for group in groups:
            own = self._renderer(plugin, group.name)
            self.groups[group.name].add(own)
            stacks += [(own, cloudformation.POOL_STACK)] if group.spec.role == "Node" else []
        for each in stacks:
            with collected(problems):
                rendered.stacks += filter(None, [cloudformation.stack(*each, self._referents)])
        return rendered

    def extended_spec(self) -> Spec:
        cluster = self._spec.cluster
        policies = additional_policies(self._spec, self.groups, self._problems)
        settings = cluster.spec.model_copy(update={"additional_policies": policies})
        return replace(
            self._spec,
            cluster=cluster.model_copy(update={"spec": settings}),
            instance_groups=[self._extended(group) for group in self._spec.instance_groups],
        )

    def _renderer(self, plugin: Plugin, group: str | None) -> Renderer:
        return Renderer(plugin, self._spec, values_of(self._plugins, plugin, group), group)

    def _extended(self, group: InstanceGroup) -> InstanceGroup:
        if not (added := self.groups.get(group.name)):
            return group
        update = {
            "node_labels": {**added.labels, **group.spec.node_labels},
            "cloud_labels": {**added.tags, **group.spec.cloud_labels},
        }
        return group.model_copy(update={"spec": group.spec.model_copy(update=update)})


def _has_cluster_parts(parts: Parts) -> bool:
    kubernetes, stacks = parts.kubernetes, parts.cloudformation.stacks
    shared = (stacks.root, stacks.network, stacks.etcd, stacks.control_plane)
    contents = [stack.resources or stack.outputs for stack in shared]
    return any([kubernetes.manifests, kubernetes.kube_proxy.config, parts.helm.releases, *contents])


def _new_errors(spec: Spec, extended: Spec) -> list[Problem]:
    """Labels and tags obey the spec's rules, such as the 50 tags that a machine can have."""
    errors = [problem for problem in check(extended) if not problem.warning]
    before = set(check(spec) if errors else ())
    return [
        replace(problem, reason=f"with the plugins' labels and tags, {problem.reason}")
        for problem in errors
        if problem not in before
    ]


def _accepted(problems: list[Problem]) -> list[Problem]:
    once = list(dict.fromkeys(problems))  # every group meets the same ones
    refuse_errors(once)
    return once
