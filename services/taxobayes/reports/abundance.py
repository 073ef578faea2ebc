"""The abundance table, at any rank."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I64
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.snapshot import Legend
from taxobayes.methods import method_named
from taxobayes.reports.cells import table_lines
from taxobayes.reports.counts import Counts, clade_sums
from taxobayes.sample.findings import Findings
from taxobayes.taxonomy.ranks import ancestors_at


class Abundance(NamedTuple):
    """A row of the abundance table."""

    taxid: int
    name: str
    rank: str
    reads: int  # called within the taxon, and added
    bases: int  # of those reads
    share: float  # of the depths at this rank
    depth: float  # bases over genome size; for a marker gene, reads
    called_reads: int  # as in the Kraken report
    added_reads: int  # called above the taxon, but likeliest from it
    # For a species, after a sample step:
    distinct_minimizers: int | None = None
    expected_minimizers: int | None = None
    identity: float | None = None  # a fraction
    unknown_relative: bool | None = None


@functools.lru_cache(maxsize=4)
def _genome_sizes(catalogue: Catalogue) -> F64:
    """For each node, the mean over the species of its clade."""
    sizes = np.rint(catalogue.species_means(it.bases for it in catalogue.genomes)).astype(np.int64)
    species = clade_sums(catalogue.tree, (sizes > 0).astype(np.int64))
    return np.maximum(clade_sums(catalogue.tree, sizes) / np.maximum(species, 1), 1)


@functools.lru_cache(maxsize=32)
def _nodes_at(catalogue: Catalogue, rank: str) -> I64:
    return np.flatnonzero(ancestors_at(catalogue.tree, rank) == np.arange(len(catalogue.tree)))


def direct_depths(legend: Legend, counts: Counts) -> F64:
    """For each node, the depth of the reads that belong to it and to none below it."""
    if method_named(legend.method, legend.parameters).by_sequence:
        # An amplicon is one copy of its gene, however long it or the references are.
        return (counts.reads + counts.added_reads)[:-1].astype(np.float64)
    return (counts.bases + counts.added_bases)[:-1] / _genome_sizes(legend.catalogue)


def _support(findings: Findings | None) -> dict[int, tuple[Any, ...]]:
    if not findings:
        return {}
    species, *columns, _ = (column.tolist() for column in findings.support)
    return dict(zip(species, zip(*columns, strict=True), strict=True))


def abundances(
    legend: Legend,
    counts: Counts,
    findings: Findings | None,
    rank: str = "species",
    *,
    relatives: bool = False,
) -> list[Abundance]:
    """The taxa that have reads, most first. With `relatives`, also each species that has none
    because its reads were judged to come from another organism, such as an unknown relative."""
    tree, support = legend.catalogue.tree, _support(findings)
    called, added = clade_sums(tree, counts.reads), clade_sums(tree, counts.added_reads)
    reads, bases = called + added, clade_sums(tree, counts.bases + counts.added_bases)
    depths = direct_depths(legend, counts)
    nodes, listed = _nodes_at(legend.catalogue, rank), reads > 0
    if findings and relatives:
        listed[findings.support.species[findings.support.notable]] = True
    nodes = nodes[listed[nodes]]
    nodes = nodes[np.argsort(-reads[nodes], kind="stable")]
    depth = np.array([depths[node : tree.ends[node]].sum() for node in nodes.tolist()])
    share = depth / (depth.sum() or 1)
    columns = (nodes, reads[nodes], bases[nodes], share, depth, called[nodes], added[nodes])
    taxa = tree.taxa
    return [
        Abundance(taxa[node].taxid, taxa[node].name, rank, *numbers, *support.get(node, ()))
        for node, *numbers in zip(*(column.tolist() for column in columns), strict=True)
    ]


def abundance_table(rows: Iterable[Abundance]) -> str:
    return "".join(table_lines(Abundance._fields, rows))
