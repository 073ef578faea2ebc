import csv

from tests.sequences.helpers import outcome, read


def spelt_alike(reads):
    return [[bases.upper().replace(b"U", b"T") for bases in mates] for _, *mates in reads]


def test_every_read_case_behaves_as_its_row_says(shared_data):
    folder = shared_data / "inputs"
    with (folder / "cases.tsv").open() as table:
        cases = [row for row in csv.DictReader(table, delimiter="\t") if row["kind"] != "table"]
    single = read(folder / "reads/clean.fastq")
    paired = read(folder / "reads/clean_R1.fastq", folder / "reads/clean_R2.fastq")
    assert cases
    for case in cases:
        paths = [folder / name for name in case["files"].split()]
        interleaved = case["kind"] == "interleaved"
        got = outcome(*paths, interleaved=interleaved)
        assert got == outcome(*paths, interleaved=interleaved, block_bytes=50), case
        if case["expect"] == "refused":
            assert got.startswith(tuple(map(str, paths))), case
            continue
        assert len(got) == int(case["rows"]), case
        if got:
            kept = [row for row in got if not row[0].startswith(b"extra")]
            clean = single if case["kind"] == "reads" else paired
            assert spelt_alike(kept) == spelt_alike(clean), case
