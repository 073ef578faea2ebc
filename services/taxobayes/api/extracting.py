"""Taking the reads of chosen clades out of the files that were classified."""

import contextlib
import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import I64
from taxobayes.core.batch import Heads
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.files import Outputs, check_writable
from taxobayes.core.parallel import ordered_map
from taxobayes.core.resources import Resources
from taxobayes.reports.evidence import load_evidence
from taxobayes.reports.extraction import Choice, Records, SavedCalls, chosen_records, packed
from taxobayes.sequences.reads import Block, ReadFiles, check_readable, read_blocks
from taxobayes.sequences.streams import name_of

_STDOUT = Path("-")
Paths = str | Path | Sequence[str | Path]


class Extracted(NamedTuple):
    reads: int  # a pair is one read
    kept: int


def extract(
    result: str | Path,
    reads: Paths,
    out: str | Path,
    *,
    mates: Paths = (),
    interleaved: bool = False,
    out_mates: str | Path | None = None,
    keep: Sequence[str | int] = (),
    drop: Sequence[str | int] = (),
    min_confidence: float | None = None,
    threads: int | None = None,
) -> Extracted:
    """Copies the reads called within `keep`, and not within `drop`, to `out`.

    A taxon is a taxid, a name or "unclassified". A sample of several runs takes a list of files.
    """
    threads = Resources.of(threads).threads
    runs = _runs(_paths(reads), _paths(mates), interleaved)
    targets = _paths(out) + _paths(out_mates or ())
    saved = load_evidence(result, min_confidence, threads)
    _check_targets(targets, [saved.path, *(it for run in runs for it in run.paths)])
    selection = Choice(saved.tree, _taxa(keep), _taxa(drop))
    calls = SavedCalls((heads, selection.wanted(batch)) for heads, batch in saved.batches())

    def render(choice: tuple[list[Records], I64]) -> tuple[list[bytes | memoryview], int]:
        records, chosen = choice
        if len(targets) > len(records):
            raise UsageError("--out-mates is for pairs, but these are single reads")
        groups = [records] if len(targets) == 1 else [[mate] for mate in records]
        texts = (chosen_records(group, chosen) for group in groups)
        return list(map(packed, texts, targets)), chosen.size

    kept = 0
    with (
        Outputs() as outputs,
        contextlib.closing(_choices(runs, calls, threads)) as choices,
    ):
        for path in set(targets) - {_STDOUT}:
            outputs.open(path)
        for pieces, count in ordered_map(render, choices, threads):
            kept += count
            for path, piece in zip(targets, pieces, strict=True):
                if path == _STDOUT:
                    sys.stdout.buffer.write(piece)
                elif count:
                    outputs.write(path, piece)
        if not kept:
            for path in set(targets) - {_STDOUT}:
                outputs.write(path, packed(b"", path))
    return Extracted(calls.taken, kept)


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))


def _taxa(given: Sequence[str | int]) -> list[str]:
    return [str(given)] if isinstance(given, str | int) else list(map(str, given))


def _runs(reads: list[Path], mates: list[Path], interleaved: bool) -> list[ReadFiles]:
    if not reads or len(mates) not in (0, len(reads)):
        raise UsageError("give the files of reads and, for pairs in two files, --mates for each")
    runs = [ReadFiles(it, mates[i] if mates else None, interleaved) for i, it in enumerate(reads)]
    for run in runs:
        check_readable(run)
    return runs


def _check_targets(targets: list[Path], sources: list[Path]) -> None:
    if len({path.resolve() for path in targets}) < len(targets):
        raise UsageError("--out and --out-mates are one file. For that, leave out --out-mates")
    for path in targets:
        if path.suffix.lower() in (".sam", ".bam", ".cram"):
            raise UsageError(f"{path}: reads are written as FASTQ or FASTA. Name it *.fq.gz")
        if path.is_file() and any(it.is_file() and it.samefile(path) for it in sources):
            raise UsageError(f"{path}: is an input, and would be lost. Write to another file")
    check_writable(path for path in targets if path != _STDOUT)


def _opened(block: Block) -> tuple[Heads, list[Records]]:
    return block.parse().heads(), block.records()


def _choices(
    runs: list[ReadFiles], calls: SavedCalls, threads: int
) -> Generator[tuple[list[Records], I64], None, None]:
    """Each block's records, and which of its reads are wanted."""
    openers: dict[int, int] = {}  # for each mate, the '>' or '@' that begins its records
    for run in runs:
        name = name_of(run.reads)
        with contextlib.closing(read_blocks(run)) as blocks:
            for heads, records in ordered_map(_opened, blocks, threads):
                chosen = np.flatnonzero(calls.take(name, heads))
                for mate, (text, _) in enumerate(records):
                    if openers.setdefault(mate, text[0]) != text[0]:
                        raise InputError(f"{name}: FASTA and FASTQ cannot go into one file")
                yield records, chosen
    calls.finish(name)
