"""Archives and compressed files, as temporary files that last as long as an ExitStack."""

import zipfile
from contextlib import ExitStack
from pathlib import Path

from xopen import xopen

from taxobayes.core.errors import InputError
from taxobayes.core.files import writing
from taxobayes.core.reading import reading
from taxobayes.core.spool import scratch_folder

_PEEK_BYTES = 4096


def unzipped(path: Path, stack: ExitStack) -> Path:
    folder = stack.enter_context(scratch_folder()) / path.name
    try:
        with reading(path), zipfile.ZipFile(path) as archive, writing(folder):
            archive.extractall(folder)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: is not a whole zip archive: {error}") from error
    except RuntimeError as error:  # it has a password, or Windows packed it with Deflate64
        raise InputError(
            f"{path}: cannot be unpacked here. Unzip it and give the folder."
        ) from error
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
