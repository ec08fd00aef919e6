"""The files that are made from the rules. `python -m tests.policy.generated` rewrites them."""

import json
import re
from pathlib import Path

from pulumi_kops.policy.profiles import built_in
from pulumi_kops.policy.rules import BY_AREA

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/policies.md"


def _table():
    rows = ["| Area | Rule | `baseline` | Why | Remedy | Options |", "|---|---|---|---|---|---|"]
    for area, rules in BY_AREA.items():
        for rule in rules:
            defaults = rule.options().model_dump(mode="json", by_alias=True, exclude={"exemptions"})
            options = ", ".join(f"`{key}: {json.dumps(value)}`" for key, value in defaults.items())
            remedy = re.sub(r"spec\.[\w.\[\]]*\w", r"`\g<0>`", rule.remedy)
            rows.append(
                f"| {area} | `{rule.id}` | {rule.level} | {rule.reason} | {remedy} | {options} |"
            )
    return "\n".join(rows)


def files():
    page = re.sub(r"\| Area \|.*\n(\|.*\n)*", lambda _: _table() + "\n", PAGE.read_text())
    profiles = {
        ROOT / f"policies/{name}.json": json.dumps(built_in(name), indent=2) + "\n"
        for name in ("baseline", "production")
    }
    return {PAGE: page, **profiles}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
