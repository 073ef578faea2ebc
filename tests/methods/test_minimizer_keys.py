"""The kernels that turn letters into keys, beside plain-Python twins."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from taxobayes.core.batch import ReadBatch
from taxobayes.methods.minimizer import lexicographic, syncmers
from taxobayes.methods.minimizer.keys import distinct, key_of
from tests.world import random_dna, reverse_complement


@st.composite
def sequences(draw):
    """Random DNA, long enough to cross tiles, with repeats, other letters and lower case."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    piece = st.one_of(
        st.sampled_from([1, 5, 20, 28, 60, 150, 2100]).map(lambda size: random_dna(rng, size)),
        st.integers(1, 9).map(lambda size: random_dna(rng, size) * 12),
        st.sampled_from([b"N", b"u", b"U", b"-", b"R", b"\xc1", b"acgtnacg"]),
    )
    return draw(st.lists(st.lists(piece, max_size=5).map(b"".join), max_size=4))


def canonical(kmer):
    if set(kmer) - set(b"ACGT"):
        return None
    least = min(kmer, reverse_complement(kmer))
    return int(least.translate(bytes.maketrans(b"ACGT", b"0123")), 4)


def is_simple(kmer):
    triplets = Counter(kmer[i : i + 3] for i in range(len(kmer) - 2))
    return sum(n * (n - 1) // 2 for n in triplets.values()) > len(kmer) - 3


def plain_syncmers(sequence, k, masked):
    letters = sequence.upper().replace(b"U", b"T")
    for kmer in (letters[i : i + k] for i in range(len(letters) - k + 1)):
        if (code := canonical(kmer)) is not None and not (masked and is_simple(kmer)):
            centre = kmer[(k - 13) // 2 :]
            hashes = [(canonical(centre[i : i + 7]) ^ 0x1B2D) * 0x9E3B % 65536 for i in range(7)]
            if hashes[3] < min(hashes[:3] + hashes[4:]):
                yield key_of.py_func(code, k)


def plain_minimizers(sequence, k):
    codes = [canonical(sequence.upper()[i : i + k]) for i in range(len(sequence) - k + 1)]
    if len(sequence) >= 2 * k - 1:
        windows = [codes[max(i, 0) : i + k] for i in range(1 - k, len(codes))]
    else:
        windows = [codes[: i + 1] for i in range(len(codes))]
    valid = ([code for code in window if code is not None] for window in windows)
    return {key_of.py_func(min(window), k) for window in valid if window}


def batch_of(letters, mates=1):
    return ReadBatch.of([b""] * (len(letters) // mates), letters, mates)


def lists(features):
    return [keys.tolist() for keys in np.split(features.keys, features.starts[1:])[:-1]]


@given(sequences(), st.sampled_from([13, 19, 21, 27]), st.booleans())
def test_syncmers(letters, k, masked):
    found = syncmers.syncmers(batch_of(letters), k, masked=masked)
    assert lists(found) == [list(plain_syncmers(each, k, masked)) for each in letters]


def test_syncmers_are_the_same_on_either_strand_and_one_in_seven():
    dna = random_dna(np.random.default_rng(1), 70_000)
    ahead, back = lists(
        syncmers.syncmers(batch_of([dna, reverse_complement(dna)]), 21, masked=False)
    )
    assert ahead == back[::-1]
    assert 9_500 < len(ahead) < 10_500


@given(sequences(), st.sampled_from([1, 2, 7, 12, 15]))
def test_lexicographic_minimizers(letters, k):
    found, _ = lexicographic.minimizers(batch_of(letters), k)
    assert list(map(set, lists(found))) == [plain_minimizers(each, k) for each in letters]


@given(sequences(), st.sampled_from([2, 15]))
def test_valid_kmers_are_counted(letters, k):
    long = [each for each in letters if len(each) >= 2 * k - 1]
    kmers = (each.upper()[i : i + k] for each in long for i in range(len(each) - k + 1))
    valid = sum(canonical(kmer) is not None for kmer in kmers)
    assert lexicographic.minimizers(batch_of(long), k)[1] == valid


@given(sequences())
def test_a_pair_has_the_set_of_its_mates_keys(letters):
    mates = [mate for each in letters for mate in (each, each[::-1] + each)]
    each = lists(lexicographic.minimizers(batch_of(mates), 7)[0])
    pairs = distinct(lexicographic.minimizers(batch_of(mates, 2), 7)[0], 2)
    assert lists(pairs) == [
        list(dict.fromkeys(a + b)) for a, b in zip(each[::2], each[1::2], strict=True)
    ]


def test_keys_are_one_to_one():
    assert sorted(key_of.py_func(code, 7) for code in range(4**7)) == list(range(4**7))
