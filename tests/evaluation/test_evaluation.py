"""`simulate` and `evaluate`, checked against separate builds and counts made by hand."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from taxobayes import api
from taxobayes.core.errors import InputError, UsageError
from taxobayes.database.snapshot import Snapshot
from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.scoring import Tally, tallies
from taxobayes.references.sources import open_references
from tests.study import table_of
from tests.world import random_dna, rows_of, taxobayes, write_fasta


def is_png(path):
    return Path(path).read_bytes().startswith(b"\x89PNG")


def folds_of(world, count):
    with open_references(world.table(), world.taxonomy) as given:
        return dict(
            zip(sorted(world.labels), Collection(given, "species").folds(count, 1), strict=True)
        )


def classified(world, folder, training, reads, rule=None, **options):
    """Each read's source and call, by the commands that users would run."""
    api.build(folder / "db", world.table(training), world.taxonomy, **options)
    api.Classifier(folder / "db", **rule or {}).classify(reads, folder / "out")
    return [(row[1].rpartition(":")[0], int(row[2])) for row in rows_of(folder / "out.calls.tsv")]


@pytest.fixture(scope="module")
def dated(world):
    rows = (
        f"{id}\t{id}.fa\t{taxid}\t{2000 + taxid // 10}-05-06\n"
        for id, taxid in world.labels.items()
    )
    (world.folder / "dated.tsv").write_text("id\tpath\ttaxid\treleased\n" + "".join(rows))
    return world.folder / "dated.tsv"


def test_tallies(world, tmp_path):
    with open_references(world.table(), world.taxonomy) as given:
        whole = Collection(given, "species")
    api.build(tmp_path / "db", world.table(["s11-0", "s12-0", "s21-0", "s22-0"]), world.taxonomy)
    part = Snapshot.open(tmp_path / "db").catalogue
    pairs = [(11, 11), (11, 12), (11, 10), (11, 0), (13, 12), (31, 21), (31, 5), (0, 20), (0, 0)]
    truth = np.array([whole.tree.nodes.get(true, -1) for true, _ in pairs])
    calls = np.array([part.tree.nodes.get(call, -1) for _, call in pairs])
    assert tallies(truth, whole, calls, part) == {
        "family": Tally(positives=7, called=6, right=6, known=7, negatives=2, negatives_called=1),
        "genus": Tally(positives=7, called=5, right=4, known=5, negatives=2, negatives_called=1),
        "species": Tally(positives=7, called=4, right=1, known=4, negatives=2, negatives_called=0),
    }


@pytest.mark.parametrize(("share", "expected"), [(0.01, 1), (0.6, 2), (0.99, 2)])
def test_a_species_keeps_a_training_genome(world, tmp_path, share, expected):
    genomes = world.table([id for id in world.labels if id not in ("s31-0", "s31-1")])
    outcome = api.simulate(genomes, world.taxonomy, out=tmp_path / "s", hold_out=share, reads=1)
    held = Counter(row["taxid"] for row in outcome.rows)
    assert held == dict.fromkeys((11, 12, 13, 21, 22), expected)


def test_reads_depend_on_the_seed_alone(world, tmp_path):
    def reads(ids, **options):
        api.simulate(world.table(ids), world.taxonomy, out=tmp_path / "s", reads=5, **options)
        return (tmp_path / "s.long.fq").read_text()

    whole = reads(None, threads=1)
    assert reads(sorted(world.labels, reverse=True), threads=3) == whole
    assert reads(["s21-1"], kinds="long") in whole
    assert reads(None, seed=2) != whole


def test_strains_agrees_with_separate_commands(world, tmp_path):
    stray = random_dna(np.random.default_rng(1), 3000) + world.dna["s31-0"][-1000:]
    given = {"negatives": write_fasta(tmp_path / "n.fa", {"n": stray}), "kinds": 150, "reads": 80}
    sources = world.table(), world.taxonomy
    outcome = api.Evaluation(tmp_path / "e").strains(
        *sources, method="mnbc", mu=[0.9, 0.3], **given
    )
    truth = api.simulate(*sources, out=tmp_path / "s", hold_out=0.2, **given).rows
    training = sorted(set(world.labels) - {row["id"] for row in truth})
    for mu in (0.3, 0.9):
        reads, rule = tmp_path / "s.150.fq", {"mu": mu}
        calls = classified(world, tmp_path / str(mu), training, reads, rule, method="mnbc")
        positives = [(world.labels[id], call) for id, call in calls if id != "negative1"]
        right, called = sum(a == b for a, b in positives), sum(b > 0 for _, b in positives)
        (row,) = (it for it in outcome.rows if (it["mu"], it["rank"]) == (mu, "species"))
        assert (row["precision"], row["recall"]) == (right / called, right / 480)
        assert 0 < row["negatives_called"] == sum(call > 0 for _, call in calls[480:])
        assert row["false_positive_rate"] == row["negatives_called"] / 80
    assert len(table_of(tmp_path / "e.strains.tsv")) == 6
    assert is_png(tmp_path / "e.strains.png")


def test_decoys_show_the_need_for_nbcs_threshold(world, tmp_path):
    evaluation, sources = api.Evaluation(tmp_path / "e"), (world.table(), world.taxonomy)
    rows = evaluation.strains(*sources, method="nbc", kinds=150, reads=20).rows
    called = {row["min_log_odds"]: row["false_positive_rate"] for row in rows}
    assert (called[-0.1], called[0.1]) == (1, 0)


def test_folds_agree_with_training_afresh(world, tmp_path):
    evaluation, sources = api.Evaluation(tmp_path / "e"), (world.table(), world.taxonomy)
    rows = evaluation.folds(*sources, method="nbc", k=[9, 4], folds=2, reads=20).rows
    folds, right, known = folds_of(world, 2), 0, 0
    for fold in range(2):
        test, training = ([id for id in folds if (folds[id] == fold) == it] for it in (True, False))
        api.simulate(world.table(test), world.taxonomy, out=tmp_path / "s", reads=20)
        reads = tmp_path / "s.150.fq"
        calls = classified(world, tmp_path / str(fold), training, reads, method="nbc", k=9)
        right += sum(world.labels[id] == call for id, call in calls)
        known += sum(world.labels[id] in map(world.labels.get, training) for id, _ in calls)
    short, long = (row for row in rows if row["rank"] == "species")
    assert (long["k"], long["accuracy_all"], long["accuracy_known"]) == (
        9,
        right / 360,
        right / known,
    )
    assert short["accuracy_all"] < long["accuracy_all"]
    assert is_png(tmp_path / "e.folds.png")


def test_marker_genes_are_tested_down_to_their_lowest_rank(world, tmp_path):
    records = {
        f"{id};tax=d:Bacteria,f:Exampleaceae,g:G{taxid // 10};": world.dna[id][2000:3000]
        for id, taxid in world.labels.items()
    }
    genes = write_fasta(tmp_path / "genes.fa", records)
    rows = api.Evaluation(tmp_path / "e").folds(genes, method="rdp", reads=5).rows
    assert [(row["rank"], row["reads"]) for row in rows] == [("family", 90), ("genus", 90)]
    assert rows[1]["precision"] > 0.9


def test_taxids_and_lineages_in_one_table(world, tmp_path):
    """Without the genome that has a taxid, the others' lineage no longer joins the taxdump's."""
    lineage = "d__Bacteria;g__Alpha;s__Alpha sp11"
    rows = [f"a,{world.folder}/s11-0.fa,11,", f"b,{world.folder}/s11-1.fa,,{lineage}"]
    (tmp_path / "mixed.csv").write_text("\n".join(["id,path,taxid,lineage", *rows]))
    evaluation = api.Evaluation(tmp_path / "e")
    species = evaluation.folds(tmp_path / "mixed.csv", world.taxonomy, folds=2, reads=20).rows[-1]
    assert (species["rank"], species["known_reads"], species["precision"]) == ("species", 40, 1)


def test_years(world, dated, tmp_path):
    given = "--genomes", dated, "--taxonomy", world.taxonomy, "--sample", world.reads
    done = taxobayes("evaluate", "years", *given, "--kind", "150,LONG", "--out", tmp_path / "e")
    assert done.returncode == 0, done.stderr
    rows = [
        it
        for it in table_of(tmp_path / "e.years.tsv")
        if (it["kind"], it["rank"]) == ("150", "genus")
    ]
    folds = folds_of(world, 5)
    for genus, row in zip((1, 2, 3), rows, strict=True):
        released = [id for id, taxid in world.labels.items() if taxid // 10 <= genus]
        tested = sum(folds[id] == 0 for id in released)
        assert (int(row["year"]), int(row["genomes"])) == (2000 + genus, len(released) - tested)
        assert int(row["known_reads"]) == 1000 * tested
    training = world.table([id for id in folds if folds[id]])
    fresh = api.build(tmp_path / "db", training, world.taxonomy)
    assert table_of(tmp_path / "e.versions.tsv")[-1]["version"] == fresh.version
    assert is_png(tmp_path / "e.years.png")
    assert not list(tmp_path.glob(".*"))


def test_versions(world, tmp_path):
    api.build(tmp_path / "db", world.table(["s11-0", "s21-0"]), world.taxonomy)
    database = api.Database(tmp_path / "db")
    database.add(world.table())
    database.tag("_all")
    database.rollback(1)
    rows = api.Evaluation(tmp_path / "e").versions(tmp_path / "db", world.reads).rows
    shares = table_of(tmp_path / "e.shares.tsv")
    distance = sum(abs(float(row["1"]) - float(row["_all"])) for row in shares) / 2
    assert distance > 0.1
    assert [row["name"] for row in rows] == ["1", "_all", "3"]
    assert [row["distance_to_latest"] for row in rows] == pytest.approx([0, distance, 0], abs=1e-5)
    assert is_png(tmp_path / "e.versions.png")


@pytest.mark.parametrize(
    ("experiment", "options", "error", "message"),
    [
        ("strains", {"method": "nbc", "mu": [0.1]}, UsageError, "no --mu"),
        ("strains", {"mu": [0.1, 7]}, UsageError, "--mu is a fraction"),
        ("strains", {"mu": [0.1], "min_confidence": [0.5]}, UsageError, "one threshold"),
        ("strains", {"hold_out": 20}, UsageError, "--hold-out is a fraction"),
        ("strains", {"kinds": "250"}, UsageError, "150, 300, long, not 250"),
        ("strains", {"reads": 10**9}, UsageError, "--reads must be from 1 to 50,000"),
        ("strains", {"negatives": "absent.fa"}, InputError, "absent.fa"),
        ("folds", {"folds": 19}, UsageError, "from 2 to the 18 genomes"),
        ("folds", {"seed": -1}, UsageError, "--seed"),
        ("years", {}, InputError, "row 2: has no release date"),
    ],
)
def test_refusals_leave_nothing(world, tmp_path, experiment, options, error, message):
    with pytest.raises(error, match=message):
        run = getattr(api.Evaluation(tmp_path / "e"), experiment)
        run(world.table(), world.taxonomy, **options)
    assert not list(tmp_path.iterdir())


def test_predicted_labels_are_no_truth(world, tmp_path):
    rows = "".join(
        f"s11-{n}\t{world.folder}/s11-{n}.fa\t11\t{it}\n" for n, it in enumerate(["predicted", ""])
    )
    (tmp_path / "genomes.tsv").write_text("id\tpath\ttaxid\tlabel_status\n" + rows)
    sources = tmp_path / "genomes.tsv", world.taxonomy
    outcome = api.simulate(*sources, out=tmp_path / "s", reads=1)
    assert ([row["id"] for row in outcome.rows], outcome.predicted) == (["s11-1"], 1)
    with pytest.raises(InputError, match="no species has two genomes"):
        api.Evaluation(tmp_path / "e").strains(*sources)
