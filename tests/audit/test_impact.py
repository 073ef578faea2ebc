import subprocess

import numpy as np
import pytest

from taxobayes import api
from taxobayes.audit import impact as impact_module
from taxobayes.audit.limits import limit_of
from taxobayes.cli import run
from taxobayes.core.errors import InputError, UsageError
from taxobayes.methods import METHODS
from tests.world import COMMAND, World, mutated, random_dna, rows_of, write_fasta

GENOME_METHODS = [name for name in METHODS if name != "rdp"]
OLD = ["s11-0", "s11-1", "s12-0", "s21-0", "s22-0"]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("impact"))
    rng = np.random.default_rng(5)
    write_fasta(world.folder / "twin.fa", {"twin": mutated(rng, world.dna["s12-0"], 0.001)})
    write_fasta(world.folder / "novel.fa", {"novel": random_dna(rng, 5000)})
    return world


def built(world, folder, ids=OLD, **options):
    api.build(folder, world.table(ids), world.taxonomy, **options)
    return api.Database(folder)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def calls(database, world):
    lines = world.reads.read_text().split()
    found = api.Classifier(database).call(lines[1::2])
    return {id[1:]: call.taxid for id, call in zip(lines[::2], found, strict=True)}


def differences(before, after):
    return {id: (before[id], after[id]) for id in before if before[id] != after[id]}


@pytest.mark.parametrize("method", METHODS)
def test_changes_are_those_of_classifying_twice(world, tmp_path, method):
    database = built(world, tmp_path / "db", method=method, shards=2)
    database.add(world.table({"twin": 22, "s31-0": 31, "s13-0": 13}))
    impact = api.audit_impact(database.folder, probes=world.reads, out=tmp_path / "out")
    expected = differences(calls(f"{database.folder}@1", world), calls(database.folder, world))
    header, *rows = rows_of(tmp_path / "out.probes.tsv")
    assert header[:3] == ["probe", "change", "from_taxid"]
    assert len(expected) > 50
    assert {row[0]: (int(row[2]), int(row[4])) for row in rows} == expected
    assert sum(it.probes for it in impact.transitions) == len(expected)
    assert impact.harmed == sum(row[-1] == "yes" for row in rows) > 0
    assert len(rows_of(tmp_path / "out.changes.tsv")) == len(impact.transitions) + 1


@pytest.mark.parametrize("method", METHODS)
def test_the_cause_changes_the_label_by_itself(world, tmp_path, method):
    new, database = (
        {"twin": 22, "s31-0": 31, "s13-0": 13},
        built(world, tmp_path / "db", method=method),
    )
    before, alone = calls(database.folder, world), {}
    for id, taxid in new.items():
        database.add(world.table({id: taxid}), out=tmp_path / id)
        alone[id] = differences(before, calls(tmp_path / id, world))
    database.add(world.table(new), probes=world.reads, impact_out=tmp_path / "out")
    rows = rows_of(tmp_path / "out.probes.tsv")[1:]
    enough = [
        (row[8], [id for id in new if alone[id].get(row[0]) == (int(row[2]), int(row[4]))])
        for row in rows
    ]
    explained = [(cause, ids) for cause, ids in enough if ids]
    right = sum(cause in ids for cause, ids in explained)
    assert len(explained) > 50
    assert right >= 0.95 * len(explained)


def test_a_change_names_its_ancestor_and_cause(world, tmp_path):
    database = built(world, tmp_path / "db")
    impact = database.add(world.table({"twin": 22}), dry_run=True).impact
    assert impact.transitions[0][:9] == (
        *("coarsened", 12, "Alpha sp12", 5, "Exampleaceae"),
        *("Exampleaceae", "family", "twin", "added"),
    )


def test_a_dry_run_keeps_its_version_through_an_update(world, tmp_path):
    database, table = built(world, tmp_path / "db"), world.table({"twin": 22})
    foreseen, waiting = database.add(table, dry_run=True), [world.table({"s13-0": 13})]

    def update_meanwhile(*_):
        while waiting:
            database.add(waiting.pop())

    overtaken = api.Database(database.folder, progress=update_meanwhile)
    assert overtaken.add(table, dry_run=True) == foreseen
    assert not waiting


def test_removal_and_relabelling_are_causes(world, tmp_path):
    database = built(world, tmp_path / "db")
    database.remove("s21-0")
    database.retax(labels={"s12-0": 31})
    found = {
        (it.change, it.from_taxid, it.to_taxid): (it.cause, it.cause_was, it.ancestor_rank)
        for it in api.audit_impact(database.folder, 1, 3, probes=world.reads).transitions
    }
    assert found["lost", 21, 0] == ("s21-0", "removed", "")
    assert found["relabelled", 21, 22] == ("s21-0", "removed", "genus")
    assert found["relabelled", 12, 31] == ("s12-0", "relabelled", "family")


def test_gaining_a_label_is_no_harm(world, tmp_path):
    database = built(world, tmp_path / "db")
    novel = (world.folder / "novel.fa").read_bytes().split()[1]
    probes = {"new": novel[:150], "old": world.dna["s11-0"][-150:]}
    reads = write_fasta(tmp_path / "reads.fa", probes)
    impact = database.add(world.table({"novel": 31}), probes=reads, max_impact=0).impact
    assert [(it.change, it.probes, it.harmful) for it in impact.transitions] == [("gained", 1, 0)]
    assert (impact.probes, impact.exposed, impact.share) == (2, 1, 0)


@pytest.mark.parametrize("method", GENOME_METHODS)
def test_default_probes_pass_right_labels_and_stop_a_wrong_one(world, tmp_path, method):
    database = built(world, tmp_path / "db", method=method)
    right = {"s11-2": 11, "s31-0": 31, "novel": 31}
    # Ties go to the smaller genome in `nbc`, and to the earlier name in `mnbc`.
    write_fasta(world.folder / "part.fa", {"part": world.dna["s22-0"][2000:]})
    with pytest.raises(api.ImpactError) as refusal:
        database.add(world.table({**right, "part": 13}), max_impact="20%")
    assert refusal.value.impact.worst == "part"
    assert database.add(world.table(right), max_impact="20%").number == 2


def test_genomes_give_the_same_probes_after_the_update(world, tmp_path):
    database, table = built(world, tmp_path / "db"), world.table({"twin": 22, "s13-0": 13})
    foreseen = database.add(table, dry_run=True)
    assert database.add(table).version == foreseen.version
    assert api.audit_impact(database.folder, genomes=table) == foreseen.impact
    with pytest.raises(InputError, match="lacks 1 of the update's 2 genomes, such as s13-0"):
        api.audit_impact(database.folder, genomes=world.table({"twin": 22}))
    with pytest.raises(UsageError, match="keeps no sequence"):
        api.audit_impact(database.folder)


@pytest.mark.parametrize(("options", "status"), [(["--dry-run"], 0), (["--max-impact", "5%"], 1)])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_dry_runs_and_refusals_change_nothing(world, tmp_path, capsys, options, status, elsewhere):
    folder = built(world, tmp_path / "db").folder
    before, out = files_of(tmp_path), ["--out", str(tmp_path / "new")] * elsewhere
    table = str(world.table({"twin": 22}))
    assert run(["add", str(folder), "--genomes", table, *options, *out]) == status
    assert files_of(tmp_path) == before
    assert not (tmp_path / "new").exists()
    shown = capsys.readouterr()
    assert shown.out.startswith("change\tfrom_taxid\t")
    assert ("because of twin. Nothing was added." if status else "dry run") in shown.err


def test_shards_in_turn_give_the_same_impact(world, tmp_path, monkeypatch):
    database = built(world, tmp_path / "db", shards=3)
    database.add(world.table({"twin": 22, "s31-0": 31}))
    at_once = api.audit_impact(database.folder, probes=world.reads, threads=1)
    monkeypatch.setattr(impact_module, "fits", lambda *_: False)
    assert api.audit_impact(database.folder, probes=world.reads, threads=2) == at_once


def test_a_limit_is_not_passed_by_probes_that_check_nothing(world, tmp_path):
    database, table = built(world, tmp_path / "db"), world.table({"twin": 22})
    (tmp_path / "empty.fa").touch()
    for probes, message in (
        (world.folder / "novel.fa", "no probe has"),
        (tmp_path / "empty.fa", "no reads"),
    ):
        with pytest.raises(InputError, match=message):
            database.add(table, probes=probes, max_impact=0.5)
    assert len(database.log()) == 1


def test_probe_ids_stay_text(world, tmp_path):
    database = built(world, tmp_path / "db")
    reads = write_fasta(tmp_path / "reads.fa", {"=1+1": world.dna["s31-0"][-150:]})
    database.add(world.table(["s31-0"]), probes=reads, impact_out=tmp_path / "out")
    assert rows_of(tmp_path / "out.probes.tsv")[1][0] == "'=1+1"


def test_the_first_version_has_no_impact(world, tmp_path):
    with pytest.raises(UsageError, match="no version comes before"):
        api.audit_impact(built(world, tmp_path / "db").folder)


def test_limits():
    assert limit_of("5%") == limit_of(" 5 % ") == limit_of(0.05) == 0.05
    for bad in ("5", "1", "100%", "-1%", "nan", "some", ""):
        with pytest.raises(UsageError, match="such as 1% or"):
            limit_of(bad)


def test_rdp_is_probed_with_its_own_sequences(world, tmp_path):
    database = built(world, tmp_path / "db", method="rdp")
    write_fasta(world.folder / "copy.fa", {"copy": world.dna["s12-0"]})
    foreseen = database.add(world.table({"copy": 31}), dry_run=True).impact
    database.add(world.table({"copy": 31}))
    assert api.audit_impact(database.folder, out=tmp_path / "out") == foreseen
    assert foreseen.probes == foreseen.exposed == len(OLD)
    assert {(row[0], row[8]) for row in rows_of(tmp_path / "out.probes.tsv")[1:]} == {
        ("s12-0", "copy")
    }


def test_a_server_refuses_what_it_cannot_measure(world, tmp_path, capsys):
    folder = built(world, tmp_path / "db").folder
    table = str(world.table({"twin": 22}))
    command = [*COMMAND, "serve", str(folder), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            for option in (["--dry-run"], ["--max-impact", "0"], ["--probes", str(world.reads)]):
                assert run(["add", f"grpc://{address}", "--genomes", table, *option]) == 2
                assert "a server cannot" in capsys.readouterr().err
        finally:
            server.terminate()
    assert len(api.Database(folder).log()) == 1
