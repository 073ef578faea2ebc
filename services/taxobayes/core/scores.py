"""What the coordinator and the shards exchange about a batch of reads.

Each type is ragged: the entries of read i lie from starts[i] up to starts[i + 1]. A species is
named by its node in the version's tree, and a genome by its row in the version's catalogue.
"""

import math
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F32, F64, I32, I64, U32
from taxobayes.core.batch import Heads
from taxobayes.core.errors import UsageError
from taxobayes.core.kernels import inline

LANES = 32  # keys of a read that one word of `held` stands for

_NO_STARTS = np.zeros(0, np.int64)
_NO_ENTRIES = np.zeros(0, np.int32)
_NO_SCORES = np.zeros(0)
_NO_WORDS = np.zeros(0, np.uint32)
_NO_RUNGS = np.zeros(0, np.float32)


class Rule(NamedTuple):
    """How one request wants its reads called."""

    mu: float  # a candidate must share this fraction of the read's minimizers
    phi: float = -2000.0  # the score of a minimizer that is not shared
    theta: float = 1500.0  # the widest gap between the scores of consecutive candidates
    details: bool = False  # whether to name candidate genomes
    all_scores: bool = False  # whether to give every species' score
    min_log_odds: float | None = None  # of a call against random sequence, in nats for each key
    min_words: int = 5  # the fewest words that a bootstrap trial draws
    per_read: bool = False  # whether to leave out the sample step
    min_confidence: float = 0.0

    def changed(self, **options: float | None) -> "Rule":
        """This rule with the options that are not None, checked."""
        given = {name: value for name, value in options.items() if value is not None}
        rule = self._replace(**given)  # type: ignore[arg-type]
        if not 0 <= rule.mu <= 1:
            raise UsageError(f"--mu is a fraction from 0 to 1, not {rule.mu}")
        if not -1e12 <= rule.phi <= 0:
            raise UsageError(f"--phi is a log-probability from -1e12 to 0, not {rule.phi}")
        if not 0 <= rule.theta < math.inf:
            raise UsageError(f"--theta is a gap between scores, 0 or more, not {rule.theta}")
        if not math.isfinite(rule.min_log_odds or 0):
            raise UsageError(f"--min-log-odds is a finite number, not {rule.min_log_odds}")
        if not 5 <= rule.min_words <= 1000:
            raise UsageError(f"--min-words must be from 5 to 1000, not {rule.min_words}")
        if not 0 <= rule.min_confidence <= 1:
            raise UsageError(f"--min-confidence is from 0 to 1, not {rule.min_confidence}")
        return rule


class Features(NamedTuple):
    """The keys that stand for each read."""

    starts: I64
    keys: I64
    strands: I32 = _NO_ENTRIES  # for `rdp`, 1 for each read that was reversed; no shard needs it


class Runs(NamedTuple):
    """One shard's partial scores.

    A run is some references of one species whose scores are linked by gaps of at most θ. It is
    wholly in or out of the read's θ chain, whatever other shards hold.
    """

    starts: I64
    species: I32
    votes: I32  # how many references
    shared: I32  # the most keys that one of them shares with the read
    high: F64
    low: F64
    # With `Rule.details`, the genomes that each read hit:
    genome_starts: I64 = _NO_STARTS
    genomes: I32 = _NO_ENTRIES
    genome_shared: I32 = _NO_ENTRIES
    # For `nbc`, a few integers for each read: the shard's part of the posterior's denominator.
    masses: I64 = _NO_STARTS
    # For the sample step, a bit for each key: does the shard's best species hold it? That is the
    # one that shares most, or the lowest node of those. See `first_word`.
    held: U32 = _NO_WORDS


class Calls(NamedTuple):
    """The answer for each read, and its candidate species from the best down."""

    nodes: I32  # for each read; UNCLASSIFIED for no call
    totals: I32  # for each read, how many keys it has
    scores: F64  # for each read, the best score among the winners
    starts: I64
    species: I32
    shared: I32
    # With `Rule.details`, the genomes behind each call:
    genome_starts: I64 = _NO_STARTS
    genomes: I32 = _NO_ENTRIES
    # With `Rule.all_scores`, read after read, the score of every species in the order of nodes:
    all_scores: F64 = _NO_SCORES
    strands: I32 = _NO_ENTRIES  # as in Features
    # From a method with confidences: that of the call, then of its parent, and so on. A read's
    # ladder may end before the root; a threshold above its last rung leaves it unclassified.
    ladder_starts: I64 = _NO_STARTS
    ladder: F32 = _NO_RUNGS
    # For the sample step, the keys and which of them the first candidate holds:
    key_starts: I64 = _NO_STARTS
    keys: I64 = _NO_STARTS
    held: U32 = _NO_WORDS
    # After the sample step, for each read: the call, or a species below it that is the likeliest.
    likeliest: I32 = _NO_ENTRIES


class Called(NamedTuple):
    heads: Heads
    calls: Calls


@inline
def first_word(key_starts: I64, read: int) -> int:
    """Where a read's words of `held` begin. Words that belong to no read are 0."""
    return key_starts[read] // LANES + read  # type: ignore[no-any-return]
