import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pulumi_kops import ccm
from pulumi_kops.ccm.formats import ini_file, yaml_stream
from tests.kube.ccm.clouds import PASSWORD, cloud, content_of, objects_of, read_config

passwords = st.text(
    st.sampled_from("\"'\\#;=:[]{} \t\nn1\x7f\x85\u2028") | st.characters(codec="utf-8"), min_size=1
)
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def config_of(provider):
    return content_of(objects_of(provider)["credentials"])[provider.config_file]


@seeded
@given(passwords.filter(lambda text: not {"\r", "\0"} & set(text)))
@example(PASSWORD)
def test_any_password_arrives_in_openstacks_config(password):
    text = config_of(cloud("openstack", password=password))

    assert read_config(text)["Global"]["password"] == [password]


@seeded
@given(passwords)
@example(PASSWORD)
def test_any_password_arrives_in_azures_config(password):
    text = config_of(cloud("azure", client_secret=password))

    assert json.loads(text)["aadClientSecret"] == read_config(text)["aadClientSecret"] == password


@seeded
@given(passwords)
@example(PASSWORD)
def test_any_password_arrives_in_vspheres_config(password):
    text = config_of(cloud("vsphere", password=password))

    assert read_config(text)["global"]["password"] == password


@pytest.mark.parametrize("character", ["\r", "\0"])
def test_a_password_that_gcfg_would_alter_is_refused_unseen(character):
    with pytest.raises(ccm.CloudControllerError, match=r"openstack .*: password: holds") as error:
        config_of(cloud("openstack", password=f"swordfish{character}"))

    assert "swordfish" not in str(error.value)


def test_ini_repeats_lists_and_leaves_out_what_is_unset():
    sections = {"A": {"on": False, "tag": ["x", "y"], "unset": None}, "B": {"none": ()}}

    assert ini_file("acme", sections) == '[A]\non = false\ntag = "x"\ntag = "y"\n'


@pytest.mark.parametrize("text", ["1e3", "0o7", "y", "N", "-.5"])
def test_text_that_go_would_read_as_another_type_is_quoted(text):
    assert yaml_stream([{"value": text}]) == f'value: "{text}"\n'
