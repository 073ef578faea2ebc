"""A sample of each genome's keys, with all the genomes that hold them, read from the index.

Keys are scrambled, so those below a limit are a fair sample. Each genome has its own limit, which
gives a virus as many keys as a fungus. The sample is the same however the index is laid out.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.audit.holders import numbered
from taxobayes.audit.limits import check_memory
from taxobayes.core.arrays import I32, I64, starts_of
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import DatabaseError
from taxobayes.core.intrinsics import trailing_zeros
from taxobayes.core.kernels import kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.database.segment import Segment
from taxobayes.database.snapshot import Snapshot, Source
from taxobayes.methods import method_of
from taxobayes.methods.minimizer.colours import (
    BLOCK,
    MOST_MEMBERS,
    Colours,
    Palette,
    Renaming,
    unions,
    whole_blocks,
)
from taxobayes.methods.minimizer.keys import sorted_set
from taxobayes.methods.minimizer.lookup import load_pages, look_up
from taxobayes.methods.minimizer.pages import decode_page, shapes_of

SAMPLE = 1000  # keys of each genome
_KEY_BYTES = 96  # for each sampled key, while its holders are found
_KEYS_A_STEP = 1 << 20


class KeySample(NamedTuple):
    """Genomes are numbered as the caller chose."""

    sets: Colours  # of genomes
    starts: I64  # for each genome
    held: I32  # for each sampled key of each genome, in the order of keys, the set that holds it


def _limits(snapshot: Snapshot, bases: I64) -> I64:
    letters = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), 1 << 16).tobytes()
    reads = ReadBatch.unnamed([letters])
    density = method_of(snapshot).judge(snapshot).featurise(reads).keys.size / len(letters)
    shares = np.minimum(SAMPLE / (density * bases), 1)
    return np.ceil(shares * 4.0 ** snapshot.manifest.parameters["k"]).astype(np.int64)


def _chunks(segment: Segment) -> Iterator[tuple[int, Colours]]:
    """A segment's colours, a few at a time, with the number of the first."""
    first = 1
    for chunk, size in enumerate(segment.chunk_sizes("words")):
        if size:
            starts = starts_of(segment.chunk("lengths", chunk))
            yield first, Colours(starts, segment.chunk("words", chunk))
            first += starts.size - 1


@kernel
def _reach(colours: Colours, limits: I64, reach: I64) -> None:
    """The highest limit among each colour's members."""
    for colour in range(reach.size):
        for word in colours.words[colours.starts[colour] : colours.starts[colour + 1]]:
            block, bits = np.int64(word >> 16), np.int64(word & 0xFFFF)
            while bits:
                reach[colour] = max(reach[colour], limits[BLOCK * block + trailing_zeros(bits)])
                bits &= bits - 1


def _sampled_keys(source: Source, limits: I64, threads: int) -> I64:
    """A segment's keys that are below the limit of a genome that holds them."""
    segment, own = source.segment, np.append(limits, 0)[whole_blocks(source.slots)]
    reach = np.zeros(segment.facts["colours"] + 1, np.int64)
    for first, colours in _chunks(segment):
        _reach(colours, own, reach[first : first + colours.count_of_sets])
    shapes, bits = shapes_of(segment), segment.facts["inner_bits"]

    def sampled(page: int) -> I64:
        keys, colours = decode_page(segment.chunk("pages", page), shapes[page], bits, 0, 1 << bits)
        keys += page << bits
        return keys[keys < reach[colours]]

    pages = range((int(own.max()) - 1 >> bits) + 1)
    return np.concatenate(list(ordered_map(sampled, pages, threads)))


def _holders(source: Source, keys: I64, palette: Palette, threads: int) -> I64:
    """For each key that a segment has, its place in `keys` and, below it, its set in `palette`."""
    colours = np.empty_like(keys)
    look_up(load_pages(source.segment, threads), keys, colours)
    places = np.flatnonzero(colours)
    wanted, which = np.unique(colours[places], return_inverse=True)
    renaming, sets = Renaming.of(source.slots), [np.zeros(0, np.int64)]
    for first, stored in _chunks(source.segment):
        low, high = np.searchsorted(wanted, [first, first + stored.count_of_sets])
        own = unions(stored, renaming, np.arange(high - low + 1), wanted[low:high] - first)
        sets.append(palette.number(own))
    entries: I64 = places << 32 | np.concatenate(sets)[which]
    return entries


def _united(
    sources: Sequence[Source], keys: I64, size: int, threads: int, progress: Progress
) -> tuple[Colours, I64]:
    """The sets of genomes that hold some keys, over all segments, and each key's set."""
    parts, whole, found = Palette(), Palette(), []
    for done, source in enumerate(sources):
        progress("Finding who holds them", done, len(sources))
        found.append(_holders(source, keys, parts, threads))
    entries = np.concatenate(found)
    found.clear()
    entries.sort()
    groups, same = (
        np.searchsorted(entries, np.arange(keys.size + 1) << 32),
        Renaming.of(np.arange(size)),
    )
    entries &= 0xFFFFFFFF
    stored, numbers = parts.colours(), [np.zeros(0, np.int64)]
    for first in range(0, keys.size, _KEYS_A_STEP):
        own = groups[first : first + _KEYS_A_STEP + 1]
        numbers.append(whole.number(unions(stored, same, own - own[0], entries[own[0] : own[-1]])))
    return whole.colours(), np.concatenate(numbers)


@kernel
def _deal(keys: I64, numbers: I64, sets: Colours, limits: I64, ends: I64, held: I32) -> None:
    """Gives each key's set to the holders that sample it. With no room, it only counts."""
    for key, number in zip(keys, numbers):  # noqa: B905
        for word in sets.words[sets.starts[number] : sets.starts[number + 1]]:
            block, bits = np.int64(word >> 16), np.int64(word & 0xFFFF)
            while bits:
                genome = BLOCK * block + trailing_zeros(bits)
                bits &= bits - 1
                if key < limits[genome]:
                    if held.size:
                        held[ends[genome]] = number
                    ends[genome] += 1


def sample_keys(
    snapshot: Snapshot, rows: I64, resources: Resources, progress: Progress
) -> KeySample:
    """Genome i is rows[i] of the catalogue. One segment is read at a time."""
    if rows.size > MOST_MEMBERS:
        raise DatabaseError(f"labels can be audited for up to {MOST_MEMBERS:,} genomes")
    limits = _limits(snapshot, np.array([it.bases for it in snapshot.catalogue.genomes])[rows])
    sources, found = numbered(snapshot, snapshot.sources, np.argsort(rows)), list[I64]()
    # An audit within less memory would need a smaller sample, and so give another answer.
    colours = max((source.segment.facts["colours"] for source in sources), default=0)
    threads, needed = resources.threads, 8 * colours + 4 * SAMPLE * rows.size
    for done, source in enumerate(sources):
        check_memory(needed + 16 * sum(map(len, found)), resources)
        progress("Sampling keys", done, len(sources))
        found.append(_sampled_keys(source, limits, threads))
    keys = sorted_set(np.concatenate(found))
    found.clear()
    check_memory(needed + _KEY_BYTES * keys.size, resources)
    sets, numbers = _united(sources, keys, rows.size, threads, progress)
    counts = np.zeros_like(limits)
    _deal(keys, numbers, sets, limits, counts, np.zeros(0, np.int32))
    starts = starts_of(counts)
    held = np.empty(starts[-1], np.int32)
    _deal(keys, numbers, sets, limits, starts.copy(), held)
    return KeySample(sets, starts, held)
