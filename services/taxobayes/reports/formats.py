"""The formats that `report` writes from a saved result."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from taxobayes.core.arrays import F64
from taxobayes.reports.abundance import abundance_table, direct_depths
from taxobayes.reports.binning import cami_binning
from taxobayes.reports.biom import biom_table
from taxobayes.reports.bracken import bracken_table
from taxobayes.reports.calls import CallsFormat
from taxobayes.reports.cami import cami_profile
from taxobayes.reports.evidence import Evidence
from taxobayes.reports.kreport import kraken_report
from taxobayes.reports.krona import krona_text
from taxobayes.reports.matrix import Matrix
from taxobayes.reports.metaphlan import metaphlan_profile
from taxobayes.reports.mnbc import mnbc_table
from taxobayes.reports.page import html_report
from taxobayes.reports.profile import Profile

Pieces = Iterable[str | bytes | memoryview]


class Subject(NamedTuple):
    """One sample at one rank, with a method for each format."""

    saved: Evidence
    rank: str
    profile: Profile

    def _direct_shares(self) -> F64:
        depths = direct_depths(self.saved.legend, self.saved.counts)
        return depths / (depths.sum() or 1.0)

    def calls(self) -> Iterator[memoryview]:
        calls = CallsFormat(self.saved.tree)
        return (calls.rows(*called) for called in self.saved.batches())

    def kreport(self) -> Pieces:
        yield kraken_report(self.saved.tree, self.saved.counts)

    def abundance(self) -> Pieces:
        yield abundance_table(self.profile.rows)

    def bracken(self) -> Pieces:
        yield bracken_table(
            [row for row in self.profile.rows if row.reads], self.rank, self.saved.counts.total
        )

    def cami(self) -> Pieces:
        yield cami_profile(self.profile.name, self.saved.tree, self._direct_shares())

    def cami_binning(self) -> Pieces:
        saved = self.saved
        return cami_binning(self.profile.name, saved.tree, saved.counts.classified, saved.batches())

    def metaphlan(self) -> Pieces:
        name, version, reads = self.profile.name, self.profile.version, self.saved.counts.total
        yield metaphlan_profile(name, version, reads, self.saved.tree, self._direct_shares())

    def biom(self) -> Pieces:
        tree, profiles = self.saved.tree, [self.profile]
        yield biom_table(tree, profiles, Matrix.of(tree, profiles))

    def krona(self) -> Pieces:
        yield krona_text(self.saved.tree, self.saved.counts)

    def mnbc(self) -> Pieces:
        return mnbc_table(self.saved.legend.catalogue, self.saved.batches())

    def html(self) -> Pieces:
        yield html_report(self.profile.name, self.saved.tree, self.rank, [self.profile])


class Format(NamedTuple):
    suffix: str
    write: Callable[[Subject], Pieces]


FORMATS = {
    "calls": Format("calls.tsv", Subject.calls),
    "kreport": Format("kreport.txt", Subject.kreport),
    "abundance": Format("abundance.tsv", Subject.abundance),
    "bracken": Format("bracken.tsv", Subject.bracken),
    "cami": Format("cami.profile", Subject.cami),
    "cami-binning": Format("cami.binning", Subject.cami_binning),
    "metaphlan": Format("metaphlan.txt", Subject.metaphlan),
    "biom": Format("biom", Subject.biom),
    "krona": Format("krona.txt", Subject.krona),
    "mnbc": Format("mnbc.tsv", Subject.mnbc),
    "html": Format("html", Subject.html),
}
