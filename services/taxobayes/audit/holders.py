"""Which references hold a key, whatever form a method's segments have."""

from collections.abc import Callable, Sequence

import numpy as np

from taxobayes.core.arrays import I32, I64, starts_of
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Features
from taxobayes.database.snapshot import Snapshot, Source
from taxobayes.methods.minimizer.counting import Bar, Hits, Membership, count_shared
from taxobayes.methods.minimizer.keys import sorted_set
from taxobayes.methods.minimizer.lookup import load_pages
from taxobayes.methods.nbc.planes import planes_of

Sharing = Callable[[Features], Hits]


def keeps_sequences(snapshot: Snapshot) -> bool:
    """Whether the database stores its references. If not, it is an index of colours."""
    return snapshot.manifest.method == "rdp"


def numbered(snapshot: Snapshot, sources: Sequence[Source], numbers: I64) -> list[Source]:
    """The sources that hold a genome with a number other than -1, with it for each member."""
    found = []
    for segment, rows in sources:
        members = rows[planes_of(segment)[1]] if snapshot.manifest.method == "nbc" else rows
        found.append(Source(segment, np.append(numbers, -1)[members]))
    return [source for source in found if (source.slots >= 0).any()]


def sharing(snapshot: Snapshot, sources: Sequence[Source], size: int, threads: int) -> Sharing:
    """Counts the keys that reads share with each of the `size` genomes that `numbered` chose."""
    if keeps_sequences(snapshot):
        return _word_sharing(sources, size, threads)
    tables = [load_pages(segment, threads) for segment, _ in sources]
    members = Membership.of_species(sources, size, threads)
    return lambda features: count_shared(features, tables, members, Bar.of(1, 0, within=0))


@kernel
def _count_words(features: Features, starts: I64, holders: I32, shared: I32) -> None:
    for read in range(features.starts.size - 1):
        row = shared[read]
        for word in features.keys[features.starts[read] : features.starts[read + 1]]:
            for holder in holders[starts[word] : starts[word + 1]]:
                row[np.uint64(holder)] += 1


def _word_sharing(sources: Sequence[Source], size: int, threads: int) -> Sharing:
    from taxobayes.methods.rdp.store import sequences_in
    from taxobayes.methods.rdp.words import WORDS, query_words

    stored = sequences_in(sources, threads)
    words = query_words(stored.reads(stored.numbers))
    pairs = sorted_set(words.keys << 32 | np.repeat(stored.numbers, np.diff(words.starts)))
    starts, holders = starts_of(np.bincount(pairs >> 32, minlength=WORDS)), pairs.astype(np.int32)

    def count(features: Features) -> Hits:
        shared = np.zeros((features.starts.size - 1, size), np.int32)
        _count_words(features, starts, holders, shared)
        members = shared.nonzero()[1].astype(np.int32)
        ends = starts_of(np.count_nonzero(shared, axis=1))
        return Hits(ends, members, shared[shared > 0], np.zeros(0, np.uint32))

    return count
