"""The standard streams, in whatever state the shell left them."""

import contextlib
import io
import os
import sys
from typing import Any

from taxobayes.core.errors import OutputError


class _Output(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            raise OutputError(f"standard output: cannot write: {error.strerror}") from error


class _Messages(io.FileIO):
    def write(self, data: Any) -> int:
        """A log that has filled, or a terminal that has gone, is no reason to fail."""
        with contextlib.suppress(OSError):
            return super().write(data)
        return len(data)


def prepare_streams() -> None:
    # A closed stream gets a stand-in, or the next file to be opened would take its number.
    # Input and output are opened the wrong way round, so that to use them still fails.
    for name, access in (("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            os.open(os.devnull, access)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(kind(number, "w", closefd=False)),
            getattr(was, "encoding", None),
            "backslashreplace",  # for a name that the locale cannot spell
            line_buffering=True,
        )
        for kind, number, was in ((_Output, 1, sys.stdout), (_Messages, 2, sys.stderr))
    )
