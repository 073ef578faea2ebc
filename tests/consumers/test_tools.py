"""The real downstream programs read our files, and find the same numbers in them."""

import json
import re
import shutil
from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.study import READ_IDS, SAMPLES, table_of
from tests.world import rows_of


def taxpasta_counts(consume, tmp_path, profiler, path):
    printed = consume("taxpasta", "standardise", "-p", profiler, "-o", "out.tsv", path)
    rows = table_of(tmp_path / "out.tsv")
    return {int(it["taxonomy_id"]): int(it["count"]) for it in rows if it["count"] != "0"}, printed


@pytest.mark.parametrize("sample", SAMPLES)
def test_taxpasta_reads_the_kraken_report(study, consume, tmp_path, sample):
    path = study.file(f"{sample}.kreport.txt")
    counts, printed = taxpasta_counts(consume, tmp_path, "kraken2", path)
    assert counts == Counter(study.calls(sample).values())
    assert "compositionality" not in printed or sample == "void"


@pytest.mark.parametrize("sample", ["gut", "blank"])
def test_taxpasta_reads_the_bracken_table(study, consume, tmp_path, sample):
    path = study.file(f"{sample}.bracken.tsv")
    counts, printed = taxpasta_counts(consume, tmp_path, "bracken", path)
    assert counts == (study.abundances(sample) or {0: 20})
    assert "compositionality" not in printed


@pytest.mark.parametrize("sample", ["gut", "blank"])
def test_taxpasta_reads_the_metaphlan_profile(study, consume, tmp_path, sample):
    path = study.file(f"{sample}.metaphlan.txt")
    counts, printed = taxpasta_counts(consume, tmp_path, "metaphlan", path)
    assert counts[2] == 100_000_000 if sample == "gut" else set(counts) == {0}
    shares = study.abundances(sample, "share")
    whole = sum(map(counts.get, shares))
    assert {it: counts[it] / whole for it in shares} == pytest.approx(shares, abs=1e-5)
    assert "compositionality" not in printed


def multiqc_data(consume, tmp_path, module, paths):
    printed = consume("multiqc", "--no-version-check", "--no-ai", "--strict", *paths)
    assert "error" not in printed.lower()
    data = json.loads((tmp_path / "multiqc_data" / "multiqc_data.json").read_text())
    return data["report_saved_raw_data"][f"multiqc_{module}"]


@pytest.mark.parametrize("samples", [SAMPLES, ["blank"]])
def test_multiqc_reads_kraken_reports(study, consume, tmp_path, samples):
    paths = [study.file(f"{sample}.kreport.txt") for sample in samples]
    found = multiqc_data(consume, tmp_path, "kraken", paths)
    found = {name.split(".")[0]: ranks for name, ranks in found.items()}
    assert found["blank"]["U"] == {"unclassified": 20}
    if "gut" in samples:
        calls = Counter(study.calls("gut").values())
        assert found["gut"]["S"] == {
            study.taxa[it].name: calls[it] for it in study.abundances("gut")
        }


@pytest.mark.parametrize("samples", [SAMPLES, ["blank"]])
def test_multiqc_reads_metaphlan_profiles(study, consume, tmp_path, samples):
    paths = [study.file(f"{sample}.metaphlan.txt") for sample in samples]
    found = multiqc_data(consume, tmp_path, "metaphlan", paths)
    found = {name.split(".")[0]: rows for name, rows in found.items()}
    assert set(found) == set(samples)
    if "gut" in samples:
        species = [it for it in found["gut"] if it["tax_rank"] == "s"]  # several are "unclassified"
        assert {"Alpha_sp11", "Gamma_sp_café_3"} <= {it["taxonomy"] for it in species}
        assert sum(it["rel_abundance"] for it in species) == pytest.approx(100, abs=1e-3)


def test_opal_scores_profiles(study, consume, tmp_path):
    """The truth, for gut and for blank alike, is the six species in equal parts."""
    ranks = ["superkingdom", "phylum", "class", "order", "family", "genus", "species"]
    rows = Counter()
    for species in (11, 12, 13, 21, 22, 31):
        ranked = {study.taxa[it].rank: str(it) for it in study.lineage(species)}
        for depth, rank in enumerate(ranks, 1):
            path = "|".join(ranked.get(it, "") for it in ranks[:depth])
            if rank in ranked:
                rows[f"{ranked[rank]}\t{rank}\t{path}\t{path}"] += 100 / 6
    body = (
        f"@Version:0.9.1\n@Ranks:{'|'.join(ranks)}\n@@TAXID\tRANK\tTAXPATH\tTAXPATHSN\tPERCENTAGE\n"
    )
    body += "".join(f"{row}\t{percent}\n" for row, percent in rows.items())
    (tmp_path / "truth").write_text(f"@SampleID:gut\n{body}@SampleID:blank\n{body}")
    ours = (study.file(f"{sample}.cami.profile").read_text() for sample in ("blank", "gut"))
    (tmp_path / "ours").write_text("".join(ours))
    printed = consume("opal.py", "-g", "truth", "-o", "out", "ours")
    assert "Invalid rank" not in printed
    scores = {
        (it["rank"], it["metric"]): float(it["value"])
        for it in table_of(tmp_path / "out" / "results.tsv")
        if (it["tool"], it["sample"]) == ("ours", "gut") and it["value"] != "na"
    }
    for rank in ranks:
        assert scores[rank, "Completeness"] == scores[rank, "Purity"] == 1
    assert scores["species", "L1 norm error"] < 0.5


def test_amber_scores_binnings(study, consume, tmp_path):
    escaped = {"@at": "%40at", "lane#0": "lane%230", '"quoted': "%22quoted"}
    truth, ours, accuracy = "", "", {}
    for sample in ("gut", "blank"):
        calls = study.calls(sample)
        origins = {id: int(id[1:3]) if re.match(r"s\d\d-", id) else 31 for id in calls}
        accuracy[sample] = sum(calls[id] == origins[id] for id in calls) / len(calls)
        truth += f"@Version:0.9.0\n@SampleID:{sample}\n@@SEQUENCEID\tTAXID\t_LENGTH\n"
        truth += "".join(f"{escaped.get(id, id)}\t{origins[id]}\t100\n" for id in calls)
        ours += study.file(f"{sample}.cami.binning").read_text()
    (tmp_path / "truth").write_text(truth)
    (tmp_path / "ours").write_text(ours)
    shutil.copytree(study.taxonomy, tmp_path / "ncbi")
    (tmp_path / "ncbi" / "merged.dmp").write_text("99\t|\t11\t|\n")
    printed = consume(
        "amber.py", "-g", "truth", "--ncbi_dir", "ncbi", "-o", "out", "--skip_gs", "ours"
    )
    assert "Loading blank of ours" in printed
    found = {
        it["Sample"]: float(it["accuracy_seq"] or 0)
        for it in table_of(tmp_path / "out" / "results.tsv")
        if it["rank"] == "species"
    }
    assert {"blank": 0} | found == pytest.approx(accuracy)
    assert {study.calls("gut")[id] for id in READ_IDS} == {31}


@pytest.mark.parametrize("name", ["gut", "blank", "all"])
def test_biom_validates_and_converts(study, consume, tmp_path, name):
    path = study.file(f"{name}.biom")
    consume("biom", "validate-table", "-i", path)
    consume("biom", "convert", "-i", path, "-o", "out.tsv", "--to-tsv", "--header-key", "taxonomy")
    _, header, *rows = rows_of(tmp_path / "out.tsv")
    assert header[1:-1] == (list(SAMPLES) if name == "all" else [name])
    for place, sample in enumerate(header[1:-1], 1):
        found = {int(row[0]): float(row[place]) for row in rows if float(row[place])}
        assert found == ({0: 20} if name == "blank" else study.abundances(sample))


@pytest.mark.parametrize("sample", ["gut", "blank", "void"])
def test_krona_draws_every_read(study, consume, tmp_path, sample):
    consume("ktImportText", "-o", "out.html", study.file(f"{sample}.krona.txt"))
    page = (tmp_path / "out.html").read_text()
    chart = re.search(r"<krona .*</krona>", page, re.DOTALL)[0]
    sizes = {
        node.get("name"): int(node.findtext("magnitude/val") or 0)
        for node in ElementTree.fromstring(chart).iter("node")
    }
    calls = Counter(study.calls(sample).values())
    assert sizes["all"] == calls.total()
    assert sizes.get("Unclassified", 0) == calls[0]
    assert sizes.get("Alpha sp11", 0) == calls[11]
    assert sizes.get("(/script)(b id='bold')Beta(/b) + 'co'", 0) == calls[21]
