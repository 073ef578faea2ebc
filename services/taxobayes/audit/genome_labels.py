"""Judges the labels of genomes by their containment in their own species and in others."""

import math

import numpy as np

from taxobayes.audit.containment import MOST_CHANCE, Comparison, Witnesses, compare
from taxobayes.audit.judgements import (
    CONFIRMED,
    CONFLICT,
    MISLABELLED,
    OUTLIER,
    UNCONFIRMED,
    Judgements,
    kin_of,
)
from taxobayes.audit.sampling import sample_keys
from taxobayes.core.arrays import F64, I32, I64, Bools, starts_of
from taxobayes.core.errors import UsageError
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.database.snapshot import Snapshot
from taxobayes.reports.counts import clade_sums
from taxobayes.taxonomy.ranks import ancestors_at

# Distances are substitutions for each base, as estimated from containment.
_STRAIN = 0.005  # within which genomes are hardly of two species
_SPECIES = 0.06  # within which genomes may well be of one species
_FAR = 0.12  # beyond which they hardly are
_MARGIN = 0.01  # by which a rival must be nearer than half the distance to the kin
_SLACK = 1.1  # times the usual distance in a species, within which a genome passes for a member
_STRANGE = 1.5  # times that distance, beyond which a member is an outlier
_RELATED = 0.03  # a containment that conserved genes alone do not reach
_TIMES = 4  # what a distant rival must hold, against the kin
_LEAST_KEYS = 20  # that a rival must hold
_FAINT = 0.01  # a containment that genomes of different genera seldom reach
_UNLIKE = 10  # times the length of its kin, or a tenth of it, at which a genome is out of place


class _Checker:
    """Genomes are numbered in the order of their species."""

    def __init__(
        self, snapshot: Snapshot, rows: I64, resources: Resources, progress: Progress
    ) -> None:
        catalogue, self._k = snapshot.catalogue, snapshot.manifest.parameters["k"]
        self._tree, self._nodes = catalogue.tree, catalogue.nodes[rows]
        self._threads = resources.threads
        self._bases = np.array([it.bases for it in catalogue.genomes], np.float64)[rows]
        self._families = np.append(ancestors_at(self._tree, "family"), -1)
        self._narrow = np.maximum(self._families[:-1], ancestors_at(self._tree, "genus")) >= 0
        everyone = self._witnesses(np.ones(rows.size, np.bool_))
        self._legible = everyone.chance[self._nodes] <= MOST_CHANCE
        if not self._legible.any():
            raise UsageError(
                f"at k = {self._k} every genome holds nearly every k-mer, so the index cannot tell "
                "which are alike. Audit a database built from them with a larger --k."
            )
        self._sample = sample_keys(snapshot, rows, resources, progress)

    def _witnesses(self, believed: Bools) -> Witnesses:
        return Witnesses.of(believed, self._nodes, self._bases, len(self._tree), self._k)

    def _distance(self, containment: F64) -> F64:
        return 1 - containment ** (1 / self._k)

    def check(self, believed: Bools) -> Judgements:
        """Each genome, against the believed ones other than itself."""
        believed, nodes = believed & self._legible, self._nodes
        kin = kin_of(self._tree, nodes, believed)
        clades = np.column_stack([kin, self._tree.ends[kin]])
        found = compare(self._sample, self._witnesses(believed), clades, self._threads)
        own, rival = found.containment.T * self._legible
        away, near, social = (
            self._distance(own),
            self._distance(rival),
            (kin == nodes) & self._legible,
        )
        same_species = (near <= _SPECIES) & (away > 2 * near + _MARGIN)
        related = (rival >= _RELATED) & (rival >= _TIMES * own)
        enough = rival * np.diff(self._sample.starts) >= _LEAST_KEYS
        usual = self._medians(away, social & believed)
        # A genome that is alone in its species should not pass for a member of another.
        passes = np.clip(_SLACK * usual[found.species[:, 0]], _STRAIN, _SPECIES)
        double = (kin != nodes) & (away <= passes) & (own > rival)
        stranger = away > np.clip(_STRANGE * usual[nodes], _SPECIES, _FAR)
        astray, twin = self._out_of_place(believed, kin, found)
        cases = [
            (same_species | related) & enough,
            double,
            (social & stranger) | astray | twin,
            social & (own >= rival),
        ]
        verdicts = np.select(cases, [MISLABELLED, CONFLICT, OUTLIER, CONFIRMED], UNCONFIRMED)
        double |= twin & (verdicts == OUTLIER)
        rivals = np.where(double, found.species[:, 0], found.species[:, 1])
        return Judgements(verdicts.astype(np.int32), kin, own, rivals, np.where(double, own, rival))

    def _out_of_place(self, believed: Bools, kin: I32, found: Comparison) -> tuple[Bools, Bools]:
        """Of the genomes that are alone in their species: those unlike their kin, and those very
        like a species of another family."""
        nodes, (own, rival), nearest = self._nodes, found.containment.T, found.species[:, 0]
        alone, logs = (kin != nodes) & self._legible, np.log(self._bases)
        sums, sizes = (
            clade_sums(self._tree, np.bincount(nodes, it, len(self._tree)))[kin] - it
            for it in (logs * believed, 1.0 * believed)
        )
        unlike = np.abs(logs - sums / np.maximum(sizes, 1)) > math.log(_UNLIKE)
        keys = rival * np.diff(self._sample.starts)
        drawn = (rival >= _FAINT) & (rival >= 2 * _TIMES * own) & (2 * keys >= _LEAST_KEYS)
        astray = drawn | (unlike & self._narrow[kin] & (own < _FAINT))
        families = self._families[nodes], self._families[nearest]
        apart = (families[0] != families[1]) & (np.minimum(*families) >= 0)
        return alone & astray, alone & apart & (self._distance(own) <= _FAR) & ~unlike

    def _medians(self, values: F64, counted: Bools) -> F64:
        """For each node, and last for -1, the lower median over its genomes; 0 if it has none."""
        nodes, values = self._nodes[counted], values[counted]
        sizes = np.bincount(nodes, minlength=len(self._tree) + 1)
        middles = np.where(sizes, starts_of(sizes)[:-1] + (sizes - 1) // 2, -1)
        medians: F64 = np.append(values[np.lexsort((values, nodes))], 0)[middles]
        return medians

    def lone_twins(self, findings: Judgements, among: Bools) -> Bools:
        """Genomes alone in a species to which a suspect seems to belong: either may be wrong."""
        close = self._distance(findings.rival_support) <= _SPECIES
        rivals = findings.rivals[(findings.verdicts == MISLABELLED) & close & among]
        twins: Bools = np.isin(self._nodes, rivals) & (findings.kin != self._nodes)
        return twins


def check_genomes(snapshot: Snapshot, resources: Resources, progress: Progress) -> Judgements:
    """A wrong label also makes right ones look wrong. So a suspect is mislabelled only if the
    genomes above suspicion say so, and the rest are checked again without the mislabelled."""
    rows = np.argsort(snapshot.catalogue.nodes, kind="stable")
    checker = _Checker(snapshot, rows, resources, progress)
    progress("Comparing genomes", 0, 0)
    findings = checker.check(np.ones(rows.size, np.bool_))
    if (suspected := findings.verdicts == MISLABELLED).any():
        trial = checker.check(
            (findings.verdicts > OUTLIER) & ~checker.lone_twins(findings, suspected)
        )
        wrong = suspected & (trial.verdicts == MISLABELLED)
        findings = checker.check(~wrong)
        findings.verdicts[
            (findings.verdicts == MISLABELLED) | checker.lone_twins(findings, ~wrong)
        ] = CONFLICT
        for name in Judgements._fields:
            getattr(findings, name)[wrong] = getattr(trial, name)[wrong]
    return Judgements._make(column[np.argsort(rows)] for column in findings)
