import hashlib
import json
import os

import pytest

from pulumi_kops.node import bootstrap
from tests.agent.support import BUCKET, REGION

OBJECTS = {"agent": ("agent.pyz", b"code"), "config": ("config/node/a b.json", b"{}")}


@pytest.fixture
def boot(aws, tmp_path, monkeypatch):
    """Runs the script against a bucket, and gives the command that it would become."""
    stored = {
        name: {"key": key, "version": "v+/1", "sha256": hashlib.sha256(content).hexdigest()}
        for name, (key, content) in OBJECTS.items()
    }
    settings = {"region": REGION, "bucket": BUCKET, "url": "", "environment": {}, **stored}
    (tmp_path / "boot.json").write_text(json.dumps(settings))
    became = []
    monkeypatch.setattr(os, "execv", lambda _, command: became.extend(command[1:]))

    def run(answer):
        aws(answer)
        bootstrap.main(tmp_path)
        return became

    return run


def bucket(request):
    for key, content in OBJECTS.values():
        path = f"/{BUCKET}/{key.replace(' ', '%20')}?versionId=v%2B%2F1"
        if request.signed and request.path == path:
            return 200, content
    return 403, ""


def test_the_pinned_versions_are_fetched_and_a_reboot_needs_no_bucket(boot, tmp_path):
    assert boot(bucket) == [f"{tmp_path}/agent.pyz", "boot"]
    assert (tmp_path / "config.json").stat().st_mode & 0o777 == 0o600
    assert len(boot(lambda _: (503, ""))) == 4


@pytest.mark.parametrize(
    ("reply", "reason"), [((200, b"other"), "wrong checksum"), ((403, ""), "cannot fetch")]
)
def test_nothing_runs_that_is_not_the_pinned_agent(boot, tmp_path, reply, reason):
    with pytest.raises(SystemExit, match=reason):
        boot(lambda _: reply)

    assert not (tmp_path / "agent.pyz").exists()
