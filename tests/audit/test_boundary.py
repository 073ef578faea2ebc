import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from taxobayes import api
from taxobayes.audit.boundary import BoundaryAudit, Effect, PathRow
from taxobayes.audit.boundary_claims import findings
from taxobayes.audit.boundary_paths import EditPath, Pair, align, neighbours, walk
from taxobayes.audit.whatif import WhatIf
from taxobayes.core.errors import InputError, UsageError
from taxobayes.database.snapshot import Snapshot
from tests.markers import write_fasta
from tests.world import rows_of, taxobayes

KINDS = ("claims.tsv", "paths.tsv", "additions.tsv", "series.tsv", "worst.tsv", "worst.fasta")


@pytest.fixture(scope="module")
def probes(markers):
    queries = {f"q{i}": it for i, it in enumerate(markers.queries(400))}
    return write_fasta(markers.folder / "probes.fa", queries), list(queries.values())


@pytest.fixture(scope="module")
def audited(markers, markers_db, probes):
    out = markers.folder / "boundary"
    return out, api.audit_boundary(markers_db, out, probes=probes[0], pairs=5, paths=2, threads=1)


def best_genera(database, sequences):
    return [call.name for call in api.Classifier(database, min_confidence=0).call(sequences)]


def test_a_path_goes_from_one_reference_to_the_other_an_edit_at_a_time(markers, markers_db):
    engine, rng = WhatIf(Snapshot.open(markers_db), 1), np.random.default_rng(1)
    path = walk(engine, next(neighbours(engine, rng)), rng)
    ids = [engine.catalogue.genomes[row].id for row in path.pair]
    steps = [path.letters(step).decode() for step in range(path.nodes.size)]
    assert [steps[0], steps[-1]] == [markers.sequences[id] for id in ids]
    assert [Levenshtein.distance(steps[0], it) for it in steps] == list(range(len(steps)))
    genera = best_genera(markers_db, steps)
    assert genera == [engine.catalogue.tree.taxa[node].name for node in path.nodes]
    assert genera[0] == markers.genus(ids[0]) != markers.genus(ids[1]) == genera[-1]
    assert genera[0][:3] == genera[-1][:3]  # one family


def test_alignments_have_insertions_and_deletions():
    rows = [row.tobytes() for row in align(b"ACGTCAGGTCA", b"ACTCAGGTGCA")]
    assert rows == [b"ACGTCAGGT-CA", b"AC-TCAGGTGCA"]


def test_distances_and_stations_with_a_third_class_between():
    path = EditPath(Pair(0, 1), None, None, np.array([5] * 6 + [9] * 2 + [7] * 3))
    assert path.stations() == [0, 2, 4, 5, 8, 9, 10]
    assert [path.distance(step) for step in path.stations()] == [6, 4, 2, 1, 1, 2, 3]


def test_the_worst_sequence_does_that_harm_when_it_is_added(markers_db, probes, audited, tmp_path):
    out, found = audited
    api.Database(markers_db).add(f"{out}.worst.fasta", out=tmp_path / "db")
    pairs = zip(*(best_genera(it, probes[1]) for it in (markers_db, tmp_path / "db")), strict=True)
    moved = [(old, new) for old, new in pairs if old != new]
    assert len(moved) == found.worst.changed == max(it.changed for it in found.additions) > 0
    assert sum(new == found.worst.label for _, new in moved) == found.worst.gained
    assert sum(old[1] != new[1] for old, new in moved) == found.worst.across_phyla
    listed = [
        (row[0], row[2]) for row in rows_of(f"{out}.worst.tsv")[1:] for _ in range(int(row[4]))
    ]
    assert sorted(listed) == sorted(moved)
    assert [turn.additions for turn in found.series] == [1, 2, 4, 5]


def test_the_command_gives_the_same_files_on_two_threads(markers_db, probes, audited, tmp_path):
    options = "--pairs", 5, "--paths", 2, "--threads", 2, "--probes", probes[0]
    run = taxobayes("audit", "boundary", markers_db, "--out", tmp_path / "o", *options)
    assert run.returncode == 0, run.stderr
    assert "impact can cross phyla: " in run.stdout
    for kind in KINDS:
        assert rows_of(tmp_path / f"o.{kind}") == rows_of(f"{audited[0]}.{kind}")
    for plot in ("paths", "impact"):
        assert (tmp_path / f"o.{plot}.png").read_bytes().startswith(b"\x89PNG")


def test_default_probes_and_a_single_pair(markers, tmp_path):
    database = markers.build("two", ["s0000", "s1000"])
    found = api.audit_boundary(database, tmp_path / "o", paths=1)
    assert (found.probes, len(found.paths), found.claims[1].verdict) == (10_000, 1, "not tested")


def test_refusals(markers, markers_db, world_db, tmp_path):
    with pytest.raises(UsageError, match="marker genes"):
        api.audit_boundary(world_db, tmp_path / "o")
    with pytest.raises(InputError, match="no boundary"):
        api.audit_boundary(markers.build("one", ["s0000"]), tmp_path / "o")
    short = write_fasta(tmp_path / "short.fa", {"a": "ACGT"})
    with pytest.raises(InputError, match="long enough"):
        api.audit_boundary(markers_db, tmp_path / "o", probes=short, pairs=1)
    assert not list(tmp_path.glob("o.*"))


@pytest.mark.parametrize(
    ("changed", "across", "verdicts"),
    [
        (lambda size, distance: 100 - size - distance, 1, ["supported"] * 3),
        (lambda size, distance: size + distance, 0, ["contradicted", "contradicted", "not shown"]),
        (lambda size, distance: 7, 0, ["not shown"] * 3),
    ],
)
def test_verdicts_follow_the_figures(changed, across, verdicts):
    paths = [PathRow(n, f"a{n}", "", f"b{n}", "", 20, 10, 10, 1) for n in range(1, 11)]
    effects = [
        Effect(n, 0, f"G{n}", n, distance, changed(n, distance), 0, 0, across)
        for n in range(1, 11)
        for distance in (1, 8)
    ]
    audit = BoundaryAudit(100, paths, [], effects, [], effects[0], "", [])
    assert [it.verdict for it in findings(audit)] == verdicts
