"""Which shard holds each species."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable

from taxobayes.core.errors import UsageError
from taxobayes.methods.method import Method

MOST_GENOMES = 1_000_000  # colours name 2²⁰ slots; the rest are for padding and removed genomes


def check_room(method: Method, homes: Iterable[int]) -> None:
    """`homes` has each genome's shard. A set of marker genes may be of any size."""
    fullest = max(Counter(homes).values(), default=0)
    if fullest > MOST_GENOMES and not method.by_sequence:
        raise UsageError(
            f"a shard would hold {fullest:,} genomes, but at most {MOST_GENOMES:,} fit. "
            "Use more shards."
        )


def place(
    shards: int, held: Iterable[tuple[int, int, int]], new: Iterable[tuple[int, int]] = ()
) -> dict[int, int]:
    """A species stays where most of it is. New ones go, largest first, to the emptiest shard.

    `held` is each indexed genome's (species, size, shard); `new` is each other's (species, size).
    """
    spread: dict[int, Counter[int]] = defaultdict(Counter)
    loads = [0] * shards
    for species, size, shard in held:
        spread[species][shard] += size
        loads[shard] += size
    homes = {species: sizes.most_common(1)[0][0] for species, sizes in spread.items()}
    waiting: Counter[int] = Counter()
    for species, size in new:
        if species in homes:
            loads[homes[species]] += size
        else:
            waiting[species] += size
    emptiest = sorted((load, shard) for shard, load in enumerate(loads))
    for species in sorted(waiting, key=lambda species: (-waiting[species], species)):
        load, homes[species] = emptiest[0]
        heapq.heapreplace(emptiest, (load + waiting[species], homes[species]))
    return homes
