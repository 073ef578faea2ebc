"""Taking the reads of chosen clades out of the files that were classified."""

import contextlib
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from taxobayes.api.arguments import Names, Paths, names_of, paths_of
from taxobayes.core.arrays import I64
from taxobayes.core.batch import Heads
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.files import Outputs, check_writable
from taxobayes.core.parallel import ordered_map
from taxobayes.core.resources import Resources
from taxobayes.reports.evidence import load_evidence
from taxobayes.reports.matching import SavedCalls
from taxobayes.reports.selection import Selection
from taxobayes.sequences.reads import Block, ReadFiles, check_readable, read_blocks
from taxobayes.sequences.records import Records, chosen_records, compressed
from taxobayes.sequences.streams import name_of

_STDOUT = Path("-")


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
    out_singles: str | Path | None = None,
    keep: Names = (),
    drop: Names = (),
    min_confidence: float | None = None,
    threads: int | None = None,
) -> Extracted:
    """Copies the reads called within `keep`, and not within `drop`, to `out`.

    A taxon is a taxid, a name or "unclassified". A sample of several runs takes a list of files.
    `out_singles` takes the runs of single reads in a sample that also has pairs.
    """
    threads = Resources.of(threads).threads
    saved = load_evidence(result, min_confidence, threads)
    runs = _runs(paths_of(reads), paths_of(mates), interleaved, saved.record["inputs"])
    for_pairs, for_singles = paths_of(out) + paths_of(out_mates or ()), paths_of(out_singles or ())
    targets = for_pairs + for_singles
    _check_targets(targets, [saved.path, *(it for run in runs for it in run.paths)])
    selection = Selection(saved.tree, names_of(keep), names_of(drop))
    calls = SavedCalls((heads, selection.wanted(batch)) for heads, batch in saved.batches())

    def render(choice: tuple[list[Records], I64]) -> tuple[dict[Path, bytes | memoryview], int]:
        records, chosen = choice
        paths = for_singles if for_singles and len(records) == 1 else for_pairs
        if len(paths) > len(records):
            advice = ". Name a file for them with --out-singles" if len(runs) > 1 else ""
            raise UsageError(f"--out-mates is for pairs, but these are single reads{advice}")
        groups = [records] if len(paths) == 1 else [[mate] for mate in records]
        pieces = zip(paths, groups, strict=True) if chosen.size else ()
        return {to: compressed(chosen_records(it, chosen), to) for to, it in pieces}, chosen.size

    kept, empty = 0, set(targets) - {_STDOUT}
    with (
        Outputs() as outputs,
        contextlib.closing(_choices(runs, calls, threads)) as choices,
    ):
        for path in empty:
            outputs.open(path)
        for pieces, count in ordered_map(render, choices, threads):
            kept += count
            empty -= pieces.keys()
            for path, piece in pieces.items():
                if path == _STDOUT:
                    sys.stdout.buffer.write(piece)
                else:
                    outputs.write(path, piece)
        for path in empty:
            outputs.write(path, compressed(b"", path))
    return Extracted(calls.taken, kept)


def _runs(
    reads: list[Path], mates: list[Path], interleaved: bool, classified: list[dict[str, Any]]
) -> list[ReadFiles]:
    """Where a sample's runs were laid out in several ways, the run record tells which is which."""
    layouts = [(bool(run["mates"]), run["interleaved"]) for run in classified]
    if len(set(layouts)) == 1 or len(layouts) != len(reads) or len(mates) == len(reads):
        layouts = [(bool(mates), interleaved)] * len(reads)
    if not reads or len(mates) != sum(apart for apart, _ in layouts):
        raise UsageError("give the files of reads and, for pairs in two files, --mates for each")
    seconds = iter(mates)
    runs = [
        ReadFiles(first, next(seconds) if apart else None, alternate)
        for first, (apart, alternate) in zip(reads, layouts, strict=True)
    ]
    for run in runs:
        check_readable(run)
    return runs


def _check_targets(targets: list[Path], sources: list[Path]) -> None:
    if len({path.resolve() for path in targets}) < len(targets):
        raise UsageError("two of the outputs are one file. For that, give --out alone")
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
        with contextlib.closing(read_blocks(run, threads=threads)) as blocks:
            for heads, records in ordered_map(_opened, blocks, threads):
                chosen = np.flatnonzero(calls.take(name, heads))
                for mate, (text, _) in enumerate(records):
                    if openers.setdefault(mate, text[0]) != text[0]:
                        raise InputError(f"{name}: FASTA and FASTQ cannot go into one file")
                yield records, chosen
    calls.finish(name)
