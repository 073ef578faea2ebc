"""Real sequencing runs, and files as users really have them."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from taxobayes import api
from taxobayes.cli import run
from tests.world import rows_of

CLEAN = {"reads": "clean", "pairs": "clean_pairs", "interleaved": "clean_pairs"}
ZYMO = [
    "Escherichia coli",
    "Salmonella enterica",
    "Staphylococcus aureus",
    "Enterococcus faecalis",
    "Listeria monocytogenes",
    "Limosilactobacillus fermentum",
    "Pseudomonas aeruginosa",
]


@pytest.fixture(scope="module")
def inputs(shared_data):
    return shared_data / "inputs"


@pytest.fixture(scope="module")
def cases(inputs):
    with (inputs / "cases.tsv").open() as file:
        return {row["case"]: row for row in csv.DictReader(file, delimiter="\t")}


def build(inputs, table, folder):
    taxonomy = inputs / "reference" / "taxonomy"
    return run(
        ["build", str(folder), "--genomes", str(inputs / table), "--taxonomy", str(taxonomy)]
    )


def refusal_fault(status, message, names, folder):
    if status != 1 or not any(Path(name).name in message for name in names):
        return f"exit status {status}: {message}"
    return [path.name for path in folder.iterdir()] if folder.exists() else None


def test_every_table_case(inputs, cases, tmp_path, capsys):
    faults, versions = {}, {}
    for name, case in cases.items():
        if case["kind"] == "table":
            status = build(inputs, case["files"], tmp_path / name)
            if case["expect"] == "refused":
                faults[name] = refusal_fault(
                    status, capsys.readouterr().err, [case["files"]], tmp_path / name
                )
            else:
                versions[name] = api.Database(tmp_path / name).info()["version"]
    assert len(faults) + len(versions) == 15
    assert not any(faults.values()), faults
    assert set(versions.values()) == {versions["clean_table"]}


def test_every_read_case(inputs, cases, tmp_path, capsys):
    assert build(inputs, cases["clean_table"]["files"], tmp_path / "db") == 0
    faults, calls = {}, {}
    for name, case in cases.items():
        if case["kind"] == "table":
            continue
        first, *second = files = [
            str(inputs / it) for it in case["files"].replace(",", " ").split()
        ]
        layout = {"pairs": ["--mates", *second], "interleaved": ["--interleaved"]}.get(
            case["kind"], []
        )
        capsys.readouterr()
        status = run(
            ["classify", str(tmp_path / "db"), first, *layout, "--out", f"{tmp_path / name}/out"]
        )
        if case["expect"] == "refused":
            faults[name] = refusal_fault(status, capsys.readouterr().err, files, tmp_path / name)
            continue
        assert status == 0, name
        rows = rows_of(tmp_path / name / "out.calls.tsv")
        assert len(rows) == int(case["rows"]), name
        assert all(
            (tmp_path / name / f"out.{it}").stat().st_size
            for it in ("kreport.txt", "abundance.tsv", "run.json")
        )
        calls[name] = [
            row[1:3] for row in rows if not (row[1].startswith("extra") and row[0] == "U")
        ]
    for name, found in calls.items():
        expected = [] if cases[name]["expect"] == "empty" else calls[CLEAN[cases[name]["kind"]]]
        faults[name] = [taxid for _, taxid in found] != [taxid for _, taxid in expected]
    assert len(faults) == 53
    assert not {name: fault for name, fault in faults.items() if fault}
    truth = {row[0]: row[2] for row in rows_of(inputs / "truth.tsv")}
    assert all(truth[id] == taxid for id, taxid in calls["clean"])


@pytest.fixture(scope="module")
def yardstick(shared_data, tmp_path_factory):
    work, tool = tmp_path_factory.mktemp("yardstick"), shared_data.parent / "tools" / "yardstick.py"
    subprocess.run([sys.executable, tool, "prepare", work, "--no-timing"], check=True)
    api.build(work / "db", work / "references.tsv", work / "taxonomy")
    return api.Classifier(work / "db")


def species_of(classifier, shared_data, run, folder):
    """The species of a real run, by falling reads, and its summary."""
    reads, *mates = sorted((shared_data / "reads").glob(f"*{run}*"))
    summary = classifier.classify(reads, folder / run, mates=mates[0] if mates else None)
    with Path(f"{summary.prefix}.abundance.tsv").open() as file:
        return [row["name"] for row in csv.DictReader(file, delimiter="\t")], summary


def test_real_runs_give_their_organisms(yardstick, shared_data, tmp_path):
    for run_name, organism in {
        "Spneumoniae": "Streptococcus pneumoniae",
        "Portiera": "Candidatus Portiera aleyrodidarum",
        "Ebola": "Orthoebolavirus zairense",
        "SARSCoV2": "Severe acute respiratory syndrome-related coronavirus",
        "Lmonocytogenes": "Listeria monocytogenes",
    }.items():
        assert species_of(yardstick, shared_data, run_name, tmp_path)[0][0] == organism
    assert set(ZYMO) <= set(species_of(yardstick, shared_data, "zymo", tmp_path)[0][:9])
    _, gut = species_of(yardstick, shared_data, "microbecensus", tmp_path)
    assert gut.classified < gut.reads / 2
