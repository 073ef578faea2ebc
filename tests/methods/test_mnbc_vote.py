"""Counting, the θ chain and the vote, over any number of shards, beside the published rule."""

import math
from collections import Counter
from fractions import Fraction

import pytest

from taxobayes import api
from tests.methods.test_minimizer_keys import plain_minimizers
from tests.world import rows_of

K = 9
RULES = [(0.35, -2000, 1500), (0, -2000, 2000), (0.1, -20, 11), (0.2, -12, 3), (0.5, -10, 0)]


def chain(scores, theta):
    """The genomes in the chain, from each genome's score."""
    falling = sorted(scores, key=scores.get, reverse=True)
    for i in range(1, len(falling)):
        if scores[falling[i - 1]] - scores[falling[i]] > theta:
            return falling[:i]
    return falling


@pytest.fixture(scope="module")
def shared_counts(world):
    genomes = {id: plain_minimizers(dna, K) for id, dna in world.dna.items()}
    reads = [plain_minimizers(line, K) for line in world.reads.read_bytes().splitlines()[1::2]]
    return [(len(read), {id: len(read & it) for id, it in genomes.items()}) for read in reads]


def scores_of(world, total, shared, mu, phi):
    return {
        id: c * -math.log(2 * (len(world.dna[id]) - K + 1)) + (total - c) * phi
        for id, c in shared.items()
        if c and c >= Fraction(str(mu)) * total
    }


@pytest.mark.parametrize("shards", [1, 2, 6])
def test_calls_and_candidates(world, shared_counts, tmp_path, shards):
    api.build(tmp_path / "db", world.table(), world.taxonomy, method="mnbc", k=K, shards=shards)
    for mu, phi, theta in RULES:
        classifier = api.Classifier(tmp_path / "db", mu=mu, phi=phi, theta=theta, details=True)
        classifier.classify(world.reads, tmp_path / "out")
        rows = rows_of(tmp_path / "out.details.tsv")[1:]
        for row, (total, shared) in zip(rows, shared_counts, strict=True):
            chained = chain(scores_of(world, total, shared, mu, phi), theta)
            votes = Counter(world.labels[id] for id in chained)
            winner = min(votes, key=lambda species: (-votes[species], species), default=0)
            candidates = ";".join(sorted(id for id in chained if world.labels[id] == winner))
            assert (int(row[1]), row[-2]) == (winner, candidates)


def test_the_reads_include_gaps_that_only_another_shard_bridges(world, shared_counts):
    """With six shards, each species is alone on one."""
    bridged = 0
    for mu, phi, theta in RULES:
        for total, shared in shared_counts:
            scores = scores_of(world, total, shared, mu, phi)
            chained = chain(scores, theta)
            for species in {world.labels[id] for id in chained}:
                own = {id: scores[id] for id in chained if world.labels[id] == species}
                bridged += len(chain(own, theta)) < len(own)
    assert bridged >= 10
