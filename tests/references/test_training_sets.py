import gzip
import zipfile

import pytest

from taxobayes import api
from taxobayes.core.errors import InputError
from taxobayes.references.sources import open_references
from taxobayes.trainer import loading

RANKS = ("domain", "phylum", "class", "order", "family", "genus")
NAMES = {"a": ["Bacteria", "P", "C", "O", "F", "G one"], "b": ["Bacteria", "P", "C", "O", "F", "H"]}
LETTERS = {"a": "ACGTTGCAAGGCTTAACCGGATAT" * 3, "b": "TTGACCAGTAGGCATCAGGATTCA" * 3}
LABELS = [tuple((r, n, 0) for r, n in zip(RANKS, it, strict=True)) for it in NAMES.values()]
RDP = (
    "0*Root*-1*0*rootrank\n1*Bacteria*0*1*domain\n2*P*1*2*phylum\n3*C*2*3*class\n4*O*3*4*order\n"
    "5*F*4*5*family\n6*G one*5*6*genus\n7*H*5*6*genus\n"
)


def prefixed(id, mark, separator):
    return separator.join(f"{r[0]}{mark}{n}" for r, n in zip(RANKS, NAMES[id], strict=True))


def plain(id):
    return ";".join(NAMES[id])


QIIME = "Feature ID\tTaxon\n" + "".join(f"{id}\t{prefixed(id, '__', '; ')}; s__\n" for id in NAMES)
MOTHUR = "".join(f"{id}\t{plain(id)};\n" for id in NAMES)
FORMS = {
    "rdp": (lambda id: f"{id}\tRoot;{plain(id)}", RDP),
    "rdp by taxid": (lambda id: f"{id} {6 + (id == 'b')}", RDP),
    "mothur": (str, MOTHUR),
    "qiime2": (lambda id: f"{id} some words", QIIME),
    "sintax": (lambda id: f"{id};size=3;tax={prefixed(id, ':', ',')};", None),
    "unite": (lambda id: f"{id}|{prefixed(id, '__', ';')}", None),
    "id and lineage": (lambda id: f"{id} {plain(id)}", None),
    "dada2": (lambda id: f"{plain(id)};", None),
}


def write(folder, header, table, ids="ab", saved=str):
    fasta = "".join(f">{header(id)}\n{LETTERS[id]}\n" for id in ids)
    (folder / "set.fa.gz").write_bytes(gzip.compress(saved(fasta).encode()))
    if table:
        (folder / "set.tax").write_bytes(saved(table).encode())
    return folder / "set.fa.gz", table and folder / "set.tax"


def references(*files):
    with open_references(*files, by_sequence=True) as given:
        if given.problems:
            raise InputError.listing(given.problems)
        return given.references


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(tmp_path, form, saved):
    found = references(*write(tmp_path, *FORMS[form], saved=saved))
    assert [it.label for it in found] == LABELS
    assert form == "dada2" or [it.id for it in found] == ["a", "b"]


def test_qiime2_artifacts(tmp_path):
    fasta = "".join(f">{id}\n{it}\n" for id, it in LETTERS.items())
    for name, text in (("dna-sequences.fasta", fasta), ("taxonomy.tsv", QIIME)):
        with zipfile.ZipFile(tmp_path / f"{name[:3]}.qza", "w") as archive:
            archive.writestr(f"5b1c/data/{name}", text)
    assert [it.label for it in references(tmp_path / "dna.qza", tmp_path / "tax.qza")] == LABELS
    with pytest.raises(InputError, match=r"holds no dna-sequences\.fasta"):
        references(tmp_path / "tax.qza", tmp_path / "dna.qza")


def test_dada2_ids_do_not_depend_on_the_file(tmp_path):
    a, b, again = (it.id for it in references(*write(tmp_path, *FORMS["dada2"], ids="aba")))
    assert [it.id for it in references(*write(tmp_path, *FORMS["dada2"], ids="ba"))] == [b, a]
    assert again == f"{a}-2"


@pytest.mark.parametrize(
    "table",
    [
        f"Feature ID\tTaxon\tConfidence\na\t{plain('a')}\t\nb\t{plain('b')}\t0.93\n",
        f"a\t{plain('a')};\nb\t{plain('b').replace(';', '(100);')}(93);\n",
    ],
)
def test_a_classifiers_own_labels_are_left_out(tmp_path, table):
    files = write(tmp_path, str, table)
    assert [it.label for it in references(*files)] == LABELS
    change = api.build(tmp_path / "db", *files, method="rdp")
    assert (change.diff.added, [id for id, _ in change.skipped]) == (["a"], ["b"])


@pytest.mark.parametrize(
    ("header", "table", "message"),
    [
        (str, None, "header has no lineage"),
        (lambda id: f"{id};size=3;", None, "header has no lineage"),
        (FORMS["rdp"][0], None, "RDP's format"),
        (FORMS["rdp"][0], RDP.replace("*H*", "*J*"), r"record 2 \(b\).* has no taxon"),
        (FORMS["rdp"][0], RDP + "8*X*99*6*genus\n", "X .* has no parent"),
        (FORMS["rdp"][0], RDP + "7*X*5*6*genus\n", "row 9: the taxid 7 is already in use"),
        (FORMS["rdp"][0], RDP + "8*X\n", "row 9: is not taxid"),
        (str, MOTHUR.replace("b\t", "c\t"), r"record 2 \(b\).* no row"),
        (lambda _: "a", MOTHUR, "record 2 .* already used"),
    ],
)
def test_faults_are_named(tmp_path, header, table, message):
    with pytest.raises(InputError, match=message):
        references(*write(tmp_path, header, table))


@pytest.mark.parametrize("letters", ["ACGT!ACGT", "NNNNNNNNNNNN", ""])
def test_a_bad_sequence_among_many_is_named(tmp_path, letters):
    records = [f">s{i} Bacteria;P;\n{letters if i == 5 else LETTERS['a']}\n" for i in range(9)]
    (tmp_path / "set.fa").write_text("".join(records))
    with pytest.raises(InputError, match=r"^\S+set.fa record 6 \(s5\)"):
        api.build(tmp_path / "db", tmp_path / "set.fa", method="rdp")


def test_reading_in_groups_equals_reading_one_by_one(markers, markers_db, monkeypatch):
    monkeypatch.setattr(loading, "_SMALL_BYTES", 0)
    assert api.Classifier(markers.build("singly")).version == api.Classifier(markers_db).version
