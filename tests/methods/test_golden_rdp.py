"""The rdp method against the RDP classifier: its recorded output, and the program itself."""

import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks import rdp as peer
from taxobayes import api
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods.rdp.method import priors_of
from tests.markers import write_fasta
from tests.world import rows_of


@pytest.fixture(scope="module")
def golden(shared_data):
    return shared_data / "golden" / "rdp"


@pytest.fixture(scope="module")
def database(golden, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rdp") / "db"
    api.build(folder, golden / "train.fasta.gz", golden / "taxonomy.txt", method="rdp", shards=2)
    return folder


def without_confidences(row):
    return row[:2], row[2::3], row[3::3]


def test_priors_are_the_same_to_the_last_bit(golden, database):
    with gzip.open(golden / "expected" / "logWordPrior.txt.gz", "rt") as file:
        expected = np.loadtxt(file, np.float32, skiprows=1)[:, 1]
    assert np.array_equal(priors_of(Snapshot.open(database)).logs, expected)


@pytest.mark.parametrize(
    ("name", "min_words"), [("allrank", 5), ("allrank.w20", 20), ("fixrank", 5)]
)
def test_recorded_output(golden, database, tmp_path, name, min_words):
    expected = golden / "expected"
    api.Classifier(database, min_words=min_words).classify(golden / "queries.fasta", tmp_path / "o")
    ours = rows_of(tmp_path / f"o.{name.split('.')[0]}.tsv")
    short = (expected / "short.txt").read_text().split()
    assert [row[0] for row in ours if row[4] == "0.0"] == short
    ties = {
        (id, int(n), rank): span for id, n, rank, *span in rows_of(expected / "tie_ranges.tsv")[1:]
    }
    ranks = {
        row[0]: dict(zip(row[2::3], row[3::3], strict=True))
        for row in rows_of(expected / "allrank.tsv")
    }
    ours = [row for row in ours if row[0] not in short]
    for our, their in zip(ours, rows_of(expected / f"{name}.tsv"), strict=True):
        assert without_confidences(our) == without_confidences(their)
        for at in range(4, len(our), 3):
            if our[at] != their[at]:
                # fixrank may show a taxon under a rank that is not its own.
                keys = [(our[0], min_words, it) for it in (our[at - 1], ranks[our[0]][our[at - 2]])]
                lowest, highest = ties.get(keys[0]) or ties[keys[1]]
                assert float(lowest) <= float(our[at]) <= float(highest)


def test_live_on_real_amplicons(shared_data, tmp_path):
    """With every 25th sequence of training set 19, so that the other program trains quickly."""
    if not Path(peer.JAR).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("rdp-classifier is not installed")
    data, model = shared_data / "16s", tmp_path / "model"
    some = dict(list(peer.records(data / "rdp_trainset19.fasta.gz"))[::25])
    fasta = write_fasta(tmp_path / "some.fa", some)
    training = peer.write_rdp_files(fasta, data / "rdp_trainset19.tax.gz", tmp_path)
    reads = {}
    for name, count in (("dada2_sam1F", 300), ("pacbio_hifi_full_length", 40)):
        with gzip.open(data / f"{name}.fastq.gz", "rt") as file:
            reads |= {
                f"{name}{i}": it for i, it in enumerate(file.read().split("\n")[1::4][:count])
            }
    queries = write_fasta(tmp_path / "reads.fa", reads)
    subprocess.run(peer.their_training(*training, model), check=True, capture_output=True)
    command = peer.their_classifying(model, queries, tmp_path / "theirs.tsv")
    subprocess.run(command, check=True, capture_output=True)
    api.build(tmp_path / "db", *training, method="rdp")
    api.Classifier(tmp_path / "db").classify(queries, tmp_path / "ours")
    tables = rows_of(tmp_path / "ours.allrank.tsv"), rows_of(tmp_path / "theirs.tsv")
    pairs = list(zip(*tables, strict=True))
    # It breaks a trial's ties at random, and a few between genera by the order of its input.
    same = [pair for pair in pairs if len(set(map(str, map(without_confidences, pair)))) == 1]
    assert all(our[1] == their[1] for our, their in pairs)
    assert len(same) >= 0.99 * len(reads)
    assert sum(our == their for our, their in same) >= 0.5 * len(reads)
    assert np.mean([abs(float(our[-1]) - float(their[-1])) for our, their in same]) < 0.01
