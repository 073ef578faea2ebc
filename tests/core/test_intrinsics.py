"""Each intrinsic against its plain-Python twin."""

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from taxobayes.core.intrinsics import (
    copy_bytes,
    count_ones,
    equal_mask,
    equal_tags,
    find_byte,
    leading_zeros,
    load64,
    prefetch,
    store64,
    swap_bytes,
    trailing_zeros,
)
from taxobayes.core.kernels import kernel

words = st.integers(0, 2**64 - 1)
offsets = st.integers(0, 16)
texts = st.binary(min_size=48, max_size=48)


def array_of(text):
    return np.frombuffer(bytearray(text), np.uint8)


def mask_of(items, value):
    return sum(1 << bit for bit, item in enumerate(items) if item == value)


@kernel
def bit_operations(word):
    return (
        count_ones(word),
        trailing_zeros(word),
        leading_zeros(word),
        swap_bytes(word),
    )


@kernel
def exchange(text, index, word):
    prefetch(text, index + (1 << 40))
    old = load64(text, index)
    store64(text, index, word)
    return old


@kernel
def run_copy_bytes(target, to, source, start, size):
    copy_bytes(target, to, source, start, size)


@kernel
def run_find_byte(text, value, start, end):
    return find_byte(text, value, start, end)


@kernel
def run_equal_mask(array, index, value):
    return equal_mask(array, index, value)


@kernel
def run_equal_tags(text, index, value):
    return equal_tags(text, index, value)


@given(words)
@example(0)
@example(2**63)
def test_bit_operations(word):
    bits = f"{word:064b}"
    assert bit_operations(np.uint64(word)) == (
        bits.count("1"),
        64 - len(bits.rstrip("0")),
        64 - len(bits.lstrip("0")),
        int.from_bytes(word.to_bytes(8, "little"), "big"),
    )


@given(texts, offsets, words)
def test_unaligned_load_and_store(text, index, word):
    array = array_of(text)
    old = exchange(array, index, np.uint64(word))
    assert old == int.from_bytes(text[index : index + 8], "little")
    assert array.tobytes() == text[:index] + word.to_bytes(8, "little") + text[index + 8 :]


@given(texts, offsets, texts, offsets, st.integers(0, 32))
def test_copy_bytes(target, to, source, start, size):
    array = array_of(target)
    run_copy_bytes(array, to, array_of(source), start, size)
    assert array.tobytes() == target[:to] + source[start : start + size] + target[to + size :]


@given(st.lists(st.sampled_from([0, 10, 255])), st.sampled_from([0, 10, 255]), offsets, offsets)
def test_find_byte(text, value, a, b):
    start, end = sorted(min(edge, len(text)) for edge in (a, b))
    expected = next((at for at in range(start, end) if text[at] == value), end)
    assert run_find_byte(array_of(text), value, start, end) == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32])
@given(seed=words, index=offsets)
def test_equal_mask(dtype, seed, index):
    values = np.array([0, 255, np.iinfo(dtype).max], dtype)
    array = np.random.default_rng(seed).choice(values, 80)
    for value in values.tolist():
        assert run_equal_mask(array, index, value) == mask_of(array[index : index + 64], value)


@given(words, offsets, st.sampled_from([0, 0x00FF, 0xFF00, 0xFFFF]))
def test_equal_tags(seed, index, value):
    text = np.random.default_rng(seed).choice(np.array([0, 255], np.uint8), 48)
    assert run_equal_tags(text, index, value) == mask_of(
        text[index : index + 32].view("<u2"), value
    )


def test_strided_array_is_refused():
    with pytest.raises(numba.TypingError):
        run_find_byte(np.zeros(8, np.uint8)[::2], 0, 0, 4)
