from itertools import pairwise

from taxobayes.core.errors import InputError
from taxobayes.sequences.reads import ReadFiles, check_readable, read_blocks


def pieces(text, starts):
    assert starts[0] == 0 and starts[-1] == text.size
    return [text[start:end].tobytes() for start, end in pairwise(starts)]


def rows(batch):
    """(id, sequence, ...) for each read."""
    sequences = pieces(batch.bases, batch.starts)
    mates = (sequences[mate :: batch.mates] for mate in range(batch.mates))
    return list(zip(pieces(batch.ids, batch.id_starts), *mates, strict=True))


def read(*paths, interleaved=False, block_bytes=1 << 16, threads=1):
    files = ReadFiles(*paths, interleaved=interleaved)
    check_readable(files)
    blocks = read_blocks(files, block_bytes, threads)
    return [row for block in blocks for row in rows(block.parse())]


def outcome(*paths, **options):
    """The reads, or the message that refuses them."""
    try:
        return read(*paths, **options)
    except InputError as error:
        return str(error)


def fastq(reads):
    return b"".join(b"@%s\n%s\n+\n%s\n" % (name, bases, b"I" * len(bases)) for name, bases in reads)


def saved(path, content):
    path.write_bytes(content)
    return path
