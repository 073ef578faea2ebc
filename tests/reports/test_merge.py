import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes import api
from taxobayes.cli import run
from taxobayes.core.arrays import starts_of
from taxobayes.core.errors import InputError, UsageError
from taxobayes.reports.matrix import Matrix, bray_curtis
from tests.study import SAMPLES, table_of
from tests.world import rows_of


def plain_bray_curtis(one, other):
    whole = sum(one.values()) + sum(other.values())
    return sum(abs(one.get(it, 0) - other.get(it, 0)) for it in {*one, *other}) / (whole or 1)


def column(path, sample):
    return {int(it["taxid"]): float(it[sample]) for it in table_of(path) if it[sample] != "0"}


@given(st.lists(st.dictionaries(st.integers(0, 9), st.integers(1, 99)), min_size=1, max_size=6))
def test_distances_match_the_definition(counts):
    samples = [{row: n / sum(it.values()) for row, n in it.items()} for it in counts]
    rows = np.array([row for it in samples for row in it], np.int64)
    shares = np.array([share for it in samples for share in it.values()], np.float64)
    matrix = Matrix(np.arange(10), starts_of(list(map(len, samples))), rows, rows, shares)
    expected = [[plain_bray_curtis(one, other) for other in samples] for one in samples]
    assert bray_curtis(matrix) == pytest.approx(np.array(expected), abs=1e-12)


@pytest.mark.parametrize("sample", SAMPLES)
def test_columns_are_the_samples_own_tables(study, sample):
    assert column(study.file("all.reads.tsv"), sample) == study.abundances(sample)
    assert column(study.file("all.shares.tsv"), sample) == study.abundances(sample, "share")


def test_distance_table(study):
    header, *rows = rows_of(study.file("all.braycurtis.tsv"))
    assert header == ["", *SAMPLES]
    for one, *cells in rows:
        shares = study.abundances(one, "share")
        expected = [plain_bray_curtis(shares, study.abundances(it, "share")) for it in SAMPLES]
        assert list(map(float, cells)) == pytest.approx(expected, abs=1e-5)


def test_sample_table_accounts_for_the_reads(study):
    for row, sample in zip(table_of(study.file("all.samples.tsv")), SAMPLES, strict=True):
        calls = list(study.calls(sample).values())
        assert (int(row["reads"]), int(row["unclassified"])) == (len(calls), calls.count(0))
        assert int(row["reads_in_table"]) == sum(study.abundances(sample).values())
        assert row["database_version"] == study.classifier.version


def test_folder_rank_and_threshold(study, tmp_path):
    options = ["--rank", "genus", "--min-confidence", "0.99"]
    assert run(["merge", str(study.results), "--out", f"{tmp_path}/m", *options]) == 0
    assert run(["report", f"{study.results}/gut", "--out", f"{tmp_path}/g", *options]) == 0
    assert rows_of(tmp_path / "m.reads.tsv")[0][2:] == sorted(SAMPLES)
    assert column(tmp_path / "m.reads.tsv", "gut") == column(tmp_path / "g.abundance.tsv", "reads")
    assert set(column(tmp_path / "m.reads.tsv", "gut")) == {10, 20, 30}


def test_only_samples_without_hits(study, tmp_path):
    merged = api.merge([study.results / "blank", study.results / "void"], tmp_path / "m")
    assert merged.taxa == 0
    assert rows_of(tmp_path / "m.reads.tsv") == [["taxid", "name", "blank", "void"]]


def test_different_database_versions(study, world, tmp_path):
    api.build(tmp_path / "db", world.table(["s22-0", "s22-1"]), world.taxonomy)
    old = api.Classifier(tmp_path / "db").classify(study.folder / "soil.fa", tmp_path / "old")
    both = [tmp_path / "old", study.results / "gut"]
    with pytest.raises(InputError, match=f"{study.classifier.version}.*{old.version}"):
        api.merge(both, tmp_path / "out" / "m")
    assert not list((tmp_path / "out").iterdir())
    merged = api.merge(both, tmp_path / "m", mixed_databases=True)
    assert "different database versions" in merged.caveats[0]
    assert merged.caveats[0] in (tmp_path / "m.html").read_text()
    assert set(column(tmp_path / "m.reads.tsv", "old")) == {22}
    assert column(tmp_path / "m.reads.tsv", "gut") == study.abundances("gut")


def test_different_settings_are_named(study, tmp_path):
    api.Classifier(study.db, min_confidence=0.5).classify(study.folder / "gut.fa", tmp_path / "=a")
    both = [tmp_path / "=a", study.results / "gut"]
    assert "min_confidence" in api.merge(both, tmp_path / "m").caveats[0]
    assert api.merge(both, tmp_path / "m", min_confidence=0.5).caveats == []
    assert rows_of(tmp_path / "m.braycurtis.tsv")[:2] == [
        ["", "'=a", "gut"],
        ["'=a", "0.000000", "0.000000"],
    ]


def test_one_name_twice(study, tmp_path):
    with pytest.raises(InputError, match="both the sample 'gut'"):
        api.merge([study.results, study.results / "gut.evidence"], tmp_path / "m")


def test_nothing_or_too_much_to_merge(study, tmp_path):
    with pytest.raises(InputError, match=r"holds no \*.evidence"):
        api.merge(tmp_path, tmp_path / "m")
    with pytest.raises(UsageError, match="from 1 to 10,000 samples"):
        api.merge([study.results / "gut"] * 10_001, tmp_path / "m")
