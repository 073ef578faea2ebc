"""Judges the labels of genomes by their containment in their own species and in others."""

import numpy as np

from taxobayes.audit.containment import MOST_CHANCE, Evidence, compare
from taxobayes.audit.findings import (
    CONFIRMED,
    CONFLICT,
    MISLABELLED,
    OUTLIER,
    UNCONFIRMED,
    Findings,
    kin_of,
)
from taxobayes.audit.sampling import sample_keys
from taxobayes.core.arrays import F64, I64, Bools
from taxobayes.core.errors import UsageError
from taxobayes.core.progress import Progress
from taxobayes.database.snapshot import Snapshot

# Distances are substitutions for each base, as estimated from containment.
_STRAIN = 0.005  # within which genomes are hardly of two species
_SPECIES = 0.06  # within which genomes may well be of one species
_FAR = 0.12  # beyond which they hardly are
_MARGIN = 0.01  # by which a rival must be nearer than half the distance to the kin
_RELATED = 0.03  # a containment that conserved genes alone do not reach
_TIMES = 4  # what a distant rival must hold, against the kin
_LEAST_KEYS = 20  # that a rival must hold


class _Checker:
    """Genomes are numbered in the order of their species."""

    def __init__(self, snapshot: Snapshot, rows: I64, threads: int, progress: Progress) -> None:
        catalogue, self._k = snapshot.catalogue, snapshot.manifest.parameters["k"]
        self._tree, self._nodes, self._threads = catalogue.tree, catalogue.nodes[rows], threads
        self._bases = np.array([it.bases for it in catalogue.genomes], np.float64)[rows]
        everyone = self._evidence(np.ones(rows.size, np.bool_))
        self._legible = everyone.chance[self._nodes] <= MOST_CHANCE
        if not self._legible.any():
            raise UsageError(
                f"at k = {self._k} every genome holds nearly every k-mer, so the index cannot tell "
                "which are alike. Audit a database built from them with a larger --k."
            )
        self._sample = sample_keys(snapshot, rows, threads, progress)

    def _evidence(self, believed: Bools) -> Evidence:
        return Evidence.of(believed, self._nodes, self._bases, len(self._tree), self._k)

    def _distance(self, containment: F64) -> F64:
        return 1 - containment ** (1 / self._k)

    def check(self, genomes: I64, believed: Bools) -> Findings:
        """Each of some genomes, against the believed ones other than itself."""
        believed = believed & self._legible
        kin = kin_of(self._tree, self._nodes, believed)[genomes]
        asked = np.column_stack([genomes, kin, self._tree.ends[kin]])
        found = compare(self._sample, self._evidence(believed), asked, self._threads)
        own, rival = found.containment.T * self._legible[genomes]
        away, near = self._distance(own), self._distance(rival)
        same_species = (near <= _SPECIES) & (away > 2 * near + _MARGIN)
        related = (rival >= _RELATED) & (rival >= _TIMES * own)
        enough = rival * np.diff(self._sample.starts)[genomes] >= _LEAST_KEYS
        has_classmates = (kin == self._nodes[genomes]) & self._legible[genomes]
        # A genome that is alone in its species should not be the double of another's.
        double = (kin != self._nodes[genomes]) & (away <= _STRAIN) & (own > rival)
        rivals, rival = np.where(double, *found.species.T), np.where(double, own, rival)
        cases = [
            ((same_species | related) & enough) | double,
            has_classmates & (away > _FAR),
            has_classmates & (own >= rival),
        ]
        verdicts = np.select(cases, [MISLABELLED, OUTLIER, CONFIRMED], UNCONFIRMED)
        return Findings(verdicts.astype(np.int32), kin, own, rivals, rival)


def _update(findings: Findings, genomes: I64, new: Findings, chosen: Bools) -> None:
    for name in Findings._fields:
        getattr(findings, name)[genomes[chosen]] = getattr(new, name)[chosen]


def check_genomes(snapshot: Snapshot, threads: int, progress: Progress) -> Findings:
    """A wrong label also makes right ones look wrong. So a suspect is mislabelled only if the
    genomes above suspicion say so, and the rest are checked again without the mislabelled."""
    rows = np.argsort(snapshot.catalogue.nodes, kind="stable")
    checker, everyone = _Checker(snapshot, rows, threads, progress), np.arange(rows.size)
    progress("Comparing genomes", 0, 0)
    findings = checker.check(everyone, np.ones(rows.size, np.bool_))
    suspected = findings.verdicts == MISLABELLED
    if suspected.any():
        suspects, wrong = np.flatnonzero(suspected), np.zeros(rows.size, np.bool_)
        trial = checker.check(suspects, ~suspected)
        wrong[suspects] = trial.verdicts == MISLABELLED
        if wrong.any():
            findings = checker.check(everyone, ~wrong)
        findings.verdicts[findings.verdicts == MISLABELLED] = CONFLICT
        _update(findings, suspects, trial, wrong[suspects])
    return Findings._make(column[np.argsort(rows)] for column in findings)
