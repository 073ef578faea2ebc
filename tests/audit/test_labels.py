import csv
import gzip
import tarfile
from collections import Counter

import numpy as np
import pytest

from taxobayes import api
from taxobayes.audit import containment, sampling
from taxobayes.cli import run
from taxobayes.core.batch import ReadBatch
from taxobayes.core.errors import UsageError
from taxobayes.database.snapshot import Snapshot
from taxobayes.methods import METHODS, method_of
from tests.world import World, mutated, random_dna, rows_of, write_fasta

GENOME_METHODS = [name for name in METHODS if name != "rdp"]


def doubts(database):
    return {it.id: it.verdict for it in api.audit_labels(database).doubtful}


@pytest.mark.parametrize("method", GENOME_METHODS)
def test_swapped_labels_are_found(world, tmp_path, method):
    api.build(tmp_path / "db", world.table(), world.taxonomy, method=method)
    assert not doubts(tmp_path / "db")
    api.Database(tmp_path / "db").retax(labels={"s11-1": 12, "s12-1": 11, "s21-0": 31})
    found = api.audit_labels(tmp_path / "db").doubtful
    assert {it.id: (it.verdict, it.rival_taxid, it.ancestor_rank) for it in found} == {
        "s11-1": ("mislabelled", 11, "genus"),
        "s12-1": ("mislabelled", 12, "genus"),
        "s21-0": ("mislabelled", 21, "family"),
    }


def test_containment_is_that_of_the_sets_of_keys(world, world_db, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE", 10**6)
    method = method_of(Snapshot.open(world_db))
    keys = {id: set(method.sketch(ReadBatch.unnamed([it])).data) for id, it in world.dna.items()}

    def held(id, species):
        others = [it for it in keys if world.labels[it] == species and it != id]
        return np.mean([len(keys[id] & keys[it]) / len(keys[id]) for it in others])

    for check in api.audit_labels(world_db).references:
        rival = max(held(check.id, it) for it in set(world.labels.values()) - {check.taxid})
        assert check.kin_support == pytest.approx(held(check.id, check.taxid), abs=6e-4)
        assert check.rival_support == pytest.approx(rival, abs=6e-4)


def test_rare_keys_are_enough_for_the_shortlist(tmp_path):
    """A gene that all of 300 species have would cast more votes than a genome may."""
    rng, species = np.random.default_rng(3), 300
    gene, own = random_dna(rng, 3000), [random_dna(rng, 3000) for _ in range(species)]
    assert species * sampling.SAMPLE / 2 > containment._VOTES
    rows = ["id\tpath\tlineage"]
    for number in range(2 * species + 1):
        write_fasta(
            tmp_path / f"{number}.fa", {"a": gene, "b": mutated(rng, own[number % species], 0.002)}
        )
        label = 7 if number == 2 * species else number % species
        rows.append(f"g{number}\t{number}.fa\td__Bacteria;g__Alpha;s__Alpha sp{label}")
    (tmp_path / "table.tsv").write_text("\n".join(rows))
    api.build(tmp_path / "db", tmp_path / "table.tsv")
    [found] = api.audit_labels(tmp_path / "db").doubtful
    assert (found.id, found.verdict, found.rival_name) == ("g600", "mislabelled", "Alpha sp0")


@pytest.mark.parametrize("method", METHODS)
def test_the_audit_does_not_depend_on_layout_or_history(world, tmp_path, method):
    labels = {**world.labels, "s11-1": 22}
    kept = {id: taxid for id, taxid in labels.items() if id != "s13-0"}
    api.build(tmp_path / "fresh", world.table(kept), world.taxonomy, method=method)
    first = dict(list(labels.items())[::2])
    api.build(tmp_path / "grown", world.table(first), world.taxonomy, method=method, shards=3)
    api.Database(tmp_path / "grown").add(world.table(labels))
    api.Database(tmp_path / "grown").remove("s13-0")
    assert api.audit_labels(tmp_path / "grown", threads=2) == api.audit_labels(
        tmp_path / "fresh", threads=1
    )


def test_two_lone_genomes_that_are_alike_are_in_conflict(world, tmp_path):
    write_fasta(world.folder / "double.fa", {"double": world.dna["s11-0"][50:]})
    api.build(tmp_path / "db", world.table({"s11-0": 11, "double": 31}), world.taxonomy)
    labels = {"s11-0": 11, "s11-1": 21, "s21-0": 21, "s21-1": 11}
    api.build(tmp_path / "crossed", world.table(labels), world.taxonomy)
    assert doubts(tmp_path / "db") == {"s11-0": "conflict", "double": "conflict"}
    assert doubts(tmp_path / "crossed") == dict.fromkeys(labels, "conflict")


def test_the_genus_tells_which_of_two_is_wrong(world, tmp_path):
    labels = {"s11-0": 11, "s11-1": 21, "s12-0": 12, "s22-0": 22, "s22-1": 22}
    api.build(tmp_path / "db", world.table(labels), world.taxonomy)
    assert doubts(tmp_path / "db") == {"s11-1": "mislabelled"}


def test_wrong_labels_do_not_shield_each_other(tmp_path):
    world = World(tmp_path / "world")
    write_fasta(world.folder / "copy.fa", {"copy": world.dna["s11-1"]})
    api.build(
        tmp_path / "db", world.table({**world.labels, "s11-1": 21, "copy": 21}), world.taxonomy
    )
    assert doubts(tmp_path / "db") == {"s11-1": "mislabelled", "copy": "mislabelled"}


def test_tables_and_class_support(world, tmp_path, capsys):
    labels = {**world.labels, "s12-0": 11}
    for id in ("s31-1", "s31-2"):
        del labels[id]
    api.build(tmp_path / "db", world.table(labels), world.taxonomy)
    command = ["audit", "labels", str(tmp_path / "db"), "--out", str(tmp_path / "out")]
    assert run(command) == 0
    shown = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert [row[:2] for row in shown] == [["id", "verdict"], ["s12-0", "mislabelled"]]
    assert len(rows_of(tmp_path / "out.labels.tsv")) == len(labels) + 1
    assert rows_of(tmp_path / "out.classes.tsv")[:4] == [
        ["taxid", "name", "support", "references", "distinct", "confirmed", "doubtful"],
        ["31", "Gamma sp31", "single", "1", "1", "0", "0"],
        ["12", "Alpha sp12", "weak", "2", "2", "2", "0"],
        ["11", "Alpha sp11", "good", "4", "3", "3", "1"],
    ]
    assert run([*command, "--strict"]) == 1


def test_lone_genomes_that_are_out_of_place_are_outliers(tmp_path):
    rng = np.random.default_rng(5)
    gene, twin = random_dna(rng, 400), random_dna(rng, 20_000)
    lengths = {"A a": 20_000, "A b": 24_000, "A c": 30_000, "B a": 20_000, "B b": 20_000}
    genomes = {name: random_dna(rng, length) for name, length in lengths.items()}
    genomes |= {"C a": gene + random_dna(rng, 20_000), "C b": gene + twin}

    def outliers(name, more):
        rows = ["id\tpath\tlineage"]
        for species, dna in (genomes | more).items():
            id = species.replace(" ", "")
            write_fasta(tmp_path / f"{id}.fa", {"a": dna})
            rows.append(f"{id}\t{id}.fa\td__Bacteria;f__F{id[0]};g__{id[0]};s__{species}")
        (tmp_path / "table.tsv").write_text("\n".join(rows))
        api.build(tmp_path / name, tmp_path / "table.tsv")
        return doubts(tmp_path / name)

    assert not outliers("clean", {})
    assert outliers("drawn", {"B c": gene + random_dna(rng, 20_000)}) == {"Bc": "outlier"}
    assert outliers("short", {"A d": random_dna(rng, 1500)}) == {"Ad": "outlier"}
    assert outliers("twin", {"D a": mutated(rng, twin, 0.09)})["Da"] == "outlier"


@pytest.mark.parametrize("method", ["minimizer", "rdp"])
def test_an_audit_beyond_the_memory_limit_is_refused(world, tmp_path, method):
    api.build(tmp_path / "db", world.table(), world.taxonomy, method=method)
    with pytest.raises(UsageError, match=r"takes .* of memory"):
        api.audit_labels(tmp_path / "db", max_memory="100K")


def test_a_saturated_index_is_refused(world, tmp_path):
    api.build(tmp_path / "db", world.table(), world.taxonomy, method="nbc", k=5)
    with pytest.raises(UsageError, match="larger --k"):
        api.audit_labels(tmp_path / "db")


@pytest.fixture(scope="module")
def corpus(shared_data, tmp_path_factory):
    """A database of the real references, and their taxids."""
    folder, source = tmp_path_factory.mktemp("corpus"), shared_data / "corpus"
    with (source / "manifest.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        labels = {row["id"]: int(row["taxid"]) for row in rows if row["role"] == "reference"}
    for archive in (source / "genomes").iterdir():
        with tarfile.open(archive, "r|*") as tar:
            for member in tar:
                if member.name.removesuffix(".fna") in labels:
                    (folder / member.name).write_bytes(tar.extractfile(member).read())
    lines = "".join(f"{id}\t{id}.fna\t{taxid}\n" for id, taxid in labels.items())
    (folder / "table.tsv").write_text(f"id\tpath\ttaxid\n{lines}")
    api.build(folder / "db", folder / "table.tsv", source / "taxonomy")
    for path in folder.glob("*.fna"):
        path.unlink()
    return folder / "db", labels


def test_real_labels_raise_few_alarms(corpus):
    found = doubts(f"{corpus[0]}@1")
    assert set(found.values()) <= {"outlier"}
    assert len(found) <= 3


def test_swaps_among_real_genomes_are_found(corpus):
    """Of genomes with classmates: a lone one with a wrong label has nothing to resemble."""
    (folder, labels), rng = corpus, np.random.default_rng(1)
    taxids = list(labels.values())
    findable = [id for id in labels if taxids.count(labels[id]) > 1]
    swapped, others, on_swapped, on_others = 0, 0, Counter(), Counter()
    for _ in range(10):
        ids = rng.choice(findable, 6, replace=False).tolist()
        wrong = {
            a: labels[b] for a, b in zip(ids, ids[::-1], strict=True) if labels[a] != labels[b]
        }
        api.Database(folder).retax(labels=labels | wrong)
        for id, verdict in doubts(folder).items():
            (on_swapped if id in wrong else on_others)[verdict] += 1
        swapped, others = swapped + len(wrong), others + len(labels) - len(wrong)
    assert on_swapped.total() >= 0.95 * swapped > 40
    assert on_swapped["mislabelled"] >= 0.5 * swapped
    assert on_others["mislabelled"] <= 0.003 * others
    assert on_others.total() <= 0.04 * others


def test_swaps_of_lone_real_genomes_are_mostly_found(corpus):
    (folder, labels), rng = corpus, np.random.default_rng(2)
    taxids = list(labels.values())
    lone, found = [id for id in labels if taxids.count(labels[id]) == 1], 0
    for _ in range(5):
        ids = rng.choice(lone, 6, replace=False).tolist()
        wrong = {a: labels[b] for a, b in zip(ids, ids[::-1], strict=True)}
        api.Database(folder).retax(labels=labels | wrong)
        found += len(doubts(folder).keys() & wrong)
    assert found >= 18


def test_swaps_among_real_marker_genes_are_found(shared_data, tmp_path):
    data, folder = shared_data / "16s", tmp_path / "db"
    fasta = tmp_path / "bacteroidota.fa"
    with gzip.open(data / "rdp_trainset19.tax.gz", "rt") as file:
        lineages = dict(line.split() for line in file if "Bacteroid" in line)
    with gzip.open(data / "rdp_trainset19.fasta.gz", "rt") as file:
        records = [it for it in file.read().split(">")[1:] if it.split()[0] in lineages]
    fasta.write_text("".join(f">{it}" for it in records))
    ids = np.random.default_rng(1).choice(sorted(lineages), 60, replace=False).tolist()
    pairs = zip(ids, ids[::-1], strict=True)
    wrong = {a: lineages[b] for a, b in pairs if lineages[a] != lineages[b]}
    (tmp_path / "tax").write_text("".join(f"{id}\t{it}\n" for id, it in (lineages | wrong).items()))
    api.build(folder, fasta, tmp_path / "tax", method="rdp")
    flagged = {id for id, verdict in doubts(folder).items() if verdict == "mislabelled"}
    found, accused = len(flagged & set(wrong)), len(flagged - set(wrong))
    assert found >= 0.85 * len(wrong) > 40
    assert accused <= 0.015 * len(records)
