import gzip

import pytest

from taxobayes.core.errors import InputError
from taxobayes.core.tables import Layout, as_text, open_table

LAYOUT = Layout({"id": ("name",), "taxid": (), "note": ()}, ("id", "taxid"))


def read(tmp_path, content, layout=LAYOUT):
    path = tmp_path / "table.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    problems = []
    with open_table(path, [layout], problems) as table:
        return list(table.rows), problems


@pytest.mark.parametrize(
    "content",
    [
        "id\ttaxid\na\t1\né\t2",
        "id,taxid\ra,1\ré,2\r",
        "\ufeffsep=;\r\nID;Tax ID\r\na;1\r\n;\r\né;2\r\n",
        'My panel, "draft\n\n"id", "taxid"\n"a", "1"\n"é", "2"\n',
        "id   taxid\na    1  \né    2\n",
        '# id and taxid\n#taxid\tname\n1\ta\n# it is 5" long\n2\té\n',
        ",id,taxid,,\n0,a,1,,\n,id,taxid,,\n1,é,2\n",
        'id,taxid,note\na,1,"two\nlines"\né,2,\n',
        gzip.compress("id|taxid\na|1\né|2\n".encode(), mtime=0),
    ],
)
def test_saved_forms_read_alike(tmp_path, content):
    rows, problems = read(tmp_path, content)
    assert [(row.cells["id"], row.cells["taxid"]) for row in rows] == [("a", "1"), ("é", "2")]
    assert not problems


def test_rows_know_their_lines(tmp_path):
    rows, _ = read(tmp_path, 'title\nid,taxid,note\n\na,1,"two\nlines"\nb,2\n')
    assert [row.line for row in rows] == [4, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("id,path\na,b\n", "column for: taxid"),
        ("id,taxid,TaxID\na,1,2\n", "two columns"),
        ('id,taxid\n"a,1\nb,2\n', "row 2.*quotation mark"),
        ("id,taxid\n".encode("utf-16"), "not UTF-8"),
        (gzip.compress(b"id,taxid\na,1\n", mtime=0)[:-9], "cut short"),
        pytest.param("x" * (2 << 20), "longer than 1 MB", id="long line"),
    ],
)
def test_unreadable_table(tmp_path, content, message):
    with pytest.raises(InputError, match=f"table.txt.*{message}"):
        read(tmp_path, content)


def test_doubtful_rows_are_all_reported(tmp_path):
    rows, problems = read(tmp_path, "id,taxid\na,1,710\n#b,2\nc,3\n")
    assert [row.cells["id"] for row in rows] == ["c"]
    assert "row 2: has 3 cells" in problems[0]
    assert "row 3: starts with #" in problems[1]


def test_quotation_marks_are_text_in_an_unquoted_layout(tmp_path):
    rows, _ = read(tmp_path, 'id\ttaxid\n"a\t1\nb\t2\n', LAYOUT._replace(quotes=False))
    assert [row.cells["id"] for row in rows] == ['"a', "b"]


def test_text_does_not_become_a_formula_or_another_cell():
    assert [as_text(text) for text in ("=1+1", "\t@A1", "-x", "a\tb\nc", "E. coli")] == [
        "'=1+1",
        "' @A1",
        "'-x",
        "a b c",
        "E. coli",
    ]
