import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes.taxonomy import labels as module
from taxobayes.taxonomy.labels import label_problem, parse_lineage, tree_of
from taxobayes.taxonomy.taxonomy import Taxonomy
from tests.taxonomy.examples import TAXONOMY

NONE = Taxonomy.of([])
COLI = (("domain", "Bacteria", 0), ("genus", "Escherichia", 0), ("species", "Escherichia coli", 0))
LABELS = [
    562,
    7032,
    COLI,
    parse_lineage("d__Bacteria;p__P;g__Escherichia;s__Escherichia nova"),
    parse_lineage("d__Archaea;g__Bacillus;s__Bacillus rossius"),
    (("genus", "8", 8), ("species", "9", 9)),
    (("genus", "9", 9), ("species", "8", 8)),
]


def names(tree, taxid):
    return [tree.taxa[node].name for node in tree.path(tree.nodes[taxid])]


@pytest.mark.parametrize(
    "text",
    [
        "d__Bacteria;p__;c__;o__;f__;g__Escherichia;s__Escherichia coli",
        "k__Bacteria; p__; g__Escherichia; s__coli;",
        "Root;D__Bacteria;__;g__Escherichia;s__Escherichia  coli",
        "d__Bacteria|g__Escherichia|s__Escherichia coli",
        "Bacteria;;NA;;;Escherichia;Escherichia coli",
    ],
)
def test_spellings_of_a_lineage(text):
    assert parse_lineage(text) == COLI


def test_strains_and_retired_taxids_go_to_their_species():
    tree, classes = tree_of([83333, 662101, 10710], TAXONOMY)
    assert classes == [562, 562, 10710]
    assert set(tree.nodes) == {1, 131567, 2, 561, 562, 10239, 10710}
    assert tree_of([83333, 561], TAXONOMY, lowest=None)[1] == [83333, 561]


@pytest.mark.parametrize(
    ("label", "taxonomy", "message"),
    [
        (561, TAXONOMY, "Escherichia, genus"),
        (5, TAXONOMY, "not in the taxonomy"),
        (562, NONE, "--taxonomy"),
        (parse_lineage("s__a\0"), NONE, "control character"),
        (COLI[:2], NONE, "has no species"),
        (parse_lineage("a;b;c;d;e;f;g;h"), NONE, "has no species"),
    ],
)
def test_problem(label, taxonomy, message):
    assert message in label_problem(label, taxonomy)


def test_generated_taxids_are_stable():
    assert tree_of([COLI], NONE)[1] == [1701728443]
    assert tree_of([LABELS[4], (*COLI, ("strain", "K-12", 0))], NONE)[1][1] == 1701728443


def test_lineages_join_the_taxa_that_taxids_brought():
    tree, classes = tree_of(LABELS, TAXONOMY)
    assert classes[2] == 562
    assert names(tree, classes[3])[2:] == ["Bacteria", "Escherichia", "Escherichia nova"]
    assert names(tree, classes[4]) == ["root", "Archaea", "Bacillus", "Bacillus rossius"]
    assert "P" not in [taxon.name for taxon in tree.taxa]
    assert {tree.taxa[tree.nodes[taxid]].rank for taxid in classes} == {"species"}


@given(st.permutations(LABELS))
def test_order_of_labels_does_not_matter(labels):
    tree, classes = tree_of(labels, TAXONOMY)
    expected_tree, expected = tree_of(LABELS, TAXONOMY)
    assert tree.taxa == expected_tree.taxa
    assert classes == [expected[LABELS.index(label)] for label in labels]


def test_collisions_resolve_in_sorted_order(monkeypatch):
    monkeypatch.setattr(module, "_hashed", lambda path: 2**31 - 1)
    labels = [(("species", name, 0),) for name in "cab"]
    assert tree_of(labels, NONE)[1] == [2**30 + 1, 2**31 - 1, 2**30]
