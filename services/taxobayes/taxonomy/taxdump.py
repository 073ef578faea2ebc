"""NCBI's taxdump: nodes.dmp, names.dmp and, if it is there, merged.dmp."""

import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from xopen import xopen

from taxobayes.core.archives import open_zip
from taxobayes.core.arrays import I32
from taxobayes.core.errors import InputError
from taxobayes.core.files import write_files
from taxobayes.core.reading import reading
from taxobayes.taxonomy.dmp import read_blocks
from taxobayes.taxonomy.strings import Strings
from taxobayes.taxonomy.taxonomy import Merges, Taxa, Taxonomy
from taxobayes.taxonomy.tree import ROOT, ROOT_TAXID, Taxon

_NODES, _NAMES, _MERGED = _FILES = ("nodes.dmp", "names.dmp", "merged.dmp")
_SCIENTIFIC = "scientific name"
LARGEST_FILE = 2 << 30  # NCBI's names.dmp has about an eighth of this


def read_taxdump(path: Path) -> Taxonomy:
    """Reads a folder, a tar archive in any common compression, or a zip archive."""
    if path.name in _FILES and path.is_file():
        path = path.parent
    nodes: list[Taxa] = []
    names: list[tuple[I32, Strings]] = []
    merges = [Merges(np.empty(0, np.int32), np.empty(0, np.int32))]
    seen = set()
    try:
        with reading(path):
            for name, size, stream in _members(path):
                file = str(path / name)
                if size > LARGEST_FILE:
                    raise InputError(f"{file}: is over the limit of 2 GB. Is this a taxdump?")
                if name in seen:
                    raise InputError(f"{path}: holds more than one {name}")
                seen.add(name)
                if name == _NODES:
                    nodes += [
                        Taxa(block.taxids(0), block.taxids(1), *block.words(2), Strings.of([]))
                        for block in read_blocks(stream, file, 3)
                    ]
                elif name == _NAMES:
                    names += _scientific_names(stream, file)
                else:
                    merges += [
                        Merges(b.taxids(0), b.taxids(1)) for b in read_blocks(stream, file, 2)
                    ]
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: is not a whole taxdump archive ({error}). A table goes in --labels."
        ) from error
    for name, parts in ((_NODES, nodes), (_NAMES, names)):
        if not parts:
            raise InputError(f"{path}: {name} is missing or empty. Is this a taxdump?")
    _check_nodes(path / _NODES, nodes)
    nodes = _named(path / _NAMES, nodes, names)
    return Taxonomy.from_columns(nodes, Merges(*map(np.concatenate, zip(*merges, strict=True))))


def write_taxdump(taxa: Iterable[Taxon], folder: Path) -> None:
    """Writes the taxa and the root. Fields that we do not keep are blank."""
    rows = sorted({ROOT, *(taxon for taxon in taxa if taxon.taxid != ROOT_TAXID)})
    nodes = (_line(taxon.taxid, taxon.parent, taxon.rank, *[""] * 10) for taxon in rows)
    names = (_line(taxon.taxid, " ".join(taxon.name.split()), "", _SCIENTIFIC) for taxon in rows)
    files = {_NODES: nodes, _NAMES: names, _MERGED: (), "delnodes.dmp": ()}
    write_files({folder / name: ["".join(lines)] for name, lines in files.items()})


def _line(*fields: object) -> str:
    return "\t|\t".join(map(str, fields)) + "\t|\n"


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Each file's name, size and content."""
    if path.is_dir():
        for name in _FILES:
            if (path / name).exists():
                with (path / name).open("rb") as file:
                    yield name, (path / name).stat().st_size, file
    elif zipfile.is_zipfile(path):
        with open_zip(path) as archive:
            for entry in archive.infolist():
                if (name := PurePosixPath(entry.filename).name) in _FILES:
                    with archive.open(entry) as stream:
                        yield name, entry.file_size, stream
    else:
        with xopen(path, "rb", threads=0) as raw:
            with tarfile.open(fileobj=raw, mode="r|", bufsize=1 << 20) as tar:
                for member in tar:
                    name = PurePosixPath(member.name).name
                    if name in _FILES and member.isfile() and (content := tar.extractfile(member)):
                        yield name, member.size, content
            while raw.read(1 << 20):  # the checksum comes last
                pass


def _scientific_names(stream: IO[bytes], file: str) -> Iterator[tuple[I32, Strings]]:
    for block in read_blocks(stream, file, 4):
        codes, kinds = block.words(3)
        rows = np.flatnonzero(np.array([kind == _SCIENTIFIC for kind in kinds], bool)[codes])
        yield block.taxids(0)[rows], block.texts(1, rows)


def _check_nodes(file: Path, nodes: list[Taxa]) -> None:
    taxids = np.concatenate([part.taxids for part in nodes])
    parents = np.concatenate([part.parents for part in nodes])
    if (parents[taxids == ROOT_TAXID] > ROOT_TAXID).any() or (taxids == 0).any():
        raise InputError(f"{file}: taxid 1 is kept for the root, and 0 for unclassified reads")
    order = np.argsort(taxids, kind="stable")
    clashes = order[1:][(np.diff(taxids[order]) == 0) & (np.diff(parents[order]) != 0)]
    if clashes.size:
        raise InputError(f"{file}: taxid {taxids[clashes[0]]} is listed with two parents")


def _named(file: Path, nodes: list[Taxa], names: list[tuple[I32, Strings]]) -> list[Taxa]:
    """Gives the nodes their names, and empties `names` to free its memory."""
    names.append((np.array([ROOT_TAXID], np.int32), Strings.of([ROOT.name])))
    taxids, rows = np.unique(np.concatenate([part for part, _ in names]), return_index=True)
    texts = Strings.joined([part for _, part in names])
    names.clear()
    named = []
    for part in nodes:
        places = taxids.searchsorted(part.taxids).clip(max=taxids.size - 1)
        if (nameless := part.taxids[taxids[places] != part.taxids]).size:
            raise InputError(f"{file}: taxid {nameless[0]} has no scientific name. Is it whole?")
        named.append(part._replace(names=texts.take(rows[places])))
    return named
