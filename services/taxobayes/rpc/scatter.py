"""Scatter-gather: shards that answer into files, and the coordinator that reads them."""

import functools
import hashlib
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from isal.isal_zlib import crc32

from taxobayes import __version__
from taxobayes.coordinator.coordinator import Job, check_cover
from taxobayes.core.errors import DatabaseError, InputError
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.core.scores import Called, Rule
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.methods.method import Method
from taxobayes.rpc import checks
from taxobayes.rpc.partials import PartialFile, framed, write_partials
from taxobayes.rpc.v1.partial_pb2 import PartialBatch, PartialSummary
from taxobayes.rpc.wire import fill, parsed, read_files, unpack
from taxobayes.sequences.reads import Block, ReadFiles, read_blocks
from taxobayes.shard.shard import Holding, LocalShard


def _needs_keys(method: Method, rule: Rule) -> bool:
    """They are most of a file, and only the sample step looks at them."""
    return method.sample_step and not rule.per_read


def _placement_id(snapshot: Snapshot) -> str:
    """Files have it as their layout. Unlike segments, it outlasts updates between the jobs."""
    numbers = [snapshot.manifest.shards, *snapshot.placement.tolist()]
    return hashlib.sha256(repr(numbers).encode()).hexdigest()[:16]


class Scatterer:
    """Scores reads against one shard."""

    def __init__(self, snapshot: Snapshot, shard: LocalShard, rule: Rule) -> None:
        self._method, self._shard, self._rule = method_of(snapshot), shard, rule
        self._holding = shard.holding._replace(layout=_placement_id(snapshot))
        self._judge = self._method.judge(snapshot)
        self._block_bytes = self._method.block_for(self._rule, snapshot.legend)

    def _frame(self, block: Block) -> tuple[bytes, bytes, int]:
        batch, message = block.parse(), PartialBatch()
        features = self._judge.featurise(batch)
        fill(message.runs, self._shard.score(features, self._rule))
        if self._shard.holding.shard == 0:
            if not _needs_keys(self._method, self._rule):
                features = features._replace(keys=features.keys[:0])
            fill(message.heads, batch.heads())
            fill(message.features, features)
        sums = map(crc32, (batch.bases, batch.starts, batch.ids, batch.id_starts))
        return framed(message), struct.pack("<4I", *sums), block.size

    def write(
        self, files: ReadFiles, run: tuple[int, int], out: Path, threads: int, progress: Progress
    ) -> None:
        """`run` is which of how many, or (0, 0)."""
        summary = PartialSummary(software=__version__, run=run[0], runs=run[1])
        fill(summary.holding, self._holding)
        fill(summary.rule, self._rule)
        fill(summary.files, files)

        def frames() -> Iterator[bytes]:
            digest, done = hashlib.sha256(), 0
            blocks = read_blocks(files, self._block_bytes, threads)
            for frame, sums, size in ordered_map(self._frame, blocks, threads):
                yield frame
                digest.update(sums)
                done += size
                progress("Scoring", done, files.size)
            summary.digest = digest.digest()

        write_partials(out, frames(), summary)


def _runs_of(pieces: Sequence[PartialFile]) -> list[list[PartialFile]]:
    """The files of each run, by shard."""
    runs: dict[object, list[PartialFile]] = {}
    for piece in pieces:
        it = piece.summary
        if it.runs != pieces[0].summary.runs:
            raise InputError(f"{pieces[0].path} and {piece.path} differ in the M of --run J/M")
        # Empty runs are all alike, so only their names tell them apart.
        key = it.run or (it.digest if it.batches else Path(it.files.reads).name)
        runs.setdefault(key, []).append(piece)
    if count := pieces[0].summary.runs:
        if missing := next((run for run in range(1, count + 1) if run not in runs), None):
            raise InputError(f"no file has run {missing} of {count}")
        if len(runs) > count:
            raise InputError(f"the files have more than {count} runs")
        runs = {run: runs[run] for run in range(1, count + 1)}
    return [sorted(run, key=lambda piece: piece.summary.holding.shard) for run in runs.values()]


class Gatherer:
    """Refuses files that do not add up to whole runs, scored in one way against one version."""

    def __init__(self, snapshot: Snapshot, paths: Sequence[Path]) -> None:
        self._snapshot, self._method = snapshot, method_of(snapshot)
        pieces = [PartialFile(path) for path in paths]
        self.rule = checks.whole_rule(pieces[0].summary.rule)
        for piece in pieces:
            if piece.summary.rule != pieces[0].summary.rule:
                raise InputError(
                    f"{pieces[0].path} and {piece.path} were scored with other options"
                )
        self._runs = _runs_of(pieces)
        for run in self._runs:
            self._check(run)
        self.inputs = tuple(read_files(run[0].summary.files) for run in self._runs)
        self.batches = sum(run[0].summary.batches for run in self._runs)
        self._judge, self._checks = self._method.judge(snapshot), checks.ScoreChecks(snapshot)

    def _check(self, run: Sequence[PartialFile]) -> None:
        names = ", ".join(str(piece.path) for piece in run)
        snapshot, placement = self._snapshot, _placement_id(self._snapshot)
        holdings = [
            it._replace(layout=snapshot.layout) if it.layout == placement else it
            for it in (unpack(Holding, piece.summary.holding) for piece in run)
        ]
        try:
            check_cover(snapshot, holdings)
        except DatabaseError as error:
            raise InputError(f"{run[0].summary.files.reads}: {error} (in {names})") from None
        if len({(it.summary.digest, it.summary.batches) for it in run}) > 1:
            raise InputError(f"{names}: are not all scores of the same reads")

    def _decide(self, run: Sequence[PartialFile], data: Sequence[bytes], rule: Rule) -> Called:
        scores = []
        for piece, each in zip(run, data, strict=True):
            try:
                batch = parsed(PartialBatch, each)
                if piece is run[0]:
                    k, keyed = self._method.parameters["k"], _needs_keys(self._method, self.rule)
                    features = checks.checked_features(batch.features, k, keyed=keyed)
                    heads = checks.stored_heads(batch.heads, features)
                scores.append(self._checks.runs(batch.runs, features, self.rule))
            except InputError as error:
                raise InputError(f"{piece.path}: {error}") from None
        return Called(heads, self._judge.decide(features, scores, rule))

    def jobs(self, rule: Rule) -> Iterator[Job]:
        """`rule` may differ from the files' only in what comes after scoring."""
        for run in self._runs:
            for data in zip(*(piece.batches() for piece in run), strict=True):
                yield Job(functools.partial(self._decide, run, data, rule), 1)
