import pulumi
import pytest

from pulumi_kops import CertificateAuthorities, KopsError
from tests.planning import declared_by


def authorities(existing):
    return declared_by(lambda: CertificateAuthorities("keys", {"existing": existing()}))


def test_an_existing_ca_signs_in_place_of_a_new_one_and_its_key_stays_secret():
    declared = authorities(
        lambda: {"ca": {"private_key": pulumi.Output.from_input("key"), "certificate": "theirs"}}
    )

    admin = declared.one("LocallySignedCert")
    assert (admin["caCertPem"], admin["caPrivateKeyPem"]) == ("theirs", "[secret]")
    assert set(declared.of("SelfSignedCert")) == {"keys-front-proxy-ca", "keys-etcd-ca"}


def test_an_existing_ca_needs_its_certificate():
    with pytest.raises(KopsError, match="with a certificate"):
        authorities(lambda: {"ca": {"private_key": "key"}})
