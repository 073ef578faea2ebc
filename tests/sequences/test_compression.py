import bz2
import gzip
import io
import lzma
import os
import random
import struct
import threading

import pysam
import pytest

from taxobayes.core.errors import InputError
from taxobayes.core.reading import zstd
from taxobayes.sequences import compression
from taxobayes.sequences.compression import decompressed
from taxobayes.sequences.reads import ReadFiles, read_blocks
from tests.sequences.helpers import fastq, outcome, read, saved

READS = [(b"r%d" % i, bytes(random.Random(i).choices(b"ACGT", k=i % 90))) for i in range(600)]
TEXT = fastq(READS)
PARTS = [TEXT[at : at + 3001] for at in range(0, len(TEXT), 3001)]


def pzstd(text):
    frame = zstd.compress(text, options={zstd.CompressionParameter.checksum_flag: 1})
    return struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    for name, size in (("_STEP_BYTES", 1500), ("_MEMBER_LIMIT", 6000), ("_AHEAD_LIMIT", 3001)):
        monkeypatch.setattr(compression, name, size)


@pytest.fixture
def packers(tmp_path):
    def bgzf(text):
        with pysam.BGZFile(str(tmp_path / "member"), "wb") as file:
            file.write(text)
        return (tmp_path / "member").read_bytes()

    return {
        "bgzf": bgzf,
        "gz": gzip.compress,
        "bz2": bz2.compress,
        "xz": lzma.compress,
        "zst": pzstd,
    }


@pytest.fixture(params=["bgzf", "gz", "bz2", "xz", "zst"])
def pack(request, packers):
    return packers[request.param]


@pytest.mark.parametrize("threads", [1, 5])
def test_joined_streams_are_read_whatever_the_name(tmp_path, pack, threads):
    packed = b"".join(map(pack, [*PARTS, b"", TEXT * 2, *PARTS]))
    path = saved(tmp_path / "misnamed.xz", packed)
    assert read(path, threads=threads) == READS * 4
    assert sum(block.size for block in read_blocks(ReadFiles(path), threads=threads)) == len(packed)
    assert read(saved(path, pack(TEXT) + pack(b"")), threads=threads) == READS
    assert read(saved(path, pack(b"")), threads=threads) == []


@pytest.mark.parametrize("kind", ["bgzf", "zst"])
def test_members_are_shared_among_threads(tmp_path, packers, monkeypatch, kind):
    path = saved(tmp_path / "r", b"".join(map(packers[kind], PARTS)))
    steps, opened = [], compression._opened

    def watched(file, kind):
        steps.append(isinstance(file, io.BytesIO) and threading.current_thread())
        return opened(file, kind)

    monkeypatch.setattr(compression, "_opened", watched)
    with decompressed(path, 4) as stream:
        assert stream.readall() == TEXT
    assert len(steps) > 5 and all(steps[:5]) and threading.current_thread() not in steps


def test_bgzf_may_be_joined_to_ordinary_gzip(tmp_path, packers):
    members = b"".join(map(packers["bgzf"], PARTS))
    path = saved(tmp_path / "r", members + gzip.compress(TEXT) + members)
    assert read(path, threads=4) == READS * 3


@pytest.mark.parametrize("threads", [1, 5])
def test_damage_never_gives_other_content(tmp_path, pack, threads):
    members, rng = list(map(pack, PARTS)), random.Random(0)
    packed, second = b"".join(members), len(members[0])
    places = [*range(6, 12), *range(second, second + 20), *rng.sample(range(20, len(packed)), 40)]
    flipped = [packed[:at] + bytes([packed[at] ^ 0x55]) + packed[at + 1 :] for at in places]
    refused = 0
    for damaged in [*flipped, packed[:-3], packed[: second + 2], packed[: -len(members[-1]) // 2]]:
        try:
            with decompressed(saved(tmp_path / "r", damaged), threads) as stream:
                assert stream.readall() == TEXT
        except InputError as error:
            assert str(error).startswith(f"{tmp_path / 'r'}: ")
            refused += 1
    assert refused > 30


def test_a_damaged_later_stream_is_refused_from_a_pipe(tmp_path, pack):
    os.mkfifo(path := tmp_path / "pipe")
    one = pack(fastq(READS[:20]))
    threading.Thread(target=path.write_bytes, args=[one + b"?" + one[1:]], daemon=True).start()
    assert "the compressed data are damaged" in outcome(path, threads=4)


def test_two_mate_files_are_inflated_at_the_same_time(tmp_path, monkeypatch):
    meeting, opened = threading.Barrier(2, timeout=20), compression._opened
    monkeypatch.setattr(compression, "_opened", lambda *it: (meeting.wait(), opened(*it))[1])
    files = ReadFiles(*(saved(tmp_path / name, gzip.compress(TEXT)) for name in "12"))
    assert sum(block.parse().reads for block in read_blocks(files)) == len(READS)
