import gzip
import http.server
import random
import threading

import pysam
import pytest

from taxobayes.sequences import alignments, collation
from taxobayes.sequences.reads import ReadFiles, read_blocks
from tests.sequences.helpers import outcome, read, saved

MODES = {"sam": "w", "bam": "wb", "cram": "wc"}
REFERENCE = "".join(random.Random(0).choices("ACGT", k=500))


def write(path, records, order="unsorted", reference=None, **contig):
    """Records are (name, flag, bases as stored)."""
    header = {"HD": {"VN": "1.6", "SO": order}, "SQ": [{"SN": "c", "LN": 500, **contig}]}
    options = {"reference_filename": str(reference)} if reference else {}
    if path.suffix == ".cram" and not reference:
        options = {"format_options": [b"no_ref=1"]}
    with pysam.AlignmentFile(path, MODES[path.suffix[1:]], header=header, **options) as file:
        for at, (name, flag, bases) in enumerate(records):
            record = pysam.AlignedSegment(file.header)
            record.query_name, record.flag, record.query_sequence = name, flag, bases
            record.query_qualities = [i % 40 for i in range(len(bases))]
            if not flag & 4:
                record.reference_id, record.reference_start = 0, at
                record.cigarstring = f"{len(bases)}M"
            file.write(record)
    return path


@pytest.mark.parametrize("kind", MODES)
def test_reads_and_records_equal_pysam(tmp_path, kind):
    rng = random.Random(1)
    records = [
        (f"r{i // 2}", rng.choice([0, 16, 4, 256, 2064]), "".join(rng.choices("ACGTN", k=i + 1)))
        for i in range(60)
    ]
    path = write(tmp_path / f"r.{kind}", records)
    with pysam.AlignmentFile(path) as file:
        twin = [
            (r.query_name, r.get_forward_sequence(), r.get_forward_qualities())
            for r in file
            if not r.is_secondary and not r.is_supplementary
        ]
    assert read(path, block_bytes=70) == [
        (name.encode(), bases.encode()) for name, bases, _ in twin
    ]
    text = b"".join(block.records()[0][0].tobytes() for block in read_blocks(ReadFiles(path)))
    assert text.decode() == "".join(
        f"@{name}\n{bases}\n+\n{pysam.qualities_to_qualitystring(q)}\n" for name, bases, q in twin
    )


def test_ambiguous_bases_are_complemented(tmp_path):
    path = write(tmp_path / "r.bam", [("a", 16, "ACMGRSVTWYHKDBN")])
    assert read(path) == [(b"a", b"NVHMDRWABSYCKGT")]


@pytest.mark.parametrize("size", [1, 100, 4096])
def test_lone_reads_get_an_empty_mate(tmp_path, size):
    records = [("a", 129, "CC"), ("a", 2113, "T"), ("a", 81, "AAC"), ("b", 65, "G"), ("c", 4, "T")]
    path = write(tmp_path / "r.bam", [*records, ("d", 129, "A")])
    expected = [(b"a", b"GTT", b"CC"), (b"b", b"G", b""), (b"c", b"T", b""), (b"d", b"", b"A")]
    assert read(path, block_bytes=size) == expected


@pytest.mark.parametrize(
    ("kind", "order"), [("bam", "coordinate"), ("bam", "unknown"), ("cram", "coordinate")]
)
def test_mates_that_lie_apart_are_joined(tmp_path, kind, order):
    records = [
        (f"r{i}", flag, base * (i + 1)) for flag, base in ((65, "A"), (145, "C")) for i in range(50)
    ]
    got = read(write(tmp_path / f"r.{kind}", records, order))
    assert sorted(got) == sorted((b"r%d" % i, b"A" * (i + 1), b"G" * (i + 1)) for i in range(50))


def test_pairs_after_many_single_reads_are_not_counted_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(alignments, "SURVEY_BYTES", 100)
    records = [(f"s{i}", 4, "A") for i in range(9)] + [("p", 77, "C"), ("p", 141, "G")]
    path = write(tmp_path / "r.bam", records)
    assert "record 10: it is paired" in outcome(path)
    assert read(path, interleaved=True)[-1] == (b"p", b"C", b"G")


@pytest.mark.parametrize(
    ("kind", "lost"), [("bam", 28), ("bam", 40), ("cram", 38), ("cram", 60), ("sam", 5)]
)
def test_truncation_is_refused(tmp_path, kind, lost):
    path = write(tmp_path / f"r.{kind}", [(f"r{i}", 0, "ACGTACGT") for i in range(20)])
    assert outcome(saved(path, path.read_bytes()[:-lost]), threads=4).startswith(f"{path}: ")


@pytest.mark.parametrize("kind", ["bam", "cram"])
def test_files_joined_end_to_end_are_refused(tmp_path, kind):
    path = write(tmp_path / f"r.{kind}", [("a", 4, "ACGT")])
    assert outcome(saved(path, path.read_bytes() * 2), threads=4).startswith(f"{path}: ")


def test_aligned_sam_needs_its_header(tmp_path):
    path = saved(tmp_path / "r", b"a\t0\tc\t1\t0\t3M\t*\t0\t0\tACG\t*\n")
    assert "samtools view -h" in outcome(path)


@pytest.mark.parametrize("kind", MODES)
def test_no_records(tmp_path, kind):
    assert read(write(tmp_path / f"r.{kind}", [])) == []


def test_compressed_sam_without_a_header(tmp_path):
    path = saved(tmp_path / "r", gzip.compress(b"a\t4\t*\t0\t0\t*\t*\t0\t0\tACG\t*\n"))
    assert read(path) == [(b"a", b"ACG")]


@pytest.mark.parametrize("spelling", ["http://", "http:/", "file:http://", "file://http://"])
def test_cram_takes_a_local_reference_and_never_fetches_one(tmp_path, monkeypatch, spelling):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            monkeypatch.setenv("REF_PATH", f"{url}/%s")
            reference = saved(tmp_path / "c.fa", f">c\n{REFERENCE}\n".encode())
            path = write(tmp_path / "r.cram", [("a", 0, REFERENCE[:50])], reference=reference)
            assert read(path) == [(b"a", REFERENCE[:50].encode())]
            with pysam.AlignmentFile(path) as file:
                header = str(file.header).replace(str(reference), f"{url}/c.fa")
            assert url in header
            header = header.replace("http://", spelling)
            reference.unlink()
            pysam.samtools.reheader(
                "-i", "-P", str(saved(tmp_path / "h", header.encode())), str(path)
            )
            assert "never downloaded" in outcome(path)
        finally:
            server.shutdown()
    assert requests == []


@pytest.mark.parametrize("in_memory", [16, 1 << 20])
def test_mates_that_separate_late_are_refused(tmp_path, monkeypatch, in_memory):
    monkeypatch.setattr(alignments, "SURVEY_BYTES", 400)
    monkeypatch.setattr(alignments, "_LONE_BYTES", in_memory)
    together = [(f"p{i}", flag, "A") for i in range(20) for flag in (77, 141)]
    firsts, seconds = ([(f"q{i}", flag, "C") for i in range(9)] for flag in (77, 141))
    path = write(tmp_path / "r.bam", together + firsts + seconds[:5])
    assert "the mates of 5 of its pairs lie apart" in outcome(path, block_bytes=200)
    assert len(read(write(path, together + firsts[:5] * 2 + seconds[5:]))) == 20 + 10 + 4


def test_read_numbers_are_told_from_spot_numbers(tmp_path):
    names = ["S.7.1", "S.7.2", "S.1", "S.2", "T.a.1", "T.a.1"]
    path = write(tmp_path / "r.bam", zip(names, [77, 141] * 3, "ACGTAC", strict=True))
    assert read(path) == [
        (b"S.7", b"A", b"C"),
        (b"S.1", b"G", b""),
        (b"S.2", b"", b"T"),
        (b"T.a.1", b"A", b"C"),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_scattered_mates_are_joined_however_they_are_numbered(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(collation, "WINDOW_BYTES", 2000)
    monkeypatch.setattr(collation, "PILE_BYTES", 400)
    rng, records, expected = random.Random(seed), [], []
    for i in range(400):
        one, two = ("".join(rng.choices("ACGT", k=rng.randint(1, 9))) for _ in range(2))
        name, ends = rng.choice(
            [
                (f"S.{i}", ("", "")),
                (f"T.a.{i}", ("", "")),
                (f"r{i}", ("/1", "/2")),
                (f"U.{i}", (".1", ".2")),
            ]
        )
        records += [(name + ends[0], 65, one), (name + ends[1], 129, two), (name, 2113, "A")]
        expected.append((name.encode(), one.encode(), two.encode()))
    records += [("lone", 129, "C"), ("single", 0, "G")]
    rng.shuffle(records)
    path = write(tmp_path / "r.bam", records, rng.choice(["coordinate", "unknown"]))
    got = read(path)
    assert sorted(got) == sorted([*expected, (b"lone", b"", b"C"), (b"single", b"G", b"")])
    assert read(path, block_bytes=300, threads=4) == got


def test_nameless_mates_that_lie_apart_are_refused(tmp_path):
    path = write(tmp_path / "r.bam", [("*", flag, "A") for flag in (65, 129)] * 3, "coordinate")
    assert "no names" in outcome(path)


def test_the_bits_of_mates_mean_nothing_in_a_single_read(tmp_path):
    path = write(tmp_path / "r.bam", [("p", 77, "A"), ("p", 141, "C"), ("s", 132, "G")])
    assert read(path)[1] == (b"s", b"G", b"")


def test_bases_left_to_the_reference_are_refused(tmp_path):
    path = write(tmp_path / "r.bam", [("a", 16, "ACG"), ("b", 16, "==A==")])
    assert "record 2: it has '='" in outcome(path)


@pytest.mark.parametrize("kind", MODES)
def test_missing_bases_and_qualities(tmp_path, kind):
    text = b"@HD\tVN:1.6\na\t20\t*\t0\t0\t*\t*\t0\t0\tAAC\t*\nb\t516\t*\t0\t0\t*\t*\t0\t0\t*\t*\n"
    path = tmp_path / f"r.{kind}"
    pysam.view("-h", "-o", str(path), str(saved(tmp_path / "in", text)), catch_stdout=False)
    (block,) = read_blocks(ReadFiles(path), threads=3)
    assert block.records()[0][0].tobytes() == b'@a\nGTT\n+\n"""\n@b\n\n+\n\n'
