"""The reads that are classified under two versions to see what an update does."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.audit.holders import keeps_sequences
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.parallel import ordered_map
from taxobayes.database.catalogue import Genome
from taxobayes.database.diff import Diff
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.methods.method import Method
from taxobayes.references.reference import Reference
from taxobayes.sequences.genomes import read_genome
from taxobayes.sequences.reads import ReadFiles, read_blocks
from taxobayes.sequences.simulation import ReadModel, Sampler

PER_GENOME = 1000
_EXACT = ReadModel(150, 150)
_BATCH_BYTES = 256 << 10  # small enough for the scores of any method
_SEQUENCES_A_BATCH = 128


class Probes(NamedTuple):
    batch: ReadBatch
    origin: str = ""  # the new genome that they were cut from, if any


def from_file(path: Path) -> Iterator[Probes]:
    empty = True
    for block in read_blocks(ReadFiles(path), _BATCH_BYTES):
        empty = False
        yield Probes(block.parse())
    if empty:
        raise InputError(f"{path}: holds no reads to use as probes")


def by_default(
    before: Snapshot,
    after: Snapshot,
    diff: Diff,
    references: Sequence[Reference] | None,
    threads: int,
) -> Iterator[Probes]:
    """The earlier references where the database keeps them, or else reads of the new ones."""
    if keeps_sequences(before):
        return _stored(before, threads)
    if references is None:
        raise UsageError(
            f"a {before.manifest.method} database keeps no sequence to use as probes. Give reads "
            "with --probes, or the genomes that were added with --genomes."
        )
    ids = {*diff.added, *diff.replaced, *(id for id, _, _ in diff.relabelled)}
    given = {reference.id: reference for reference in references}
    if missing := sorted(ids - set(given)):
        raise InputError(
            f"--genomes lacks {len(missing):,} of the update's {len(ids):,} genomes, such as "
            f"{missing[0]}. Give them all, or give --probes."
        )
    new, method = [it for it in after.catalogue.genomes if it.id in ids], method_of(after)
    return ordered_map(lambda genome: _cut(given[genome.id], genome, method), new, threads)


def _stored(snapshot: Snapshot, threads: int) -> Iterator[Probes]:
    from taxobayes.methods.rdp.store import sequences_in

    genomes, stored = snapshot.catalogue.genomes, sequences_in(snapshot.sources, threads)
    for first in range(0, len(genomes), _SEQUENCES_A_BATCH):
        rows = range(len(genomes))[first : first + _SEQUENCES_A_BATCH]
        ids = [genomes[row].id.encode() for row in rows]
        yield Probes(ReadBatch.of(ids, [stored.letters(row) for row in rows]))


def _cut(reference: Reference, genome: Genome, method: Method) -> Probes:
    """Reads without errors, named ID:000 and so on."""
    sampler = Sampler(PER_GENOME, _EXACT, np.random.default_rng(int(genome.digest, 16)))
    for records in read_genome(reference.path, reference.spans):
        sampler.add(method.kept_records(records))
    count, prefix = sampler.reads.reads, np.frombuffer(f"{genome.id}:".encode(), np.uint8)
    digits = np.arange(count)[:, None] // [100, 10, 1] % 10 + ord("0")
    ids = np.column_stack([np.tile(prefix, (count, 1)), digits.astype(np.uint8)])
    reads = sampler.reads._replace(ids=ids.ravel(), id_starts=np.arange(count + 1) * ids.shape[1])
    return Probes(reads, genome.id)
