"""What a boundary audit finds about the three claims of Muralidharan, Fox and Pop 2024.

Additions from one pair of references are alike, so each test counts a pair or a class once.
"""

import math
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

import numpy as np

from taxobayes.audit.boundary import BoundaryAudit, Effect
from taxobayes.core.arrays import F64

NEAR, FAR = 2, 8  # edits from the boundary: at most, and at least
_SIGNIFICANT = 0.05
_SHUFFLES = 9999


class Finding(NamedTuple):
    claim: str
    verdict: str  # supported, contradicted, not shown or not tested
    evidence: str


def _verdict(direction: float, p: float) -> str:
    return "not shown" if p > _SIGNIFICANT else "supported" if direction > 0 else "contradicted"


def _nearness(audit: BoundaryAudit) -> tuple[str, str]:
    """A two-sided sign test, within each pair and label."""
    pairs = {row.path: (row.first, row.second) for row in audit.paths}
    sides = defaultdict[tuple[tuple[str, str], str], list[Effect]](list)
    for effect in audit.effects:
        sides[pairs[effect.path], effect.label].append(effect)
    compared = defaultdict(list)
    for (pair, _), effects in sides.items():
        near = [it.changed for it in effects if it.distance <= NEAR]
        if far := [it.changed for it in effects if it.distance >= FAR]:
            compared[pair].append((fmean(near), fmean(far)))
    if not compared:
        return "not tested", f"no sequence is {FAR} edits from a boundary"
    means = np.array([np.mean(each, axis=0) for each in compared.values()])
    more, fewer = (int(np.sum(np.sign(means @ [1, -1]) == sign)) for sign in (1, -1))
    tail = sum(math.comb(more + fewer, k) for k in range(min(more, fewer) + 1))
    p = min(2 * tail / 2 ** (more + fewer), 1)
    return _verdict(more - fewer, p), (
        f"an addition within {NEAR} edits relabels {means[:, 0].mean():.2f} probes on average, and "
        f"one {FAR} or more away {means[:, 1].mean():.2f}; near is worse for {more} of "
        f"{len(means)} pairs, and far for {fewer} (sign test, p = {p:.2g})"
    )


def _standard_ranks(values: F64) -> F64:
    """Ties share their mean rank. The dot product of two results is Spearman's coefficient."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[which] - values.size / 2
    standard: F64 = ranks / (np.linalg.norm(ranks) or 1)
    return standard


def _support(audit: BoundaryAudit) -> tuple[str, str]:
    """A two-sided permutation test over the classes, of their additions near a boundary."""
    classes = defaultdict(list)
    for effect in audit.effects:
        if effect.distance <= NEAR:
            classes[effect.label, effect.class_size].append(effect.changed)
    sizes = np.array([size for _, size in classes], np.float64)
    if sizes.min() == sizes.max():
        return "not tested", "the classes all have one size"
    means = np.array([*map(fmean, classes.values())])
    x, y, rng = _standard_ranks(sizes), _standard_ranks(means), np.random.default_rng(0)
    as_large = sum(abs(rng.permutation(x) @ y) >= abs(x @ y) - 1e-9 for _ in range(_SHUFFLES))
    p, middle = (as_large + 1) / (_SHUFFLES + 1), min(np.median(sizes), sizes.max() - 1) // 1
    return _verdict(-float(x @ y), p), (
        f"an addition near a boundary relabels {means[sizes <= middle].mean():.2f} probes on "
        f"average for a class of up to {middle:.0f} sequences, and "
        f"{means[sizes > middle].mean():.2f} for a larger one (Spearman's coefficient "
        f"{x @ y:.2f} over {sizes.size} classes, p = {p:.2g})"
    )


def _reach(audit: BoundaryAudit) -> tuple[str, str]:
    counts = [it.across_phyla for it in audit.effects if it.across_phyla]
    return "supported" if counts else "not shown", (
        f"{len(counts):,} of {len(audit.effects):,} additions move a probe to another phylum; "
        f"the most that one moves is {max(counts, default=0):,}"
    )


def findings(audit: BoundaryAudit) -> list[Finding]:
    return [
        Finding("impact rises near a boundary", *_nearness(audit)),
        Finding("impact falls with class support", *_support(audit)),
        Finding("impact can cross phyla", *_reach(audit)),
    ]
