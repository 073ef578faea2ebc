"""Finds, among the references that an update touched, the one behind each changed label.

A reference that came is suspected first if it lies where the label went, and next if it lies where
the label was. For one that left, it is the other way round. Among equals, the cause is the one that
shares most keys with the probe.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.audit.holders import Sharing, numbered, sharing
from taxobayes.audit.transitions import JointTree, within
from taxobayes.core.arrays import I32, I64
from taxobayes.core.batch import ReadBatch
from taxobayes.core.kernels import inline, kernel
from taxobayes.core.parallel import ordered_map
from taxobayes.core.scores import Features
from taxobayes.database.diff import Diff
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.methods.minimizer.counting import Hits
from taxobayes.taxonomy.tree import Tree, common_ancestor

_NUMBER_BITS = 24
_LAST = (1 << _NUMBER_BITS) - 1
_MOST_PAIRS = 1 << 22  # of a probe and a suspect, at a time


class Cause(NamedTuple):
    id: str
    action: str  # added, removed, replaced or relabelled


class Moved(NamedTuple):
    """A batch of probes whose labels differ, as nodes of the joint tree."""

    before: I32
    after: I32
    probes: Callable[[], ReadBatch]


class _Suspects(NamedTuple):
    nodes: I32
    numbers: I64  # among the causes
    parents: I32  # of the joint tree
    ends: I32


@inline
def _claim(
    suspects: _Suspects, which: int, source: int, target: int, shared: int, keys: int
) -> int:
    """A number that is larger for a likelier cause, and 0 for none."""
    ends, node = suspects.ends, suspects.nodes[which]
    draws = within(ends, node, target)
    if within(ends, source, target):
        # A label rises to where a rival joins it, or only part of the way to a distant one.
        meeting = common_ancestor(suspects.parents, node, source)
        draws = meeting == target or (meeting < target and 3 * shared >= 2 * keys > 0)
    tier = 2 if draws else int(within(ends, node, source))
    if not tier and not shared:
        return 0
    rank = tier + 3 * (tier > 0 and shared > 0)
    return (rank << 32 | shared) << _NUMBER_BITS | _LAST - suspects.numbers[which]  # type: ignore[no-any-return]


@kernel
def _raise_claims(
    hits: Hits, totals: I64, suspects: _Suspects, sources: I32, targets: I32, claims: I64
) -> None:
    for probe in range(claims.size):
        best, source, target = claims[probe], sources[probe], targets[probe]
        for i in range(hits.starts[probe], hits.starts[probe + 1]):
            best = max(
                best,
                _claim(suspects, hits.members[i], source, target, hits.shared[i], totals[probe]),
            )
        # A reference that shares nothing still changes the size of its class, and so its scores.
        if best >> 32 + _NUMBER_BITS <= 2:
            for which in range(suspects.nodes.size):
                best = max(best, _claim(suspects, which, source, target, 0, 0))
        claims[probe] = best


def causes_in(diff: Diff) -> list[Cause]:
    actions = dict.fromkeys(diff.added, "added") | dict.fromkeys(diff.removed, "removed")
    actions |= {id: "relabelled" for id, _, _ in diff.relabelled}
    actions |= dict.fromkeys(diff.replaced, "replaced")
    return [Cause(*it) for it in sorted(actions.items())]


class _Side:
    """The suspects as one of the two versions has them."""

    def __init__(self, snapshot: Snapshot, nodes: I32, tree: Tree, causes: Sequence[Cause]) -> None:
        numbers = {cause.id: number for number, cause in enumerate(causes)}
        of_rows = np.array([numbers.get(it.id, -1) for it in snapshot.catalogue.genomes], np.int64)
        rows = np.flatnonzero(of_rows >= 0)
        self._members = np.where(of_rows >= 0, np.cumsum(of_rows >= 0) - 1, -1)
        species = nodes[snapshot.catalogue.nodes[rows]]
        self._suspects = _Suspects(species, of_rows[rows], tree.parents, tree.ends)
        self._snapshot, self._judge = snapshot, method_of(snapshot).judge(snapshot)

    def weigh(self, moves: Sequence[Moved], claims: Sequence[I64], threads: int) -> None:
        """Raises the claims, with one shard in memory at a time."""
        for shared in self._shards(threads):
            work = ((shared, *it) for it in zip(moves, claims, strict=True))
            list(ordered_map(lambda it: self._weigh(*it), work, threads))

    def _shards(self, threads: int) -> Iterator[Sharing]:
        snapshot = self._snapshot
        for shard in range(snapshot.manifest.shards):
            if sources := numbered(snapshot, snapshot.sources_of(shard), self._members):
                yield sharing(snapshot, sources, self._suspects.nodes.size, threads)

    def _weigh(self, shared: Sharing, moved: Moved, claims: I64) -> None:
        starts, keys = self._judge.featurise(moved.probes())[:2]
        step = max(_MOST_PAIRS // self._suspects.nodes.size, 1)
        for first in range(0, claims.size, step):
            own, part = starts[first : first + step + 1], slice(first, first + step)
            hits = shared(Features(own - own[0], keys[own[0] : own[-1]]))
            labels = moved.before[part], moved.after[part]
            _raise_claims(hits, np.diff(own), self._suspects, *labels, claims[part])


def find_causes(
    versions: tuple[Snapshot, Snapshot],
    joint: JointTree,
    causes: Sequence[Cause],
    moves: Sequence[Moved],
    threads: int,
) -> list[I64]:
    """For each probe of each batch, its place in `causes`, or -1."""
    claims = [np.zeros(moved.before.size, np.int64) for moved in moves]
    if moves:
        back = [Moved(it.after, it.before, it.probes) for it in moves]
        _Side(versions[0], joint.of_before, joint.tree, causes).weigh(back, claims, threads)
        _Side(versions[1], joint.of_after, joint.tree, causes).weigh(moves, claims, threads)
    return [np.where(it > 0, _LAST - (it & _LAST), -1) for it in claims]
