"""Files that appear whole or not at all."""

import contextlib
import errno
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from taxobayes.core.errors import OutputError, UsageError

PARTIAL = ".partial"
# A name in these may stand for a file that the shell opened, perhaps to append to it.
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Gives a name to the failures of writes, which the system reports without one."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot write: {error.strerror or error}") from error


def sync(path: Path) -> None:
    """Waits until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def prefix_of(out: str | Path) -> Path:
    """What `--out` gives as the start of several names."""
    if str(out).endswith(os.sep) or Path(out).name in ("", ".."):
        raise UsageError(
            f"--out is the start of the outputs' names, such as {Path(out, 'sample1')}"
        )
    return Path(out)


def _check_file(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(path.stat().st_mode):  # which also refuses a loop of links
            raise OSError(errno.EISDIR, "it is a folder")


def check_writable(paths: Iterable[Path]) -> None:
    """Makes the folders of outputs, and refuses before any work those that cannot be written."""
    for path in paths:
        with writing(path):
            _check_file(path)
            if path.is_file() or not path.exists():
                path.resolve().parent.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=path.resolve().parent).close()


class Outputs:
    """A group of files, written aside, that take their names only if the `with` block ends well.

    A path that names a pipe or a device, such as /dev/stdout, is written in place.
    """

    def __init__(self, *, durable: bool = False) -> None:
        self._durable = durable
        self._files: dict[Path, BinaryIO] = {}
        self._renames: dict[Path, Path] = {}

    def open(self, path: Path) -> BinaryIO:
        with writing(path):
            _check_file(path)
            if path.exists() and (not path.is_file() or path.parent in _DESCRIPTORS):
                self._files[path] = path.open("ab")
            else:
                final = path.resolve()
                aside = final.with_name(f".{final.name[:40]}.{os.urandom(6).hex()}{PARTIAL}")
                self._renames[aside] = final
                self._files[path] = aside.open("x+b")
        return self._files[path]

    def write(self, path: Path, data: bytes | memoryview) -> None:
        """Appends to a file that `open` began."""
        with writing(path):
            self._files[path].write(data)

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            for file in self._files.values():
                with contextlib.suppress(OSError):
                    file.close()
            for aside in self._renames:
                with contextlib.suppress(OSError):
                    aside.unlink()

    def _publish(self) -> None:
        for path, file in self._files.items():
            with writing(path):
                file.close()
        try:
            self._rename(self._renames)
        except KeyboardInterrupt:  # which must not leave half of the group new, and half old
            self._rename(filter(Path.exists, self._renames))
            raise

    def _rename(self, asides: Iterable[Path]) -> None:
        for aside in asides:
            with writing(final := self._renames[aside]):
                if self._durable:
                    sync(aside)
                    aside.replace(final)
                    sync(final.parent)
                else:
                    # Renaming over a file makes ext4 flush the new one first, which is slow.
                    final.unlink(missing_ok=True)
                    aside.rename(final)


def write_files(contents: Mapping[Path, Iterable[str | bytes | memoryview]]) -> list[Path]:
    """All of the files appear, or none."""
    check_writable(contents)
    with Outputs() as outputs:
        for path, pieces in contents.items():
            outputs.open(path)
            for piece in pieces:
                outputs.write(path, piece.encode() if isinstance(piece, str) else piece)
    return list(contents)


@contextlib.contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """One file that appears when whole. A durable one survives a crash as the old or the new."""
    with Outputs(durable=durable) as outputs, writing(path):
        yield outputs.open(path)
