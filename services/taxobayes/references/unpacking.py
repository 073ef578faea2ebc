"""Archives and compressed files, as temporary files that last as long as an ExitStack."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from xopen import xopen

from taxobayes.core.archives import open_zip
from taxobayes.core.errors import InputError, OutputError
from taxobayes.core.files import writing
from taxobayes.core.reading import reading
from taxobayes.core.resources import format_size
from taxobayes.core.spool import scratch_folder

_PEEK_BYTES = 4096


def unzipped(path: Path, stack: ExitStack) -> Path:
    folder = stack.enter_context(scratch_folder()) / path.name
    with open_zip(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        if size > shutil.disk_usage(folder.parent).free:
            raise OutputError(f"{path}: unpacks to {format_size(size)}, more than TMPDIR has free")
        with writing(folder):
            archive.extractall(folder)
    return folder


def artifact(path: Path, name: str, stack: ExitStack) -> Path:
    """The file itself or, for a QIIME 2 artifact, the file of that name among its data."""
    if path.suffix.lower() != ".qza":
        return path
    if found := next(unzipped(path, stack).glob(f"*/data/{name}"), None):
        return found
    raise InputError(f"{path}: this QIIME 2 artifact holds no {name}")


def decompressed(path: Path, stack: ExitStack) -> Path:
    """The file itself, or a copy without compression, in which genomes can be sought."""
    with reading(path), path.open("rb") as raw, xopen(path, "rb", threads=0) as content:
        block = content.read(_PEEK_BYTES)
        if block == raw.read(_PEEK_BYTES):
            return path
        copy = stack.enter_context(scratch_folder()) / path.stem
        with writing(copy), copy.open("wb") as file:
            while block:
                file.write(block)
                with reading(path):
                    block = content.read(1 << 20)
    return copy
