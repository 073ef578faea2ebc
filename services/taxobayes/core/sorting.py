"""Sorting inside kernels, where a read has one or two items as a rule and thousands at worst."""

from taxobayes.core.arrays import F64, I64
from taxobayes.core.kernels import inline


@inline
def sort_falling(values: F64, items: I64, count: int) -> None:
    """Shell sort of the first `count` values, largest first, with their items alongside."""
    gap = 1
    while gap * 9 < count:
        gap = gap * 3 + 1
    while gap:
        for i in range(gap, count):
            value, item = values[i], items[i]
            while i >= gap and values[i - gap] < value:
                values[i], items[i] = values[i - gap], items[i - gap]
                i -= gap
            values[i], items[i] = value, item
        gap //= 3
