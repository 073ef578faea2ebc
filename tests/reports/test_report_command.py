import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from taxobayes import api
from taxobayes.cli import run
from taxobayes.core.errors import InputError, UsageError
from taxobayes.reports.formats import FORMATS
from tests.study import FORMULA, READ_IDS, SAMPLES, table_of
from tests.world import RESULTS, results, rows_of, write_fasta


@pytest.mark.parametrize("sample", SAMPLES)
def test_same_files_as_classify(study, sample):
    assert results(study.file(sample)) == results(study.results / sample)


def test_new_threshold_is_as_if_classified_with_it(study, tmp_path):
    api.Classifier(study.db, min_confidence=0.99).classify(study.folder / "gut.fa", tmp_path / "a")
    alone = shutil.copy(study.results / "gut.evidence", tmp_path)
    api.report(alone, tmp_path / "b", formats="calls,kreport,abundance", min_confidence=0.99)
    assert results(tmp_path / "b") == results(tmp_path / "a") != results(study.results / "gut")
    api.report(tmp_path / "a", tmp_path / "c", formats="all", min_confidence=0)
    assert results(tmp_path / "c") == results(study.results / "gut")


@pytest.mark.parametrize("rank", ["genus", "Genus", "G", " genus "])
def test_another_rank(study, tmp_path, rank):
    api.report(study.results / "gut", tmp_path / "g", formats=["Bracken"], rank=rank)
    rows = table_of(tmp_path / "g.bracken.tsv")
    within = Counter(it for taxid in study.calls("gut").values() for it in study.lineage(taxid))
    assigned = {int(it["taxonomy_id"]): int(it["kraken_assigned_reads"]) for it in rows}
    assert assigned == {genus: within[genus] for genus in (10, 20, 30)}
    assert {it["taxonomy_lvl"] for it in rows} == {"G"}


def test_cami_shares_nest_and_leave_gaps(study):
    rows = rows_of(study.file("gut.cami.profile"))[4:]
    percents = {int(row[0]): float(row[4]) for row in rows}
    paths = {int(row[0]): row[2] for row in rows}
    assert paths[31] == "2|6|7|8||30|31"
    assert 99.999 < percents[2] <= 100
    for taxid, percent in percents.items():
        below = [it for it in percents if study.taxa[it].parent == taxid]
        assert sum(map(percents.get, below)) <= percent + 1e-7
    shares = study.abundances("gut", "share")
    species = sum(map(percents.get, shares))
    assert {it: percents[it] / species for it in shares} == pytest.approx(shares, abs=1e-5)


def test_metaphlan_ranks_each_sum_to_100(study, tmp_path):
    api.report(study.results / "gut", tmp_path / "m", formats="metaphlan", min_confidence=0.99)
    rows = rows_of(tmp_path / "m.metaphlan.txt")[4:]
    sums = defaultdict(float)
    for names, _, percent, _ in rows:
        sums[names.split("|")[-1][0]] += float(percent)
    assert sums == pytest.approx(dict.fromkeys("kpcofgs", 100), abs=1e-3)
    lineage = "|f__Examplales_unclassified|g__Alpha|s__Gamma_sp_café_3"
    assert [row[1] for row in rows if row[0].endswith(lineage)] == ["2|6|7|8||30|31"]


def test_binning_lists_classified_reads_with_safe_ids(study):
    escaped = {"@at": "%40at", "lane#0": "lane%230", '"quoted': "%22quoted"}
    calls = study.calls("gut")
    expected = [[escaped.get(id, id), str(taxid)] for id, taxid in calls.items() if taxid]
    assert rows_of(study.file("gut.cami.binning"))[3:] == expected
    assert all(map(calls.get, READ_IDS))


def test_mnbc_table(study, tmp_path):
    api.Classifier(study.db, details=True).classify(study.folder / "gut.fa", tmp_path / "d")
    api.report(tmp_path / "d", tmp_path / "d", formats="mnbc")
    header, *rows = rows_of(tmp_path / "d.mnbc.tsv")
    assert " ".join(header) == (
        "Read Species Genus Family Order Class Phylum Kingdom Domain Candidates"
    )
    ranks = [it.lower().replace("domain", "superkingdom") for it in header[1:-1]]
    expected = []
    for it in table_of(tmp_path / "d.details.tsv"):
        if it["taxid"] == "0":
            expected.append([it["read"], "unclassified"])
        else:
            ranked = {study.taxa[id].rank: str(id) for id in study.lineage(int(it["taxid"]))}
            expected.append([it["read"], *(ranked.get(r, "null") for r in ranks), it["genomes"]])
    assert rows == expected
    assert any(row[-1].startswith("s11-") for row in rows)
    plain = rows_of(study.file("gut.mnbc.tsv"))[1:]
    assert plain == [row if len(row) == 2 else [*row[:-1], ""] for row in rows]


@pytest.mark.parametrize(
    "name",
    ["gut.abundance.tsv", "gut.bracken.tsv", "gut.mnbc.tsv", "gut.krona.txt", "all.reads.tsv"],
)
def test_no_cell_is_a_formula(study, name):
    cells = {cell for row in rows_of(study.file(name)) for cell in row}
    assert {f"'{FORMULA}", "'=2+2"} & cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@", '"'))]


def test_reports_are_the_same_for_any_threads(study, tmp_path):
    api.Classifier(study.db, threads=1).classify(study.folder / "gut.fa", tmp_path / "gut")
    api.report(tmp_path / "gut", tmp_path / "gut", formats="all", threads=3)
    for name, (suffix, _) in FORMATS.items():
        same = (tmp_path / f"gut.{suffix}").read_bytes() == study.file(f"gut.{suffix}").read_bytes()
        assert same or name == "html"  # which holds the run record


@pytest.mark.parametrize("options", [{"min_confidence": 0.9}, {"rank": "genus"}])
def test_classified_files_are_not_contradicted(study, tmp_path, options):
    for kind in (*RESULTS, "evidence", "run.json"):
        shutil.copy(study.results / f"gut.{kind}", tmp_path)
    with pytest.raises(UsageError, match="Give another --out"):
        api.report(tmp_path / "gut", tmp_path / "gut", **options)
    with pytest.raises(UsageError, match="Give another --out"):
        api.report(study.results / "soil", tmp_path / "gut")
    assert results(tmp_path / "gut") == results(study.results / "gut")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "excel"], "no format 'excel'"),
        (["--rank", "tribe"], "ranks are domain, phylum"),
        (["--min-confidence", "90"], "from 0 to 1"),
        (["--out", "folder/"], "start of the outputs' names"),
    ],
)
def test_bad_usage(study, tmp_path, capsys, arguments, message):
    assert run(["report", f"{study.results}/gut", "--out", f"{tmp_path}/x", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_result_that_is_not_there(study):
    for result in (study.results, study.results / "gat", study.results / "gat.evidence"):
        with pytest.raises(InputError, match=r"(results|gat)\.evidence: no such file"):
            api.abundances(result)


def test_the_run_record_has_only_the_methods_own_options(study, fungi):
    def options(prefix):
        return set(json.loads(Path(f"{prefix}.run.json").read_text())["parameters"])

    assert options(fungi) == {"min_confidence", "min_words", "details"}
    assert options(study.results / "gut") & {"mu", "per_read", "min_words"} == {"mu", "per_read"}


def test_damaged_calls_leave_no_output(study, tmp_path):
    content = bytearray((study.results / "gut.evidence").read_bytes())
    content[400] ^= 1
    (tmp_path / "bad.evidence").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        api.report(tmp_path / "bad", tmp_path / "out" / "x", formats="biom,calls")
    assert not list((tmp_path / "out").iterdir())


def test_command_help_and_defaults(study, tmp_path, capsys):
    assert run(["report", f"{study.results}/gut", "--out", f"{tmp_path}/x"]) == 0
    assert {it.name for it in tmp_path.iterdir()} == {"x.kreport.txt", "x.abundance.tsv", "x.html"}
    assert run(["report", "--help"]) == 0
    shown = "".join(capsys.readouterr().out.split())
    assert [name for name in FORMATS if name not in shown] == []


def test_biom_keeps_names_whole(study):
    table = json.loads(study.file("gut.biom").read_text())
    names = {int(row["id"]): row["metadata"]["taxonomy"][-1] for row in table["rows"]}
    assert names == {taxid: f"s__{study.taxa[taxid].name}" for taxid in study.abundances("gut")}


def test_abundances_are_the_rows_of_the_table(study):
    rows = api.abundances(study.results / "gut")
    assert {it.taxid: it.reads for it in rows if it.reads} == study.abundances("gut")
    assert list(rows[0]._fields) == rows_of(study.results / "gut.abundance.tsv")[0]


def test_a_sample_without_hits_has_the_bracken_level_of_the_others(study):
    assert [it["taxonomy_lvl"] for it in table_of(study.file("blank.bracken.tsv"))] == ["S"]


@pytest.fixture(scope="module")
def fungi(world, tmp_path_factory):
    """Two reads of each of two genera, whose references differ in length and have no domain."""
    folder = tmp_path_factory.mktemp("fungi")
    short, long = world.dna["s11-0"][-300:], world.dna["s31-0"][-1200:]
    genes = {"a;tax=k:Fungi,p:P,g:Short;": short, "b;tax=k:Fungi,p:P,g:Long;": long}
    api.build(folder / "db", write_fasta(folder / "genes.fa", genes), method="rdp")
    reads = {"1": short[:200], "2": short[:150], "3": long[:250], "4": long[:250]}
    api.Classifier(folder / "db").classify(write_fasta(folder / "reads.fa", reads), folder / "s")
    api.report(folder / "s", folder / "s", formats="all")
    return folder / "s"


def test_shares_of_amplicons_are_shares_of_the_reads(fungi):
    assert [it["share"] for it in table_of(f"{fungi}.abundance.tsv")] == ["0.5", "0.5"]
    assert [float(row[4]) for row in rows_of(f"{fungi}.cami.profile")[-2:]] == [50, 50]


def test_a_kingdom_leads_a_lineage_without_a_domain(fungi):
    assert rows_of(f"{fungi}.metaphlan.txt")[4][0] == "k__Fungi"
    assert rows_of(f"{fungi}.cami.profile")[4][3] == "Fungi"
