"""Which species are really present.

A species that is absent still gets reads. An unknown relative gives it weak ones, and a known
relative gives it reads that it only just wins. What tells is a strong read that no relative could
claim. Yet those come too, from a plasmid or an island that a relative carries, and then they pile
up on that part of the genome at the relative's depth. So strong reads count only if they cover
much of the genome, or else one by one where no other read overlaps them.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32, I64, Bools
from taxobayes.core.kernels import kernel
from taxobayes.methods.minimizer.posterior import LEVELS, SHORT, Prior, level_of, spread_of
from taxobayes.sample.survey import CANDIDATES, TICKETS, Census

_WEAK = 3  # levels: below about 92% identity, at k = 21
_TAIL = 6  # levels: an unknown species' luckier reads reach this far,
_TAIL_WORTH = 0.4  # and are worth this much for each of its weak ones
_BROAD = 0.4  # of a genome, which is more than relatives pass between them
# A species needs, in exact short reads:
_FLOOR = 6.0  # this many, unless the sample is too small to give it stray reads,
_SMALL = 2000  # which is well under this many reads;
_SPILL = 0.15  # and two standard deviations over what relatives spill: this, for each sign of them.


class Claims(NamedTuple):
    """For each read drawn, a split into three parts; or none, if its best species ties."""

    strong: F64
    weak: F64
    disputed: F64  # the chance that another candidate gave it, however far that trails
    # The worth of its strong part, which is more for a higher level and a longer read:
    middling: F64  # within reach of an unknown species
    close: F64


@kernel
def _split(species: I32, shared: I32, totals: I32, prior: Prior, out: Claims) -> None:
    for read in range(totals.size):
        if shared[read, 1] == shared[read, 0]:
            continue
        level, whole = level_of(shared[read, 0], totals[read], prior.ceiling), 1e-30
        for i in range(CANDIDATES):
            if not shared[read, i]:
                break
            whole += prior.own[species[read, i], level]
        own = prior.own[species[read, 0], level] / whole
        out.disputed[read] = 1 - own
        if level < _WEAK:
            out.weak[read] = own
        else:
            length = spread_of(max(totals[read] / SHORT, 1.0))
            worth = out.middling if level < _TAIL else out.close
            out.strong[read], worth[read] = own, own * np.sqrt((level + 1) / LEVELS) * length


def claims_of(census: Census, prior: Prior) -> Claims:
    drawn = census.drawn
    claims = Claims(*np.zeros((5, drawn.size)))
    # A field of a tiny sample is contiguous and others' are not; copies need one signature.
    species, shared, totals = (drawn[name].copy() for name in ("species", "shared", "total"))
    _split(species, shared, totals, prior, claims)
    return claims


@kernel
def _pile_up(owners: I64, witnesses: I32, marks: I64, counts: I32, piles: I32) -> None:
    """`marks` is a hash table of -1s. Overwrites each witness with its slot there."""
    for read, owner in enumerate(owners):
        for i, witness in enumerate(witnesses[read]):
            mark, slot = owner << 31 | witness, (witness + 7919 * owner) & (marks.size - 1)
            while marks[slot] >= 0 and marks[slot] != mark:
                slot = (slot + 1) & (marks.size - 1)
            marks[slot], witnesses[read, i] = mark, slot
            counts[slot] += witness != TICKETS
    for read in range(owners.size):
        for slot in witnesses[read]:
            piles[read] = max(piles[read], counts[slot])


def piles_of(owners: I64, witnesses: I32) -> I32:
    """For each read, the most reads of its species that have one of its witnesses."""
    slots, piles = 1 << (3 * witnesses.size // 2).bit_length(), np.ones(owners.size, np.int32)
    _pile_up(owners, witnesses.copy(), np.full(slots, -1), np.zeros(slots, np.int32), piles)
    return piles


def _worth(owners: I64, middling: F64, close: F64, size: int) -> F64:
    return np.maximum(np.bincount(owners, middling, size), 0.0) + np.bincount(owners, close, size)


def _lone_reads(census: Census, claims: Claims, species: Bools) -> tuple[F64, F64, F64]:
    """For those species, the worth of the reads that lie alone; how many lie in pairs; and whether
    the first are just the thin end of the piles (1) or stand out as another organism's (0)."""
    reads, size = np.flatnonzero(species[census.owners]), species.size
    owners, (strong, _, _, middling, close) = census.owners[reads], (it[reads] for it in claims)
    piles = piles_of(owners, census.drawn["witnesses"][reads])
    parts = strong * (piles == 1), strong * (piles == 2), strong * np.log(piles), strong
    alone, paired, logs, whole = (np.bincount(owners, each, size) for each in parts)
    lone, piled = (
        _worth(owners, middling * it, close * it, size) for it in (piles == 1, piles > 1)
    )
    # At one depth, Poisson's law has reads alone number those in pairs over that depth.
    depth = np.expm1(logs / (whole + 1e-9))
    alike = np.minimum(1, 1.5 * (paired + 1) / (depth * (alone + 1) + 1e-9)) ** 8
    return lone + np.minimum(piled, 1), paired.astype(float), alike


def present_species(census: Census, claims: Claims, keys: F64, expected: F64) -> Bools:
    """For each species of the census. `keys` are how many it could show at any depth, and
    `expected` how many it should at this one."""
    owners, size = census.owners, keys.size
    weak, disputed = (np.bincount(owners, it, size) for it in (claims.weak, claims.disputed))
    # A known relative gives about one weak read for two disputed. The rest are an unknown one's.
    unknown = np.maximum(1 - disputed / (2 * weak + 1e-9), 0)[owners] * claims.weak
    claims = claims._replace(middling=claims.middling - _TAIL_WORTH * unknown)
    strays = (census.reads.sum() - census.reads) / _SMALL + weak + disputed

    def needed(signs: F64) -> F64:
        spilt = _SPILL * signs
        reads: F64 = (_FLOOR + spilt + 2 * np.sqrt(spilt)) * strays / (strays + 1)
        return reads

    # Where no genome is covered evenly, as with amplicons, narrow cover is no sign of absence.
    evenness = np.minimum(census.distinct / expected, 1)
    power = 4 * (evenness * census.reads).sum() / max(census.reads.sum(), 1)
    cover = np.minimum(census.distinct / (_BROAD * keys), 1)
    worth = _worth(owners, claims.middling, claims.close, size)
    broad: Bools = worth * cover**power > needed(disputed.astype(float))
    lone, paired, alike = _lone_reads(census, claims, ~broad)
    # Reads of a pile may be alone in the draw, but the sketch has seen them all.
    undrawn = 1 - np.bincount(owners, minlength=size) / census.reads
    apart: Bools = lone * evenness ** (power * undrawn * alike) > needed(
        alike * (disputed + paired)
    )
    return broad | apart
