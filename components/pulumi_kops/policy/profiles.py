"""How strict each rule is, and its options, in the format of `--policy-pack-config`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from pulumi_kops.errors import KopsError
from pulumi_kops.policy.rule import Level, Options, Rule
from pulumi_kops.policy.rules import RULES
from pulumi_kops.spec.problems import closest, one_of

_SIZE_LIMIT = 1 << 20
_LEVEL = "enforcementLevel"
_BUILT_IN: dict[str, Callable[[Rule], Level]] = {
    "baseline": lambda rule: rule.level,
    "production": lambda _rule: "mandatory",
}


@dataclass(frozen=True)
class Setting:
    rule: Rule
    level: Level
    options: Options


def built_in(name: str) -> dict[str, Any]:
    return {rule.id: {_LEVEL: _BUILT_IN[name](rule)} for rule in RULES}


def settings(profile: str) -> list[Setting]:
    """`profile` is a built-in one's name, or a file."""
    text = json.dumps(built_in(profile)) if profile in _BUILT_IN else _read(Path(profile))
    try:
        config = json.loads(text)
    except json.JSONDecodeError as error:
        raise KopsError(f"{profile}:{error.lineno}: {error.msg}. Fix: write valid JSON.") from None
    except RecursionError:
        config = None
    if not isinstance(config, dict):
        raise KopsError(f"{profile}:1: this is no policy configuration. Fix: write an object.")

    rules = {rule.id: rule for rule in RULES}
    entries = {key: v if isinstance(v, dict) else {_LEVEL: v} for key, v in config.items()}
    faults = [
        (key, fault) for key, entry in entries.items() for fault in _faults(key, entry, rules)
    ]
    if faults:
        lines = {key: text.count("\n", 0, text.find(json.dumps(key))) + 1 for key, _ in faults}
        raise KopsError(
            "\n".join(f"{profile}:{lines[key]}: {key}: {fault}." for key, fault in faults)
        )
    everywhere = entries.get("all", {})
    chosen = {id_: everywhere | entries.get(id_, {}) for id_ in rules}
    return [
        Setting(rule, chosen[id_].pop(_LEVEL, rule.level), rule.options.model_validate(chosen[id_]))
        for id_, rule in rules.items()
    ]


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > _SIZE_LIMIT:
            raise KopsError(f"{path}: it is over 1 MiB. Fix: name the policy configuration.")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        fix = f"name {', '.join(_BUILT_IN)} or a JSON file in UTF-8"
        raise KopsError(f"{path}: {cause}. Fix: {fix}.") from None


def _faults(key: str, entry: dict[str, Any], rules: dict[str, Rule]) -> list[str]:
    if key != "all" and key not in rules:
        return [f"there is no such rule. Fix: did you mean {closest(key, rules, 0)}"]
    faults = []
    if entry.get(_LEVEL, "advisory") not in get_args(Level):
        faults.append(f"{entry[_LEVEL]!r} is no level. Fix: write {one_of(get_args(Level))}")
    options = {name: value for name, value in entry.items() if name != _LEVEL}
    if key == "all":
        return faults + [f"{name} is not for all rules. Fix: move it to one" for name in options]
    try:
        rules[key].options.model_validate(options)
    except ValidationError as error:
        known = one_of(rules[key].options.model_json_schema()["properties"])
        fix = f"the rule takes {known}, and each exemption a resource and a reason"
        faults += [
            f"{'.'.join(map(str, e['loc']))}: {e['msg']}. Fix: {fix}" for e in error.errors()
        ]
    return faults
