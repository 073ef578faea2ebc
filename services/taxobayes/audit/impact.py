"""Classifies probes under two versions, and accounts for every label that differs."""

import contextlib
import functools
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.audit.causes import Moved, causes_in, find_causes
from taxobayes.audit.changes import ChangedProbes, Impact, transitions_of
from taxobayes.audit.probes import Probes
from taxobayes.audit.transitions import JointTree, is_harm, kinds_of
from taxobayes.coordinator.coordinator import Coordinator
from taxobayes.coordinator.turns import Turns, fits
from taxobayes.core.arrays import I32, owners_of
from taxobayes.core.batch import ReadBatch
from taxobayes.core.parallel import ordered_map
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.core.scores import Calls, Rule
from taxobayes.core.spool import Spool
from taxobayes.database.diff import Diff
from taxobayes.database.snapshot import Snapshot
from taxobayes.sample.confidence import confident
from taxobayes.sequences.samples import Sample
from taxobayes.shard.shard import LocalShard


class Trial(NamedTuple):
    before: Snapshot
    after: Snapshot
    diff: Diff
    rule: Rule
    resources: Resources
    progress: Progress


class _Labels(NamedTuple):
    nodes: I32
    shared: I32  # the most keys that a candidate shares with the probe


def _scratch() -> Path:
    return Path(tempfile.gettempdir())


def _calls(snapshot: Snapshot, spool: Spool[ReadBatch], trial: Trial) -> Iterator[Calls]:
    rule, resources, batches = (
        trial.rule._replace(per_read=True),
        trial.resources,
        range(len(spool)),
    )
    if fits(snapshot, rule, resources):
        shards = [LocalShard(snapshot, it, resources) for it in range(snapshot.manifest.shards)]
        decide = Coordinator(snapshot, shards).decide
        yield from ordered_map(lambda it: decide(spool[it], rule), batches, resources.threads)
        return
    with contextlib.closing(Turns(snapshot, rule, resources, _scratch())) as turns:
        sample = Sample("probes", ())
        turns.take(sample, batches, lambda it: (spool[it], 0))
        turns.score(trial.progress)
        yield from ordered_map(lambda job: job.run().calls, turns.jobs(sample), resources.threads)


def _labels(snapshot: Snapshot, nodes: I32, spool: Spool[ReadBatch], trial: Trial) -> list[_Labels]:
    found = []
    for calls in _calls(snapshot, spool, trial):
        best = np.zeros_like(calls.nodes)
        np.maximum.at(best, owners_of(calls.starts), calls.shared[: calls.starts[-1]])
        called = confident(calls, snapshot.catalogue.tree.parents, trial.rule.min_confidence)
        found.append(_Labels(nodes[called.nodes], best))
        trial.progress(f"Classifying probes under {snapshot.version}", len(found), len(spool))
    return found


def _worst(
    origins: Sequence[str], harmed: Sequence[int], exposed: Sequence[int]
) -> tuple[str, int, int]:
    """The origin with the largest share of harm, and that share's two numbers."""
    harm: Counter[str] = Counter()
    whole: Counter[str] = Counter()
    for origin, some, of in zip(origins, harmed, exposed, strict=True):
        harm[origin] += some
        whole[origin] += of
    worst = max(whole, key=lambda it: harm[it] / max(whole[it], 1), default="")
    return worst, harm[worst], whole[worst]


def measure(trial: Trial, probes: Iterable[Probes]) -> tuple[Impact, list[ChangedProbes]]:
    """Only one version is in memory at a time. Meanwhile the probes wait in a temporary file."""
    joint = JointTree.of(trial.before.catalogue.tree, trial.after.catalogue.tree, trial.diff)
    causes, origins = causes_in(trial.diff), []
    spool: Spool[ReadBatch] = Spool(_scratch())
    with contextlib.closing(spool):
        for batch, origin in probes:
            spool.append(batch)
            origins.append(origin)
        old = _labels(trial.before, joint.of_before, spool, trial)
        new = _labels(trial.after, joint.of_after, spool, trial)
        masks = [was.nodes != now.nodes for was, now in zip(old, new, strict=True)]

        def chosen(batch: int) -> ReadBatch:
            return spool[batch].select(masks[batch])

        moves = {
            i: Moved(old[i].nodes[mask], new[i].nodes[mask], functools.partial(chosen, i))
            for i, mask in enumerate(masks)
            if mask.any()
        }
        trial.progress("Finding the causes", 0, 0)
        versions, threads = (trial.before, trial.after), trial.resources.threads
        found = find_causes(versions, joint, causes, list(moves.values()), threads)
        changed, harmed = [], [0] * len(origins)
        for (i, (before, after, _)), own in zip(moves.items(), found, strict=True):
            harmful = is_harm(kinds_of(joint.tree, before, after))
            if origins[i]:  # a new genome is meant to take the reads that it matches better
                harmful &= (old[i].shared >= new[i].shared)[masks[i]]
            harmed[i] = int(harmful.sum())
            changed.append(ChangedProbes(chosen(i).heads(), before, after, own, harmful))
    classified = [int((it.nodes > 0).sum()) for it in old]
    sizes = [it.nodes.size for it in old]
    exposed = [a if origin else b for origin, a, b in zip(origins, sizes, classified, strict=True)]
    transitions, changed = transitions_of(joint.tree, causes, changed)
    whole = trial.before.version, trial.after.version, sum(sizes), sum(classified)
    worst, some, of = _worst(origins, harmed, exposed)
    return Impact(*whole, worst, some, of, transitions), changed
