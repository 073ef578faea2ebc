"""Writes references into new segments, a batch at a time, within the memory limit."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.database.segment import SegmentEntry, write_segment
from taxobayes.methods.method import Method, Sketch
from taxobayes.references.reference import Reference
from taxobayes.trainer.journal import Content, Journal
from taxobayes.trainer.loading import map_references
from taxobayes.trainer.workshop import Workshop

MOST_BATCH_BYTES = 2 << 30  # larger batches gain little, and a kill would lose more
_MOST_BATCH_GENOMES = 1 << 15


class Digest:
    """A hash of a genome's letters, whatever their case, wrapping, headers and record order."""

    def __init__(self) -> None:
        self._records: list[bytes] = []
        self.bases = 0

    def add(self, records: ReadBatch) -> None:
        upper, edges = (records.bases & 0xDF).data, records.starts.tolist()
        spans = zip(edges, edges[1:], strict=False)  # noqa: RUF007
        self._records += [hashlib.sha256(upper[a:b]).digest() for a, b in spans if b > a]
        self.bases += len(upper)

    def __str__(self) -> str:
        return hashlib.sha256(b"".join(sorted(self._records))).hexdigest()[:32]


def _kept_records(
    reference: Reference, read: Iterable[ReadBatch], method: Method
) -> Iterator[ReadBatch]:
    bases = 0
    for records in read:
        bases += records.bases.size
        yield method.kept_records(records)
    if not bases:
        raise InputError(f"{reference.path}: holds no sequence")


def digest_of(reference: Reference, read: Iterable[ReadBatch], method: Method) -> str:
    digest = Digest()
    for records in _kept_records(reference, read, method):
        digest.add(records)
    return str(digest)


def problem_with(reference: Reference, what: object) -> str:
    return f"{reference.origin or reference.id}: {what}"


class _Read(NamedTuple):
    content: Content
    sketches: list[Sketch]
    spilled: list[SegmentEntry]  # the parts of a genome that is too large to hold at once


class Indexer:
    """Notes bad references in `problems`. From the first on, it only looks for more of them."""

    def __init__(self, shop: Workshop, problems: list[str]) -> None:
        self._shop, self._problems, self._journal = shop, problems, Journal(shop)
        # In memory: a batch, its copy while it is written, and the genomes in flight.
        self._batch_bytes = min(shop.resources.spare // 4, MOST_BATCH_BYTES)
        self.segments: list[SegmentEntry] = []
        self.contents: dict[str, Content] = {}  # by id

    def index(self, placed: Sequence[tuple[Reference, int]]) -> None:
        """Each reference comes with its shard."""
        work = {
            self._journal.stamp(reference, shard): (reference, shard) for reference, shard in placed
        }
        self.segments, found = self._journal.recall(set(work))
        waiting = sorted((it for it in work if it not in found), key=lambda stamp: work[stamp][1])
        shards = {reference.id: shard for reference, shard in placed}
        reads = map_references(
            lambda reference, read: self._read(reference, read, shards[reference.id]),
            [work[stamp][0] for stamp in waiting],
            self._shop.resources.threads,
        )
        batch: dict[str, _Read] = {}
        size = 0
        for done, (stamp, read) in enumerate(zip(waiting, reads, strict=True), 1):
            self._shop.progress("Indexing genomes", done + len(work) - len(waiting), len(work))
            if isinstance(read, InputError):
                self._problems.append(problem_with(work[stamp][0], read))
            elif not self._problems:
                batch[stamp], found[stamp], shard = read, read.content, work[stamp][1]
                size += sum(sketch.data.nbytes for sketch in read.sketches)
                full = size >= self._batch_bytes or len(batch) >= _MOST_BATCH_GENOMES
                if full or done == len(waiting) or work[waiting[done]][1] != shard:
                    self._flush(batch, shard)
                    batch, size = {}, 0
        self.contents = {work[stamp][0].id: content for stamp, content in found.items()}

    def _read(self, reference: Reference, read: Iterable[ReadBatch], shard: int) -> _Read:
        method, serial = self._shop.method, int.from_bytes(os.urandom(8)) >> 1
        share = self._batch_bytes // (2 * self._shop.resources.threads)
        digest, total, spilled = Digest(), 0, []
        sketches: list[Sketch] = []
        for records in _kept_records(reference, read, method):
            if sum(sketch.data.nbytes for sketch in sketches) > share:
                if not self._problems:
                    spilled.append(self._write(shard, {serial: sketches}))
                sketches = []
            digest.add(records)
            sketches.append(method.sketch(records))
            total += sketches[-1].total
        if digest.bases and not total:
            raise InputError(f"{reference.path}: has no usable k-mer. Is it DNA, and long enough?")
        return _Read(Content(str(digest), digest.bases, total, serial), sketches, spilled)

    def _flush(self, batch: dict[str, _Read], shard: int) -> None:
        written = [entry for read in batch.values() for entry in read.spilled]
        sketches = {read.content.serial: read.sketches for read in batch.values()}
        written.append(self._write(shard, sketches))
        self._journal.record(written, {stamp: read.content for stamp, read in batch.items()})
        self.segments += written

    def _write(self, shard: int, by_serial: dict[int, list[Sketch]]) -> SegmentEntry:
        shop = self._shop
        slotted = [
            (slot, it) for slot, sketches in enumerate(by_serial.values()) for it in sketches
        ]
        return write_segment(
            shop.objects,
            shard,
            list(by_serial),
            lambda out: shop.method.write(slotted, out, shop.resources),
        )
