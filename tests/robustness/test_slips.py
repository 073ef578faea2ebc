"""Commands as people mistype them."""

from pathlib import Path

import pytest

from taxobayes import api
from taxobayes.cli import run
from taxobayes.core.tables import line_of


@pytest.fixture(autouse=True)
def db(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = {"RS_GCF_000000001.1": "s11-0", "b": "s21-0"}
    rows = (f"{id},{world.folder / file}.fa,{file[1:3]}\n" for id, file in ids.items())
    Path("genomes.csv").write_text("id,path,taxid\n" + "".join(rows))
    api.build("db", "genomes.csv", world.taxonomy)
    return api.Database("db")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("db info grpc://127.0.0.1:1", 2, "needs the database's folder"),
        ("build grpc://127.0.0.1:1 --genomes genomes.csv", 2, "needs the database's folder"),
        ("classify db R1.fq R2.fq --out s", 2, "--mates"),
        ("db retax db --label b 11 --label b 12", 2, "two labels"),
        ("db retax db --label b Alpha", 1, "is not a taxid"),
        ("db retax db --taxonomy genomes.csv", 1, "A table goes in --labels"),
    ],
)
def test_the_message_names_the_slip(capsys, line, status, words):
    assert run(line.split()) == status
    assert words in capsys.readouterr().err
    assert sorted(map(str, Path().iterdir())) == ["db", "genomes.csv"]


def test_a_table_of_labels_finds_prefixed_ids_and_tells_of_unknown_ones(db):
    Path("labels.csv").write_text("id,taxid\nRS_GCF_000000001.1,12.0\nB,22\n")
    change = db.retax(labels="labels.csv")
    assert [(id, new.taxid) for id, _, new in change.diff.relabelled] == [
        ("RS_GCF_000000001.1", 12)
    ]
    assert change.skipped == [("B", "is not in the database")]


def test_a_negative_number_stays_a_number():
    assert line_of(-1.5, "-1+1") == "-1.5\t'-1+1\n"
