import threading
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from pulumi_kops.spec import SpecError, load
from pulumi_kops.spec.channels import STABLE, Channel, upgrade_notes
from pulumi_kops.spec.versions import parse_version
from tests.spec.support import problems, spec_text

CHANNEL = Path(__file__).with_name("channel.yaml").read_text()


@pytest.fixture
def spec_with(tmp_path):
    def load_beside(channel=CHANNEL, **cluster):
        (tmp_path / "ours").write_text(channel)
        (tmp_path / "spec.yaml").write_text(spec_text(cluster={"channel": "ours", **cluster}))
        return load(tmp_path / "spec.yaml")

    return load_beside


@pytest.mark.parametrize(
    ("version", "architecture", "image"),
    [
        ("1.32.9", "amd64", "us/old"),
        ("1.33.0-rc.1", "arm64", "us/old"),
        ("1.33.0", "arm64", "us/arm64"),
        ("1.33.0", "amd64", "us/new"),
        ("1.35.0", "amd64", "us/old"),
        ("1.3.0", "amd64", None),
    ],
)
def test_the_first_fitting_image_counts(version, architecture, image):
    assert Channel.parse(CHANNEL).image(parse_version(version), architecture) == image


@pytest.mark.parametrize(
    ("version", "recommended", "required"),
    [("1.34.1", "1.34.10", "1.34.2"), ("1.34.10", "None", "None"), ("1.9.0", "1.33.13", "None")],
)
def test_only_a_greater_version_is_an_upgrade(version, recommended, required):
    channel, version = Channel.parse(CHANNEL), parse_version(version)

    assert str(channel.recommended_upgrade(version)) == recommended
    assert str(channel.required_upgrade(version)) == required


def test_a_channel_beside_the_spec_gives_the_default_image(spec_with):
    spec = spec_with()

    assert spec.image_of(spec.group("nodes")) == "us/new"


def test_a_channel_at_a_url_is_read_once_and_warned_of(tmp_path):
    (tmp_path / "served").write_text(CHANNEL)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}/served"
        (tmp_path / "spec.yaml").write_text(spec_text(cluster={"channel": url}))
        spec = load(tmp_path / "spec.yaml")

    assert spec.image_of(spec.group("nodes")) == "us/new"
    assert [warning.path for warning in spec.warnings] == ["spec.channel"]


def test_an_unreadable_range_is_skipped_with_a_warning(spec_with):
    spec = spec_with(CHANNEL.replace(">=1.4.0 <1.33.0", "~1.34"))

    assert spec.image_of(spec.group("nodes")) == "us/new"
    assert "~1.34" in spec.warnings[0].reason


@pytest.mark.parametrize(
    ("channel", "version", "cause"),
    [
        (CHANNEL, "1.34.1", "requires at least 1.34.2"),
        (CHANNEL.replace("1.34.10,", "soon,"), "1.34.3", "'soon' is not a version"),
        ("spec: [", "1.34.3", "not valid YAML"),
        ("spec: {images: 3}", "1.34.3", "not a list"),
        ("hello", "1.34.3", "no spec.images"),
    ],
)
def test_a_channel_that_forbids_or_is_broken_refuses_the_spec(spec_with, channel, version, cause):
    with pytest.raises(SpecError, match=cause):
        spec_with(channel, kubernetesVersion=version)


def test_without_a_channel_every_group_names_its_image():
    [problem] = problems(cluster={"channel": "none"}, control_plane={"image": "ami-1"})

    assert (problem.document, problem.path) == ("InstanceGroup nodes", "spec.image")


def test_the_built_in_channel_advises_on_patches_and_the_end_of_support():
    assert list(upgrade_notes(STABLE, parse_version("1.33.2"), date(2026, 7, 1))) == [
        "Kubernetes 1.33.13 is recommended in place of 1.33.2.",
        "Kubernetes 1.33 has had no fixes since 2026-06-28.",
    ]
    assert list(upgrade_notes(STABLE, parse_version("1.33.13"), date(2026, 6, 1))) == []
