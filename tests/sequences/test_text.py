import bz2
import gzip
import lzma
import os
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes.core.errors import InputError
from taxobayes.sequences import chunks
from taxobayes.sequences.fastx import TextCutter
from taxobayes.sequences.genomes import read_genome, read_small_genomes
from taxobayes.sequences.reads import ReadFiles, check_readable, read_blocks
from tests.sequences.helpers import fastq, outcome, pieces, read, rows, saved

names = st.text("ab1#é@>+", min_size=1, max_size=80).map(str.encode)
sequences = st.text("ACGTNacguRY", max_size=90).map(str.encode)
MANY = [(b"r%d" % i, b"ACGT" * (i % 40)) for i in range(3000)]


@st.composite
def records(draw, reads, kind):
    """Each read as text, in any of the ways that the formats allow."""
    end, width = draw(st.sampled_from([b"\n", b"\r\n"])), draw(st.sampled_from([1, 7, 1000]))

    def wrapped(line):
        return [line[at : at + width] for at in range(0, len(line), width)] or [b""]

    texts = []
    for name, bases in reads:
        lines = [kind + name + draw(st.sampled_from([b"", b" x y", b"\tRG:Z:a"])), *wrapped(bases)]
        if kind == b"@":
            quality = draw(st.sampled_from([b"@", b"+", b"I"])) * len(bases)
            lines += [draw(st.sampled_from([b"+", b"+" + name])), *wrapped(quality)]
        texts.append(end.join(lines) + end * draw(st.integers(1, 2)))
    return texts


kinds, block_sizes = st.sampled_from([b"@", b">"]), st.integers(1, 400)


@given(st.data(), st.lists(st.tuples(names, sequences), max_size=8), kinds, block_sizes)
def test_single_reads_come_back(tmp_path, data, reads, kind, size):
    texts = data.draw(records(reads, kind))
    path = saved(
        tmp_path / "r", b"".join(texts).removesuffix(data.draw(st.sampled_from([b"", b"\n"])))
    )
    assert read(path, block_bytes=size) == reads
    blocks = read_blocks(ReadFiles(path), size)
    kept = [text for block in blocks for text in pieces(*block.records()[0])]
    assert [text.rstrip() for text in kept] == [text.rstrip() for text in texts]


@given(st.data(), st.lists(st.tuples(names, sequences, sequences), max_size=8), kinds, block_sizes)
def test_pairs_come_back(tmp_path, data, pairs, kind, size):
    ones = data.draw(records([(name + b"/1", one) for name, one, _ in pairs], kind))
    twos = data.draw(records([(name + b"/2", two) for name, _, two in pairs], kind))
    paths = saved(tmp_path / "1", b"".join(ones)), saved(tmp_path / "2", b"".join(twos))
    assert read(*paths, block_bytes=size) == pairs
    both = saved(tmp_path / "both", b"".join(map(bytes.__add__, ones, twos)))
    assert read(both, interleaved=True, block_bytes=size) == pairs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"@a/1\nAC\n+\nII", [(b"a/1", b"AC")]),
        (b"\xef\xbb\xbf\n\n> a b\nAC GT \n\nAC\n>c", [(b"a", b"ACGTAC"), (b"c", b"")]),
        (b">a\nACGTACGTACGTE\n", [(b"a", b"ACGTACGTACGTE")]),
        (b" \n\n", []),
    ],
)
def test_untidy_text_is_read(tmp_path, text, expected):
    assert read(saved(tmp_path / "r", text)) == expected


@pytest.mark.parametrize("size", [1, 9, 4096])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"@a\nA\n+\nI\nb\nA\n+\nI\n", "record 2: it does not begin with '@'"),
        (b"@a\nA\n+\nI\n@b\nA\n@c\nA\n+\nI\n", "record 2: no '+' line"),
        (b"@a\nA\n+\nII\n", "record 1: it has 1 bases but 2 quality values"),
        (b"@a\nAC\n+\nI", "record 1: the file ends inside"),
        (b"@a\nA1\n+\nII\n@b\nA\n", "record 1: the sequence of 'a' holds '1'"),
        (b">a\nA\n>b\nAC>c\nA\n", "record 2: the sequence of 'b' holds '>'"),
        (b">a\nMFVFLVLLPL\n", "record 1: the sequence of 'a' looks like protein"),
        (b">a\rACGT\r>b\rACGT\r", "its lines end in a lone carriage return"),
        (">a\nA\n".encode("utf-16"), "the text is UTF-16"),
    ],
)
def test_faults_are_named_whatever_the_block_size(tmp_path, text, message, size):
    path = saved(tmp_path / "r", text)
    assert outcome(path, block_bytes=size).startswith(f"{path}: {message}")


def test_mates_that_do_not_match(tmp_path):
    one = saved(tmp_path / "1", fastq(MANY[:3]))
    assert "record 1: 'r1' is not the mate of 'r0'" in outcome(
        one, saved(tmp_path / "2", fastq(MANY[1:4]))
    )
    assert "2: ended after 2 reads" in outcome(one, saved(tmp_path / "2", fastq(MANY[:2])))
    assert "same file" in outcome(one, one)
    odd = saved(tmp_path / "odd", fastq(MANY[:1] * 3))
    assert "record 3: the file ends before this read's mate" in outcome(odd, interleaved=True)


def test_mates_numbered_with_a_dot(tmp_path):
    def named(name, ids):
        return saved(tmp_path / name, fastq((id, b"A") for id in ids.split()))

    ones, twos = named("1", b"S.1.1 S.2.1 S.1 S.2"), named("2", b"S.1.2 S.2.2 S.1 S.2")
    assert [row[0] for row in read(ones, twos)] == [b"S.1", b"S.2", b"S.1", b"S.2"]
    assert read(named("both", b"S.9.1 S.9.2"), interleaved=True) == [(b"S.9", b"A", b"A")]
    assert "is not the mate" in outcome(named("1", b"S.1.1"), named("2", b"S.2.2"))
    assert "record 4" in outcome(named("single", b"S.1 S.2 S.3 S.4"), interleaved=True)


def test_unreadable_paths(tmp_path):
    assert "No such file" in outcome(tmp_path / "absent")
    assert "it is a folder" in outcome(tmp_path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_standard_input(pack):
    program = (
        "from tests.sequences.helpers import *; import pathlib; print(len(read(pathlib.Path('-'))))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], input=pack(fastq(MANY)))
    assert int(output) == len(MANY)


def test_one_writer_of_two_pipes_does_not_stall(tmp_path):
    paths = tmp_path / "1", tmp_path / "2"
    for path in paths:
        os.mkfifo(path)
    check_readable(ReadFiles(*paths))  # returns though nothing writes yet
    pairs = [(b"r%d" % i, b"A" * 28, b"C" * 150) for i in range(20_000)]

    def write():
        with paths[1].open("wb") as second, paths[0].open("wb") as first:
            for name, one, two in pairs:
                first.write(fastq([(name, one)]))
                second.write(fastq([(name, two)]))

    threading.Thread(target=write, daemon=True).start()
    assert read(*paths, block_bytes=1 << 19) == pairs


def test_blocks_stay_valid_while_later_ones_are_read(tmp_path):
    blocks = list(read_blocks(ReadFiles(saved(tmp_path / "r", fastq(MANY))), 1000))
    assert [row for block in blocks for row in rows(block.parse())] == MANY


def test_record_over_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "RECORD_LIMIT", 1000)
    path = saved(tmp_path / "r", b">a\nA\n>b\n" + b"A" * 2000)
    assert "record 2: it is over the limit of 1,000 bytes" in outcome(path, block_bytes=64)


def test_genomes_keep_headers_and_spans_choose_records(tmp_path):
    path = saved(tmp_path / "g", b">a one\r\nAC\r\nGT\r\n>b\nCC\n>c two\nGG")

    def genome(*spans):
        return [row for batch in read_genome(path, spans, 5) for row in rows(batch)]

    assert genome() == [(b"a one", b"ACGT"), (b"b", b"CC"), (b"c two", b"GG")]
    assert genome((22, 31), (0, 16)) == [(b"c two", b"GG"), (b"a one", b"ACGT")]
    with pytest.raises(InputError, match="shorter"):
        genome((22, 99))


def test_small_genomes_read_together_equal_those_read_alone(tmp_path):
    tidy = [b">a x\nAC\nGT", b">b\r\nC C\r\n>c\r\n\r\n", gzip.compress(b">d\nT\n") * 2, b">e\n"]
    untidy = [b"", b"\xef\xbb\xbf>a\nA\n", b">a\rA\r", bz2.compress(b">a\nA\n"), b"AC\n>a\nA\n"]
    texts = [text for pair in zip(untidy, [*tidy, b">f\nA\n>g\nC"], strict=True) for text in pair]
    sources = [(saved(tmp_path / str(i), text), ()) for i, text in enumerate(texts)]
    sources[-1] = sources[-1][0], [(5, 9), (0, 5)]
    batches = read_small_genomes(sources)
    assert batches[::2] == [None] * len(untidy)
    for batch, source in zip(batches[1::2], sources[1::2], strict=True):
        assert rows(batch) == [row for alone in read_genome(*source) for row in rows(alone)]
    assert read_small_genomes(sources[:1]) == [None]


def test_the_quick_framing_of_fastq_agrees_with_the_thorough():
    """The quick one leaves the last 64 bytes alone, so it sees only the longer text."""
    rng, refused = random.Random(0), 0
    lines = [b"", b"\r", b"AC", b"AC\r", b"A", b"ACG", b"+", b"+x", b"@a", b"+I", b"II"]
    for _ in range(3000):
        record = [
            it if rng.random() < 0.7 else rng.choice(lines) for it in (b"@a", b"AC", b"+", b"II")
        ]
        text = b"\n".join([*record, b"@b", b"A", b"+", b"I", b""])
        cuts = [
            TextCutter("r", fastq=True)(
                np.frombuffer(bytearray(text + b" " * spaces), np.uint8), False
            )
            for spaces in (1, 200)
        ]
        assert cuts[0].frames.tolist() == cuts[1].frames.tolist(), text
        assert str(cuts[0].fault) == str(cuts[1].fault), text
        refused += cuts[0].fault is not None
    assert 300 < refused < 2700
