"""kOps' keys, as the cluster's file of keys holds them from now on."""

import base64
import json
import secrets
from collections.abc import Iterator, Mapping
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from pydantic import ValidationError

from pulumi_kops import layout
from pulumi_kops.errors import KopsError
from pulumi_kops.spec.keys import KEYSET_PATHS, KeysetItem, KeysetSpec
from pulumi_kops.takeover.found import KopsCluster
from pulumi_kops.takeover.legacy import EtcdTrust

_ETCD_CA = "etcd-clients-ca"
_KEPT = ("kubernetes-ca", "apiserver-aggregator-ca", _ETCD_CA, "service-account")
_ENCRYPTION = "encryptionconfig"
_COVERS_SECRETS = ("secrets", "*.", "*.*")


class KopsKeys:
    def __init__(self, cluster: KopsCluster) -> None:
        self._cluster = cluster
        names = (*_KEPT, *map(_peers_ca, cluster.etcd))
        self._keysets = {name: self._keyset(name) for name in names}
        self._encrypted = self._encrypted_resources()

    def obstacles(self) -> Iterator[str]:
        for name, keyset in self._keysets.items():
            if len(keyset.trusted) > 1:
                yield (
                    f"the keyset {name} has {len(keyset.trusted)} trusted keys, so a rotation is "
                    "under way. Fix: finish it in kOps, up to `kops distrust keypair` and its roll."
                )
        if any("kms" in each for entry in self._encrypted for each in entry["providers"]):
            yield (
                "the encryptionconfig has a KMS provider, whose plugin the new machines would "
                "lack. Fix: in kOps, move the Secrets to a secretbox or aescbc key."
            )

    def files(self, earlier: Mapping[str, str]) -> dict[str, str]:
        """`earlier` is what the bucket holds from a move that was given up."""
        files = {}
        for name in _KEPT:
            item, path = self._primary(name), KEYSET_PATHS[name]
            files[f"{path}.key"] = _key_pem(item)
            if path != "sa":
                files[f"{path}.crt"] = str(item.certificate_pem)
        new = base64.b64encode(secrets.token_bytes(32)).decode()
        files["encryption.key"] = earlier.get("encryption.key", new)
        if self._encrypted:
            files[layout.KOPS_ENCRYPTION] = json.dumps(split_off_secrets(self._encrypted))
        return files

    def trust(self, etcd: str) -> EtcdTrust:
        """Its peers' CA certifies etcd's, so the key of the former goes to no machine of ours."""
        peers = self._primary(_peers_ca(etcd))
        issuer, subject = peers.certificate, self._primary(_ETCD_CA).certificate
        assert issuer
        assert subject
        bridge = x509.CertificateBuilder(
            issuer.subject,
            subject.subject,
            subject.public_key(),
            x509.random_serial_number(),
            subject.not_valid_before_utc,
            subject.not_valid_after_utc,
            list(subject.extensions),
        )
        key: Any = serialization.load_pem_private_key(_key_pem(peers).encode(), None)
        signed = bridge.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
        return EtcdTrust(peers_ca=str(peers.certificate_pem), bridge=signed.decode())

    def _keyset(self, name: str) -> KeysetSpec:
        store, file = self._cluster.key_store, f"private/{name}/keyset.yaml"
        try:
            keyset = KeysetSpec.model_validate(store.document(file).get("spec"))
        except ValidationError:
            keyset = None
        item = keyset and keyset.primary
        if keyset and item and item.private_key_pem and item.certificate:
            return keyset
        raise KopsError(
            f"{store.url}/{file} has no primary key with its certificate. Fix: bring back its "
            "previous version in S3."
        )

    def _primary(self, name: str) -> KeysetItem:
        item = self._keysets[name].primary
        assert item
        return item

    def _encrypted_resources(self) -> list[Any]:
        cluster = self._cluster
        if not cluster.applied["spec"].get("encryptionConfig"):
            return []
        store = cluster.secret_store
        try:
            content = base64.b64decode(store.secret(_ENCRYPTION) or "")
            [document] = store.documents(_ENCRYPTION, content)
            return [
                {"resources": [*each["resources"]], "providers": [*each["providers"]]}
                for each in document["resources"]
            ]
        except (ValueError, LookupError, TypeError):
            raise KopsError(
                f"{store.url}/{_ENCRYPTION} is no EncryptionConfiguration, and the spec has "
                "encryptionConfig. Fix: run `kops create secret encryptionconfig --force` with "
                "the file that the control plane has."
            ) from None


def split_off_secrets(entries: list[Any]) -> dict[str, Any]:
    """As `layout.KOPS_ENCRYPTION` has them. The first entry that covers Secrets writes them."""
    covering = [each for each in entries if {*each["resources"]} & {*_COVERS_SECRETS}]
    others = (
        {**each, "resources": [name for name in each["resources"] if name != "secrets"]}
        for each in entries
    )
    providers = [provider for each in covering for provider in each["providers"]]
    return {
        **({"secrets": providers} if providers else {}),
        "others": [each for each in others if each["resources"]],
    }


def _peers_ca(etcd: str) -> str:
    return f"etcd-peers-ca-{etcd}"


def _key_pem(item: KeysetItem) -> str:
    assert item.private_key_pem
    return item.private_key_pem.get_secret_value()
