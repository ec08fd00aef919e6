import json
from copy import deepcopy
from ipaddress import IPv4Network
from itertools import combinations

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_kops.spec import Subnet, dump
from pulumi_kops.spec.addresses import assign_cidrs, overlapping
from tests.spec.support import PRIVATE_A, UTILITY_A, documents, loaded, problems

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def networks(lengths, addresses=2**32):
    pairs = st.tuples(st.integers(0, addresses - 1), lengths)
    return pairs.map(lambda pair: str(IPv4Network(pair, strict=False)))


def subnet(type_, letter):
    return Subnet(name=f"{type_}-{letter}", zone=f"us-east-1{letter}", type=type_)


layouts = st.lists(
    st.sampled_from([subnet(t, z) for t in ("Public", "Private", "Utility") for z in "abcdef"]),
    unique=True,
)


def test_the_default_ranges_never_change():
    subnets = [
        subnet(type_, letter) for type_ in ("Public", "Utility", "Private") for letter in "af"
    ]

    assert [each.cidr for each in assign_cidrs("172.20.0.0/16", subnets)] == [
        *("172.20.0.0/21", "172.20.40.0/21"),
        *("172.20.48.0/23", "172.20.58.0/23"),
        *("172.20.64.0/19", "172.20.224.0/19"),
    ]


@seeded
@given(networks(st.integers(16, 21)), layouts)
def test_default_ranges_lie_in_the_vpc_and_apart(vpc, subnets):
    ranges = [IPv4Network(each.cidr) for each in assign_cidrs(vpc, subnets)]

    assert all(each.subnet_of(IPv4Network(vpc)) and each.prefixlen <= 28 for each in ranges)
    assert not any(a.overlaps(b) for a, b in combinations(ranges, 2))


@seeded
@given(networks(st.integers(16, 28)), layouts)
def test_a_default_range_does_not_depend_on_other_subnets(vpc, subnets):
    assert assign_cidrs(vpc, subnets) == tuple(assign_cidrs(vpc, [each])[0] for each in subnets)


@seeded
@given(st.lists(networks(st.integers(26, 32), addresses=256), max_size=8))
def test_exactly_the_ranges_that_overlap_another_are_found(cidrs):
    pairs = combinations(enumerate(map(IPv4Network, cidrs)), 2)
    expected = {index for (i, a), (j, b) in pairs if a.overlaps(b) for index in (i, j)}

    assert {index for pair in overlapping(cidrs) for index in pair} == expected


texts = st.text(max_size=20) | st.sampled_from(["no", "null", "~", "0640", "1.10", "<<", "- a", ""])
groups = st.fixed_dictionaries(
    {},
    optional={
        "minSize": st.integers(0, 9),
        "machineType": st.sampled_from(["m7g.large", "t3.small"]),
        "maxPrice": st.sampled_from(["0.10", "1", ".5"]),
        "instanceProtection": st.booleans(),
        "cloudLabels": st.dictionaries(texts.filter(bool), texts, max_size=3),
        "rollingUpdate": st.fixed_dictionaries({"maxSurge": st.sampled_from([1, "25%"])}),
        "additionalUserData": st.lists(
            texts.map(lambda text: {"name": "a", "type": "text/x-shellscript", "content": text}),
            max_size=1,
        ),
    },
)


@seeded
@given(groups)
def test_a_dumped_spec_loads_as_the_same_spec(nodes):
    spec = loaded(nodes=nodes)

    assert loaded(dump(spec)) == spec
    assert yaml.safe_load(dump(spec).split("\n---\n")[-1])["spec"].items() >= nodes.items()


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@settings(seeded, max_examples=120)
@given(st.data())
def test_damage_anywhere_gives_placed_problems_and_no_crash(data):
    cluster = {"subnets": [PRIVATE_A, UTILITY_A], "api": {"loadBalancer": {"type": "Public"}}}
    damaged = json.loads(json.dumps(documents(cluster, nodes={"taints": ["a:NoSchedule"]})))
    junk = st.sampled_from([None, "", "x", -1, True, [], [None], {}, {"a": []}, "::/0"])
    spots = list(places(damaged))
    for index in data.draw(st.lists(st.integers(0, len(spots) - 1), max_size=3)):
        container, key = spots[index]
        container[key] = deepcopy(data.draw(junk))

    for problem in problems(json.dumps(damaged, indent=1)):
        assert problem.file
        assert problem.line or not problem.path
