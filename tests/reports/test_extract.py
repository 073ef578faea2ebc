import bz2
import gzip
import itertools
import lzma

import numpy as np
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from taxobayes import api
from taxobayes.cli import run
from taxobayes.core.arrays import end_to_end
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import InputError, UsageError
from taxobayes.reports.matching import SavedCalls
from taxobayes.sequences.records import chosen_records
from tests.world import SPECIES, reverse_complement, rows_of, taxobayes


@given(st.lists(st.tuples(st.binary(), st.binary(), st.booleans())), st.integers(1, 2))
def test_chosen_records_match_plain_python(reads, mates):
    records = [end_to_end([read[mate] for read in reads]) for mate in range(mates)]
    chosen = np.flatnonzero([read[2] for read in reads])
    expected = b"".join(text for read in reads if read[2] for text in read[:mates])
    assert bytes(chosen_records(records, chosen)) == expected


@given(st.sets(st.integers(0, 30)), st.sets(st.integers(0, 30)), st.integers(0, 40))
def test_calls_stay_in_step_however_batches_are_cut(saved_cuts, read_cuts, renamed):
    def batches(cuts, renamed):
        for start, end in itertools.pairwise([0, *sorted(cuts), 30]):
            ids = [b"r%d" % (it + (it == renamed)) for it in range(start, end)]
            heads = ReadBatch.of(ids, [b"ACGT"] * len(ids)).heads()
            yield heads, np.arange(start, end) % 3 == 0

    calls = SavedCalls(batches(saved_cuts, None))
    taken = (calls.take("file", heads) for heads, _ in batches(read_cuts, renamed))
    if renamed < 30:
        with pytest.raises(InputError, match=f"read {renamed + 1} is 'r{renamed + 1}'"):
            list(taken)
    else:
        assert np.concatenate(list(taken)).tolist() == [it % 3 == 0 for it in range(30)]
        calls.finish("file")


class Pairs:
    def __init__(self, folder, study):
        self.study, self.prefix = study, folder / "pairs"
        self.one, self.two = folder / "R1.fq", folder / "R2.fq.gz"
        rng, self.records = np.random.default_rng(2), []
        for number, dna in enumerate((study.folder / "gut.fa").read_bytes().split()[1::2]):
            mates = []
            for mate, bases in enumerate([dna[:100], reverse_complement(dna[-90:])], 1):
                qualities = bytes(rng.integers(33, 74, len(bases), np.uint8))
                mates.append(b"@p%d/%d BC:Z:AC gut\n%s\n+\n%s\n" % (number, mate, bases, qualities))
            self.records.append(mates)
        self.one.write_bytes(b"".join(first for first, _ in self.records))
        self.two.write_bytes(gzip.compress(b"".join(second for _, second in self.records)))
        study.classifier.classify(self.one, self.prefix, mates=self.two)

    def extract(self, out, **options):
        return api.extract(self.prefix, self.one, out, mates=self.two, **options)

    def expected(self, wanted, mates=(0, 1), prefix=None, dropped=()):
        def suspected(row):
            counts = [tuple(map(int, it.split(":"))) for it in row[4].split()]
            best = (taxid for taxid, shared in counts if 0 < shared == counts[0][1])
            vague = int(row[2]) not in SPECIES
            return vague and any({*self.study.lineage(it)} & {*dropped} for it in best)

        rows = rows_of(f"{prefix or self.prefix}.calls.tsv")
        chosen = (wanted(self.study.lineage(int(row[2]))) and not suspected(row) for row in rows)
        kept = itertools.compress(self.records, chosen)
        return b"".join(read[mate] for read in kept for mate in mates)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory, study):
    return Pairs(tmp_path_factory.mktemp("pairs"), study)


@pytest.mark.parametrize(
    ("choice", "wanted"),
    [
        ({"keep": [10]}, lambda it: 10 in it),
        ({"keep": " alpha  SP11"}, lambda it: 11 in it),
        ({"drop": [20]}, lambda it: 20 not in it),
        ({"keep": ["Unclassified"]}, lambda it: 0 in it),
        ({"drop": [0]}, lambda it: 0 not in it),
        ({"keep": ["root"]}, lambda it: 1 in it),
        ({"keep": [5, 0], "drop": [11, 20]}, lambda it: {5, 0} & {*it} and not {11, 20} & {*it}),
    ],
)
def test_mates_stay_together_and_unchanged(pairs, tmp_path, choice, wanted):
    done = pairs.extract(tmp_path / "1.fq", out_mates=tmp_path / "2.fq", **choice)
    one, two = (pairs.expected(wanted, [mate], dropped=choice.get("drop", ())) for mate in (0, 1))
    assert (tmp_path / "1.fq").read_bytes() == one
    assert (tmp_path / "2.fq").read_bytes() == two
    assert 0 < done.kept == one.count(b"\n") // 4 < done.reads
    assert done.reads == len(pairs.records)


def test_a_host_does_not_escape_by_being_traced_back(pairs, tmp_path):
    """At this threshold hardly a read keeps its species."""
    api.report(pairs.prefix, tmp_path / "sure", formats="calls", min_confidence=1)
    pairs.extract(tmp_path / "out.fq", drop=[11], min_confidence=1)
    rows, text = rows_of(tmp_path / "sure.calls.tsv"), (tmp_path / "out.fq").read_text()
    host = [row[1] for row in rows if row[4].startswith("11:") and row[2] != "11"]
    assert host and text
    assert not [id for id in host if f"@{id}/" in text]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_by_suffix(pairs, tmp_path, suffix, module):
    out = tmp_path / f"out.fq.{suffix}"
    pairs.extract(out, keep=[20])
    assert module.decompress(out.read_bytes()) == pairs.expected(lambda it: 20 in it)
    assert pairs.extract(out, drop=[1, 0]).kept == 0
    assert out.stat().st_size > 0
    assert module.decompress(out.read_bytes()) == b""


def test_new_threshold(pairs, tmp_path):
    api.report(pairs.prefix, tmp_path / "sure", formats="calls", min_confidence=0.999)
    pairs.extract(tmp_path / "out.fq", keep=[11], min_confidence=0.999)
    sure = pairs.expected(lambda it: 11 in it, prefix=tmp_path / "sure")
    assert (tmp_path / "out.fq").read_bytes() == sure != pairs.expected(lambda it: 11 in it)


def test_several_runs_of_many_blocks(study, pairs, tmp_path):
    text = pairs.expected(lambda _: True)
    (tmp_path / "a.fq").write_bytes(text * 40)
    (tmp_path / "b.fq").write_bytes(text)
    (tmp_path / "whole.fq").write_bytes(text * 41)
    study.classifier.classify(tmp_path / "whole.fq", tmp_path / "s", interleaved=True)
    runs, out = [tmp_path / "a.fq", tmp_path / "b.fq"], tmp_path / "out.fq.zst"
    api.extract(tmp_path / "s", runs, out, interleaved=True, drop=[10], threads=3)
    assert out.read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    with xopen(out, "rb") as file:
        assert (
            file.read()
            == pairs.expected(lambda it: 10 not in it, prefix=tmp_path / "s", dropped=[10]) * 41
        )


def test_wrapped_fasta_from_pipe_to_pipe(study, world, tmp_path):
    dna = world.dna["s31-0"][-300:].decode()
    record = f">kept a comment\n{dna[:150]}\n{dna[150:].lower()}"
    (tmp_path / "in.fa").write_text(text := f">dropped\n{'ACGT' * 9}\n{record}")
    study.classifier.classify(tmp_path / "in.fa", tmp_path / "s")
    done = taxobayes("extract", tmp_path / "s", "-", "--keep", 2, "--out", "-", input=text)
    assert (done.stdout, done.stderr) == (record + "\n", "kept 1 of 2 reads\n")


def test_bam_gives_fastq(study, world, tmp_path):
    dna = world.dna["s31-0"][-300:].decode()
    with pysam.AlignmentFile(tmp_path / "in.bam", "wb", header={"HD": {"VN": "1.6"}}) as bam:
        line = f"r\t4\t*\t0\t0\t*\t*\t0\t0\t{dna}\t{'F' * 300}"
        bam.write(pysam.AlignedSegment.fromstring(line, bam.header))
    study.classifier.classify(tmp_path / "in.bam", tmp_path / "s")
    api.extract(tmp_path / "s", tmp_path / "in.bam", tmp_path / "out.fq", keep=[2])
    assert (tmp_path / "out.fq").read_text() == f"@r\n{dna}\n+\n{'F' * 300}\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it[:-1], "ended after .* but more were classified"),
        (lambda it: [], "ended after 0 reads"),
        (lambda it: it + it[:1], "has more reads than"),
        (lambda it: it[::-1], "read 1 is 'p6.* the one classified was 'p0'"),
        (lambda it: [[b"@p0\nA\n+\nF\n", it[0][1]], *it[1:]], r"'p0' of 1\|"),
    ],
)
def test_other_reads_are_refused(pairs, tmp_path, change, message):
    other = tmp_path / "other.fq"
    other.write_bytes(b"".join(itertools.chain(*change(pairs.records))))
    with pytest.raises(InputError, match=f"other.fq: .*{message}"):
        api.extract(pairs.prefix, other, tmp_path / "out.fq", interleaved=True, drop=[10])
    assert list(tmp_path.iterdir()) == [other]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--keep 10", 1, "Give --mates or --interleaved"),
        ("--drop 9606", 1, "no taxon '9606'"),
        ("--keep Alpha", 2, "names several taxa"),
        ("--keep 11 --drop 10", 2, "lies within"),
        ("", 2, "--keep or to --drop"),
        ("--keep 10 --out-mates out.fq", 2, "are one file"),
        ("--keep 10 --out out.bam", 2, "written as FASTQ"),
    ],
)
def test_refusals(pairs, tmp_path, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    command = ["extract", str(pairs.prefix), str(pairs.one), "--out", "out.fq"]
    assert run([*command, *arguments.split()]) == status
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_input_is_not_overwritten(pairs, tmp_path):
    (tmp_path / "link.fq").symlink_to(pairs.one)
    with pytest.raises(UsageError, match="is an input"):
        pairs.extract(tmp_path / "link.fq", drop=[10])


def test_single_reads_have_no_second_file(study, tmp_path):
    files = study.results / "gut", study.folder / "gut.fa", tmp_path / "1.fa"
    with pytest.raises(UsageError, match="these are single reads"):
        api.extract(*files, out_mates=tmp_path / "2.fa", keep=[10])


def test_a_sample_of_single_and_paired_runs(study, pairs, tmp_path):
    (tmp_path / "both.fq").write_bytes(pairs.expected(lambda _: True))
    rows = ["s,copy.gz,,", f"s,{pairs.one},{pairs.two},", "s,both.fq,,yes"]
    (tmp_path / "copy.gz").write_bytes(pairs.two.read_bytes())
    (tmp_path / "sheet.csv").write_text("\n".join(["sample,fastq_1,fastq_2,interleaved", *rows]))
    study.classifier.classify_samples(tmp_path / "sheet.csv", tmp_path)
    one, two, singles = outs = [tmp_path / f"{name}.fq" for name in ("1", "2", "singles")]
    given = tmp_path / "s", [tmp_path / "copy.gz", pairs.one, tmp_path / "both.fq"], one
    options = {"mates": pairs.two, "keep": [0, 1]}
    with pytest.raises(UsageError, match="--out-singles"):
        api.extract(*given, out_mates=two, **options)
    api.extract(*given, out_mates=two, out_singles=singles, **options)
    firsts, seconds = (pairs.expected(lambda _: True, [mate]) for mate in (0, 1))
    assert [it.read_bytes() for it in outs] == [firsts * 2, seconds * 2, seconds]
    api.extract(*given, **options)
    assert one.read_bytes() == seconds + pairs.expected(lambda _: True) * 2
