"""Simulated reads come from where they should, with the errors asked for."""

import itertools

import numpy as np
import pytest

from taxobayes.core.batch import ReadBatch
from taxobayes.sequences.simulation import (
    ReadModel,
    Sampler,
    decoys,
    draw_reads,
    fastq_text,
    with_errors,
)
from tests.world import random_dna, reverse_complement


def batch(*sequences):
    return ReadBatch.of([b""] * len(sequences), sequences)


def sequences(reads):
    return [reads.bases[start:end].tobytes() for start, end in itertools.pairwise(reads.starts)]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_reads_are_pieces_of_either_strand_of_one_record(rng):
    records = [random_dna(rng, size) for size in (300, 0, 20, 45, 500)]
    reads = sequences(draw_reads(batch(*map(bytes.lower, records)), 2000, ReadModel(30, 60), rng))
    forward = b"|".join(records)
    assert all(read in forward or reverse_complement(read) in forward for read in reads)
    assert sum(read in forward for read in reads) == pytest.approx(1000, abs=100)
    assert set(map(len, reads)) == set(range(30, 61))


def test_short_records_are_used_whole_if_there_is_no_other(rng):
    reads = sequences(draw_reads(batch(b"AACRu"), 50, ReadModel(150, 150), rng))
    assert set(reads) == {b"AACNT", b"ANGTT"}


def test_substitution_rate(rng):
    reads = with_errors(batch(b"A" * 100_000, b"N" * 1000), ReadModel(1, 1, 0.1), rng)
    changed, unknown = sequences(reads)
    for letter in b"CGT":
        assert changed.count(letter) == pytest.approx(3333, rel=0.06)
    assert unknown == b"N" * 1000


def test_indels_stay_in_their_reads(rng):
    reads = with_errors(batch(*[b"N" * 100, b"-" * 100] * 500), ReadModel(1, 1, 0, 0.1), rng)
    assert reads.starts[-1] == reads.bases.size
    text = b"".join(sequences(reads)[::2])
    assert b"-" not in text
    assert text.count(b"N") == pytest.approx(47_500, rel=0.01)
    assert len(text) == pytest.approx(50_000, rel=0.01)


def test_blocks_are_sampled_by_their_size(rng):
    sampler = Sampler(6000, ReadModel(2, 2), rng)
    for block in (b"", b"A" * 1001, b"C" * 3001, b"G", b"N" * 2001):
        sampler.add(batch(block))
    reads = [min(read, reverse_complement(read)) for read in sequences(sampler.reads)]
    assert len(reads) == 6000
    counts = [reads.count(read) for read in (b"AA", b"CC", b"NN")]
    assert counts == pytest.approx([1000, 3000, 2000], rel=0.1)


def test_decoys_are_reversed():
    assert sequences(decoys(batch(b"AAC", b"GT"))) == [b"TG", b"CAA"]


def test_fastq():
    text = fastq_text(batch(b"ACG", b"T"), "é:", 999)
    assert bytes(text).decode() == "@é:999\nACG\n+\nFFF\n@é:1000\nT\n+\nF\n"
