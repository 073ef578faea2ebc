"""`nbc` against the recorded output of NBC++."""

import csv
import gzip
import math

import numpy as np
import pytest

from taxobayes import api
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods.nbc.kmers import canonical_kmers
from tests.world import rows_of

SIX_DIGITS = 5.01e-6


@pytest.fixture(scope="module")
def golden(shared_data):
    return shared_data / "golden" / "nbcpp"


def recorded(path):
    return list(csv.reader(gzip.decompress(path.read_bytes()).decode().splitlines()))


def their_smoothing(k):
    """NBC++ adds a stray 1, and miscounts the palindromes of an even k."""
    return (4**k + (0 if k % 2 else 2 ** (k // 2))) // 2 + 1


@pytest.mark.parametrize("k", [6, 9, 12, 15])
def test_scores_and_calls(golden, tmp_path, k):
    genomes = golden.parent / "mnbc" / "genomes"
    rows = [
        f"g{number}\t{genomes / file}\td__Test;s__class {name}\n"
        for number, (file, name) in enumerate(rows_of(golden / "classes.tsv")[1:])
    ]
    (tmp_path / "genomes.tsv").write_text("id\tpath\tlineage\n" + "".join(rows))
    api.build(tmp_path / "db", tmp_path / "genomes.tsv", method="nbc", k=k, shards=3)
    classifier = api.Classifier(tmp_path / "db", all_scores=True, details=True)
    classifier.classify(golden / "reads.fasta.gz", tmp_path / "out")

    names, counted = {"0": ""}, {}
    catalogue = Snapshot.open(tmp_path / "db").catalogue
    for genome, node in zip(catalogue.genomes, catalogue.nodes, strict=True):
        species = catalogue.tree.taxa[node]
        name = names[str(species.taxid)] = species.name.removeprefix("class ")
        counted[name] = counted.get(name, 0) + genome.total
    for at, name, _, log_total, _ in rows_of(golden / "expected" / "class_stats.tsv")[1:]:
        if int(at) == k:
            assert round(math.exp(float(log_total))) == counted[name] + their_smoothing(k)

    (_, *classes), *full = recorded(golden / "expected" / f"reads.k{k}.full.csv.gz")
    best = recorded(golden / "expected" / f"reads.k{k}.max.csv.gz")
    (_, *taxids), *ours = rows_of(tmp_path / "out.scores.tsv")
    header, *details = rows_of(tmp_path / "out.details.tsv")
    assert [names[taxid] for taxid in taxids] == classes[:-1]
    totals = np.array([counted[name] for name in classes[:-1]])
    defect = np.log(totals + canonical_kmers(k)) - np.log(totals + their_smoothing(k))
    assert len(ours) == 1146
    for own, detail, theirs, (_, winner, _) in zip(ours, details, full, best, strict=True):
        assert own[0] == theirs[0].split()[0]
        if theirs[1] == "invalid sequence":
            assert detail[1] == "0" and not any(own[1:])
            continue
        scores = np.array(own[1:], float)
        adjusted = scores + int(detail[header.index("total")]) * defect
        assert adjusted == pytest.approx(np.array(theirs[1:-1], float), rel=SIX_DIGITS)
        assert classes[adjusted.argmax()] == winner
        assert names[detail[1]] == classes[scores.argmax()]
