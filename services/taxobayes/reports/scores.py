"""The table behind `--all-scores`: a row for each read, and a column for each species' taxid."""

import numpy as np

from taxobayes.core.arrays import F64, I32, U8
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.core.text import NEWLINE, SLACK, TAB, put_byte, put_decimal
from taxobayes.database.catalogue import Catalogue
from taxobayes.reports.cells import put_id

_PLACES = 6


@kernel
def _rows(heads: Heads, totals: I32, scores: F64, out: U8) -> int:
    at = 0
    for read, total in enumerate(totals):
        at = put_id(out, at, heads, read)
        for score in scores[read]:
            at = put_byte(out, at, TAB)
            if total:
                at = put_decimal(out, at, score, _PLACES)
        at = put_byte(out, at, NEWLINE)
    return at


class ScoresFormat:
    def __init__(self, catalogue: Catalogue) -> None:
        self._taxids = catalogue.tree.taxids[np.unique(catalogue.nodes)].tolist()
        self.header = ("\t".join(map(str, ["read", *self._taxids])) + "\n").encode()

    def rows(self, heads: Heads, calls: Calls) -> memoryview:
        scores = calls.all_scores.reshape(calls.nodes.size, len(self._taxids))
        cell = len(f"\t-{np.abs(scores).max(initial=0) + 1:.{_PLACES}f}")
        out = np.empty(heads.ids.size + 2 * len(scores) + cell * scores.size + SLACK, np.uint8)
        return out[: _rows(heads, calls.totals, scores, out)].data
