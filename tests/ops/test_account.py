"""Signing in as the stack's provider does, against a small STS on loopback."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest
from botocore.loaders import JSONFileLoader

from pulumi_kops.ops.access import account, sessions
from pulumi_kops.ops.access.account import Account
from pulumi_kops.ops.access.handle import AccountHandle
from pulumi_kops.ops.errors import OperationError

HOME, ELSEWHERE = "111111111111", "222222222222"


class Sts(BaseHTTPRequestHandler):
    """A role's key is its name. Every key but `stranger` is of the home account."""

    def do_POST(self):
        given = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        signer = re.search(r"Credential=(\w+)", self.headers.get("Authorization", ""))
        key, action = signer and signer[1], given["Action"]
        self.server.calls.append((key, given))
        fault = "ExpiredToken" if key == "expired" else next(self.server.faults, None)
        result = f"<Account>{ELSEWHERE if key == 'stranger' else HOME}</Account>"
        if action.startswith("AssumeRole"):
            result = (
                f"<Credentials><AccessKeyId>{given['RoleArn'].rpartition('/')[2]}</AccessKeyId>"
                "<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>"
                "<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
            )
        body = (
            f"<Error><Code>{fault}</Code></Error>"
            if fault
            else f"<{action}Result>{result}</{action}Result>"
        )
        self.send_response(400 if fault else 200)
        self.end_headers()
        self.wfile.write(f"<Response>{body}</Response>".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def sts(monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=lambda _: None))
    with HTTPServer(("127.0.0.1", 0), Sts) as server:
        server.calls, server.faults = [], iter(())
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def sign_in(sts, **access):
    """The keys that signed the calls."""
    access["endpoints"] = [{"sts": f"http://127.0.0.1:{sts.server_port}"}]
    Account(AccountHandle(name="prod", region="us-east-1", account_id=HOME, access=access))
    return [key for key, _ in sts.calls]


def role(name, **more):
    return {"roleArn": f"arn:aws:iam::{HOME}:role/{name}", **more}


def test_another_accounts_credentials_are_refused(sts):
    with pytest.raises(OperationError, match=f"lives in AWS account {HOME}, but .* {ELSEWHERE}"):
        sign_in(sts, accessKey="stranger", secretKey="s")


def test_roles_are_assumed_in_their_order(sts):
    roles = [role("first"), role("second", externalId="agreed")]

    assert sign_in(sts, accessKey="own", secretKey="s", assumeRoles=roles) == [
        "own",
        "first",
        "second",
    ]
    assert sts.calls[1][1]["ExternalId"] == "agreed"


def test_a_web_identity_is_read_from_its_file(sts, tmp_path):
    (tmp_path / "token").write_text("signed-token")
    identity = role("ci", webIdentityTokenFile=str(tmp_path / "token"))

    assert sign_in(sts, assumeRoleWithWebIdentity=identity) == [None, "ci"]
    assert sts.calls[0][1]["WebIdentityToken"] == "signed-token"


def test_a_profile_wins_over_the_environment(sts, tmp_path):
    (tmp_path / "keys").write_text("[prod]\naws_access_key_id=filed\naws_secret_access_key=s\n")

    assert sign_in(sts, profile="prod", sharedCredentialsFiles=[str(tmp_path / "keys")]) == [
        "filed"
    ]


def test_expired_keys_give_way_to_the_environments(sts):
    assert sign_in(sts, accessKey="expired", secretKey="s")[-2:] == ["expired", "testing"]


def test_the_environments_keys_must_be_the_right_accounts_too(sts, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "stranger")

    with pytest.raises(OperationError, match="lives in AWS account"):
        sign_in(sts, accessKey="expired", secretKey="s")


def test_a_throttled_call_is_repeated(sts):
    sts.faults = iter(["Throttling", "RequestLimitExceeded"] * 3)

    assert len(sign_in(sts)) == 7


def test_steps_share_a_sign_in_for_a_minute(sts, monkeypatch):
    def handle(key):
        endpoints = [{"sts": f"http://127.0.0.1:{sts.server_port}"}]
        access = {"accessKey": key, "secretKey": "s", "endpoints": endpoints}
        return AccountHandle(name="prod", region="us-east-1", account_id=HOME, access=access)

    for now, key in [(0, "first"), (30, "first"), (40, "second"), (61, "first")]:
        monkeypatch.setattr(account, "time", SimpleNamespace(monotonic=lambda now=now: now))
        account.signed_in_lately(handle(key))

    assert [key for key, _ in sts.calls] == ["first", "second", "first"]


def test_descriptions_that_were_read_ahead_are_not_read_again(sts, monkeypatch):
    sessions._loader.cache_clear()
    sessions.read_descriptions("sts")
    read, load = [], JSONFileLoader.load_file
    monkeypatch.setattr(
        JSONFileLoader, "load_file", lambda own, path: read.append(path) or load(own, path)
    )

    sign_in(sts, accessKey="k", secretKey="s")

    assert read
    assert [path for path in read if "/sts/" in path] == []
