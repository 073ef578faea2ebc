"""CAMI's taxonomic binning, which AMBER reads: a row for each classified read."""

from collections.abc import Iterable, Iterator

import numpy as np

from taxobayes.core.arrays import I32, U8
from taxobayes.core.batch import Heads
from taxobayes.core.kernels import kernel
from taxobayes.core.scores import Called
from taxobayes.core.text import SLACK, Texts, put_byte, put_text
from taxobayes.reports.cami import sample_line
from taxobayes.taxonomy.tree import Tree

_HASH, _AT, _QUOTE = b'#@"'
_ESCAPES = Texts.of(f"%{byte:02X}" for byte in range(128))


@kernel
def _rows(heads: Heads, nodes: I32, endings: Texts, escapes: Texts, out: U8) -> int:
    """Escapes what would begin a comment, a header or a quoted cell."""
    at = 0
    for read, node in enumerate(nodes):
        if node >= 0:
            start = heads.id_starts[read]
            for i in range(start, heads.id_starts[read + 1]):
                byte = heads.ids[i]
                if byte == _HASH or (i == start and byte in (_AT, _QUOTE)):
                    at = put_text(out, at, escapes, np.int64(byte))  # type: ignore[arg-type]
                else:
                    at = put_byte(out, at, byte)
            at = put_text(out, at, endings, node)
    return at


def cami_binning(
    sample: str, tree: Tree, classified: int, batches: Iterable[Called]
) -> Iterator[bytes | memoryview]:
    endings = Texts.of(f"\t{taxid}\n" for taxid in tree.taxids.tolist())
    longest = int(endings.lengths.max())

    def rows(heads: Heads, nodes: I32) -> memoryview:
        out = np.empty(3 * heads.ids.size + longest * nodes.size + SLACK, np.uint8)
        return out[: _rows(heads, nodes, endings, _ESCAPES, out)].data

    yield f"@Version:0.9.0\n{sample_line(sample)}@@SEQUENCEID\tTAXID\n".encode()
    for heads, calls in batches:
        if classified:
            yield rows(heads, calls.nodes)
        elif calls.nodes.size:
            # AMBER refuses a file without rows. A read at the root counts at no rank.
            yield rows(heads, np.zeros(1, np.int32))
            return
