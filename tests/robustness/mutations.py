"""Seeded damage of the kinds that disks, transfers, editors and spreadsheets do."""

import re

_SIGNS = [bytes([it]) for it in b"\n\r\t ,;|\"'#@>+*_/.0123456789AN\0\xff"]
_SIGNS += [b"\r\n", b"\t|\t", b"__", b"\xef\xbb\xbf", "é".encode(), "\u2028".encode()]
_VALUES = [b"", b"0", b"1", b"-1", b"1e9", b"NA", b"null", b"[]", b"{}", b"Infinity", b"#REF!"]
_VALUES += [b"2147483647", b"2147483648", b"9" * 20, b"9" * 5000, "²".encode(), "٣".encode()]
_INTEGERS = [(it % 2**32).to_bytes(4, "little") for it in (0, 1, 32, 255, 2**16, 2**31, -1, -4)]


def _once(rng, data):
    at, lines = rng.randrange(len(data)), data.splitlines(keepends=True)
    how = rng.randrange(10)
    if how == 0:
        return data[:at]
    if how == 1:
        return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
    if how == 2:
        return data[:at] + data[at + rng.randint(1, 12) :]
    if how == 3:
        return data[:at] + rng.choice(_INTEGERS) + data[at + 4 :]
    if how == 4:
        lines[(line := rng.randrange(len(lines))) : line + 1] = rng.choices(lines, k=at % 3)
        return b"".join(lines)
    if how in (5, 6) and (words := list(re.finditer(rb"[\w.]+", data))):
        word, new = rng.choice(words), rng.choice(_VALUES) if how == 5 else rng.choice(words)[0]
        return data[: word.start()] + new + data[word.end() :]
    return data[:at] + rng.choice(_SIGNS) * rng.choice([1, 1, 1, 2, 70]) + data[at + how % 2 :]


def damaged(rng, data):
    """Other bytes than `data`."""
    spoilt = data
    while spoilt == data:
        for _ in range(rng.choice([1, 1, 2, 3])):
            spoilt = spoilt and _once(rng, spoilt)
    return spoilt
