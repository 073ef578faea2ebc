"""Damages small files at random. Each must be read or refused alike at two block sizes."""

import gzip
import random
import sys
from pathlib import Path

from tests.sequences.helpers import fastq, outcome, saved
from tests.sequences.test_alignments import write


def main(folder):
    rng = random.Random(0)
    reads = [(b"r%d" % (i // 2), b"ACGTN" * i) for i in range(6)]
    records = [(name.decode(), 4, bases.decode()) for name, bases in reads]
    bam = gzip.decompress(write(folder / "seed.bam", records).read_bytes())
    seeds = [fastq(reads), b"".join(b">%s x\r\n%s\r\n" % read for read in reads), bam]
    refused = 0
    for _ in range(1500):
        text = bytearray(seed := rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(4 if seed is bam else 0, len(text))
            text[at : at + rng.randint(0, 3)] = rng.choices(b"\n\r@+> A\0\xfe", k=rng.randint(0, 2))
        path = saved(folder / "r", text[: rng.choice([None, rng.randrange(len(text))])])
        interleaved = rng.random() < 0.5
        whole = outcome(path, interleaved=interleaved)
        cut = outcome(path, interleaved=interleaved, block_bytes=rng.randint(1, 60))
        assert whole == cut, (path.read_bytes(), whole, cut)
        refused += isinstance(whole, str)
    assert 100 < refused < 1400


if __name__ == "__main__":
    main(Path(sys.argv[1]))
