"""Reads references on several threads, and many small ones from one file in one go."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.parallel import ordered_map
from taxobayes.references.reference import Reference
from taxobayes.sequences.genomes import read_genome

Result = TypeVar("Result")

_SMALL_BYTES = 64 << 10
_GROUP_BYTES = 1 << 20


def map_references(
    work: Callable[[Reference, Iterable[ReadBatch]], Result],
    references: Sequence[Reference],
    threads: int,
) -> Iterator[Result | InputError]:
    """What `work` makes of each reference's records, in order, or what is wrong with them."""

    def attempt(reference: Reference, records: Iterable[ReadBatch] = ()) -> Result | InputError:
        try:
            return work(reference, records or read_genome(reference.path, reference.spans))
        except InputError as error:
            return error

    def start(group: list[Reference]) -> Iterable[Result | InputError]:
        if len(group) > 1:
            with contextlib.suppress(InputError):  # which is raised again, under the right name
                batches = list(read_genome(group[0].path, [it.spans[0] for it in group]))
                if sum(batch.reads for batch in batches) == len(group):
                    # Left to the caller's thread: so many short steps would fight over the GIL.
                    return map(attempt, group, _one_by_one(batches))
        return [attempt(reference) for reference in group]

    for results in ordered_map(start, _groups(references), threads):
        yield from results


def _groups(references: Iterable[Reference]) -> Iterator[list[Reference]]:
    group: list[Reference] = []
    room = 0
    for reference in references:
        size = sum(end - start for start, end in reference.spans)
        small = len(reference.spans) == 1 and size <= _SMALL_BYTES
        if group and not (small and size <= room and reference.path == group[0].path):
            yield group
            group = []
        if not group:
            room = _GROUP_BYTES if small else -1
        group.append(reference)
        room -= size
    if group:
        yield group


def _one_by_one(batches: Iterable[ReadBatch]) -> Iterator[list[ReadBatch]]:
    for bases, starts, ids, id_starts, _ in batches:
        edges, id_edges = starts.tolist(), id_starts.tolist()
        for i in range(len(edges) - 1):
            letters = bases[edges[i] : edges[i + 1]], starts[i : i + 2] - edges[i]
            id = ids[id_edges[i] : id_edges[i + 1]], id_starts[i : i + 2] - id_edges[i]
            yield [ReadBatch(*letters, *id, 1)]
