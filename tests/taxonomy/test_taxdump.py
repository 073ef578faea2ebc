import io
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.taxdump import write_large_taxdump
from taxobayes.core.errors import InputError
from taxobayes.taxonomy import dmp
from taxobayes.taxonomy.taxdump import read_taxdump, write_taxdump
from taxobayes.taxonomy.taxonomy import MAX_TAXID, Taxonomy
from tests.taxonomy.examples import TAXA, TAXONOMY


@pytest.fixture
def folder(tmp_path):
    write_taxdump(TAXA, tmp_path / "dump")
    (tmp_path / "dump/merged.dmp").write_text("662101\t|\t562\t|\n")
    return tmp_path / "dump"


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "zip"])
def test_archive(folder, kind):
    archive = Path(shutil.make_archive(folder, kind, folder.parent, folder.name))
    assert read_taxdump(archive).to_bytes() == TAXONOMY.to_bytes()


@pytest.mark.parametrize("kind", ["gztar", "zip"])
@pytest.mark.parametrize("lost", [4, 300])
def test_truncated_archive(folder, kind, lost):
    archive = Path(shutil.make_archive(folder, kind, folder))
    archive.write_bytes(archive.read_bytes()[:-lost])
    with pytest.raises(InputError, match=archive.name):
        read_taxdump(archive)


def test_synonyms_line_endings_and_no_merges(folder):
    names = "562\t|\tBacterium coli\t|\t\t|\tsynonym\t|\n\n" + (folder / "names.dmp").read_text()
    (folder / "names.dmp").write_text(names, encoding="utf-8-sig", newline="\r\n")
    (folder / "merged.dmp").unlink()
    assert read_taxdump(folder).to_bytes() == Taxonomy.of(TAXA).to_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("7\t|\t2", "nodes.dmp line 14: is cut short"),
        ("7\t|\t2\n", "nodes.dmp line 14: expected 3"),
        ("x7\t|\t2\t|\tgenus\t|", "line 14: 'x7' is not a taxid"),
        ("2147483648\t|\t2\t|\tgenus\t|", "is not a taxid"),
        ("7\t|\t2\t|\tgenus\t|", "names.dmp: taxid 7 has no scientific name"),
        ("562\t|\t2\t|\tspecies\t|", "562 is listed with two parents"),
        ("1\t|\t2\t|\tspecies\t|", "kept for the root"),
    ],
)
def test_bad_node(folder, line, message):
    with (folder / "nodes.dmp").open("a") as file:
        file.write(line)
    with pytest.raises(InputError, match=message):
        read_taxdump(folder)


def test_missing_names(folder):
    (folder / "names.dmp").unlink()
    with pytest.raises(InputError, match=r"names\.dmp is missing"):
        read_taxdump(folder)


@given(
    st.lists(
        st.tuples(
            st.integers(0, MAX_TAXID),
            st.text("ab ", max_size=3),
            st.text("aé| ").map(lambda name: name.lstrip("|")),
        )
    ),
    st.sampled_from(["\t|\n", "\n", "\t|\tmore\t|\r\n"]),
)
def test_fields_match_plain_python(rows, ending):
    text = "".join(f"{number}\t|\t{word}\t|\t{name}{ending}" for number, word, name in rows)
    found = []
    with patch.object(dmp, "BLOCK_BYTES", max(map(len, text.encode().split(b"\n"))) + 1):
        for block in dmp.read_blocks(io.BytesIO(text.encode()), "file", 3):
            codes, words = block.words(1)
            names = block.texts(2, np.arange(codes.size))
            found += [(n, words[codes[i]], names.get(i)) for i, n in enumerate(block.taxids(0))]
    assert found == [(number, word.strip(), name.strip()) for number, word, name in rows]


def test_real_taxdump_matches_plain_python(shared_data):
    def rows(name):
        return [line.split("\t|\t") for line in (folder / name).read_text().split("\t|\n")[:-1]]

    folder = shared_data / "corpus/taxonomy"
    taxonomy = read_taxdump(folder)
    names = {row[0]: row[1] for row in rows("names.dmp")}
    for taxid, parent, rank, *_ in rows("nodes.dmp"):
        assert taxonomy.taxon(int(taxid)) == (int(taxid), int(parent), rank, names[taxid])
    assert all(taxonomy.current(int(old)) == int(new) for old, new in rows("merged.dmp"))


def test_grown_taxdump_holds_the_small_one(folder, tmp_path):
    write_large_taxdump(folder, tmp_path / "large", 5000)
    large = read_taxdump(tmp_path / "large")
    assert len(large) == 5000
    assert large.lineage(662101) == TAXONOMY.lineage(562)
