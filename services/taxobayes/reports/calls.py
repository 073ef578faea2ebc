"""Kraken's per-read output. Column 5 lists candidate species and their shared keys."""

import numpy as np

from taxobayes.core.arrays import U8
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Calls
from taxobayes.core.text import (
    NEWLINE,
    SLACK,
    SPACE,
    TAB,
    Texts,
    put_byte,
    put_number,
    put_slice,
    put_text,
)
from taxobayes.taxonomy.tree import Tree

_CLASSIFIED, _UNCLASSIFIED, _COLON, _BAR, _ZERO = b"CU:|0"
_FIELD = 12  # the most bytes that a number and its separator take


@kernel
def _rows(heads: Heads, calls: Calls, taxids: Texts, out: U8) -> int:
    """Text n + 1 is node n's taxid, and text 0 is for no call."""
    at = 0
    for read, node in enumerate(calls.nodes):
        at = put_byte(out, put_byte(out, at, _CLASSIFIED if node >= 0 else _UNCLASSIFIED), TAB)
        at = put_slice(out, at, heads.ids, heads.id_starts[read], heads.id_starts[read + 1])
        at = put_byte(out, put_text(out, put_byte(out, at, TAB), taxids, node + 1), TAB)
        for mate in range(read * heads.mates, (read + 1) * heads.mates):
            at = put_byte(out, put_number(out, at, heads.lengths[mate]), _BAR)
        out[at - 1] = TAB
        for i in range(calls.starts[read], calls.starts[read + 1]):
            at = put_byte(out, put_text(out, at, taxids, calls.species[i] + 1), _COLON)
            at = put_byte(out, put_number(out, at, calls.shared[i]), SPACE)
        if calls.starts[read] == calls.starts[read + 1]:
            at = put_byte(out, put_byte(out, put_byte(out, at, _ZERO), _COLON), _ZERO) + 1
        out[at - 1] = NEWLINE
    return at


class CallsFormat:
    header = b""

    def __init__(self, tree: Tree) -> None:
        self._taxids = Texts.of(map(str, [0, *tree.taxids.tolist()]))

    def rows(self, heads: Heads, calls: Calls) -> memoryview:
        fields = 2 * calls.nodes.size + heads.lengths.size + 2 * calls.species.size
        out = np.empty(heads.ids.size + _FIELD * fields + SLACK, np.uint8)
        return out[: _rows(heads, calls, self._taxids, out)].data
