"""For every field it is known what changing it does to a living cluster.

Each is set in a small spec. Whether that rolls machines is read from their revisions, and whether
the guard sees it from the guard's facts. A field that the guard sees needs a mark in its model's
`changes`. For any other, `changes.txt` must be renewed: think first whether old and new machines
can serve together while it is rolled out.
"""

import functools
import json
import re

import pytest

from pulumi_kops.cluster.groups import with_cluster_defaults
from pulumi_kops.node.config import Provisioned, node_config
from pulumi_kops.ops.roll.revision import revision_parts
from pulumi_kops.spec.base import fields_by_key
from pulumi_kops.spec.changes import changes_by_key
from pulumi_kops.spec.documents import KINDS
from pulumi_kops.spec.issuers import published_issuer
from pulumi_kops.spec.shapes import blocks_of
from tests.golden import assert_golden
from tests.ops.guarding import facts
from tests.settings import fields
from tests.settings.situations import MORE_DOCUMENTS, SITUATIONS, VALUES
from tests.spec.reference import CHANGES

BLOCKS = {
    kind + path.removeprefix("spec"): model
    for kind, root in KINDS.items()
    for path, model in blocks_of(root)
}
MARKS = {
    f"{path}.{key}": type(mark).__name__.lower()
    for path, model in BLOCKS.items()
    for key, mark in changes_by_key(model).items()
}
# What one sample cannot show. Keys are patterns for a field's path.
STATED = {
    r"\.(calico|cilium)\.version": "in place",
    r"\.(associatePublicIp|clusterDNS)": "rolls",
    # They take a single value, or must repeat another field.
    r"\.(cloudProvider|flannel\.backend|loadBalancer\.class)|^Keyset\.type": "one value",
    r"\.(clusterDomain|kubeDNS\.(domain|serverIP))": "one value",
    r"\.(kubeAPIServer\.serviceClusterIPRange|kubeControllerManager\.clusterCIDR)": "one value",
}
# Through these the guard learns of an address and of the trusted issuer. It refuses no value.
ONLY_NOTED = [
    "Cluster.kubeDNS.nodeLocalDNS.enabled",
    "Cluster.iam.useServiceAccountExternalPermissions",
]


@functools.cache
def _effects_of(documents):
    """None for a spec that is refused."""
    spec, problems = fields.read(json.loads(documents))
    if any(not problem.warning for problem in problems):
        return None
    return [_revision(spec, group) for group in spec.groups()], facts(spec)


def _revision(spec, group):
    whole = with_cluster_defaults(spec, group)
    profiles = tuple(str(each.spec.iam.profile) for each in spec.groups("Node"))
    known = Provisioned("bucket", None, profiles, published_issuer(spec))
    config = None if group.spec.role == "Bastion" else node_config(spec, group, known)
    key = spec.ssh_public_key or spec.cluster.spec.ssh_key_name
    return revision_parts(whole, whole.image, key, config)


def _trials(number, field):
    """The effects before and after, for each sample that is accepted."""
    path = field.path
    situation = [change for pattern, change in SITUATIONS.items() if re.search(pattern, path)]
    more = [each for pattern, each in MORE_DOCUMENTS.items() if re.search(pattern, path)]
    given = [[value] for pattern, value in VALUES.items() if re.search(f"{pattern}$", path)]

    def effects(change):
        return _effects_of(json.dumps(fields.documents_with(*situation, change, more=more)))

    before = effects({path: None}) or effects({re.sub(r"[^.]+$", "-", path): None})
    for value in given[0] if given else fields.samples(field.shape, number, field.default):
        if before and (after := effects({path: value})):
            yield before, after
            if before != after:
                return


@pytest.fixture(scope="module")
def observed():
    """By path: whether it rolls machines, and whether the guard sees it."""
    found = {}
    for number, field in enumerate(fields.FIELDS):
        if field.path not in MARKS and (trials := list(_trials(number, field))):
            found[field.path] = [any(old[n] != new[n] for old, new in trials) for n in (0, 1)]
    _effects_of.cache_clear()
    return found


def test_every_field_that_the_guard_sees_is_marked(observed):
    assert [path for path, (_, is_seen) in observed.items() if is_seen] == ONLY_NOTED


def test_every_mark_is_on_a_field():
    stray = {path: changes_by_key(m).keys() - fields_by_key(m).keys() for path, m in BLOCKS.items()}

    assert {path: keys for path, keys in stray.items() if keys} == {}


def test_golden_list_says_what_changing_each_field_does(observed):
    def effect(path):
        stated = (effect for pattern, effect in STATED.items() if re.search(f"{pattern}$", path))
        seen = path in observed and ("rolls" if observed[path][0] else "in place")
        return MARKS.get(path) or next(stated, seen)

    effects = {field.path: effect(field.path) for field in fields.FIELDS}

    assert [path for path, each in effects.items() if not each] == [], "give each a sample"
    assert_golden(CHANGES, "".join(f"{path} {each}\n" for path, each in sorted(effects.items())))
