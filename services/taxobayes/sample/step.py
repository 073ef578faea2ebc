"""A sample's batches: set aside as they come, and given back as final calls."""

from typing import BinaryIO, NamedTuple

from taxobayes.core.scores import Called, Rule
from taxobayes.database.snapshot import Legend
from taxobayes.methods import method_named
from taxobayes.sample.findings import Findings, final_calls
from taxobayes.sample.fitting import fit
from taxobayes.sample.spooling import pack, read_batch
from taxobayes.sample.survey import Survey


class Prepared(NamedTuple):
    called: Called
    frame: bytes


class SampleStep:
    """Takes every batch of one sample, then `finish`, then gives the final batches.

    `spool` is a file open for reading and writing, which the caller closes. Under
    `Rule.per_read`, or for a method with no sample step, only the confidence threshold applies.
    """

    def __init__(self, legend: Legend, rule: Rule, spool: BinaryIO) -> None:
        self._legend, self._rule, self._spool = legend, rule, spool
        wanted = method_named(legend.method, legend.parameters).sample_step and not rule.per_read
        self._survey = Survey(len(legend.catalogue.tree)) if wanted else None
        self.offsets = [spool.tell()]  # of the batches in the spool, and of the end
        self.findings: Findings | None = None

    def prepare(self, called: Called) -> Prepared:
        """Most of the work of taking a batch. Safe on any thread, in any order."""
        if self._survey:
            self._survey.sketch(called.calls)
        return Prepared(called, pack(called, self._rule))

    def add(self, batch: Prepared) -> None:
        """Takes the next batch in input order."""
        self._spool.write(batch.frame)
        self.offsets.append(self.offsets[-1] + len(batch.frame))
        if self._survey:
            self._survey.add(batch.called.calls)

    def finish(self) -> None:
        self._spool.flush()
        if self._survey:
            self.findings, self._survey = fit(self._survey.census(), self._legend), None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def final(self, index: int) -> Called:
        """One batch, after `finish`. Safe on any thread."""
        called = read_batch(self._spool.fileno(), self.offsets, index)
        return final_calls(called, self._legend.catalogue.tree, self._rule, self.findings)
