"""From the census of a sample to its findings."""

import numpy as np

from taxobayes.database.snapshot import Legend
from taxobayes.methods.minimizer.posterior import Prior
from taxobayes.sample.findings import Findings, Support
from taxobayes.sample.survey import Census


def fit(census: Census, legend: Legend) -> Findings:
    catalogue, drawn = legend.catalogue, census.drawn
    nodes, best = len(catalogue.tree), drawn["species"][:, 0]
    counts = np.zeros(nodes)
    counts[census.species] = census.reads
    stands_for = (counts / np.maximum(np.bincount(best, minlength=nodes), 1))[best]
    tied, weights = drawn["shared"] == drawn["shared"][:, :1], np.ones(nodes)
    for _ in range(10):
        odds = tied * weights[drawn["species"]]
        odds *= (stands_for / odds.sum(axis=1))[:, None]
        weights[:] = np.bincount(drawn["species"].ravel(), odds.ravel(), nodes) + 1e-9
    shared = np.bincount(best, drawn["shared"][:, 0], nodes)[census.species]
    totals = np.bincount(best, drawn["total"], nodes)[census.species]
    identity = (shared / np.maximum(totals, 1)) ** (1 / legend.parameters["k"])
    keys = catalogue.species_means(genome.total for genome in catalogue.genomes)[census.species]
    expected = np.rint(-keys * np.expm1(-census.hits / keys)).astype(np.int64)
    distinct = np.rint(census.distinct).astype(np.int64)
    support = Support(census.species, distinct, expected, identity, identity < 0.9)
    return Findings(Prior(weights), support)
