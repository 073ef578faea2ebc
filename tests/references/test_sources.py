import csv
import gzip
import json
import shutil
from pathlib import Path

import pytest

from taxobayes.core.errors import InputError
from taxobayes.references import library
from taxobayes.references.reference import Provenance
from taxobayes.references.sources import open_references, read_labels
from taxobayes.sequences.genomes import read_genome
from taxobayes.taxonomy.labels import label_problem, parse_lineage, tree_of
from taxobayes.taxonomy.taxonomy import Taxonomy

LINEAGE = "d__Bacteria;g__Escherichia;s__Escherichia coli"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = text.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def listed(genomes, labels=None):
    with open_references(genomes, labels=labels) as found:
        return {reference.id: reference for reference in found.references}, found.problems


def bases(reference):
    return b"".join(
        batch.bases[: batch.starts[-1]].tobytes()
        for batch in read_genome(reference.path, reference.spans)
    )


def test_every_shared_table_case(shared_data):
    def outcome(table):
        with open_references(inputs / table, inputs / "reference/taxonomy") as (genomes, taxa, bad):
            bad += [f"{g.origin}: {why}" for g in genomes if (why := label_problem(g.label, taxa))]
        if bad:
            return bad
        tree, species = tree_of([genome.label for genome in genomes], taxa)
        return tree.taxa, species, [(genome.id, genome.path.resolve()) for genome in genomes]

    inputs = shared_data / "inputs"
    rows = csv.DictReader((inputs / "cases.tsv").read_text().splitlines(), delimiter="\t")
    cases = [row for row in rows if row["kind"] == "table"]
    clean = outcome("reference/genomes.tsv")
    assert cases and len(set(clean[1])) == 7
    for case in cases:
        if case["expect"] == "same":
            assert outcome(case["files"]) == clean, case["case"]
        else:
            [problem] = outcome(case["files"])
            assert f"{case['files']} row" in problem


def test_table_with_lineages_and_provenance(tmp_path):
    table = (
        "id,path,taxid,lineage,source,released,label_status\n"
        f"a,a.fa,,{LINEAGE},our lab,2020/03/04,Verified\nb,a.fa,562,,,NA,\n"
    )
    write(tmp_path, {"t.csv": table, "a.fa": "", "labels": "b\t1423\n"})
    found, problems = listed(tmp_path / "t.csv")
    assert not problems
    assert found["a"].label == parse_lineage(LINEAGE)
    assert found["a"].provenance == ("our lab", "2020-03-04", "verified")
    assert (found["b"].label, found["b"].provenance) == (562, Provenance())
    assert listed(tmp_path / "t.csv", tmp_path / "labels")[0]["b"].label == 1423


def test_all_bad_rows_are_collected(tmp_path):
    write(tmp_path, {"t": "id,path,taxid\n,a,5\nb,gone,x\nc,a,\nd,a,5\nd,a,6\ne,.,5\n", "a": ""})
    found, problems = listed(tmp_path / "t")
    assert list(found) == ["d"]
    assert [problem.split(" row ")[1][0] for problem in problems] == list("233467")


@pytest.mark.parametrize(
    ("summary", "accession", "label", "provenance"),
    [
        ("refseq.txt", "GCF_000401975.1", 630, ("RefSeq", "2013-05-28", "verified")),
        ("refseq.22col.txt", "GCF_000001215.4", 7227, ("RefSeq", "2014-08-01", "unknown")),
    ],
)
def test_folder_with_summary(shared_data, tmp_path, summary, accession, label, provenance):
    shutil.copy(shared_data / f"formats/assembly_summary_{summary}", tmp_path)
    names = [f"x/{accession}_v1_{kind}.fna.gz" for kind in ("genomic", "cds_from_genomic", "rna")]
    write(tmp_path, dict.fromkeys([*names, "stray.fa"], ""))
    found, [problem] = listed(tmp_path)
    assert [(g.id, g.label, g.path, g.provenance) for g in found.values()] == [
        (accession, label, tmp_path / names[0], provenance)
    ]
    assert "stray.fa: has no row" in problem


def test_datasets_package(tmp_path):
    report = {
        "accession": "GCA_000000001.1",
        "organism": {"taxId": 562, "infraspecificNames": {"isolate": "bin.7"}},
        "assemblyInfo": {"releaseDate": "2021-05-06", "genomeNotes": ["derived from metagenome"]},
    }
    files = {
        "assembly_data_report.jsonl": json.dumps(report),
        "GCA_000000001.1/GCA_000000001.1_v1_genomic.fna": ">a\nACGT\n",
        "GCA_000000001.1/rna.fna": ">r\nAC\n",
    }
    write(tmp_path / "package/ncbi_dataset/data", files)
    archive = Path(shutil.make_archive(tmp_path / "package", "zip", tmp_path / "package"))
    with open_references(archive) as ([genome], _, problems):
        assert (genome.label, bases(genome), problems) == (562, b"ACGT", [])
        assert genome.provenance == ("GenBank", "2021-05-06", "predicted")
    assert not genome.path.exists()


def test_a_package_must_be_rehydrated_in_full(tmp_path):
    names = [f"data/GCF_00000000{n}.1/GCF_00000000{n}.1_v1_genomic.fna" for n in (1, 2)]
    summaries = [{"accession": f"GCF_00000000{n}.1", "organism": {"tax_id": n}} for n in (1, 2)]
    files = {
        "fetch.txt": "".join(f"https://host/x\t0\t{it}\n" for it in [*names, "data/x/rna.fna"]),
        "summary.jsonl": "\n".join(map(json.dumps, summaries)),
        names[0]: "",
    }
    write(package := tmp_path / "ncbi_dataset", files)
    with pytest.raises(InputError, match=r"1 of its 2 genomes .* GCF_000000002.1_v1"):
        listed(tmp_path, package / "summary.jsonl")
    write(package, {f"{names[1]}.gz": ""})
    assert [it.label for it in listed(tmp_path, package / "summary.jsonl")[0].values()] == [1, 2]


def test_a_mirrored_assembly_folder_is_one_genome(tmp_path):
    name = "GCF_000000001.1_v1"
    others = (f"{name}_pseudo_without_product.fna.gz", f"{name}_assembly_structure/FASTA/chr1.fna")
    write(tmp_path / name, dict.fromkeys([f"{name}_genomic.fna.gz", *others], ""))
    write(tmp_path, {"labels": "GCF_000000001.1\t562\n"})
    found, problems = listed(tmp_path, tmp_path / "labels")
    assert ([it.path.name for it in found.values()], problems) == ([f"{name}_genomic.fna.gz"], [])


@pytest.mark.parametrize("column", ["isolate", "asm_name", "asm_submitter", "annotation_name"])
def test_a_tab_that_a_submitter_typed_shifts_no_column(tmp_path, column):
    row = {
        "#assembly_accession": "GCA_000000001.1",
        "species_taxid": "562",
        "isolate": "bin 7",
        "version_status": "latest",
        "seq_rel_date": "2024-05-06",
        "asm_name": "my bin",
        "asm_submitter": "a b c",
        "gbrs_paired_asm": "na",
        "ftp_path": "https://host/x/",
        "excluded_from_refseq": "derived from metagenome",
        "annotation_name": "run 1",
        "pubmed_id": "na",
    }
    row[column] = row[column].replace(" ", "\t")
    summary = "\t".join(row) + "\n" + "\t".join(row.values())
    write(tmp_path, {"assembly_summary.txt": summary, "GCA_000000001.1.fna": ""})
    found, problems = listed(tmp_path)
    assert not problems
    assert found["GCA_000000001.1"].provenance == ("GenBank", "2024-05-06", "predicted")


def test_gtdb_tk_labels_are_predicted(tmp_path):
    table = f"user_genome\tclassification\tclassification_method\nbin.1\t{LINEAGE}\tani_screen\n"
    write(tmp_path, {"summary.tsv": table, "bin.1.fa": ""})
    found, _ = listed(tmp_path, tmp_path / "summary.tsv")
    assert found["bin.1"].provenance.label_status == "predicted"


def test_gtdb_tables(shared_data, tmp_path):
    write(tmp_path, {"GCA_002007425.1_genomic.fna.gz": ""})
    found, _ = listed(tmp_path, shared_data / "formats/gtdb_bac120_metadata.sample.tsv.gz")
    assert found["GCA_002007425.1"].label[-1] == ("species", "USCg-Taylor sp002007425", 0)
    assert found["GCA_002007425.1"].provenance == ("GTDB", "2017-02-27", "predicted")
    labels = read_labels(shared_data / "formats/gtdb_bac120_taxonomy_r89.10k.tsv.gz")
    _, species = tree_of(list(labels.values()), Taxonomy.of([]))
    assert len(species) == 10_000
    assert len(set(species)) == len(set(labels.values()))


def test_mnbc_table(shared_data):
    folder = shared_data / "golden/mnbc"
    found, problems = listed(folder / "genomes", folder / "taxonomy.txt")
    tree, species = tree_of([found[f"TST_0{n}.1"].label for n in (13, 21)], Taxonomy.of([]))
    assert (len(found), problems, species) == (21, [], [2697049, 10710])
    assert tree.taxids[tree.path(tree.nodes[10710])][-3:].tolist() == [2731619, 186765, 10710]


@pytest.mark.parametrize("block", [1, 7, 1 << 20])
@pytest.mark.parametrize("name", ["all.fa", "all.fa.gz"])
def test_one_fasta_of_many_genomes(tmp_path, monkeypatch, name, block):
    monkeypatch.setattr(library, "BLOCK_BYTES", block)
    fasta = ">a.1 x>y\nAA\nAA\n>kraken:taxid|7|b\r\nCC\r\n>c|kraken:taxid|7\nGG\n>d.2\nTT"
    write(tmp_path, {name: fasta, "map": "a.1\t5\nd\t5\nother\tbad\n"})
    with open_references(tmp_path / name, labels=tmp_path / "map") as (genomes, _, problems):
        assert not problems
        assert [(g.id, g.label, bases(g)) for g in genomes] == [
            ("a.1", 5, b"AAAATT"),
            ("b", 7, b"CCGG"),
        ]
    assert [problem.split(" record ")[1][0] for problem in listed(tmp_path / name)[1]] == ["1", "4"]


@pytest.mark.parametrize(
    ("genomes", "message"),
    [("a.fa", "--labels"), (".", "--labels"), ("t", "no path column"), ("gone", "cannot read")],
)
def test_unusable_source(tmp_path, genomes, message):
    write(tmp_path, {"a.fa": ">a\nA\n", "t": "id,taxid\na,5\n"})
    with pytest.raises(InputError, match=message):
        listed(tmp_path / genomes)


def test_contradicting_labels(tmp_path):
    write(tmp_path, {"t": "a\t5\na\t5\na\t6\n"})
    with pytest.raises(InputError, match=r"row 3: a is described otherwise in .* row 1"):
        read_labels(tmp_path / "t")


def test_a_bad_first_row_is_not_taken_for_a_title(tmp_path):
    write(tmp_path, {"t": "My labels\na\tabout 5\nb\t6\n"})
    with pytest.raises(InputError, match="row 2: 'about 5' is not a taxid"):
        read_labels(tmp_path / "t")


def test_rank_columns_as_a_spreadsheet_saves_them(tmp_path):
    write(tmp_path, {"t": "Accession\tSpecies\tGenus\tFamily\na\t29,485\t629.0\tYersiniaceae\n"})
    assert [step[2] for step in read_labels(tmp_path / "t")["a"]] == [0, 629, 29485]
