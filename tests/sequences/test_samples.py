import pytest

from taxobayes.core.errors import InputError
from taxobayes.sequences.reads import ReadFiles
from taxobayes.sequences.samples import Sample, read_sample_sheet


@pytest.fixture
def read(tmp_path):
    for name in "abcd":
        (tmp_path / name).touch()

    def read(text):
        (tmp_path / "sheet.csv").write_text(text)
        return read_sample_sheet(tmp_path / "sheet.csv")

    return read


def test_simple_columns(read, tmp_path):
    assert read("Sample,Reads,Mates,Interleaved\ngut 1,a,b,\n007,c,NA,TRUE\n") == [
        Sample("gut 1", (ReadFiles(tmp_path / "a", tmp_path / "b"),)),
        Sample("007", (ReadFiles(tmp_path / "c", None, True),)),
    ]


def test_taxprofiler_runs_are_grouped(read, tmp_path):
    samples = read(
        "sample,run_accession,instrument_platform,fastq_1,fastq_2,fasta\n"
        "x,r1,ILLUMINA,a,b,\ny,r2,OXFORD_NANOPORE,,,d\nx,r3,ILLUMINA,c,,\n"
    )
    assert samples == [
        Sample("x", (ReadFiles(tmp_path / "a", tmp_path / "b"), ReadFiles(tmp_path / "c"))),
        Sample("y", (ReadFiles(tmp_path / "d"),)),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "lists no samples"),
        (",a", "row 2: the sample has no name"),
        ("../x,a", "cannot begin a file name"),
        ("day 1/2,a", "cannot begin a file name"),
        ("x" * 201 + ",a", "cannot begin a file name"),
        ("gut,a\nGut,b", "row 3: .* letter case"),
        ("x,a,a", "listed twice"),
        ("x,a\nx,./a", "row 3: .* listed twice"),
        ("x,,b", "no file is given"),
        ("x,https://example.invalid/a", "is an address"),
        ("x,a,b,yes", "cannot have a file of mates"),
        ("x,a,,perhaps", "yes or no"),
        ("x,e\ny,a,f", "(?s)2 problems.*row 2.*row 3"),
    ],
)
def test_bad_sheet(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"sample,reads,mates,interleaved\n{rows}\n")


def test_a_pasted_no_break_space_does_not_split_a_sample(read):
    assert [it.name for it in read("sample,reads\ngut 1,a\ngut\xa01,b\n")] == ["gut 1"]
