"""Makes a folder of credentials: an authority, a server's and a client's certificate, and tokens.

The authority's key is not kept, so nobody can sign another certificate that these would trust.
"""

import ipaddress
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from taxobayes.core.errors import UsageError
from taxobayes.core.files import writing
from taxobayes.core.spool import scratch_folder

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_AUTHORITY = "taxobayes authority"


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name.strip("[]")))
    except ValueError:
        if not re.fullmatch(r"(\*\.)?[A-Za-z0-9_.-]+", name):
            raise UsageError(f"--host is a name or an IP address, with no port: {name!r}") from None
        return x509.DNSName(name.lower())


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _certificate(
    subject: str,
    key: ec.EllipticCurvePrivateKey,
    signer: ec.EllipticCurvePrivateKey,
    days: int,
    *extensions: x509.ExtensionType,
) -> bytes:
    now, is_authority = datetime.now(UTC), key is signer
    builder = x509.CertificateBuilder(
        _name(_AUTHORITY),
        _name(subject),
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=1),  # clocks differ
        now + timedelta(days=days),
    )
    usage = x509.KeyUsage(True, False, False, False, False, is_authority, False, False, False)
    for critical in (x509.BasicConstraints(is_authority, None), usage):
        builder = builder.add_extension(critical, critical=True)
    for extension in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        *extensions,
    ):
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM)


def _contents(hosts: Sequence[str], days: int) -> dict[str, bytes]:
    authority = ec.generate_private_key(ec.SECP256R1())
    files = {"ca.pem": _certificate(_AUTHORITY, authority, authority, days)}
    names = x509.SubjectAlternativeName(map(_host, dict.fromkeys([*hosts, *_LOOPBACK])))
    roles: dict[str, list[x509.ExtensionType]] = {
        "server": [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), names],
        "client": [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])],
    }
    for role, extensions in roles.items():
        key = ec.generate_private_key(ec.SECP256R1())
        files[f"{role}.pem"] = _certificate(f"taxobayes {role}", key, authority, days, *extensions)
        files[f"{role}.key"] = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return files | {name: secrets.token_hex(32).encode() for name in ("token", "write-token")}


def write_credentials(folder: Path, hosts: Sequence[str], days: int) -> None:
    """Only the owner can read the files. None appears until all are written."""
    files = _contents(hosts, days)
    with writing(folder):
        if taken := [name for name in files if (folder / name).exists()]:
            raise UsageError(f"{folder / taken[0]} exists, and may be in use. Give a new folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with scratch_folder(folder) as aside:
                for name, data in files.items():
                    (aside / name).touch(0o600)
                    (aside / name).write_bytes(data)
                for name in files:
                    (aside / name).rename(folder / name)
        except BaseException:
            for name in files:
                (folder / name).unlink(missing_ok=True)
            raise
