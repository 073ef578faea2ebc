"""Addresses, and the certificates and tokens that protect all but loopback."""

import contextlib
import hmac
import ipaddress
import os
import re
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import UsageError

SCHEME = "grpc://"
_TOKEN = re.compile(r"[!-~]{16,512}")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, text: str) -> "Address":
        bare = re.sub(f"(?i)^{SCHEME}", "", text.strip()).rstrip("/")
        match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", bare)
        if not match or int(match[3]) > 65535:
            raise UsageError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:50051 or [::1]:50051")
        return cls((match[1] or match[2]).lower(), int(match[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"


class Credentials(NamedTuple):
    """With a folder, connections use TLS. certificates.py says what the folder holds."""

    folder: Path | None = None
    token: str | None = None
    write_token: str | None = None
    insecure: bool = False  # whether plain text may leave this machine

    @classmethod
    def load(cls, folder: str | Path | None = None, insecure: bool = False) -> "Credentials":
        """The environment's tokens come before the folder's."""
        folder = None if folder is None else Path(folder)
        if folder is not None and not folder.is_dir():
            raise UsageError(f"{folder}: no such folder. Make one with `taxobayes credentials`.")
        files = cls(folder)
        return cls(folder, files._token("token"), files._token("write-token"), insecure)

    @classmethod
    def from_environment(cls) -> "Credentials":
        folder = os.environ.get("TAXOBAYES_CREDENTIALS")
        insecure = os.environ.get("TAXOBAYES_INSECURE", "").lower() in ("1", "true", "yes", "on")
        return cls.load(folder or None, insecure)

    def __repr__(self) -> str:
        return f"Credentials({self.folder!r})"

    def _token(self, name: str) -> str | None:
        variable = f"TAXOBAYES_{name.upper().replace('-', '_')}"
        if token := os.environ.get(variable):
            origin = variable
        elif (data := self.file(name)) is not None:
            origin, token = f"{self.folder}/{name}", data.decode("utf-8-sig", "replace")
        else:
            return None
        if not _TOKEN.fullmatch(token.strip()):
            raise UsageError(f"{origin}: a token is 16 to 512 ASCII characters, without spaces")
        return token.strip()

    def file(self, name: str) -> bytes | None:
        if self.folder is None or not (self.folder / name).exists():
            return None
        return (self.folder / name).read_bytes()

    def needed(self, name: str) -> Path:
        if self.folder is None or not (self.folder / name).is_file():
            raise UsageError(f"{self.folder}: has no {name}. `taxobayes credentials` makes one.")
        return self.folder / name

    def admits(self, authorization: str, *, to_write: bool = False) -> bool:
        """Whether a request with this header may read or, if asked, change the database."""
        if not to_write and self.token is None:
            return True
        scheme, _, shown = authorization.partition(" ")
        tokens = (self.write_token,) if to_write else (self.token, self.write_token)
        return scheme.lower() == "bearer" and any(
            hmac.compare_digest(shown.encode(), token.encode()) for token in tokens if token
        )

    def check_listening(self, address: Address) -> None:
        if self.token and self.token == self.write_token:
            raise UsageError("the write token must differ from the token that readers have")
        if not (address.is_loopback or self.insecure or (self.folder and self.token)):
            raise UsageError(
                f"other machines can reach {address}, so it needs TLS and a token. Run `taxobayes "
                "credentials DIR --host NAME` and give --credentials DIR, or give --insecure."
            )

    def check_calling(self, address: Address) -> None:
        if not (address.is_loopback or self.insecure or self.folder):
            raise UsageError(
                f"{address} is on another machine, so it needs TLS. Set TAXOBAYES_CREDENTIALS to "
                "the folder that `taxobayes credentials` made, or set TAXOBAYES_INSECURE=1."
            )
