"""Certificates for the sandbox's API servers and for its own access to them."""

import datetime
import ipaddress
from collections.abc import Sequence
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa


class KeyPair(NamedTuple):
    """Both in PEM."""

    certificate: str
    key: str


def issue(subject: str, authority: KeyPair | None = None, hosts: Sequence[str] = ()) -> KeyPair:
    """Make a key and a certificate for an RFC 4514 subject; with no authority, make one."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string(subject), datetime.datetime.now(datetime.UTC)
    issuer, signer = _load(authority) if authority else (name, key)
    builder = x509.CertificateBuilder(
        issuer_name=issuer,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
    )
    builder = builder.not_valid_before(now - datetime.timedelta(hours=1))
    builder = builder.not_valid_after(now + datetime.timedelta(days=365))
    extensions: list[x509.ExtensionType] = [
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        _authority_identifier(authority, signer),
        *([x509.SubjectAlternativeName(map(_general_name, hosts))] if hosts else []),
    ]
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    builder = builder.add_extension(x509.BasicConstraints(not authority, None), critical=True)
    pem = serialization.Encoding.PEM
    plain = key.private_bytes(
        pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    return KeyPair(builder.sign(signer, hashes.SHA256()).public_bytes(pem).decode(), plain.decode())


_Signer = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey


def _load(authority: KeyPair) -> tuple[x509.Name, _Signer]:
    key = serialization.load_pem_private_key(authority.key.encode(), None)
    assert isinstance(key, _Signer)
    return x509.load_pem_x509_certificate(authority.certificate.encode()).subject, key


def _authority_identifier(authority: KeyPair | None, signer: _Signer) -> x509.ExtensionType:
    """Tools derive key identifiers in different ways, so the authority's own is repeated."""
    if authority:
        for extension in x509.load_pem_x509_certificate(authority.certificate.encode()).extensions:
            if isinstance(own := extension.value, x509.SubjectKeyIdentifier):
                return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(own)
    return x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
