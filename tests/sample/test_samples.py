"""What users get from the sample step, in communities whose truth is known."""

from collections import Counter

import numpy as np
import pytest

from taxobayes import api
from taxobayes.core.errors import InputError
from taxobayes.reports.evidence import load_evidence
from tests.world import mutated, random_dna, results, rows_of, write_fasta

GENOME, ISLAND = 300_000, 6000


def diverged(rng, dna, share):
    return mutated(rng, dna, share * 4 / 3)  # a quarter of the draws give the same base


class Lab:
    """Species 12 is 7% from 11, and has an island. 21 and the shorter 31 are unrelated."""

    def __init__(self, folder, taxonomy):
        self.folder, rng = folder, np.random.default_rng(4)
        first, self.island = random_dna(rng, GENOME), random_dna(rng, ISLAND)
        self.dna = {11: first, 12: diverged(rng, first, 0.07) + self.island}
        self.dna |= {21: random_dna(rng, GENOME), 31: random_dna(rng, GENOME // 3)}
        for taxid, dna in self.dna.items():
            write_fasta(folder / f"{taxid}.fa", {"genome": dna})
        rows = "".join(f"g{taxid}\t{taxid}.fa\t{taxid}\n" for taxid in self.dna)
        (folder / "genomes.tsv").write_text(f"id\tpath\ttaxid\n{rows}")
        api.build(folder / "db", folder / "genomes.tsv", taxonomy)

    def strain(self, taxid, share):
        return diverged(np.random.default_rng(taxid), self.dna[taxid], share)

    def classify(self, reads, name="sample", **options):
        path = write_fasta(self.folder / "reads.fa", {f"r{i}": it for i, it in enumerate(reads)})
        api.Classifier(self.folder / "db", **options).classify(path, self.folder / name)
        return [int(row[2]) for row in rows_of(self.folder / f"{name}.calls.tsv")]

    def table(self):
        rows = load_evidence(self.folder / "sample").abundances(relatives=True)
        return {row.taxid: row for row in rows}


@pytest.fixture(scope="module")
def lab(tmp_path_factory, world):
    return Lab(tmp_path_factory.mktemp("lab"), world.taxonomy)


def cut(dna, count, length=150, errors=0.005):
    rng = np.random.default_rng(count)
    starts = rng.integers(len(dna) - length, size=count)
    return [diverged(rng, dna[start : start + length], errors) for start in starts]


def test_a_shared_island_is_no_species_but_twenty_reads_are(lab):
    common = cut(lab.strain(11, 0.01) + lab.island, 20_000)
    assert Counter(lab.classify(common, per_read=True))[12] > 300
    calls = Counter(lab.classify(common))
    assert calls[12] == 0
    assert calls[11] > 19_000
    assert lab.classify(common + cut(lab.dna[12], 20))[-20:].count(12) >= 15


def test_an_unknown_relative_goes_to_the_genus_and_is_flagged(lab):
    calls = Counter(lab.classify(cut(lab.strain(21, 0.16), 1500) + cut(lab.dna[31], 500)))
    assert calls[21] == 0
    assert calls[20] > 100
    table = lab.table()
    assert (table[21].reads, table[21].unknown_relative) == (0, True)
    assert not table[31].unknown_relative


def test_an_unknown_relative_is_told_from_the_species_beside_it(lab):
    own, other = (cut(lab.strain(21, share), 200, 3000, 0.04) for share in (0.01, 0.1))
    calls = lab.classify(own + other)
    assert calls[:200].count(21) > 195
    assert calls[200:].count(20) > 180


@pytest.mark.parametrize("share", [0, 0.02, 0.04, 0.08])
@pytest.mark.parametrize("length", [150, 3000])
def test_identity(lab, share, length):
    reads = cut(lab.strain(21, share), 300_000 // length, length, 0)
    lab.classify(reads + cut(lab.dna[31], 200, length, 0))
    assert lab.table()[21].identity == pytest.approx(1 - share, abs=0.007)
    assert lab.table()[21].unknown_relative == (share > 0.05)


def test_reads_from_one_place_show_fewer_minimizers_than_expected(lab):
    lab.classify(cut(lab.dna[21], 2000) + cut(lab.dna[31][:5000], 600))
    spread, piled = lab.table()[21], lab.table()[31]
    assert spread.distinct_minimizers == pytest.approx(spread.expected_minimizers, rel=0.1)
    assert piled.distinct_minimizers < piled.expected_minimizers / 8


def test_amplicons_are_not_mistaken_for_islands(lab):
    reads = [lab.dna[21][:250]] * 3000 + [lab.dna[31][:250]] * 50
    assert lab.classify(reads) == [21] * 3000 + [31] * 50


def test_shares_allow_for_genome_size_and_read_length(lab):
    lab.classify(cut(lab.dna[21], 600) + cut(lab.dna[31], 30, 1000))
    assert [row.share for row in lab.table().values()] == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("taxids", [[11], [12], [11, 12, 21, 31]])
def test_one_exact_read_names_its_species(lab, taxids, copies):
    assert lab.classify([lab.dna[it][1000:1150] for it in taxids] * copies) == taxids * copies


def test_a_new_threshold_on_saved_evidence_is_a_new_run(lab):
    reads = cut(lab.strain(11, 0.04), 800) + cut(lab.strain(12, 0.04), 800)
    loose, strict = lab.classify(reads, "loose"), lab.classify(reads, "strict", min_confidence=0.97)
    assert strict.count(10) > loose.count(10)
    for saved, least, wanted in (("loose", 0.97, "strict"), ("strict", 0, "loose")):
        formats, out = ["calls", "kreport", "abundance"], lab.folder / "again"
        api.report(lab.folder / saved, out, formats=formats, min_confidence=least)
        assert results(out) == results(lab.folder / wanted)


def test_per_read_calls_ignore_the_other_reads(lab):
    reads = cut(lab.strain(12, 0.05), 200)
    crowded = lab.classify(reads + cut(lab.dna[11], 3000), per_read=True, min_confidence=0.9)
    assert crowded[:200] == lab.classify(reads, per_read=True, min_confidence=0.9)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-9], "is damaged"),
        (lambda data: data[:25], "is damaged"),
        (lambda data: data[:300] + bytes([data[300] ^ 1]) + data[301:], "checksum"),
        (lambda data: data.replace(b"evidence 1", b"evidence 9", 1), "another version"),
        (lambda data: b"", "not an evidence file"),
    ],
)
def test_damaged_evidence_is_refused(lab, damage, message):
    lab.classify(cut(lab.dna[21], 100))
    path = lab.folder / "sample.evidence"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        list(load_evidence(path).batches())
