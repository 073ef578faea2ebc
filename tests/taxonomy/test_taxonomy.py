import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxobayes.core.errors import DatabaseError, InputError
from taxobayes.taxonomy.ranks import ancestors_at
from taxobayes.taxonomy.strings import Strings
from taxobayes.taxonomy.taxonomy import Taxonomy
from taxobayes.taxonomy.tree import ROOT, Taxon, Tree
from tests.taxonomy.examples import TAXA, TAXONOMY


def test_lookups():
    assert [TAXONOMY.current(t) for t in (562, 662101, 5, 0, 2**40)] == [562, 562, None, None, None]
    assert TAXONOMY.lineage(662101) == [ROOT, *TAXA[:4]]
    assert [taxon.taxid for taxon in TAXONOMY.find("bacillus")] == [1386, 55087]


def test_stored_form_never_changes():
    stored = (
        b'taxobayes taxonomy 1\n{"taxa": 2, "merged": 1, "name_bytes": 6, '
        b'"ranks": ["genus", "no rank"]}  \n'
        + struct.pack("<3q2i2iii2H", 0, 4, 6, 1, 7, 1, 1, 9, 7, 1, 0)
        + "rooté".encode()
    )
    taxon = Taxon(7, 1, "genus", "é")
    assert Taxonomy.of([taxon], {9: 7}).to_bytes() == stored
    assert Taxonomy.from_bytes(memoryview(stored)).lineage(9) == [ROOT, taxon]


@given(st.permutations(TAXA), st.integers(0, len(TAXA)))
def test_bytes_do_not_depend_on_history(taxa, cut):
    stale = [taxon._replace(rank="stale", name="stale") for taxon in taxa[cut:]]
    older = Taxonomy.from_bytes(Taxonomy.of(taxa[:cut] + stale).to_bytes())
    assert older.overlaid(Taxonomy.of(taxa[cut:])).to_bytes() == Taxonomy.of(TAXA).to_bytes()


def test_overlay_follows_merges_and_revivals():
    revived = Taxon(662101, 561, "species", "Escherichia rediviva")
    both = TAXONOMY.overlaid(Taxonomy.of([revived], {562: 662101}))
    assert both.current(562) == 662101
    assert both.lineage(83333)[-2:] == [revived, TAXA[4]._replace(parent=662101)]


@pytest.mark.parametrize("size", [0, 30, 200, -1])
def test_truncated_bytes_are_refused(size):
    with pytest.raises(DatabaseError, match="damaged"):
        Taxonomy.from_bytes(TAXONOMY.to_bytes()[:size])


@pytest.mark.parametrize(("parent", "message"), [(5, "loop"), (9, "lacks 9")])
def test_broken_lineage(parent, message):
    with pytest.raises(InputError, match=message):
        Taxonomy.of([Taxon(5, 6, "species", "a"), Taxon(6, parent, "genus", "b")]).lineage(5)


def test_domains_under_old_and_new_ranks():
    tree = Tree(TAXA)
    domains = ancestors_at(tree, "domain")
    assert [tree.taxids[domains[tree.nodes[t]]] for t in (83333, 2759, 10710)] == [2, 2759, 10239]
    assert domains[tree.nodes[131567]] == domains[0] == -1


@given(st.lists(st.text(), min_size=1), st.randoms())
def test_texts_match_a_list(strings, rng):
    rows = rng.choices(range(len(strings)), k=5)
    taken = Strings.of(strings).take(np.array(rows))
    assert [taken.get(row) for row in range(5)] == [strings[row] for row in rows]
