"""PREFIX.evidence: all that it takes to write any report again, with no database.

After a signature come the frames of the batches, as they were before the sample step and the
threshold; a frame for the catalogue; a frame for the summary; and the summary's offset.
"""

import contextlib
import functools
import json
import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from taxobayes.core.arrays import U8
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.parallel import ordered_map
from taxobayes.core.reading import reading
from taxobayes.core.scores import Called, Rule
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.snapshot import Legend
from taxobayes.methods import method_named
from taxobayes.reports.abundance import Abundance, abundances
from taxobayes.reports.counts import Counts
from taxobayes.reports.record import rule_record
from taxobayes.sample.findings import Findings, final_calls
from taxobayes.sample.frames import DamagedFrameError, from_frame, to_frame
from taxobayes.sample.spooling import read_batch

SUFFIX = ".evidence"
_NAME, _FORMAT = b"taxobayes evidence ", b"1\n"
SIGNATURE = _NAME + _FORMAT
_OFFSET = struct.Struct("<Q")


def _bytes(data: bytes) -> U8:
    return np.frombuffer(data, np.uint8)


@functools.lru_cache(maxsize=4)
def _catalogue_from(frame: bytes) -> Catalogue:
    return Catalogue.from_bytes(from_frame(frame)["catalogue"].tobytes())


def evidence_ending(
    catalogue: Catalogue,
    record: str,
    counts: Counts,
    findings: Findings | None,
    offsets: Sequence[int],
) -> bytes:
    """What follows the batches, which lie between `offsets`."""
    arrays = {"record": _bytes(record.encode()), "offsets": np.array(offsets), **counts._asdict()}
    summary = to_frame(arrays | (findings.arrays() if findings else {}))
    first = to_frame({"catalogue": _bytes(catalogue.to_bytes())})
    return first + summary + _OFFSET.pack(offsets[-1] + len(first))


class Evidence:
    """A saved result. Opening it reads the summary alone, unless the threshold is a new one."""

    def __init__(self, path: Path, min_confidence: float | None = None, threads: int = 1) -> None:
        self.path, self._threads = path, threads
        with self._opened() as descriptor:
            self._read_summary(descriptor)
        method = method_named(self.legend.method, self.legend.parameters)
        self.rule = method.rule._replace(**self.record["parameters"])
        if min_confidence not in (None, self.rule.min_confidence):
            if "min_confidence" not in method.options:
                raise UsageError(f"{path}: the {method.name} method has no --min-confidence")
            self._recount(self.rule.changed(min_confidence=min_confidence))

    @contextlib.contextmanager
    def _opened(self) -> Iterator[int]:
        try:
            with reading(self.path), self.path.open("rb") as file:
                yield file.fileno()
        except DamagedFrameError as error:
            message = f"{self.path} is damaged: {error}. Was it copied in full?"
            raise InputError(message) from error

    def _read_summary(self, descriptor: int) -> None:
        signature = os.pread(descriptor, len(SIGNATURE), 0)
        if signature != SIGNATURE:
            known = signature.startswith(_NAME)
            why = "was written by another version of" if known else "is not an evidence file of"
            raise InputError(f"{self.path} {why} taxobayes")
        end = os.fstat(descriptor).st_size - _OFFSET.size
        (start,) = _OFFSET.unpack(os.pread(descriptor, _OFFSET.size, end))
        if not len(SIGNATURE) <= start < end:
            raise DamagedFrameError("its end is missing")
        arrays = from_frame(os.pread(descriptor, end - start, start))
        self._offsets: list[int] = arrays["offsets"].tolist()
        self.record: dict[str, Any] = json.loads(arrays["record"].tobytes())
        self.counts = Counts(*(arrays[name] for name in Counts._fields))
        frame = os.pread(descriptor, start - self._offsets[-1], self._offsets[-1])
        version, method, parameters = map(self.record["database"].get, Legend._fields[:3])
        self.legend = Legend(version, method, parameters, _catalogue_from(frame))
        self.tree = self.legend.catalogue.tree
        self.findings = Findings.from_arrays(self.tree, arrays) if "identity" in arrays else None

    def _recount(self, rule: Rule) -> None:
        self.rule, self.counts = rule, Counts.empty(self.tree)
        for called in self.batches():
            self.counts.add(Counts.of(self.tree, *called))
        self.record["parameters"] = rule_record(self.legend, rule)
        self.record["totals"] = self.counts.totals()

    def abundances(self, rank: str = "species", *, relatives: bool = False) -> list[Abundance]:
        """See `abundance.abundances`."""
        return abundances(self.legend, self.counts, self.findings, rank, relatives=relatives)

    def batches(self) -> Iterator[Called]:
        """The final calls, in input order."""

        def final(index: int) -> Called:
            called = read_batch(descriptor, self._offsets, index)
            return final_calls(called, self.tree, self.rule, self.findings)

        with self._opened() as descriptor:
            yield from ordered_map(final, range(len(self._offsets) - 1), self._threads)


def load_evidence(
    result: str | Path, min_confidence: float | None = None, threads: int = 1
) -> Evidence:
    """`result` is an evidence file, or the prefix that `classify` was given."""
    for path in (Path(f"{result}{SUFFIX}"), Path(result)):
        with reading(path):
            if path.is_file():
                return Evidence(path, min_confidence, threads)
    wanted = f"{str(result).removesuffix(SUFFIX)}{SUFFIX}"
    raise InputError(f"{wanted}: no such file. Name a result by the --out that classify was given")
