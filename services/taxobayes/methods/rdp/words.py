"""From letters to words: overlapping 8-mers of one strand, as numbers below 65,536."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from taxobayes.core.arrays import F32, I32, I64, U8, starts_of
from taxobayes.core.batch import ReadBatch
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.scores import Features

WORD_LENGTH = 8
WORDS = 1 << 2 * WORD_LENGTH
LETTERS = b"ATGCN"  # by code; a base's complement is its code XOR 1
UNKNOWN, _GAP = 4, 5
LEAST_LETTERS, LEAST_WORDS = 50, 42  # of a query

_CODES = np.full(256, UNKNOWN, np.uint8)
_CODES[list(b"ATUGCatugc")] = [0, 1, 1, 2, 3] * 2
_CODES[list(b"-.~")] = _GAP
# With an axis for each base of a word, a transposition reverses the word.
_REVERSE_COMPLEMENTS = (np.arange(WORDS) ^ 0x5555).reshape([4] * WORD_LENGTH).T.ravel()


class Coded(NamedTuple):
    """Sequences without gaps, as indices into LETTERS. Each ends with UNKNOWN, or is absent."""

    codes: U8
    starts: I64
    ends: I64

    @classmethod
    def of(cls, codes: U8, lengths: ArrayLike) -> "Coded":
        """Of sequences that lie end to end."""
        starts = starts_of(lengths)
        return cls(codes, starts[:-1], starts[1:])

    @property
    def lengths(self) -> I64:
        return self.ends - self.starts

    @property
    def numbers(self) -> I64:
        """Of those that are present."""
        return np.flatnonzero(self.lengths)

    def codes_of(self, number: int) -> U8:
        return self.codes[self.starts[number] : self.ends[number]]

    def letters(self, number: int) -> bytes:
        return self.codes_of(number)[:-1].tobytes().translate(LETTERS.ljust(256))

    def reads(self, numbers: Iterable[int]) -> ReadBatch:
        return ReadBatch.unnamed([self.letters(number) for number in numbers])


@inline
def shift_in(word: int, run: int, code: int) -> tuple[int, int]:
    """The last eight codes, and the length of the run of known bases. A full run is a word."""
    return (word << 2 | code & 3) & (WORDS - 1), run + 1 if code < UNKNOWN else 0


@kernel
def _encode(bases: U8, starts: I64, out: U8) -> tuple[int, int]:
    size = words = 0
    for record in range(starts.size - 1):
        run = 0
        for letter in bases[starts[record] : starts[record + 1]]:
            code = _CODES[letter]
            if code != _GAP:
                out[np.uint64(size)] = code
                size += 1
                run = run + 1 if code < UNKNOWN else 0
                words += run >= WORD_LENGTH
        out[size] = UNKNOWN
        size += 1
    return size, words


def encode(records: ReadBatch) -> tuple[U8, int]:
    """The codes of some records, each followed by UNKNOWN, and how many words they hold."""
    out = np.empty(records.bases.size + records.starts.size, np.uint8)
    size, words = _encode(records.bases, records.starts, out)
    return out[:size], words


@inline
def _list_words(letters: U8, keys: I64, at: int) -> tuple[int, int]:
    """Returns where the words end, and the number of letters that are not gaps."""
    word = run = length = 0
    for letter in letters:
        code = _CODES[letter]
        if code != _GAP:
            word, run = shift_in(word, run, code)
            keys[at] = word
            at += run >= WORD_LENGTH
            length += 1
    return at, length


@inline
def _orient(words: I64, leanings: F32, complements: I64) -> bool:
    """Turns the words into those of the other strand, if the training set favours that."""
    total = np.float32(0)
    for word in words:
        total += leanings[word]
    if total >= 0:
        return False
    for i in range((words.size + 1) // 2):
        words[i], words[-1 - i] = complements[words[-1 - i]], complements[words[i]]
    return True


@kernel
def _featurise(batch: ReadBatch, leanings: F32, complements: I64, out: Features) -> None:
    for read in range(out.strands.size):
        at, letters = out.starts[read], 0
        for mate in range(read * batch.mates, (read + 1) * batch.mates):
            first = at
            sequence = batch.bases[batch.starts[mate] : batch.starts[mate + 1]]
            at, length = _list_words(sequence, out.keys, at)
            letters += length
            if _orient(out.keys[first:at], leanings, complements) and mate == read * batch.mates:
                out.strands[read] = 1
        enough = letters >= LEAST_LETTERS and at - out.starts[read] >= LEAST_WORDS
        out.starts[read + 1] = at if enough else out.starts[read]


def leanings_of(log_priors: F32) -> F32:
    """How much more the training set favours each word than its reverse complement."""
    leanings: F32 = log_priors - log_priors[_REVERSE_COMPLEMENTS]
    return leanings


def query_words(batch: ReadBatch, leanings: F32 | None = None) -> Features:
    """Each read's words in order, repeats included; none for a read that is too short.

    With `leanings`, each mate is turned to the strand of the training set.
    """
    strands: I32 = np.zeros(batch.reads, np.int32)
    starts, keys = np.zeros(batch.reads + 1, np.int64), np.empty(batch.bases.size + 1, np.int64)
    if leanings is None:
        leanings = np.zeros(WORDS, np.float32)
    _featurise(batch, leanings, _REVERSE_COMPLEMENTS, Features(starts, keys, strands))
    return Features(starts, keys[: starts[-1]], strands)


@kernel
def _count_holders(sequences: Coded, chosen: I64, seen: I32, counts: I32) -> None:
    for i, sequence in enumerate(chosen):
        word = run = 0
        for code in sequences.codes[sequences.starts[sequence] : sequences.ends[sequence]]:
            word, run = shift_in(word, run, code)
            if run >= WORD_LENGTH:
                counts[word] += seen[word] != i
                seen[word] = i


def count_holders(sequences: Coded, chosen: I64) -> I32:
    """For each word, how many of the chosen sequences hold it."""
    counts = np.zeros(WORDS, np.int32)
    _count_holders(sequences, chosen, np.full(WORDS, -1, np.int32), counts)
    return counts


def distinct_words(letters: bytes) -> I64:
    """Those of a training sequence, rising."""
    codes, _ = encode(ReadBatch.unnamed([letters]))
    return np.flatnonzero(count_holders(Coded.of(codes, [codes.size]), np.arange(1)))
