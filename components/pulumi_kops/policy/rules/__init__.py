"""The built-in rules."""

from pulumi_kops.policy.rule import Rule
from pulumi_kops.policy.rules import availability, data, exposure, hygiene, identity

BY_AREA = {
    module.__name__.rpartition(".")[2]: [r for r in vars(module).values() if isinstance(r, Rule)]
    for module in (exposure, data, identity, availability, hygiene)
}
RULES = [rule for rules in BY_AREA.values() for rule in rules]
