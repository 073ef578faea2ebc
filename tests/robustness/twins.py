"""The formats read plainly. Each is asked only about a file that the real parser accepted."""

import re
import struct


def _id(header):
    return re.split(rb"[ \t\r\n]", header[1:].strip(b" \t\r\n"))[0]


def fastx(text):
    text = text.removeprefix(b"\xef\xbb\xbf").lstrip()
    if text.startswith(b">"):
        records = (record.partition(b"\n") for record in re.split(rb"\n(?=>)", text))
        return [(_id(head), b"".join(bases.split())) for head, _, bases in records]
    reads, lines = [], (line.removesuffix(b"\r") for line in text.split(b"\n"))
    for header in filter(None, (line.lstrip(b" \t\r") for line in lines)):
        bases = b""
        while not (line := next(lines)).startswith(b"+"):
            bases += line
        qualities = next(lines, b"")
        while len(qualities) < len(bases):
            qualities += next(lines)
        assert header.startswith(b"@") and len(qualities) == len(bases)
        reads.append((_id(header), b"".join(bases.split())))
    return reads


def bam(data):
    """The primary records' names and bases, as the sequencer gave them."""
    at = 12 + struct.unpack_from("<I", data, 4)[0]
    for _ in range(struct.unpack_from("<I", data, at - 4)[0]):
        at += 8 + struct.unpack_from("<I", data, at)[0]
    reads = []
    while at < len(data):
        size, name, operations, flag, length = struct.unpack_from("<I8xB3xHHI", data, at)
        start = at + 36 + name + 4 * operations
        codes = data[start : start + (length + 1) // 2].hex()[:length]
        letters = "=TGKCYSBAWRDMHVN" if flag & 16 else "=ACMGRSVTWYHKDBN"
        bases = "".join(letters[int(code, 16)] for code in codes)[:: -1 if flag & 16 else 1]
        if not flag & 0x900:
            reads.append((_id(b"@" + data[at + 36 : at + 35 + name]), bases.encode()))
        at += 4 + size
    return reads


def dmp(text):
    blanks, lines = bytes(range(33)), text.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    rows = ([field.strip(blanks) for field in line.split(b"\t|")] for line in lines)
    return [row for row in rows if any(row)]
