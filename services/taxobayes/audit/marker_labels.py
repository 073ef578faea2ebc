"""Judges the labels of marker genes by what the model of all the others calls each one."""

import numpy as np

from taxobayes.audit.judgements import (
    CONFIRMED,
    MISLABELLED,
    OUTLIER,
    UNCONFIRMED,
    Judgements,
    kin_of,
)
from taxobayes.audit.limits import check_memory
from taxobayes.audit.transitions import common_ancestors
from taxobayes.core.arrays import I32, I64, owners_of
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Calls
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method_of
from taxobayes.methods.rdp.leave_one_out import LeaveOneOut
from taxobayes.methods.rdp.search import TRIALS
from taxobayes.taxonomy.tree import Tree

_SEQUENCES_A_STEP = 128


def _judged(calls: Calls, nodes: I32, sizes: I64, kin: I32, tree: Tree, bar: float) -> Judgements:
    """The call's candidates are its lineage from the root down, with the trials that each won."""
    owners, met = owners_of(calls.starts), common_ancestors(tree, calls.nodes, kin)
    agrees = met == kin
    support, rival_support = np.zeros((2, nodes.size))
    at_kin = calls.species == kin[owners]
    support[owners[at_kin]] = calls.shared[at_kin] / TRIALS
    # The first taxon by which the call leaves the label's lineage:
    fork = (tree.parents[calls.species] == met[owners]) & (calls.species > 0) & ~agrees[owners]
    rival_support[owners[fork]] = calls.shared[fork] / TRIALS
    # A class of one or two is too thin to hold a sequence against the taxon next door.
    thin, sure = (sizes <= 2) & (met == tree.parents[kin]), rival_support >= bar
    cases = [sure & ~thin, sure, (kin != nodes) | (calls.nodes < 0), ~agrees, support >= bar]
    choices = [MISLABELLED, OUTLIER, UNCONFIRMED, OUTLIER, CONFIRMED]
    verdicts = np.select(cases, choices, UNCONFIRMED)
    rivals = np.where(agrees, -1, calls.nodes)
    return Judgements(verdicts.astype(np.int32), kin, support, rivals, rival_support)


def check_markers(snapshot: Snapshot, resources: Resources, progress: Progress) -> Judgements:
    tree, nodes, rule = snapshot.catalogue.tree, snapshot.catalogue.nodes, method_of(snapshot).rule
    threads = resources.threads
    check_memory(LeaveOneOut.memory(snapshot), resources)
    model, kin = LeaveOneOut(snapshot, threads), kin_of(tree, nodes, np.ones(nodes.size, np.bool_))
    sizes = np.bincount(nodes)[nodes]

    def step(first: int) -> Judgements:
        progress("Leaving out each sequence", first, nodes.size)
        part = slice(first, first + _SEQUENCES_A_STEP)
        calls = model.calls(range(nodes.size)[part], rule)
        return _judged(calls, nodes[part], sizes[part], kin[part], tree, rule.min_confidence)

    parts = list(ordered_map(step, range(0, nodes.size, _SEQUENCES_A_STEP), threads))
    return Judgements._make(map(np.concatenate, zip(*parts, strict=True)))
