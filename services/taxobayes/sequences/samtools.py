"""SAM and CRAM as BAM, by the samtools inside pysam, in a process of its own.

In this process it would hold the GIL and take over standard output.
"""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from typing import Any, cast

from taxobayes.core.errors import InputError
from taxobayes.core.reading import reading
from taxobayes.sequences.compression import decompress
from taxobayes.sequences.streams import Stream

_PROGRAM = """
import sys, pysam
try:
    pysam.samtools.view(*sys.argv[1:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2] or error.value)
"""
_FIELDS = 0x1 | 0x2 | 0x200 | 0x400  # that a CRAM must decode: QNAME, FLAG, SEQ and QUAL
_PIPE_BYTES = 1 << 20


def _offline() -> dict[str, str]:
    """An environment in which htslib fetches nothing.

    A header can still spell a URL in ways that htslib lets through. All of them go to libcurl,
    which gives up before it connects if its proxy is of an unknown kind.
    """
    entries = os.environ.get("REF_PATH", "").split(":")
    local = [entry for entry in entries if entry.startswith("/") and not entry.startswith("//")]
    kept = {name: it for name, it in os.environ.items() if not name.lower().endswith("_proxy")}
    return kept | {"REF_PATH": ":".join(local) or f"{os.devnull}/%s", "all_proxy": "none://none"}


class _Filter:
    """The output of a command that is fed a stream. Its end is a failure if either failed."""

    def __init__(self, source: Stream, arguments: Sequence[str]) -> None:
        self._source = source
        self._damage: InputError | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="taxobayes-", ignore_cleanup_errors=True)
        self._log = tempfile.TemporaryFile(dir=self._folder.name)  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_offline() | {"TMPDIR": self._folder.name},
        )
        self._output: Any = self._process.stdout
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._feeder.start()

    def _feed(self) -> None:
        # ValueError: the source was closed because the reader left early.
        with (
            contextlib.suppress(BrokenPipeError, ValueError),
            io.BufferedWriter(cast(io.FileIO, self._process.stdin)) as pipe,
        ):
            try:
                shutil.copyfileobj(self._source, pipe, _PIPE_BYTES)
            except InputError as error:
                self._damage = error

    def readinto(self, room: memoryview) -> int:
        count: int = self._output.readinto(room)
        if not count:
            self._check()
        return count

    def _check(self) -> None:
        status = self._process.wait()
        if self._damage is not None:
            raise self._damage
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")
        name = self._source.label
        if "Unable to fetch reference" in log or "MD5 checksum reference mismatch" in log:
            raise InputError(
                f"{name}: the reference that this CRAM was made with is not on this computer, and "
                "is never downloaded. Set REF_PATH to a local folder, or pipe in the output of "
                "`samtools view -u -T REFERENCE`"
            )
        if "EOF marker is absent" in log:
            raise EOFError
        if status and "no SQ lines" in log:
            raise InputError(f"{name}: aligned SAM needs its header. Use `samtools view -h`")
        if status:
            said = "; ".join(log.strip().splitlines()[-3:]) or f"exit status {status}"
            raise InputError(f"{name}: samtools could not read it: {said}")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._feeder.join(1)
        self._output.close()
        self._log.close()
        self._folder.cleanup()


def as_bam(source: Stream) -> Stream:
    """The decompressed BAM of some SAM or CRAM. Closing it closes `source`."""
    # No --threads: with them, htslib takes a CRAM's damaged container for the end of the file.
    arguments = ["--no-PG", "--uncompressed", "-"]
    if source.peek(4) == b"CRAM":
        arguments += ["--input-fmt-option", f"required_fields={_FIELDS}"]
    with reading(source.label):
        return decompress(Stream(source.label, _Filter(source, arguments), source))
