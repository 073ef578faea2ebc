"""Taxa by samples, and the Bray-Curtis distances between the samples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I64, Array, owners_of, starts_of
from taxobayes.core.kernels import kernel
from taxobayes.core.tables import as_text, line_of
from taxobayes.reports.profile import Profile
from taxobayes.taxonomy.tree import Tree


class Matrix(NamedTuple):
    """Sparse: the entries of sample i lie from starts[i] up to starts[i + 1]."""

    nodes: I64  # a row for each taxon that some sample has, in lineage order
    starts: I64
    rows: I64
    reads: I64
    shares: F64

    @classmethod
    def of(cls, tree: Tree, profiles: Sequence[Profile]) -> "Matrix":
        present = [[row for row in it.rows if row.reads] for it in profiles]
        entries = [row for rows in present for row in rows]
        nodes = np.array([tree.nodes[row.taxid] for row in entries], np.int64)
        nodes, rows = np.unique(nodes, return_inverse=True)
        reads = np.array([row.reads for row in entries], np.int64)
        shares = np.array([row.share for row in entries], np.float64)
        return cls(nodes, starts_of(list(map(len, present))), rows, reads, shares)


@kernel
def _bray_curtis(matrix: Matrix, spread: F64, distances: F64) -> None:
    """`spread` is a zero for each row. Shares sum to 1, so the distance is 1 less the overlap."""
    starts, rows, shares = matrix.starts, matrix.rows, matrix.shares
    for one in range(len(distances)):
        for entry in range(starts[one], starts[one + 1]):
            spread[rows[entry]] = shares[entry]
        for other in range(one):
            overlap = 0.0
            for entry in range(starts[other], starts[other + 1]):
                overlap += min(spread[rows[entry]], shares[entry])
            both_empty = starts[one] == starts[one + 1] and starts[other] == starts[other + 1]
            distance = 0.0 if both_empty else max(1 - overlap, 0.0)
            distances[one, other] = distances[other, one] = distance
        for entry in range(starts[one], starts[one + 1]):
            spread[rows[entry]] = 0


def bray_curtis(matrix: Matrix) -> F64:
    distances = np.zeros((matrix.starts.size - 1,) * 2)
    _bray_curtis(matrix, np.zeros(matrix.nodes.size), distances)
    return distances


def taxon_table(tree: Tree, names: Sequence[str], matrix: Matrix, values: Array) -> Iterator[str]:
    """`values` is the matrix's reads or its shares."""
    yield line_of("taxid", "name", *names)
    order = np.argsort(matrix.rows, kind="stable")
    ends = starts_of(np.bincount(matrix.rows)).tolist()
    samples, values = owners_of(matrix.starts)[order], values[order]
    spell = "{:.6g}".format if values.dtype.kind == "f" else str
    for node, start, end in zip(matrix.nodes.tolist(), ends, ends[1:], strict=False):
        cells = ["0"] * len(names)
        for sample, value in zip(
            samples[start:end].tolist(), values[start:end].tolist(), strict=True
        ):
            cells[sample] = spell(value)
        taxon = tree.taxa[node]
        yield "\t".join([str(taxon.taxid), as_text(taxon.name), *cells]) + "\n"


def distance_table(names: Sequence[str], distances: F64) -> Iterator[str]:
    yield line_of("", *names)
    numbers = "\t%.6f" * len(names) + "\n"
    for name, row in zip(names, distances, strict=True):
        yield as_text(name) + numbers % tuple(row.tolist())


def sample_table(profiles: Sequence[Profile]) -> Iterator[str]:
    totals = ("reads", "classified", "unclassified")
    yield line_of("sample", *totals, "reads_in_table", "database_version", "settings")
    for it in profiles:
        listed = sum(row.reads for row in it.rows)
        yield line_of(
            it.name, *map(it.record["totals"].get, totals), listed, it.version, it.settings
        )
