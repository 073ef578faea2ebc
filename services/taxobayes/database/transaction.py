"""The one way to change a database.

New files are written beside the old, and count for nothing until the manifest that names them
replaces the last. Whatever no manifest names is swept away by the next writer to finish.
"""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from taxobayes.core.errors import DatabaseError, OutputError
from taxobayes.core.files import PARTIAL, writing
from taxobayes.core.progress import Progress
from taxobayes.database.manifest import MANIFEST, OBJECTS, PIECES, Manifest

LOCK = "lock"
JOURNAL = "journal"  # what an interrupted update had finished
_PASSING = (KeyboardInterrupt, MemoryError, OSError, OutputError)  # a second try may succeed


@contextlib.contextmanager
def transaction(folder: Path, progress: Progress) -> Iterator[None]:
    """Writers take turns. A kill, an interrupt or a failed write keeps finished work."""
    _check_own(folder)
    with writing(folder), (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress("Waiting for another update of this database", 0, 0)
            fcntl.flock(lock, fcntl.LOCK_EX)
        (folder / OBJECTS).mkdir(exist_ok=True)
        before = _manifest_in(folder)
        try:
            yield
            _sweep(folder)
        except BaseException as failure:
            with contextlib.suppress(OSError, DatabaseError):
                unfinished = _manifest_in(folder) == before
                _sweep(folder, resumable=unfinished and isinstance(failure, _PASSING))
            raise


def _check_own(folder: Path) -> None:
    """An update through links to another database's files would replace or sweep those."""
    for name in (MANIFEST, OBJECTS):
        home = (folder / name).resolve().parent
        if home != folder.resolve() and (name == MANIFEST or (home / MANIFEST).exists()):
            raise DatabaseError(
                f"{folder / name}: is a link into {home}, which an update here would damage. "
                "Update that database, or a copy made with `cp -rL`, or use `add --out`."
            )


def _manifest_in(folder: Path) -> Manifest | None:
    return Manifest.read(folder) if (folder / MANIFEST).exists() else None


def _sweep(folder: Path, *, resumable: bool = False) -> None:
    needed = manifest.objects if (manifest := _manifest_in(folder)) else set()
    if resumable and (folder / JOURNAL).exists():
        needed |= set((folder / JOURNAL).read_text("latin-1").split('"'))  # names are JSON strings
    else:
        (folder / JOURNAL).unlink(missing_ok=True)
    for path in [*(folder / OBJECTS).iterdir(), *folder.glob(f".{MANIFEST}.*{PARTIAL}")]:
        if path.name not in needed:
            # Such as the .nfs file that stands for a deleted segment while a reader has it open.
            with contextlib.suppress(OSError):
                path.unlink()


def check_vacant(folder: Path) -> None:
    """A new database needs a new folder, an empty one, or that of an unfinished build."""
    if (folder / MANIFEST).exists():
        raise DatabaseError(
            f"{folder}: already holds a database. Update it with `taxobayes add`, or choose "
            "another folder."
        )
    with writing(folder):
        names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    own = {PIECES, "lost+found", *((LOCK, JOURNAL, OBJECTS) if LOCK in names else ())}
    if other := sorted(name for name in names - own if not name.startswith(".")):
        raise DatabaseError(
            f"{folder}: holds other files, such as {other[0]}. Choose a new folder."
        )


@contextlib.contextmanager
def creating(folder: Path, progress: Progress) -> Iterator[None]:
    """The first transaction of a database. A failure leaves no new folder, unless to resume."""
    check_vacant(folder)
    is_new = not folder.exists()
    try:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with transaction(folder, progress):
            check_vacant(folder)
            yield
    except BaseException:
        if is_new:
            _remove_if_unused(folder)
        raise


def _remove_if_unused(folder: Path) -> None:
    """Each step fails if there is finished work, or another writer has taken over."""
    with contextlib.suppress(OSError), (folder / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with contextlib.suppress(FileNotFoundError):
            (folder / OBJECTS).rmdir()
        (folder / JOURNAL).unlink(missing_ok=True)
        (folder / LOCK).unlink()
        folder.rmdir()
