"""The record of finished segments, from which a killed build or update goes on."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import DatabaseError
from taxobayes.database.segment import Segment, SegmentEntry
from taxobayes.database.transaction import JOURNAL
from taxobayes.references.reference import Reference
from taxobayes.trainer.workshop import Workshop


class Content(NamedTuple):
    """What reading a genome tells."""

    digest: str
    bases: int
    total: int
    serial: int


def _state_of(path: Path) -> str:
    status = path.stat()
    return repr((status.st_ino, status.st_size, status.st_mtime_ns))


def _checksum(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest()[:16].encode()


class Journal:
    def __init__(self, shop: Workshop) -> None:
        self._shop, self._path = shop, shop.folder / JOURNAL
        self._state_of = functools.cache(_state_of)  # one file may hold many references

    def stamp(self, reference: Reference, shard: int) -> str:
        """Changes if the reference would be indexed differently, or its file was touched."""
        file, method = (self._state_of(reference.path), reference.spans), self._shop.method
        facts = reference.id, file, shard, method.name, method.parameters
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]

    def record(self, segments: Iterable[SegmentEntry], contents: Mapping[str, Content]) -> None:
        text = json.dumps([list(segments), contents]).encode()
        with self._path.open("ab") as file:
            file.write(b"\n%s %s" % (_checksum(text), text))

    def recall(self, stamps: set[str]) -> tuple[list[SegmentEntry], dict[str, Content]]:
        """The whole segments that hold only wanted genomes, and those genomes by stamp."""
        segments: list[SegmentEntry] = []
        contents: dict[str, Content] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            checksum, _, text = line.partition(b" ")
            if checksum != _checksum(text):  # cut short by the kill, or damaged since
                continue
            with contextlib.suppress(OSError, DatabaseError):
                listed, found = json.loads(text)
                entries = [SegmentEntry(*fields) for fields in listed]
                if found.keys() <= stamps and contents.keys().isdisjoint(found):
                    for entry in entries:
                        Segment(self._shop.objects, entry)
                    segments += entries
                    contents |= {stamp: Content(*fields) for stamp, fields in found.items()}
        return segments, contents
