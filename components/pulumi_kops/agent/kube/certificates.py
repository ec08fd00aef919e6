"""The keys and certificates of a machine that runs an API server."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pulumi_kops import layout
from pulumi_kops.agent import disk, generations, paths, pki
from pulumi_kops.agent.errors import AgentError
from pulumi_kops.agent.generations import CA, SECRETS
from pulumi_kops.agent.kube.access import api, kubeconfig
from pulumi_kops.agent.machine import Machine

_KEYS = [
    *(f"{ca}.{half}" for ca in ("ca", "front-proxy-ca", "etcd/ca") for half in ("crt", "key")),
    *("sa.key", "sa.pub"),
]


def fetch_keys(machine: Machine) -> None:
    if Path(paths.ENCRYPTION_CONFIG).exists():
        return
    if not (stored := machine.bucket.get(layout.KEYS_KEY)):
        raise AgentError(f"the bucket has no {layout.KEYS_KEY}")
    every, rotation = json.loads(stored.value), machine.config.rotation
    keys = generations.files_at(every, rotation)
    for name in _KEYS:
        disk.write(f"{paths.PKI}/{name}", keys[name], 0o600 if name.endswith(".key") else 0o644)
    if not (stage := generations.stages_in(rotation)[CA]).at_rest:
        disk.write(paths.SIGNING_CA, generations.every(every, "ca.crt")[stage.signer])
    encryption = encryption_configuration(every, rotation, as_kops=bool(machine.config.kops_etcd))
    disk.write(paths.ENCRYPTION_CONFIG, json.dumps(encryption), 0o600)


def encryption_configuration(
    stored: Mapping[str, str], rotation: str | None, *, as_kops: bool = False
) -> dict[str, object]:
    """The first key writes. A dropped one stays to read, or older backups could not be restored.

    With `as_kops`, Secrets are written as kOps' API servers can read them.
    """
    stage = generations.stages_in(rotation)[SECRETS]
    keys = generations.every(stored, generations.private_file(SECRETS))
    order = dict.fromkeys((stage.signer, *range(stage.newest, 0, -1)))
    secretbox = {"keys": [{"name": str(n), "secret": keys[n].strip()} for n in order if n in keys]}
    own = {"secretbox": secretbox}
    plain: dict[str, object] = {"identity": {}}
    kops = json.loads(stored.get(layout.KOPS_ENCRYPTION, "{}"))
    theirs = kops.get("secrets", [plain])
    providers = [*theirs, own] if as_kops else [own, *theirs]
    providers += [] if plain in providers else [plain]
    return {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": providers}, *kops.get("others", ())],
    }


def keep_issued(machine: Machine) -> None:
    """Those that kubeadm does not make."""
    client, server = pki.kubelet_profiles(machine.instance)
    admin = pki.Profile("/O=system:masters/CN=pulumi-kops-agent", "clientAuth")
    for path, ca, profile in (
        (paths.KUBELET_CLIENT, paths.CA, client),
        (paths.KUBELET_SERVER, paths.CA, server),
        (paths.AGENT_CLIENT, paths.CA, admin),
        (paths.ETCD_CLIENT, paths.ETCD_CA, pki.Profile("/CN=kube-apiserver", "clientAuth")),
    ):
        pki.keep_issued(path, ca, profile, machine.id)
    disk.write(paths.AGENT_KUBECONFIG, kubeconfig(api(machine, paths.AGENT_CLIENT)))


def expiry() -> dict[str, int]:
    folder, ends = Path(paths.PKI), {}
    for path in sorted([*folder.rglob("*.crt"), *folder.rglob("*.pem")]):
        # A file asset may be a key alone, and a renewal removes files for a moment.
        with suppress(AgentError, FileNotFoundError, UnicodeDecodeError):
            ends[str(path.relative_to(folder))] = pki.validity(path)[1]
    return ends
