"""`mnbc` against the recorded output of the published program."""

import csv
import gzip
import hashlib
from fractions import Fraction

import numpy as np
import pytest

from taxobayes import api
from taxobayes.methods import method_named
from taxobayes.sequences.genomes import read_genome
from tests.world import rows_of

RUNS = "default split mu0 mu0.6 mu1 theta0 theta5000 phi20 k11 k12".split()  # noqa: SIM905

# The only rows that change because we do not copy a defect. Each shares exactly 0.6 of its
# minimizers, which the published program rejects at mu = 0.6 by rounding to single precision.
EXACT_MU = {
    "mu0.6": {
        "s93_TST011",
        "upper3_hpSJM180",
        "mixed3_hpSJM180",
        "lower3_hpSJM180",
        "p174_TST008",
        "p142_hpSJM180",
    }
}


@pytest.fixture(scope="module")
def golden(shared_data):
    return shared_data / "golden" / "mnbc"


def table(path):
    text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


@pytest.mark.parametrize("name", RUNS)
def test_run(golden, tmp_path, name):
    (run,) = (row for row in table(golden / "runs.tsv") if row["run"] == name)
    fixed = {"k": int(run["k"]), "min_length": int(run["min_length"])}
    labels = golden / run["taxonomy"]
    api.build(tmp_path / "db", golden / "genomes", labels=labels, method="mnbc", shards=3, **fixed)
    rule = {option: float(run[option]) for option in ("mu", "phi", "theta")}
    classifier = api.Classifier(tmp_path / "db", details=True, **rule)
    single = tmp_path / "single.fa.gz"
    parts = (golden / f"{part}.fasta.gz" for part in ("short", "long", "edge"))
    single.write_bytes(b"".join(part.read_bytes() for part in parts))
    classifier.classify(single, tmp_path / "single")
    mates = golden / "pairs_2.fastq.gz"
    classifier.classify(golden / "pairs_1.fastq.gz", tmp_path / "paired", mates=mates)

    ours = {
        row[0]: row
        for it in ("single", "paired")
        for row in rows_of(tmp_path / f"{it}.details.tsv")
    }
    expected = [
        r for it in ("single", "paired") for r in table(golden / f"expected/{name}.{it}.tsv.gz")
    ]
    ties = {r["read"]: r["tied_species"] for r in table(golden / f"expected/{name}.ties.tsv.gz")}
    rounding = {
        row["read"]
        for row in table(golden / "expected/rounding_sensitive.tsv")
        if row["run"] == name
    }
    assert len(expected) == 2530
    different = set()
    for row in expected:
        read, taxid, *_, candidates, _ = ours[row["Read"]]
        if taxid == row["Species"].replace("unclassified", "0"):
            same = set(candidates.split(";")) == set((row["Candidates"] or "").split(";"))
        else:
            same = taxid in ties.get(read, "").split(";")
        if not same:
            different.add(read)
    assert different - rounding == EXACT_MU.get(name, set())
    for read in EXACT_MU.get(name, ()):
        shared, total = map(int, ours[read][-5:-3])
        assert Fraction(shared, total) == Fraction(run["mu"])


def codes_of(keys, k):
    """Undoes the scrambling of keys."""
    mask = (1 << 2 * k) - 1
    first, second = (pow(odd, -1, mask + 1) for odd in (0x2545F4914F6CDD1D, 0x1B03738712FAD5C9))
    mixed = keys * second & mask
    return np.sort((mixed ^ mixed >> k) * first & mask).tolist()


@pytest.mark.parametrize(("k", "min_length"), [(15, 0), (11, 0), (12, 9000)])
def test_genomes_have_the_published_minimizers(golden, k, min_length):
    method = method_named("mnbc", {"k": k, "min_length": min_length})
    other_totals = set()
    for row in table(golden / f"expected/db.k{k}_f{min_length}.tsv"):
        (path,) = (golden / "genomes").glob(f"{row['accession']}_*")
        (sketch,) = (method.sketch(method.kept_records(it)) for it in read_genome(path))
        text = "".join(f"{code}\n" for code in codes_of(sketch.data, k))
        assert hashlib.sha256(text.encode()).hexdigest() == row["sha256"]
        if sketch.total != int(row["total_kmers"]):
            other_totals.add(row["accession"])
    # The published program undercounts k-mers near an N at the end of a record.
    assert other_totals == {"TST_021.1"}


def test_reads_have_the_published_minimizers(golden):
    method = method_named("mnbc", {})
    expected = {
        r["read"]: r["minimizers"] for r in table(golden / "expected/read_minimizers.k15.tsv.gz")
    }
    for name in ("short", "edge"):
        (batch,) = read_genome(golden / f"{name}.fasta.gz")
        starts, keys, *_ = method.keys(batch)
        for i, header in enumerate(np.split(batch.ids, batch.id_starts[1:-1])):
            codes = codes_of(np.unique(keys[starts[i] : starts[i + 1]]), 15)
            assert " ".join(map(str, codes)) == (
                expected.pop(header.tobytes().split()[0].decode(), "") or ""
            )
    assert not expected
