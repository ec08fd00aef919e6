"""No field is silently ignored: setting it changes what is declared, or gives a diagnostic.

A plan is slow, so each field is first tried on the pure functions whose results go into the plan.
What they do not settle shares a plan where its effect can still be told apart.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

import pytest

from pulumi_kops import layout
from pulumi_kops.addons import Provisioned as ProvisionedForAddons
from pulumi_kops.addons import addons_of
from pulumi_kops.addons.controllers.cloud_controller import CloudController
from pulumi_kops.aws.firewall_rules import firewall_rules
from pulumi_kops.aws.permissions.policies import Policies
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.node.user_data import StoredObject, user_data
from pulumi_kops.ops.intent import settings_of
from pulumi_kops.plan import plan
from tests.settings import fields
from tests.settings.situations import MARKS, MORE_DOCUMENTS, SAYS_THE_DEFAULT, SITUATIONS, VALUES

_STORED = StoredObject("key", "1", "0")


def _policies(spec):
    policies = Policies.with_longest_ids(spec)
    return (
        policies.of_machines("ControlPlane"),
        policies.of_machines("Node"),
        policies.of_controllers(),
    )


def _config(name):
    return lambda spec: node_config(spec, spec.group(name), Provisioned("bucket", "CA"))


VIEWS = [
    _config("cp"),
    _config("nodes"),
    lambda spec: addons_of(spec, ProvisionedForAddons()),
    lambda spec: user_data(spec, spec.group("nodes"), "bucket", _STORED, _STORED, "CA"),
    lambda spec: CloudController(spec).component_args(),
    firewall_rules,
    _policies,
    # The plan masks these, as secrets.
    lambda spec: settings_of(spec, {}).groups,
    lambda spec: [
        (each.spec.primary.private_key_pem, each.spec.primary.certificate_pem)
        for each in spec.keysets
    ],
]


@dataclass
class Reading:
    documents: list
    _views: dict = field(default_factory=dict)

    def __post_init__(self):
        self.spec, self.problems = fields.read(self.documents)
        self.errors = [str(problem) for problem in self.problems if not problem.warning]

    def view(self, function):
        if function not in self._views:
            self._views[function] = function(self.spec)
        return self._views[function]

    @cached_property
    def plan(self):
        """Without the revision and the operations' inputs, which repeat fields whether or not
        anything is built from them."""
        built = [each for each in plan(self.spec) if ":dynamic" not in each.type]
        inputs = {(each.name, each.type): json.dumps(each.inputs) for each in built}
        revision = rf'"{layout.REVISION_TAG}"(: |, [^}}]*"value": )"[^"]*"'
        return {key: re.sub(revision, "", text) for key, text in inputs.items()}


@dataclass(eq=False)
class Trial:
    path: str
    value: object
    before: Reading
    after: Reading

    @cached_property
    def mark(self):
        """What this change alone adds to a plan, or takes from it: by default its own number."""
        marks = [mark for pattern, mark in MARKS.items() if re.search(f"{pattern}$", self.path)]
        words = [
            word for word in re.findall(r"[\w.:/-]+", str(self.value)) if re.search(r"\d{3}", word)
        ]
        return next(iter(marks + [rf"(?<!\w){re.escape(word)}(?!\w)" for word in words]), None)


class Walk:
    def __init__(self, walked):
        self.evidence = {}
        self._readings = {}
        self._views = list(VIEWS)
        open_ = [trial for each in enumerate(walked) if (trial := self._without_a_plan(*each))]
        self._by_a_group_each([t for t in open_ if self._is_of_one_group(t)])
        self._by_their_marks([t for t in open_ if t.path not in self.evidence])
        for trial in open_:
            if trial.path not in self.evidence and trial.after.plan != trial.before.plan:
                self.evidence[trial.path] = "plan"

    def _read(self, documents):
        key = json.dumps(documents)
        if key not in self._readings:
            self._readings[key] = Reading(documents)
        return self._readings[key]

    def _without_a_plan(self, number, each):
        path = each.path
        situation = [change for pattern, change in SITUATIONS.items() if re.search(pattern, path)]
        more = [each for pattern, each in MORE_DOCUMENTS.items() if re.search(pattern, path)]
        given = [[value] for pattern, value in VALUES.items() if re.search(f"{pattern}$", path)]
        values = given[0] if given else fields.samples(each.shape, number, each.default)
        before = self._read(fields.documents_with(*situation, {path: None}, more=more))
        if before.errors:  # the field is required, so another value has to do
            blocks = {re.sub(r"[^.]+$", "-", path): None}
            before = self._read(fields.documents_with(*situation, blocks, more=more))
        undecided = None
        for value in values:
            after = Reading(fields.documents_with(*situation, {path: value}, more=more))
            if not (before.errors or after.errors):
                if self._looks_different(before, after):
                    self.evidence[path] = "function"
                    return None
                undecided = undecided or Trial(path, value, before, after)
            own = "spec." + path.partition(".")[2].replace("[]", "[0]")
            known = {(problem.path, problem.reason) for problem in before.problems}
            for problem in after.problems:
                if problem.path.startswith(own) and (problem.path, problem.reason) not in known:
                    self.evidence[path] = f"diagnostic: {problem.reason}"
        return None if path in self.evidence else undecided

    def _looks_different(self, before, after):
        for view in self._views:
            if before.view(view) != after.view(view):
                self._views.sort(key=lambda other: other is not view)  # neighbours tend to match
                return True
        return False

    @staticmethod
    def _is_of_one_group(trial):
        base = fields.documents_with()
        return all(
            r.documents[:2] + r.documents[3:] == base[:2] for r in (trial.before, trial.after)
        )

    def _by_a_group_each(self, trials):
        """Each change in a group of its own, and all groups in one plan."""
        if not trials:
            return

        def planned(readings):
            groups = [
                reading.documents[2] | {"metadata": {"name": f"g{number:03}"}}
                for number, reading in enumerate(readings)
            ]
            return Reading(fields.documents_with()[:2] + groups).plan

        before, after = planned(t.before for t in trials), planned(t.after for t in trials)
        changed = " ".join(name for (name, _), _ in before.items() ^ after.items())
        self.evidence |= {t.path: "plan" for n, t in enumerate(trials) if f"g{n:03}" in changed}

    def _by_their_marks(self, trials):
        """Many changes in one plan, each known by a text that no other change brings."""
        left, tried = [trial for trial in trials if trial.mark], []
        while len(left) > 1:
            batch, before, after = _together(left)
            old, new = (" ".join(reading.plan.values()) for reading in (before, after))
            for trial in batch:
                if len(re.findall(trial.mark, old)) != len(re.findall(trial.mark, new)):
                    self.evidence[trial.path] = "plan"
            # Another change may have hidden it, so each gets a second try in other company.
            again = [t for t in batch if t.path not in self.evidence and t not in tried]
            left, tried = [trial for trial in left if trial not in batch] + again, tried + batch


def _together(trials):
    """As many of the trials as make one valid spec, before and after."""
    base = fields.documents_with()
    batch, before, after = [trials[0]], trials[0].before, trials[0].after
    for trial in trials[1:]:
        with suppress(_Conflict):
            old = _joined(base, before.documents, trial.before.documents)
            new = _joined(base, after.documents, trial.after.documents)
            # One trial's situation must not make or undo another's change.
            apart = all(
                fields.value_in(joined, each.path) == fields.value_in(own.documents, each.path)
                for each in (*batch, trial)
                for joined, own in ((old, each.before), (new, each.after))
            )
            if apart and all(trial.mark != other.mark for other in batch):
                readings = Reading(old), Reading(new)
                if not any(reading.errors for reading in readings):
                    batch, (before, after) = [*batch, trial], readings
    return batch, before, after


class _Conflict(Exception):
    pass


def _joined(base, one, other):
    """Two sets of changes to the same documents."""
    if other in (base, one):
        return one
    if one == base:
        return other
    if isinstance(one, dict) and isinstance(other, dict):
        keys = one | other
        values = {k: _joined((base or {}).get(k), one.get(k), other.get(k)) for k in keys}
        return {key: value for key, value in values.items() if value is not None}
    if isinstance(one, list) and isinstance(other, list):
        return [_joined(*values) for values in zip_longest(base or (), one, other)]
    raise _Conflict


def test_setting_any_field_changes_the_plan_or_gives_a_diagnostic():
    walked = [each for each in fields.FIELDS if each.path not in SAYS_THE_DEFAULT]

    evidence = Walk(walked).evidence

    assert [each.path for each in walked if each.path not in evidence] == []


@pytest.mark.parametrize("path", SAYS_THE_DEFAULT)
def test_the_walk_notices_a_field_that_changes_nothing(path):
    assert Walk([each for each in fields.FIELDS if each.path == path]).evidence == {}
