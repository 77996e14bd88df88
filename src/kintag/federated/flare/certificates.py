"""Certificates for mutual TLS, from an authority whose key is never stored."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kintag.federated.kits import AUTHORITY, CERTIFICATE, COORDINATOR, KEY, Kit

_CLOCK_SKEW = timedelta(days=1)


def issue(kits: Sequence[Kit], *, days: int) -> list[dict[str, bytes]]:
    """Each kit's credentials by file name. They trust one another and nothing else."""
    now = datetime.now(UTC)
    signer = _new_key()

    def name(holder: str) -> x509.Name:
        return x509.Name(
            [
                x509.NameAttribute(NameOID.ORGANIZATION_NAME, kits[0].federation),
                x509.NameAttribute(NameOID.COMMON_NAME, holder),
            ]
        )

    def sign(holder: str, key: rsa.RSAPrivateKey, purpose: x509.ExtensionType) -> bytes:
        return (
            x509.CertificateBuilder()
            .subject_name(name(holder))
            .issuer_name(name("authority"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _CLOCK_SKEW)
            .not_valid_after(now + timedelta(days=days))
            .add_extension(x509.BasicConstraints(key is signer, None), critical=True)
            .add_extension(purpose, critical=False)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(holder)]), critical=False)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False
            )
            .sign(signer, hashes.SHA256())
            .public_bytes(Encoding.PEM)
        )

    authority = sign("authority", signer, _SIGNS_CERTIFICATES)
    credentials = []
    for kit in kits:
        key = _new_key()
        purpose = _SERVES if kit.party == COORDINATOR else _CONNECTS
        credentials.append(
            {
                AUTHORITY: authority,
                CERTIFICATE: sign(kit.identity(kit.party), key, purpose),
                KEY: key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
            }
        )
    return credentials


def _new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)  # NVFlare signs its challenges with RSA only


_SERVES = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
_CONNECTS = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)
