"""Keys and certificates, made with the image's `openssl`."""

import hashlib
import secrets
import ssl
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from pulumi_kops.agent import disk
from pulumi_kops.agent.aws.ec2 import Instance
from pulumi_kops.agent.errors import AgentError
from pulumi_kops.agent.process import run

LIFETIME_DAYS = 365


@dataclass(frozen=True)
class Profile:
    subject: str
    usage: str
    names: tuple[str, ...] = ()
    chain: str = ""
    """Certificates that it is shown together with."""


def node_user(instance_id: str) -> str:
    return f"system:node:{instance_id}"


def kubelet_profiles(instance: Instance) -> tuple[Profile, Profile]:
    """The kubelet's client certificate and its serving certificate."""
    subject = f"/O=system:nodes/CN={node_user(instance.id)}"
    names = (instance.id, instance.private_dns_name, instance.private_ip, instance.ipv6)
    return Profile(subject, "clientAuth"), Profile(
        subject, "serverAuth", tuple(filter(None, names))
    )


def new_key() -> str:
    return run("openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256")


def public_half(key: str) -> str:
    return run("openssl", "pkey", "-pubout", stdin=key)


def sign(ca: str, public_key: str, profile: Profile, days: int = LIFETIME_DAYS) -> str:
    """`ca` is the path of a `.crt` that has its `.key` beside it."""
    extensions = [
        "basicConstraints=critical,CA:FALSE",
        "keyUsage=critical,digitalSignature",
        f"extendedKeyUsage={profile.usage}",
        *([f"subjectAltName={','.join(map(_tagged, profile.names))}"] if profile.names else []),
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "key").write_text(public_key)
        Path(folder, "extensions").write_text("\n".join(extensions))
        return run(
            *("openssl", "x509", "-new", "-subj", profile.subject, "-days", str(days)),
            *("-force_pubkey", f"{folder}/key", "-extfile", f"{folder}/extensions"),
            *("-CA", ca, "-CAkey", Path(ca).with_suffix(".key")),
            *("-set_serial", str(secrets.randbits(127))),
        )


def keep_issued(path: str, ca: str, profile: Profile, machine_id: str) -> None:
    if due([path], machine_id):
        key = new_key()
        disk.write(path, key + sign(ca, public_half(key), profile) + profile.chain, 0o600)


def validity(path: str | Path) -> tuple[int, int]:
    """From when and until when, in seconds since the epoch."""
    return _validity(Path(path).read_text())


@lru_cache(maxsize=64)
def _validity(pem: str) -> tuple[int, int]:
    lines = run("openssl", "x509", "-noout", "-dates", stdin=pem).splitlines()
    start, end = (int(ssl.cert_time_to_seconds(line.partition("=")[2])) for line in lines)
    return start, end


def renewal_time(start: float, end: float, machine_id: str) -> float:
    """When a certificate has lived half to two thirds of its life.

    The point differs by machine, so that control planes of one age do not restart together. The
    join server expects workers of release 0.1.0 at this very point.
    """
    share = 1 / 2 + int(hashlib.sha256(machine_id.encode()).hexdigest()[:4], 16) / 0x10000 / 6
    return start + (end - start) * share


def due(certificates: Iterable[str | Path], machine_id: str, early: float = 0) -> bool:
    """Whether one is missing, or is to be renewed within `early` seconds."""
    try:
        spans = [validity(path) for path in certificates]
    except (FileNotFoundError, AgentError):
        return True
    return any(time.time() + early > renewal_time(*span, machine_id) for span in spans)


def is_valid(path: str) -> bool:
    try:
        start, end = validity(path)
    except (FileNotFoundError, AgentError):
        return False
    return start <= time.time() < end


def _tagged(name: str) -> str:
    try:
        return f"IP:{ip_address(name)}"
    except ValueError:
        return f"DNS:{name}"
