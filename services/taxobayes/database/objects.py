"""Small immutable files, named by the hash of their content."""

import hashlib
import shutil
from pathlib import Path

from taxobayes.core.files import replacing
from taxobayes.database.segment import damaged


def _name(data: bytes, suffix: str) -> str:
    return f"{hashlib.sha256(data).hexdigest()[:32]}{suffix}"


def write_object(objects: Path, data: bytes, suffix: str) -> str:
    path = objects / _name(data, suffix)
    if not path.exists() or path.read_bytes() != data:
        with replacing(path, durable=True) as file:
            file.write(data)
    return path.name


def read_object(path: Path) -> bytes:
    data = path.read_bytes()
    if _name(data, path.suffix) != path.name:
        raise damaged(path, "its checksum is wrong")
    return data


def share_object(path: Path, objects: Path) -> None:
    """Gives another database the same file: a hard link where the file system allows one."""
    target = objects / path.name
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(path.resolve())
    except OSError:
        with path.open("rb") as source, replacing(target, durable=True) as file:
            shutil.copyfileobj(source, file)
