"""The what-if engine against databases that really hold the additions."""

import gzip

import numpy as np
import pytest

from taxobayes import api
from taxobayes.audit.whatif import Labelled, WhatIf
from taxobayes.core.batch import ReadBatch
from taxobayes.database.snapshot import Snapshot
from tests.markers import mutated, reverse_complement, write_fasta


@pytest.fixture(scope="module")
def engine(markers_db):
    return WhatIf(Snapshot.open(markers_db), 2)


@pytest.fixture(scope="module")
def queries(markers):
    """Some are too short, and some are unrelated, so that either strand is about as likely."""
    pieces, rng = markers.queries(600, least=45), np.random.default_rng(0)
    unrelated = [mutated(rng, piece, 1) for piece in pieces[:100]]
    return [*pieces[:300], *map(reverse_complement, pieces[300:]), *unrelated]


def retrained_calls(database, records, queries, folder):
    api.Database(database).add(write_fasta(folder / "new.fa", records), out=folder / "db")
    return [call.taxid for call in api.Classifier(folder / "db", min_confidence=0).call(queries)]


def compare(engine, database, sequences, nodes, queries, folder):
    """Checks the additions against a retrain. Returns the probes and the outcome."""
    tree, probes = engine.catalogue.tree, engine.prepare(ReadBatch.unnamed(queries))
    pairs = list(zip(sequences, nodes, strict=True))
    outcome = engine.after([Labelled(it.encode(), node) for it, node in pairs], probes)
    records = {
        f"new{i} {';'.join(tree.taxa[step].name for step in tree.path(node)[1:])}": it
        for i, (it, node) in enumerate(pairs)
    }
    expected = retrained_calls(database, records, queries, folder)
    assert np.append(tree.taxids, 0)[outcome.nodes].tolist() == expected
    return probes, outcome


@pytest.mark.parametrize(("seed", "count"), list(enumerate([1, 1, 1, 3, 40])))
def test_additions_equal_a_retrain(markers, markers_db, engine, queries, tmp_path, seed, count):
    rng = np.random.default_rng(seed)
    sequences = [mutated(rng, it, 0.02) for it in rng.choice([*markers.sequences.values()], count)]
    nodes = rng.choice(engine.catalogue.nodes, count).tolist()
    probes, outcome = compare(engine, markers_db, sequences, nodes, queries, tmp_path)
    assert (outcome.nodes != probes.nodes).any()
    assert count > 1 or outcome.rescored < len(queries)


def test_additions_that_turn_the_probes_round(markers, markers_db, engine, queries, tmp_path):
    sequences = [reverse_complement(it) for it in list(markers.sequences.values())[:30] * 3]
    nodes = [int(engine.catalogue.nodes[-1])] * len(sequences)
    probes, outcome = compare(engine, markers_db, sequences, nodes, queries, tmp_path)
    assert np.count_nonzero((outcome.nodes == nodes[0]) & (probes.nodes != nodes[0])) > 30


def test_exact_ties_are_kept(markers, queries, tmp_path):
    first, other = markers.sequences["s0000"], markers.sequences["s1000"]
    records = {f"{genus} Bacteria;P;C;O;F;{genus};": first for genus in "ABCDPQ"}
    fasta = write_fasta(tmp_path / "twins.fa", {**records, "Z Bacteria;P;C;O;F;Z;": other})
    api.build(tmp_path / "twins", fasta, method="rdp")
    engine = WhatIf(Snapshot.open(tmp_path / "twins"), 1)
    nodes = engine.catalogue.nodes[[0, 4]].tolist()
    compare(engine, tmp_path / "twins", [first, first], nodes, queries, tmp_path)


def test_no_addition_changes_nothing(engine, queries):
    probes = engine.prepare(ReadBatch.unnamed(queries))
    assert np.array_equal(engine.after([], probes).nodes, probes.nodes)


def test_on_real_16s(shared_data, tmp_path):
    golden = shared_data / "golden" / "rdp"
    api.build(
        tmp_path / "real", golden / "train.fasta.gz", method="rdp", taxonomy=golden / "taxonomy.txt"
    )
    engine = WhatIf(Snapshot.open(tmp_path / "real"), 2)
    tree = engine.catalogue.tree
    with gzip.open(shared_data / "16s" / "dada2_sam1F.fastq.gz", "rt") as file:
        reads = file.read().split("\n")[1::4]
    probes = engine.prepare(ReadBatch.unnamed(reads))
    node = int(engine.catalogue.nodes[0])
    lineage = ";".join(["Root", *(tree.taxa[it].name for it in tree.path(node)[1:])])
    fasta = write_fasta(tmp_path / "new.fa", {f"new {lineage}": reads[0]})
    api.Database(tmp_path / "real").add(fasta, golden / "taxonomy.txt")
    calls = api.Classifier(tmp_path / "real", min_confidence=0).call(reads)
    outcome = engine.after([Labelled(reads[0].encode(), node)], probes)
    assert tree.taxids[outcome.nodes].tolist() == [call.taxid for call in calls]
    assert (outcome.nodes != probes.nodes).any()
    assert outcome.rescored < len(reads)
