"""How arguments, results and exceptions cross between Python and a kernel."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from taxobayes.core.intrinsics import load64
from taxobayes.core.kernels import kernel


class Inner(NamedTuple):
    flag: bool
    weight: float
    small: np.int16


class Outer(NamedTuple):
    first: np.uint8
    inner: Inner
    table: np.ndarray
    large: np.uint64


@kernel
def echo(outer, number):
    flag, weight, small = outer.inner
    return outer.first, flag, weight, small, outer.table.shape[1], outer.large, number


@kernel
def double(source, target):
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = 2 * source[row, column]


@kernel
def checked_half(number):
    if number % 2:
        raise ValueError("odd")
    return number // 2


@kernel
def word_at(text, index):
    return load64(text, index)


@pytest.mark.parametrize("flag", [False, True])
def test_numbers_of_every_width_keep_their_values(flag):
    inner = Inner(flag, -0.25, np.int16(-300))
    outer = Outer(np.uint8(200), inner, np.zeros((2, 7)), np.uint64(2**64 - 1))
    assert echo(outer, -(2**63)) == (200, flag, -0.25, -300, 7, 2**64 - 1, -(2**63))


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, 1::2], np.s_[:0]])
@pytest.mark.parametrize("order", "CF")
def test_arrays_of_any_layout_are_read_and_written(view, order):
    source = np.arange(24, dtype=np.int32).reshape(4, 6).copy(order)[view]
    target = np.zeros(source.shape)
    assert double(source, target) is None
    assert target.tolist() == (2 * source).tolist()


def test_read_only_array_is_never_written():
    target = np.frombuffer(bytes(8)).reshape(1, 1)
    with pytest.raises(Exception, match="setitem"):
        double(np.ones((1, 1)), target)
    assert target[0, 0] == 0


def test_exception_reaches_the_caller():
    assert checked_half(8) == 4
    with pytest.raises(ValueError, match="odd"):
        checked_half(7)


def test_bounds_are_checked_on_request():
    lines = f"from {__name__} import *", "text = np.ones(9, np.uint8)", "print(word_at(text, 1))"
    done = subprocess.run(
        [sys.executable, "-c", "\n".join([*lines, "word_at(text, 2)"])],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert int(done.stdout) == 0x0101010101010101
    assert done.stderr.splitlines()[-1].startswith("IndexError")
