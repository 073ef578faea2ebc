"""The findings of an impact audit, and their tables."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.audit.causes import Cause
from taxobayes.audit.transitions import KINDS, common_ancestors, kinds_of, main_rank
from taxobayes.core.arrays import I32, I64, U8, Bools, starts_of
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.tables import line_of
from taxobayes.core.text import SLACK, Texts, put_text
from taxobayes.reports.cells import put_id
from taxobayes.taxonomy.tree import Tree

_NO_CAUSE = Cause("", "")


class Transition(NamedTuple):
    """The probes that went from one label to another, for one cause."""

    change: str  # one of KINDS
    from_taxid: int  # 0 for unclassified
    from_name: str
    to_taxid: int
    to_name: str
    ancestor: str  # of the two labels; empty if either is unclassified
    ancestor_rank: str  # the lowest main rank that they share, or "root"
    cause: str  # a reference's id; empty if none can be named
    cause_was: str  # added, removed, replaced or relabelled
    probes: int
    harmful: int  # how many of them count as harm


class Impact(NamedTuple):
    before: str  # version ids
    after: str
    probes: int
    classified: int  # under the earlier version
    worst: str  # for probes cut from new genomes, the genome that the next two are about
    harmed: int
    exposed: int  # the probes of which `harmed` is a share
    transitions: list[Transition]  # the most harmful first

    @property
    def share(self) -> float:
        """What `max_impact` limits."""
        return self.harmed / max(self.exposed, 1)

    @property
    def summary(self) -> str:
        whose = f"cut from {self.worst}" if self.worst else "that had a label"
        return f"{self.share:.3%} ({self.harmed:,} of {self.exposed:,} probes {whose})"


class ChangedProbes(NamedTuple):
    """Those of one batch."""

    heads: Heads
    before: I32  # nodes of the joint tree
    after: I32
    causes: I64
    harmful: Bools
    transitions: I64 = np.zeros(0, np.int64)  # each probe's place among them, once they are known


def _label(tree: Tree, node: int) -> tuple[int, str]:
    return (tree.taxa[node].taxid, tree.taxa[node].name) if node >= 0 else (0, "unclassified")


def transitions_of(
    tree: Tree, causes: Sequence[Cause], changed: Sequence[ChangedProbes]
) -> tuple[list[Transition], list[ChangedProbes]]:
    """Groups the probes, and tells each its group."""
    if not changed:
        return [], []
    before, after, cause, harmful = (np.concatenate([it[i] for it in changed]) for i in range(1, 5))
    pair = np.unique(before.astype(np.int64) << 32 | after + 1, return_inverse=True)[1]
    _, firsts, groups = np.unique(pair << 32 | cause + 1, return_index=True, return_inverse=True)
    before, after, cause = before[firsts], after[firsts], cause[firsts]
    kinds, ancestors = kinds_of(tree, before, after), common_ancestors(tree, before, after)
    probes, harms = np.bincount(groups), np.bincount(groups, harmful).astype(np.int64)
    order = np.lexsort((kinds, -probes, -harms))
    rows = np.column_stack([kinds, before, after, ancestors, cause, probes, harms])[order].tolist()
    transitions = []
    for kind, old, new, above, why, count, harm in rows:
        ancestor = (tree.taxa[above].name, main_rank(tree, above)) if above >= 0 else ("", "")
        was, now, blamed = (
            _label(tree, old),
            _label(tree, new),
            causes[why] if why >= 0 else _NO_CAUSE,
        )
        row = KINDS[kind], was[0], was[1], now[0], now[1], ancestor[0], ancestor[1]
        transitions.append(Transition(*row, blamed.id, blamed.action, count, harm))
    places = np.split(
        np.argsort(order)[groups], starts_of([it.before.size for it in changed])[1:-1]
    )
    return transitions, [it._replace(transitions=p) for it, p in zip(changed, places, strict=True)]


@kernel
def _rows(heads: Heads, endings: Texts, which: I64, out: U8) -> int:
    at = 0
    for probe in range(which.size):
        at = put_text(out, put_id(out, at, heads, probe), endings, which[probe])
    return at


def probe_table(
    transitions: Sequence[Transition], changed: Sequence[ChangedProbes]
) -> Iterator[bytes | memoryview]:
    """A row for each changed probe, in input order."""
    yield line_of("probe", *Transition._fields[:-2], "harmful").encode()
    endings = Texts.of(line_of("", *it[:-2], harm) for it in transitions for harm in ("no", "yes"))
    lengths = endings.lengths
    for batch in changed:
        which = 2 * batch.transitions + batch.harmful
        out = np.empty(batch.heads.ids.size + (lengths[which] + 1).sum() + SLACK, np.uint8)
        yield out[: _rows(batch.heads, endings, which, out)].data
