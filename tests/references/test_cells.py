import pytest

from taxobayes.references.cells import parse_date, parse_taxid


@pytest.mark.parametrize(
    "text", ["10710", "10710.0", "10710,00", "10,710", "10 710", "1.0710E+04", "txid10710"]
)
def test_taxid(text):
    assert parse_taxid(text) == 10710


@pytest.mark.parametrize("text", ["0", "-5", "10.5", "10.000", "1.07E+04", "2147483648", "coli"])
def test_not_a_taxid(text):
    with pytest.raises(ValueError, match="taxid"):
        parse_taxid(text)


@pytest.mark.parametrize(
    "text",
    ["2019/02/28", "2019-02-28T10:00:00Z", "28.2.2019", "2/28/2019", "Feb 28th, 2019", "20190228"],
)
def test_date(text):
    assert parse_date(text) == "2019-02-28"


@pytest.mark.parametrize("text", ["01/02/2019", "2019", "28/02/19", "43524", "2019-02-30"])
def test_doubtful_date(text):
    with pytest.raises(ValueError, match="YYYY-MM-DD"):
        parse_date(text)
