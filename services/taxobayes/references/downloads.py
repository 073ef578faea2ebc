"""Downloads from one server, with retries, resumption and checksums."""

import hashlib
import http.client
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

from taxobayes.core.errors import TaxobayesError, UsageError
from taxobayes.core.files import PARTIAL, sync, writing

NCBI = "https://ftp.ncbi.nlm.nih.gov"
_LONGEST_TEXT = 16 << 20
_BLOCK_BYTES = 1 << 18
_LONGEST_PAUSE = 60.0
_ABSENT = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)

Result = TypeVar("Result")


class DownloadError(TaxobayesError):
    """A server that kept failing."""


class UnavailableError(DownloadError):
    """One file that the server lacks, or has only in a damaged form."""


class _WrongChecksumError(Exception):
    pass


@dataclass(frozen=True)
class Mirror:
    """NCBI's file server, or a mirror with the same paths."""

    url: str = NCBI
    retries: int = 5
    pause: float = 1.0  # seconds before the first retry; it doubles each time
    timeout: float = 60.0  # seconds of silence
    stop: threading.Event = field(default_factory=threading.Event)  # once set, transfers fail

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise UsageError(f"the server {self.url} must begin with http:// or https://")

    def checksum(self, listing: str, name: str) -> str:
        """A file's MD5, from a listing in the format of md5sum."""

        def attempt() -> bytes:
            with self._open(listing) as response:
                text: bytes = response.read(_LONGEST_TEXT)
                _check_ended(response)
                return text

        for line in self._retrying(listing, attempt).decode(errors="replace").splitlines():
            digest, _, file = line.partition(" ")
            if file.strip().removeprefix("./") == name:
                return digest.lower()
        raise UnavailableError(f"{self._address(listing)}: lists no checksum for {name}")

    def download(self, remote: str, path: Path, md5: str | None) -> None:
        """Makes `path` appear once it is whole. Only a checksum makes it safe to resume."""
        partial = path.with_name(f".{path.name}{PARTIAL}")

        def attempt() -> None:
            have = partial.stat().st_size if md5 and partial.exists() else 0
            try:
                self._receive(remote, partial, have)
            except urllib.error.HTTPError as error:
                if error.code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE or not have:
                    raise
            if md5 and _md5(partial) != md5:
                partial.unlink()
                raise _WrongChecksumError

        self._retrying(remote, attempt)
        with writing(path):
            sync(partial)
            partial.replace(path)

    def _receive(self, remote: str, partial: Path, have: int) -> None:
        with self._open(remote, have) as response:
            with writing(partial):
                if response.status != HTTPStatus.PARTIAL_CONTENT:
                    partial.write_bytes(b"")
            while block := response.read(_BLOCK_BYTES):
                with writing(partial), partial.open("ab") as file:
                    file.write(block)
                self._pause(0)
            _check_ended(response)

    def _pause(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise DownloadError("the download was stopped")

    def _address(self, remote: str) -> str:
        return self.url.rstrip("/") + urllib.parse.quote(remote)

    def _open(self, remote: str, start: int = 0) -> Any:
        headers = {"User-Agent": "taxobayes"} | ({"Range": f"bytes={start}-"} if start else {})
        request = urllib.request.Request(self._address(remote), headers=headers)
        return urllib.request.urlopen(request, timeout=self.timeout)

    def _retrying(self, remote: str, attempt: Callable[[], Result]) -> Result:
        address = self._address(remote)
        for number in range(self.retries + 1):
            if number:
                self._pause(min(self.pause * 2 ** (number - 1), _LONGEST_PAUSE))
            try:
                return attempt()
            except _WrongChecksumError:
                failure: DownloadError = UnavailableError(f"{address}: does not match its checksum")
            except (OSError, http.client.HTTPException) as error:
                if isinstance(error, urllib.error.HTTPError) and error.code in _ABSENT:
                    raise UnavailableError(f"{address}: is not on the server") from error
                cause = getattr(error, "reason", error)
                failure = DownloadError(f"{address}: {cause}. Run the command again to resume.")
        raise failure


def _check_ended(response: Any) -> None:
    """A read of a given size does not itself report a connection that closed early."""
    if response.length:
        raise ConnectionError("the transfer broke off")


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
