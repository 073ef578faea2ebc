"""The kernels of the sample step, each beside a plain twin."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes.coordinator.coordinator import Coordinator
from taxobayes.core.arrays import starts_of
from taxobayes.core.batch import ReadBatch
from taxobayes.core.resources import Resources
from taxobayes.core.scores import LANES, Calls
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods.minimizer import posterior
from taxobayes.methods.minimizer.mixture import Mixture, prior_of
from taxobayes.methods.minimizer.syncmers import syncmers
from taxobayes.sample.confidence import confident
from taxobayes.sample.frames import DamagedFrameError, from_frame, to_frame
from taxobayes.sample.presence import piles_of
from taxobayes.sample.survey import TICKETS, Survey
from taxobayes.shard.shard import LocalShard
from taxobayes.taxonomy.tree import Tree
from tests.world import SPECIES, TAXA, mutated

TREE = Tree(taxon for taxon in TAXA if taxon.rank != "strain")
NODES = np.array([TREE.nodes[taxid] for taxid in SPECIES], np.int32)


def keys_of(dna):
    return set(syncmers(ReadBatch.of([b""], [dna]), 21, masked=True).keys.tolist())


@pytest.fixture(scope="module")
def decide(world_db):
    snapshot = Snapshot.open(world_db)
    coordinator = Coordinator(snapshot, [LocalShard(snapshot, 0, Resources.of(1, None))])
    rule = coordinator.method.rule
    return lambda reads: coordinator.decide(ReadBatch.of([b""] * len(reads), reads), rule)


def reads_of(world, count, lengths):
    rng, genomes = np.random.default_rng(2), list(world.dna.values())[::7]
    places = zip(rng.integers(3, size=count), rng.integers(4000, size=count), strict=True)
    return [genomes[it][start : start + rng.choice(lengths)] for it, start in places]


def held_keys(calls, read):
    start, end = calls.key_starts[read : read + 2]
    words = calls.held[start // LANES + read :]
    keys = calls.keys[start:end].tolist()
    return {key for i, key in enumerate(keys) if words[i // LANES] >> i % LANES & 1}


@given(st.lists(st.integers(-(2**63), 2**63 - 1)), st.lists(st.integers(0, 70_000)))
def test_a_frame_gives_back_its_arrays(numbers, lengths):
    arrays = {"numbers": np.array(numbers, np.int64), "id_starts": starts_of(lengths)}
    arrays |= {"edge": np.array(lengths, np.int32) % 2 * 128, "real": np.array(lengths) / 7}
    back = from_frame(to_frame(arrays))
    assert [(name, it.dtype, it.tolist()) for name, it in back.items()] == [
        (name, it.dtype, it.tolist()) for name, it in arrays.items()
    ]


def test_a_frame_notices_any_changed_byte():
    frame = to_frame({"numbers": np.arange(5)})
    for at in range(len(frame)):
        with pytest.raises(DamagedFrameError):
            from_frame(frame[:at] + bytes([frame[at] ^ 1]) + frame[at + 1 :])


def test_held_keys_are_those_of_the_best_species(world, decide):
    rng = np.random.default_rng(1)
    calls = decide([mutated(rng, it, 0.02) for it in reads_of(world, 200, [10, 150, 240, 3000])])
    own = {TREE.nodes[taxid]: set() for taxid in SPECIES}
    for id, dna in world.dna.items():
        own[TREE.nodes[world.labels[id]]] |= keys_of(dna)
    for read in np.flatnonzero(np.diff(calls.starts)):
        keys = set(calls.keys[calls.key_starts[read] : calls.key_starts[read + 1]].tolist())
        assert held_keys(calls, read) == keys & own[calls.species[calls.starts[read]]]


def census_of(decide, reads, size):
    survey = Survey(len(TREE))
    for first in range(0, len(reads), size):
        calls = decide(reads[first : first + size])
        survey.sketch(calls)
        survey.add(calls)
    return survey.census()


def test_the_census_counts_what_the_reads_hold(world, decide):
    reads = reads_of(world, 300, [150, 900])
    calls, census = decide(reads), census_of(decide, reads, 70)
    best = calls.species[calls.starts[:-1]]
    held = [held_keys(calls, read) for read in range(len(reads))]
    witnesses = [sorted(key & TICKETS for key in keys)[:4] for keys in held]
    assert census.drawn["witnesses"].tolist() == witnesses
    for species, count, hits, distinct in zip(*census[:4], strict=True):
        own = [held[read] for read in np.flatnonzero(best == species)]
        assert (count, hits) == (len(own), sum(map(len, own)))
        assert distinct == pytest.approx(len(set().union(*own)), rel=0.05)


def test_the_draw_is_bounded_and_the_same_in_any_batches(world, decide):
    reads = reads_of(world, 2000, [100]) * 40
    whole, pieces = (census_of(decide, reads, size) for size in (len(reads), 1700))
    assert all(np.array_equal(a, b) for a, b in zip(whole, pieces, strict=True))
    assert whole.reads.max() > 20_000
    assert np.bincount(whole.owners) == pytest.approx(np.minimum(whole.reads, 8192), rel=0.05)


def test_many_rare_species_do_not_crowd_an_abundant_one_out_of_the_draw():
    species = np.append(np.zeros(50_000), np.arange(200_000) // 10 + 1).astype(np.int32)
    ones, starts = np.ones_like(species), np.arange(species.size + 1)
    calls = Calls(species, ones, np.zeros(0), starts, species, ones)
    survey = Survey(20_001)
    survey.add(calls._replace(key_starts=np.zeros_like(starts)))
    drawn = np.bincount(survey.census().owners)
    assert drawn[0] == pytest.approx(8192, rel=0.05)
    assert set(drawn[1:].tolist()) == {10}


WITNESS = st.sampled_from([0, 1, 2, 64, 128, 7919, TICKETS])


@given(st.lists(st.tuples(st.integers(0, 2), st.tuples(*[WITNESS] * 4)), max_size=12))
def test_piles(reads):
    counts = Counter((owner, it) for owner, marks in reads for it in marks if it != TICKETS)
    owners = np.array([owner for owner, _ in reads], np.int64)
    witnesses = np.array([marks for _, marks in reads], np.int32).reshape(-1, 4)
    expected = [max(1, *(counts[owner, it] for it in marks)) for owner, marks in reads]
    assert piles_of(owners, witnesses).tolist() == expected


def plain_ladder(prior, candidates, total):
    """Each node from the leading candidate to the root, with its posterior."""
    best = max(candidates.values())
    level = min(int(16 * best / max(total * prior.ceiling, min(total, 24))), 15)
    own, beyond = prior.own[:, level], prior.beyond[:, level]

    def weight(species, node):
        close = math.exp(-prior.steepness[species] * (best - candidates[species]) / best**0.25)
        return close * (
            own[species] + prior.strangeness[species] * (beyond[species] - beyond[node])
        )

    length = max(total / 24, 1)
    whole = sum(weight(it, 0) for it in candidates)
    whole += prior.chance * length * 0.1 ** (best / length**0.25)
    return [
        (node, sum(weight(it, node) for it in candidates if node in TREE.path(it)) / whole)
        for node in TREE.path(max(candidates, key=lambda it: weight(it, 0)))[::-1]
    ]


@pytest.mark.parametrize("least", [0, 0.9, 0.97])
def test_calls_and_confidences(least):
    rng = np.random.default_rng(3)
    genomes = np.arange(1, 7)
    reads, means = 10 ** rng.uniform(0, 4, 6), rng.uniform(0.2, 0.9, 6)
    spreads, relatives = np.full(6, 0.04), rng.uniform(0, 1, (6, posterior.LEVELS))
    mixture = Mixture(NODES, genomes, genomes % 3 > 0, reads, means, spreads, relatives, 0.8, 1e7)
    prior, totals = prior_of(mixture, TREE), rng.choice([12, 20, 60], 400).astype(np.int32)
    species = [rng.permutation(NODES)[: rng.integers(4)] for _ in totals]
    shared = [
        np.sort(rng.integers(2, total, it.size, np.int32))[::-1]
        for total, it in zip(totals, species, strict=True)
    ]
    entries = starts_of(list(map(len, species))), np.concatenate(species), np.concatenate(shared)
    calls = Calls(np.zeros_like(totals), totals, np.zeros(0), *entries)
    calls = confident(posterior.resolve(calls, TREE, prior, ladder=True), TREE.parents, least)
    for read, total in enumerate(totals):
        candidates = dict(zip(species[read].tolist(), shared[read].tolist(), strict=True))
        rungs = plain_ladder(prior, candidates, total) if candidates else []
        rungs = [rung for rung in rungs if rung[1] >= max(least, posterior.SURE)]
        ladder = calls.ladder[calls.ladder_starts[read] : calls.ladder_starts[read + 1]]
        assert calls.nodes[read] == (rungs[0][0] if rungs else -1)
        assert ladder.tolist() == pytest.approx([it for _, it in rungs], rel=1e-4)
    assert len(set(calls.nodes.tolist())) > 3
