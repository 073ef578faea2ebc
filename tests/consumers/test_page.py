"""The HTML report, in a real browser."""

import pytest
from playwright.sync_api import sync_playwright

from taxobayes import api
from tests.study import FORMULA, MARKUP, SAMPLES, table_of
from tests.world import rows_of


@pytest.fixture(scope="module")
def browser(tool):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"))


@pytest.fixture
def show(browser):
    """Opens a report. The test fails if it logs anything, or asks for any other resource."""
    page, troubles = browser.new_page(offline=True), []
    page.set_default_timeout(20_000)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("request", lambda it: it.is_navigation_request() or troubles.append(it.url))

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert troubles == []


def column(page, number, table="evidence"):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


def taxids(page):
    return list(map(int, column(page, 2)))


def reads(page):
    counts = [int(it.replace(",", "")) for it in column(page, 4)]
    return {taxid: count for taxid, count in zip(taxids(page), counts, strict=True) if count}


def test_table_totals_and_provenance(study, show):
    page = show(study.file("gut.html"))
    assert reads(page) == study.abundances("gut")
    calls = list(study.calls("gut").values())
    totals = [it.split()[0] for it in page.locator("#totals dd").all_text_contents()]
    assert totals == list(map(str, [len(calls), len(calls) - calls.count(0), calls.count(0), 6]))
    rows = table_of(study.results / "gut.abundance.tsv")
    seen = {int(it["taxid"]): f"{int(it['distinct_minimizers']):,}" for it in rows}
    assert dict(zip(taxids(page), column(page, 7), strict=True)) == seen
    provenance = page.locator("#provenance").inner_text()
    assert study.classifier.version in provenance
    assert "gut.fa" in provenance
    assert page.locator("#overview").is_hidden()


def test_sorting_and_filtering(study, show):
    page = show(study.file("gut.html"))
    shares = study.abundances("gut", "share")
    assert taxids(page) == sorted(shares, key=shares.get, reverse=True)
    heading = page.locator("#evidence").get_by_role("button", name="Reads")
    heading.click()
    assert list(reads(page).values()) == sorted(study.abundances("gut").values(), reverse=True)
    heading.press("Enter")
    assert list(reads(page).values()) == sorted(study.abundances("gut").values())
    page.locator("#filter").fill("ALPHA SP")
    assert sorted(taxids(page)) == [11, 12, 13]
    page.locator("#filter").fill("31")
    assert taxids(page) == [31]


def test_chart_zooms_in_and_out(study, show):
    page = show(study.file("gut.html"))
    page.locator("#outline button", has_text="Betagenus").click()
    assert sorted(taxids(page)) == [21, 22]
    assert page.locator("#trail button").last.text_content() == "Beta"
    assert page.locator("#chart .arc").count() == 2

    # The larger species comes first, so it lies just clockwise of the top.
    calls = list(study.calls("gut").values())
    larger = page.locator("#chart .arc").first.get_attribute("data-taxid")
    assert calls.count(int(larger)) == max(calls.count(21), calls.count(22))
    box = page.locator("#chart").bounding_box()
    place = {"x": 0.6 * box["width"], "y": 0.25 * box["height"]}
    page.locator("#chart").hover(position=place)
    assert f"{calls.count(int(larger))} reads" in page.locator("#tip").inner_text()
    page.locator("#chart").click(position=place)
    assert taxids(page) == [int(larger)]

    page.locator("#chart .centre").click()
    assert sorted(taxids(page)) == [21, 22]
    page.locator("#trail button", has_text="root").click()
    assert len(taxids(page)) == 6


def test_names_stay_text(study, show, tmp_path):
    name = '<i id="bold">&amp; <!--'
    study.classifier.classify(study.folder / "gut.fa", tmp_path / name)
    api.merge([tmp_path / name, study.results / "soil"], tmp_path / name)
    page = show(tmp_path / f"{name}.html")
    assert page.title() == f"{name} · taxobayes"
    assert column(page, 1, "samples") == [name, "soil"]
    assert {MARKUP, FORMULA} <= set(column(page, 1))
    page.locator("#outline button", has_text=MARKUP).click()
    assert page.locator("#trail button").last.text_content() == MARKUP
    assert page.locator("#bold").count() == 0


@pytest.mark.parametrize("sample", ["blank", "void"])
def test_sample_without_hits(study, show, sample):
    page = show(study.file(f"{sample}.html"))
    assert page.locator("#nothing").is_visible()
    assert "NaN" not in page.locator("main").inner_text()
    assert taxids(page) == []


def test_many_samples(study, show):
    page = show(study.file("all.html"))
    assert column(page, 1, "samples") == list(SAMPLES)
    page.locator("#samples td", has_text="soil").click()
    assert reads(page) == study.abundances("soil")
    page.locator("#sample").select_option("blank")
    assert page.locator("#nothing").is_visible()
    assert page.locator("#samples .chosen td").first.text_content() == "blank"

    side = page.locator("#distances").bounding_box()["width"]
    page.locator("#distances").hover(position={"x": side * 3 / 8, "y": side / 8})
    distance = float(rows_of(study.file("all.braycurtis.tsv"))[1][2])
    assert page.locator("#tip").inner_text() == f"gut\nsoil\nDistance {distance:.3f}"
    assert page.locator("#caveats").is_hidden()


def test_fits_a_narrow_screen(study, show):
    page = show(study.file("all.html"))
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
