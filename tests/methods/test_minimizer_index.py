"""The index beside a plain dictionary from keys to sets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taxobayes.core.resources import Resources
from taxobayes.database.segment import Segment, write_segment
from taxobayes.database.snapshot import Source
from taxobayes.methods.method import Sketch
from taxobayes.methods.minimizer import merging
from taxobayes.methods.minimizer.colours import joined
from taxobayes.methods.minimizer.lookup import load_pages, load_shard, look_up


def key_sets(rng, key_bits, count):
    """Sets that overlap, with a crowd of keys in one bucket and keys that differ in one bit."""
    spread = rng.integers(1 << key_bits, size=rng.choice([3, 400, 3000]))
    crowd = spread[0] & ~63 | np.arange(40)
    pool = np.unique(np.concatenate([spread, crowd, spread[:50] ^ 1 << 17]) % (1 << key_bits))
    return pool, [pool[rng.random(pool.size) < rng.choice([0, 0.1, 0.9])] for _ in range(count)]


def segment_of(folder, slots, fill):
    return Segment(folder, write_segment(folder, 0, range(slots), fill))


def sketched(folder, sets, key_bits, resources):
    sketches = [(slot, Sketch(keys, 1)) for slot, keys in enumerate(sets)]
    return segment_of(
        folder, len(sets), lambda out: merging.write_sketches(sketches, key_bits, out, resources)
    )


def holders(segment, keys):
    found = np.empty(keys.size, np.int64)
    look_up(load_pages(segment, 1), keys, found)
    (starts, words), _, _ = joined([Source(segment, np.arange(segment.serials.size))], 1)
    members = {
        colour: {
            16 * (word >> 16) + bit
            for word in words[starts[colour] : starts[colour + 1]].tolist()
            for bit in range(16)
            if word >> bit & 1
        }
        for colour in set(found.tolist())
    }
    return [members[colour] for colour in found.tolist()]


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.sampled_from([2, 14, 30, 42, 46]),
    st.sampled_from([256, 1 << 18]),
    st.sampled_from([Resources(1, 1 << 30), Resources(2, 1 << 30), Resources(1, 1)]),
)
def test_written_and_merged_segments_hold_exactly_their_keys(
    tmp_path_factory, seed, key_bits, page_entries, resources
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("segments")
    pool, sets = key_sets(rng, key_bits, 45)
    asked = np.concatenate([pool, pool ^ 1, pool ^ 1 << (key_bits - 1), pool ^ 1 << key_bits // 2])
    groups, slots = [sets[:1], sets[1:41], sets[41:]], rng.integers(-1, 35, size=45)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "PAGE_ENTRIES", page_entries)
        patch.setattr(merging, "_CHUNK_BYTES", page_entries)
        segments = [sketched(folder, group, key_bits, resources) for group in groups]
        sources = list(map(Source, segments, np.split(slots, [1, 41])))
        merged = segment_of(
            folder, 35, lambda out: merging.merge_segments(sources, key_bits, out, resources)
        )

    plain = [set(keys.tolist()) for keys in sets]
    holding = [{i for i, keys in enumerate(plain) if key in keys} for key in asked.tolist()]
    assert holders(segments[1], asked) == [{i - 1 for i in it if 1 <= i < 41} for it in holding]
    assert holders(merged, asked) == [{slots[i] for i in it} - {-1} for it in holding]
    assert merged.facts["keys"] == len(set().union(*(plain[i] for i in np.flatnonzero(slots >= 0))))


@pytest.mark.parametrize("key_bits", [30, 42])
def test_a_sieve_loses_no_key_and_stops_most_others(tmp_path, monkeypatch, key_bits):
    monkeypatch.setattr(merging, "PAGE_ENTRIES", 1024)
    keys = np.unique(np.random.default_rng(1).integers(1 << key_bits, size=50_000))
    segments = [
        sketched(tmp_path, [it], key_bits, Resources(1, 1 << 30)) for it in (keys, keys[::10])
    ]
    large, small = load_shard(segments, 2)
    found = np.empty_like(keys)
    look_up(small, keys, found)
    assert np.flatnonzero(found).tolist() == list(range(0, keys.size, 10))
    assert small.sieve.sift(keys)[0].size < keys.size // 4
    assert not large.sieve.words.size
