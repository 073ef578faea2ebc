"""`nbc` against its definition in plain Python, however the database is laid out."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes import api
from taxobayes.coordinator.turns import fits
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import UsageError
from taxobayes.core.resources import Resources
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import method
from taxobayes.methods.minimizer.keys import key_of
from taxobayes.methods.nbc.kmers import all_kmers, canonical_kmers
from taxobayes.methods.nbc.method import Nbc
from taxobayes.methods.nbc.planes import cut_into_planes
from taxobayes.reports.evidence import load_evidence
from taxobayes.trainer import compaction
from tests.world import (
    RESULTS,
    random_dna,
    results,
    reverse_complement,
    rows_of,
    taxobayes,
    write_fasta,
)

EVERYTHING = (*RESULTS, "details.tsv", "scores.tsv")


def kmers(dna, k):
    words = (dna[at : at + k].upper() for at in range(len(dna) - k + 1))
    return [min(word, reverse_complement(word)) for word in words if not word.strip(b"ACGT")]


def plain_scores(counts, read, k):
    words = kmers(read, k)
    return {
        species: math.fsum(math.log(own[word] + 1) for word in words)
        - len(words) * math.log(own.total() + canonical_kmers(k))
        for species, own in counts.items()
    }


def counts_of(world, k):
    counts = {species: Counter() for species in world.labels.values()}
    for id, dna in world.dna.items():
        counts[world.labels[id]].update(kmers(dna, k))
    return counts


def reads_of(world):
    return world.reads.read_bytes().split()[1::2]


def built(world, folder, ids=None, **options):
    api.build(folder, world.table(ids), world.taxonomy, method="nbc", **options)
    return folder


def answers(database, reads, out, **options):
    api.Classifier(database, details=True, all_scores=True, **options).classify(reads, out)
    return results(out, EVERYTHING)


@pytest.fixture(scope="module")
def db(world, tmp_path_factory):
    return built(world, tmp_path_factory.mktemp("nbc") / "db")


@given(
    st.lists(st.text("ACGTacgtACGTNU", max_size=40), min_size=2, max_size=2),
    st.integers(1, 15),
    st.sampled_from([1, 150]),
)
def test_keys_of_a_pair(mates, k, repeats):
    mates = [mate.encode() * repeats for mate in mates]
    digits = bytes.maketrans(b"ACGT", b"0123")
    codes = [int(word.translate(digits), 4) for mate in mates for word in kmers(mate, k)]
    features = all_kmers(ReadBatch.of([b"pair"], mates, 2), k)
    assert features.keys.tolist() == [key_of.py_func(code, k) for code in codes]
    assert features.starts.tolist() == [0, len(codes)]


@pytest.mark.parametrize("k", range(1, 7))
def test_number_of_canonical_kmers(k):
    dna = random_dna(np.random.default_rng(k), 20 * 4**k)
    assert len(set(kmers(dna, k))) == canonical_kmers(k)


@given(st.lists(st.integers(0, 9), max_size=150))
def test_planes_add_up_to_the_counts(given_keys):
    keys = np.array(given_keys, np.int32)
    starts = cut_into_planes(keys)
    counted = Counter()
    for bit, (start, end) in enumerate(zip(starts, [keys.size, *starts], strict=False)):
        plane = keys[start:end].tolist()
        assert plane == sorted(plane)
        counted.update(dict.fromkeys((key for key in plane if key < 4**15), 2**bit))
    assert counted == Counter(given_keys)


@pytest.mark.parametrize("k", [1, 4, 9, 15])
def test_scores_follow_the_definition(world, tmp_path, k):
    answers(built(world, tmp_path / "db", k=k, shards=2), world.reads, tmp_path / "out")
    (_, *taxids), *rows = rows_of(tmp_path / "out.scores.tsv")
    counts, calls = counts_of(world, k), rows_of(tmp_path / "out.calls.tsv")
    header, *details = rows_of(tmp_path / "out.details.tsv")
    for read, row, call, detail in zip(reads_of(world)[:100], rows, calls, details, strict=False):
        expected = plain_scores(counts, read, k)
        found = dict(zip(map(int, taxids), map(float, row[1:]), strict=True))
        assert found == pytest.approx(expected, abs=1e-5)
        assert expected[int(call[2])] == pytest.approx(max(expected.values()), abs=1e-5)
        posterior = 1 / sum(math.exp(it - max(expected.values())) for it in expected.values())
        assert float(detail[header.index("confidence")]) == pytest.approx(posterior, abs=1e-3)
        listed = {int(a): int(b) for a, b in (it.split(":") for it in call[4].split())}
        near = {it for it in found if found[it] >= max(found.values()) - math.log(1000)}
        assert listed == {it: sum(counts[it][word] > 0 for word in kmers(read, k)) for it in near}


@pytest.mark.parametrize("k", [5, 15])
def test_shards_threads_and_turns_give_one_answer(world, tmp_path, k):
    whole = answers(built(world, tmp_path / "one", k=k), world.reads, tmp_path / "out", threads=1)
    database = built(world, tmp_path / "many", k=k, shards=8)  # some are empty
    assert answers(database, world.reads, tmp_path / "out", threads=3) == whole
    limit = {5: "100K", 15: "2M"}[k]
    assert not fits(Snapshot.open(database), Nbc.rule, Resources.of(None, limit))
    assert answers(database, world.reads, tmp_path / "out", max_memory=limit) == whole
    api.Classifier(database, details=True).classify(world.reads, tmp_path / "few")
    assert results(tmp_path / "few", EVERYTHING[:-1]).items() <= whole.items()


def test_all_scores_come_in_smaller_batches_with_the_same_answer(world, db, tmp_path, monkeypatch):
    whole = answers(db, world.reads, tmp_path / "out")
    monkeypatch.setattr(method, "_SCORED_BYTES", 1000)
    assert answers(db, world.reads, tmp_path / "out") == whole
    assert len(list(load_evidence(tmp_path / "out").batches())) > 10


def test_counts_pool_across_segments_and_leave_on_removal(world, tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "SMALL_BYTES", 0)
    monkeypatch.setattr(compaction, "RATIO", 0.1)
    ids = sorted(world.labels)
    database = api.Database(built(world, tmp_path / "db", ids[::3], k=7))
    database.add(world.table(ids[1::3]))
    database.add(world.table(ids[2::3]))
    database.remove(ids[:4])
    assert database.info()["segments"] == 3
    fresh = answers(built(world, tmp_path / "fresh", ids[4:], k=7), world.reads, tmp_path / "out")
    assert answers(tmp_path / "db", world.reads, tmp_path / "out") == fresh
    database.prune()
    database.compact()
    assert database.info()["segments"] == 1
    assert answers(tmp_path / "db", world.reads, tmp_path / "out") == fresh


def test_a_genome_indexed_in_parts_keeps_its_counts(world, tmp_path):
    record = random_dna(np.random.default_rng(1), 100) * 30_000
    write_fasta(tmp_path / "big.fa", {f"copy{number}": record for number in range(4)})
    (tmp_path / "genomes.tsv").write_text("id\tpath\ttaxid\nbig\tbig.fa\t11\n")
    table, read = tmp_path / "genomes.tsv", write_fasta(tmp_path / "read.fa", {"r": record[:15]})
    api.build(tmp_path / "db", table, world.taxonomy, method="nbc", max_memory="64M")
    answers(tmp_path / "db", read, tmp_path / "out")
    expected = math.log((120_000 + 1) / (4 * (len(record) - 14) + 4**15 // 2))
    assert float(rows_of(tmp_path / "out.scores.tsv")[1][1]) == pytest.approx(expected, abs=1e-6)


@pytest.fixture(scope="module")
def tied_db(world, tmp_path_factory):
    """One genome under three species, each on its own shard."""
    folder = tmp_path_factory.mktemp("tied")
    rows = (f"g{taxid}\t{world.folder}/s11-0.fa\t{taxid}\n" for taxid in (31, 12, 11))
    (folder / "genomes.tsv").write_text("id\tpath\ttaxid\n" + "".join(rows))
    api.build(folder / "db", folder / "genomes.tsv", world.taxonomy, method="nbc", shards=3)
    return folder / "db"


def test_a_tie_goes_to_the_first_lineage(world, tied_db):
    (call,) = api.Classifier(tied_db).call([world.dna["s11-0"][:100]])
    assert (call.taxid, list(call.candidates)) == (11, [11, 12, 31])


@pytest.mark.parametrize(("least", "taxid"), [(0.33, 11), (0.34, 10), (0.66, 10), (0.67, 5)])
def test_a_doubtful_call_climbs_to_a_clade_that_is_probable_enough(world, tied_db, least, taxid):
    (call,) = api.Classifier(tied_db, min_confidence=least).call([world.dna["s11-0"][:100]])
    assert call.taxid == taxid


def test_unknown_reads(world, db):
    reads = [world.dna["s31-0"][-150:], random_dna(np.random.default_rng(2), 150), b"N" * 50, b""]
    assert [bool(call.taxid) for call in api.Classifier(db).call(reads)] == [1, 1, 0, 0]
    odds = plain_scores(counts_of(world, 15), reads[0], 15)[31] / 136 + math.log(4**15 / 2)
    for least, taxid in ((odds - 1e-6, 31), (odds + 1e-6, 0)):
        calls = api.Classifier(db, min_log_odds=least).call(reads)
        assert [call.taxid for call in calls] == [taxid, 0, 0, 0]


@pytest.mark.parametrize("option", [{"mu": 0}, {"phi": -5}, {"theta": 10}])
def test_options_of_other_methods_are_refused(db, option):
    with pytest.raises(UsageError, match=f"nbc method has no --{next(iter(option))}"):
        api.Classifier(db, **option)


def test_its_options_are_refused_elsewhere(world, world_db, tmp_path):
    done = taxobayes("classify", world_db, world.reads, "--out", tmp_path / "out", "--all-scores")
    assert done.returncode == 2
    assert "minimizer method has no --all-scores" in done.stderr
