"""Reads references on several threads, and many small ones in one go."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError
from taxobayes.core.parallel import ordered_map
from taxobayes.references.reference import Reference
from taxobayes.sequences.genomes import read_genome, read_small_genomes

Result = TypeVar("Result")

_SMALL_BYTES = 24 << 10  # on disk; for more, the kernels take longer than the Python round them
_GROUP_BYTES = 512 << 10


def size_of(reference: Reference) -> int:
    """The bytes on disk: a stand-in for the bases, which are not known before it is read."""
    return sum(end - start for start, end in reference.spans) or reference.path.stat().st_size


def map_references(
    work: Callable[[Reference, Iterable[ReadBatch]], Result],
    references: Sequence[Reference],
    threads: int,
) -> Iterator[Result | InputError]:
    """What `work` makes of each reference's records, in order, or what is wrong with them."""

    def attempt(reference: Reference, records: ReadBatch | None = None) -> Result | InputError:
        try:
            read = [records] if records else read_genome(reference.path, reference.spans)
            return work(reference, read)
        except InputError as error:
            return error

    def small(group: list[Reference]) -> Iterator[Result | InputError]:
        batches: Sequence[ReadBatch | None] = [None] * len(group)
        with contextlib.suppress(InputError):  # which is raised again, under the right name
            batches = read_small_genomes([(it.path, it.spans) for it in group])
        yield from map(attempt, group, batches)

    def start(group: list[Reference]) -> Iterable[Result | InputError]:
        # Small ones are left to the caller's thread: so many short steps would fight over the GIL.
        return small(group) if len(group) > 1 else [attempt(group[0])]

    for results in ordered_map(start, _groups(references), threads):
        yield from results


def _groups(references: Iterable[Reference]) -> Iterator[list[Reference]]:
    group: list[Reference] = []
    room = 0
    for reference in references:
        size = size_of(reference)
        small = 0 < size <= _SMALL_BYTES
        if group and not (small and size <= room):
            yield group
            group = []
        if not group:
            room = _GROUP_BYTES if small else -1
        group.append(reference)
        room -= size
    if group:
        yield group
