"""Which plugins are enabled where, and with which values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pulumi_kops import layout
from pulumi_kops.plugins.locations import SourceLocation
from pulumi_kops.plugins.model import Plugin, place_of
from pulumi_kops.spec import Problem, Spec
from pulumi_kops.spec.problems import closest, one_of, shown

Entries = Mapping[str, Mapping[str, Any]]
"""By setting key: `enabled`, and beside it the values."""


@dataclass(frozen=True)
class Plugins:
    """Plugins and their settings. Without any settings, all of them are enabled."""

    plugins: Sequence[Plugin] = ()
    settings: Entries | None = None
    group_settings: Mapping[str, Entries] = field(default_factory=dict)
    """By instance group; laid over `settings`."""


@dataclass(frozen=True)
class LoadedPlugins(Plugins):
    warnings: Sequence[Problem] = ()
    places: Mapping[str | None, SourceLocation] = field(default_factory=dict, repr=False)
    """Of the entries in the settings file, by group. None is the cluster."""


def is_enabled(plugins: Plugins, plugin: Plugin, group: str | None = None) -> bool:
    by_default = plugins.settings is None and not plugins.group_settings
    stated = [entry["enabled"] for entry in _entries(plugins, plugin, group) if "enabled" in entry]
    return bool(stated[-1]) if stated else by_default


def values_of(plugins: Plugins, plugin: Plugin, group: str | None = None) -> dict[str, Any]:
    values = dict(plugin.spec.cluster.values)
    for entry in _entries(plugins, plugin, group):
        values = _laid_over(values, {k: v for k, v in entry.items() if k != "enabled"})
    return values


def _entries(plugins: Plugins, plugin: Plugin, group: str | None) -> list[Mapping[str, Any]]:
    layers = (plugins.settings or {}, plugins.group_settings.get(group or "", {}))
    return [layer[plugin.setting_key] for layer in layers if plugin.setting_key in layer]


def _laid_over(default: Any, own: Any) -> Any:
    if not (isinstance(default, Mapping) and isinstance(own, Mapping)):
        return own
    return {**default, **{key: _laid_over(default.get(key), value) for key, value in own.items()}}


def settings_problems(plugins: Plugins, spec: Spec) -> Iterator[Problem]:
    known: dict[str, Plugin] = {}
    for plugin in plugins.plugins:
        if (first := known.setdefault(plugin.setting_key, plugin)) is not plugin:
            reason = f"{place_of(first)} has the same setting key, {plugin.setting_key}"
            yield (place_of(plugin) / "metadata" / "name").problem(reason, "keep one of them")

    places = plugins.places if isinstance(plugins, LoadedPlugins) else {}
    groups = {group.name: group for group in spec.groups(*layout.KUBELET_ROLES)}
    layers: dict[str | None, Entries] = {None: plugins.settings or {}}
    layers.update(plugins.group_settings.items())
    for group, entries in layers.items():
        path = "settings" if group is None else f"group_settings.{group}"
        place = places.get(group, SourceLocation("plugin settings", path=path))
        if group is not None and group not in groups:
            reason = f"the spec has no group {shown(group)} that runs Kubernetes"
            yield place.problem(reason, f"write {closest(group, groups) or one_of([*groups][:20])}")
        if not isinstance(entries, Mapping):
            yield place.problem("expected a mapping", "give each plugin's setting key an entry")
            return
        for key, entry in entries.items():
            yield from _entry_problems(key, entry, known, place / key)

    for key, plugin in known.items():
        entries_of = [layer[key] for layer in layers.values() if key in layer]
        decided = any(isinstance(entry, Mapping) and "enabled" in entry for entry in entries_of)
        if not decided and (plugins.settings is not None or plugins.group_settings):
            fix = f"set {key}.enabled to true, or to false"
            yield place_of(plugin).warning("it is off, since no setting enables it", fix)


def _entry_problems(
    key: str, entry: Any, known: Mapping[str, Plugin], place: SourceLocation
) -> Iterator[Problem]:
    if key not in known:
        meant = closest(key, known, cutoff=0.6)
        fix = f"did you mean {meant}?" if meant else "add the plugin, or delete its settings"
        yield place.problem(f"no plugin has the setting key {shown(key)}", fix)
    elif not isinstance(entry, Mapping):
        yield place.problem("expected a mapping", "write `enabled: true` and the values below it")
    elif not isinstance(entry.get("enabled", False), bool):
        yield (place / "enabled").problem("this is not true or false", "write true or false")
    else:
        yield from _value_problems(entry, {"enabled": 0, **known[key].spec.cluster.values}, place)


def _value_problems(value: Any, default: Any, place: SourceLocation) -> Iterator[Problem]:
    if isinstance(value, Mapping):
        defaults = default if isinstance(default, Mapping) else {}
        for key, item in value.items():
            # A value needs no default, so only a near miss is taken for a mistake.
            if key not in defaults and (meant := closest(str(key), defaults.keys() - value.keys())):
                reason = f"the plugin has no default for {shown(str(key))}"
                yield (place / str(key)).warning(reason, f"did you mean {meant}?")
            yield from _value_problems(item, defaults.get(key), place / str(key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _value_problems(item, None, place / index)
    elif not isinstance(value, str | int | float | None):
        reason = f"values decide which resources exist, so none can be a {type(value).__name__}"
        yield place.problem(reason, "pass text, numbers, booleans, lists and mappings")
