"""How much of each genome the other genomes of its species hold, and those of other species.

A genome's *containment* in a species is the share of its keys that one of that species' other
genomes holds, on average. A key's holders are counted by species once, and each genome is compared
in full with only a few species, so the work for a genome does not grow with the database.
"""

from typing import NamedTuple

import numpy as np

from taxobayes.audit.sampling import SAMPLE, KeySample
from taxobayes.core.arrays import F64, I32, I64, Bools
from taxobayes.core.intrinsics import trailing_zeros
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.methods.minimizer.colours import BLOCK, Colours

SHORTLIST = 6  # species on each side of a genome's kin
_VOTES = 64 * SAMPLE  # the most that a genome's keys cast for the shortlist
_LARGEST_RIVAL = 10  # times the genome's size; a larger one may carry it as a phage or a plasmid
MOST_CHANCE = 0.8  # of holding any k-mer; a species that holds more tells nothing
_GENOMES_A_STEP = 256


class Profiles(NamedTuple):
    """For each set of genomes, its species in rising order and how many genomes of each."""

    starts: I64
    species: I32
    counts: I32


class Witnesses(NamedTuple):
    """The genomes that are believed. Species are nodes."""

    believed: Bools  # for each genome
    nodes: I32  # for each genome, rising
    bases: F64  # for each genome
    sizes: I64  # for each node, its believed genomes
    mean_bases: F64  # for each node
    chance: F64  # for each node, that one of its genomes holds a random k-mer

    @classmethod
    def of(cls, believed: Bools, nodes: I32, bases: F64, size: int, k: int) -> "Witnesses":
        sizes = np.bincount(nodes[believed], minlength=size)
        means = np.bincount(nodes[believed], bases[believed], size) / np.maximum(sizes, 1)
        return cls(believed, nodes, bases, sizes, means, -np.expm1(-2 * means / 4.0**k))


class Comparison(NamedTuple):
    """For each genome, the best species within a clade (column 0) and outside it (column 1)."""

    species: I32  # -1 for none
    containment: F64  # beyond chance


@kernel
def _profile(sets: Colours, witnesses: Witnesses, out: Profiles) -> None:
    """With no room, it only sets the starts."""
    end = 0
    for number in range(sets.starts.size - 1):
        last = -1
        for word in sets.words[sets.starts[number] : sets.starts[number + 1]]:
            block, bits = np.int64(word >> 16), np.int64(word & 0xFFFF)
            while bits:
                genome = BLOCK * block + trailing_zeros(bits)
                bits &= bits - 1
                if witnesses.believed[genome]:
                    end += witnesses.nodes[genome] != last
                    last = witnesses.nodes[genome]
                    if out.species.size:
                        out.species[end - 1] = last
                        out.counts[end - 1] += 1
        out.starts[number + 1] = end


def profiles_of(sets: Colours, witnesses: Witnesses) -> Profiles:
    out = Profiles(np.zeros_like(sets.starts), np.zeros(0, np.int32), np.zeros(0, np.int32))
    _profile(sets, witnesses, out)
    out = Profiles(out.starts, *np.zeros((2, out.starts[-1]), np.int32))
    _profile(sets, witnesses, out)
    return out


@inline
def _holding(profiles: Profiles, number: int, species: int) -> int:
    low, high = profiles.starts[number], profiles.starts[number + 1]
    end = high
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if profiles.species[middle] < species else (low, middle)
    return profiles.counts[low] if low < end and profiles.species[low] == species else 0


@inline
def _containment(
    held: I32, profiles: Profiles, witnesses: Witnesses, genome: int, species: int
) -> float:
    itself = witnesses.believed[genome] and witnesses.nodes[genome] == species
    holders = 0
    for number in held:
        holders += _holding(profiles, number, species) - itself
    share = holders / (max(held.size, 1) * (witnesses.sizes[species] - itself))
    chance = witnesses.chance[species]
    return max((share - chance) / (1 - chance), 0.0)


@inline
def _widest(held: I32, profiles: Profiles) -> int:
    """The most species that a key may be in and still vote: the rarest keys tell most."""
    widest = 1 << 20
    while True:
        votes = 0
        for number in held:
            width = profiles.starts[number + 1] - profiles.starts[number]
            votes += width * (width <= widest)
        if votes <= _VOTES:
            return widest
        widest = widest * 3 // 4


@inline
def _vote(held: I32, profiles: Profiles, sizes: I64, votes: F64, voted: I32) -> int:
    widest, count = _widest(held, profiles), 0
    for number in held:
        if profiles.starts[number + 1] - profiles.starts[number] <= widest:
            for i in range(profiles.starts[number], profiles.starts[number + 1]):
                species = profiles.species[i]
                voted[count] = species
                count += votes[species] == 0
                votes[species] += profiles.counts[i] / sizes[species]
    return count


@inline
def _leader(votes: F64, voted: I32, low: int, high: int, inside: bool) -> int:
    """The species with most votes that is in a range of nodes, or out of it."""
    best, most = -1, 0.0
    for species in voted:
        ahead = votes[species] > most or (votes[species] == most and species < best)
        if ahead and (low <= species < high) == inside:
            best, most = species, votes[species]
    return best


@kernel
def _compare(
    sample: KeySample,
    profiles: Profiles,
    witnesses: Witnesses,
    asked: I64,
    votes: F64,
    voted: I32,
    out: Comparison,
) -> None:
    """A row of `asked` is a genome, and the first node and the end of its kin's clade."""
    for row in range(asked.shape[0]):
        genome, low, high = asked[row, 0], asked[row, 1], asked[row, 2]
        held, own = (
            sample.held[sample.starts[genome] : sample.starts[genome + 1]],
            witnesses.nodes[genome],
        )
        named = voted[: _vote(held, profiles, witnesses.sizes, votes, voted)]
        for species in named:
            large = witnesses.mean_bases[species] > _LARGEST_RIVAL * witnesses.bases[genome]
            if (
                species == own
                or witnesses.chance[species] > MOST_CHANCE
                or (large and not low <= species < high)
            ):
                votes[species] = 0
        if low == own:
            out.species[row, 0] = own
            out.containment[row, 0] = _containment(held, profiles, witnesses, genome, own)
        for turn in range(2 * SHORTLIST):
            side = turn // SHORTLIST
            species = _leader(votes, named, low, high, side == 0)
            if species >= 0:
                votes[species] = 0
                share = _containment(held, profiles, witnesses, genome, species)
                if share > out.containment[row, side]:
                    out.species[row, side], out.containment[row, side] = species, share
        for species in named:
            votes[species] = 0


def compare(sample: KeySample, witnesses: Witnesses, clades: I32, threads: int) -> Comparison:
    """`clades` has a row for each genome: the first node and the end of its kin's clade."""
    asked = np.column_stack([np.arange(len(clades)), clades])
    profiles, shape = profiles_of(sample.sets, witnesses), (len(asked), 2)
    out = Comparison(np.full(shape, -1, np.int32), np.zeros(shape))

    def step(first: int) -> None:
        part, nodes = slice(first, first + _GENOMES_A_STEP), witnesses.sizes.size
        own = Comparison(out.species[part], out.containment[part])
        _compare(
            sample,
            profiles,
            witnesses,
            asked[part],
            np.zeros(nodes),
            np.empty(nodes + 1, np.int32),
            own,
        )

    list(ordered_map(step, range(0, len(asked), _GENOMES_A_STEP), threads))
    return out
