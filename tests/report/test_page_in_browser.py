"""The pages in a real Chromium, which must be on PATH. Each is opened once, since that is slow."""

import csv
import io
import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from report_samples import (
    IS_IDLE,
    LONG_NAMES,
    ODD_NAMES,
    PLACE_OF,
    counted_places,
    planted,
    survey,
    two_faults,
)

import eigenlens as el
from eigenlens.io.formulas import defuse
from eigenlens.report import column_charts

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH"),
]


class Reader:
    """An open report, and what it has complained of or asked the network for."""

    def __init__(self, browser, result, folder, **options):
        self.result, self.problems, address = result, [], result.report(folder / "r.html").as_uri()
        self.page = page = browser.new_page(offline=True, **options)
        page.set_default_timeout(60_000)
        page.on("console", lambda said: said.type == "error" and self.problems.append(said.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: self.problems.append(str(what)))
        own = (address, "blob:", "data:")
        page.on("request", lambda to: to.url.startswith(own) or self.problems.append(to.url))
        page.goto(address)
        self.settle()

    def settle(self):
        self.page.wait_for_function(IS_IDLE)
        assert self.problems == []

    def plot(self, title):
        return self.page.locator(f'.plot[aria-label="{title}"]')

    def texts(self, title, kind="text"):
        self.settle()
        return self.plot(title).locator(kind).all_text_contents()

    def point_at(self, title, x, y, click=False):
        """Move to where the browser really draws these values, and read the tooltip."""
        self.settle()
        place = self.plot(title).evaluate(PLACE_OF, [float(x), float(y)])
        (self.page.mouse.click if click else self.page.mouse.move)(*place)
        tip = self.plot(title).locator(".hovertext")
        return None if click else tip.locator("tspan.line").first.wait_for() or tip.text_content()

    def table(self, title):
        table = self.page.locator(f'.table:has(.scroll[aria-label="{title}"])')
        table.evaluate("table => { table.open = true }")
        table.locator(".count:not(:empty)").wait_for()
        return table

    def column(self, title, at=0):
        return self.table(title).locator(f"tbody tr > :nth-child({at + 1})").all_text_contents()

    def search(self, text):
        self.page.fill("#search", text)
        self.page.wait_for_selector("#clear")

    def download(self, button):
        with self.page.expect_download() as started:
            self.page.get_by_label(button, exact=True).click()
        return started.value.path().read_bytes()

    def saved_table(self, title):
        self.table(title)
        text = self.download(f"Save {title} as CSV").decode("utf-8-sig")
        return list(csv.reader(io.StringIO(text)))

    def pasted(self):
        text = self.page.evaluate("navigator.clipboard.readText()")
        return list(csv.reader(io.StringIO(text), delimiter="\t"))


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def opened_survey(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    return Reader(browser, survey(), folder, permissions=["clipboard-read"])


@pytest.fixture
def reader(opened_survey):
    yield opened_survey
    opened_survey.page.keyboard.press("Escape")
    opened_survey.settle()


@pytest.fixture
def visit(browser, tmp_path):
    readers = []

    def open_page(result, **options):
        readers.append(Reader(browser, result, tmp_path, **options))
        return readers[-1]

    yield open_page
    for each in readers:
        each.settle()
        each.page.close()


def numbers(rows, first=1):
    return np.array([row[first:] for row in rows], float)


def test_a_row_that_is_found_stays_marked_in_every_view(reader):
    reader.search("1.25")
    for title in ("Scores", "Biplot", "Outlier map", "What makes a row odd"):
        assert "1.25" in reader.texts(title, ".annotation-text")
    reader.page.select_option("#choice", label="PC2 × PC3")
    assert "1.25" in reader.texts("Scores", ".annotation-text")
    assert reader.texts("Biplot", ".ytitle")[0].startswith("PC3")
    assert reader.column("Scores")[0] == "1.25"
    reader.page.select_option("#choice", index=0)


def test_the_biplots_tooltip_has_the_values_on_its_axes(reader):
    x, y = (np.asarray(reader.result.scores) / np.sqrt(reader.result.model.variances))[2, :2]
    tip = reader.point_at("Biplot", x, y).replace("−", "-")
    assert tip.startswith(ODD_NAMES[2])
    assert tip.endswith(f"PC1 {x:.4g}PC2 {y:.4g}")


def test_a_click_on_an_outlier_names_the_variable_that_makes_it_odd(reader):
    reader.search(ODD_NAMES[1])
    reader.point_at("Outlier map", *np.asarray(reader.result.outliers)[40, :2], click=True)
    assert reader.texts("What makes a row odd", "g.ytick")[0] == ODD_NAMES[2]
    assert reader.table("Outlier distances").locator("[aria-selected=true]").count() == 1


def test_a_box_selects_the_rows_in_it_and_the_export_follows(reader):
    scores, page = np.asarray(reader.result.scores), reader.page
    reader.plot("Scores").locator("[data-val=select]").click()
    corners = [0, 0], [1.02 * scores[:, 0].max(), 1.02 * scores[:, 1].max()]
    start, end = (reader.plot("Scores").evaluate(PLACE_OF, corner) for corner in corners)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
    page.check("#only")
    inside = scores[(scores[:, :2] > 0).all(axis=1)]
    assert_array_equal(numbers(reader.saved_table("Scores")[1:], -3), inside)


def test_any_group_column_colours_the_points_and_a_group_can_be_hidden(reader):
    reader.page.select_option("#colour", label="site")
    assert reader.texts("Scores", ".legendtext")[:2] == ["north", "south"]
    reader.plot("Scores").locator(".legendtoggle").first.click()
    reader.page.wait_for_function("!document.querySelector('#groups input').checked")
    assert "north" not in reader.texts("Scores", ".annotation-text")
    assert reader.plot("Biplot").locator(".scatterlayer .point").count() == 30 + len(ODD_NAMES) + 10
    assert len(reader.column("Scores")) == 30
    reader.page.select_option("#colour", index=1)


def test_tables_are_copied_and_saved_in_full_precision_with_text_as_text(reader):
    table, loadings = reader.table("Loadings"), np.asarray(reader.result.loadings)
    table.get_by_label("Copy Loadings").click()
    by_button = reader.pasted()
    table.locator("table").select_text()
    reader.page.keyboard.press("Control+c")
    assert by_button == reader.pasted() == reader.saved_table("Loadings")
    assert_array_equal(numbers(by_button[1:]), loadings)
    names = [f"'{name}" if name[0] == "=" else name for name in (*ODD_NAMES, *LONG_NAMES)]
    assert [row[0] for row in by_button[1:]] == names
    reader.page.evaluate("getSelection().empty()")


def test_figures_are_saved_with_names_that_stay_text_and_stay_apart(reader):
    picture = ElementTree.fromstring(reader.download("Save Loadings as SVG"))
    texts = ["".join(each.itertext()) for each in picture.findall(".//{*}text")]
    assert set(ODD_NAMES[1:]) <= set(texts)
    assert len({text for text in texts if text.startswith("Conc")}) == len(LONG_NAMES)
    assert not picture.findall(".//{*}script") + picture.findall(".//{*}a")
    assert set(ODD_NAMES[1:]) <= set(reader.texts("Scores", ".legendtext"))
    pixels = Image.open(io.BytesIO(reader.download("Save Scores as PNG")))
    assert pixels.width > 1500
    assert len(pixels.convert("L").getcolors()) > 100


@pytest.mark.parametrize(
    "ordered",
    [
        ["-2", "1.125", "1.25", "1.5", "10"],
        ["1,125", "1,25", "1,5"],
        ["31/12/2023 23:00", "02/01/2024 09:00", "02/01/2024 10:00", "01/02/2024 00:00"],
        ["12/31/23", "1/2/24", "2/1/24"],
        ["30 Jan 2024", "2 Feb 2024", "1 Apr 2024"],
        ["plot 2", "Plot 10", "site 1", ""],
    ],
)
def test_text_sorts_by_what_it_means(reader, ordered):
    texts = ordered[::-1]
    rows = reader.page.evaluate("texts => sortedRows({ names: { texts } }, true)", texts)
    assert [texts[row] for row in rows] == ordered


def test_a_download_defuses_the_text_that_the_librarys_files_do(reader):
    texts = ["=1", " +A1", "-1.5e3", "-2+3", "@x", "a=b", "+5%", "-,5", "-"]
    fields = reader.page.evaluate("texts => texts.map((text) => field(text, '|'))", texts)
    assert fields == defuse(pl.Series(texts)).to_list()


def test_the_keyboard_selects_and_zooms(reader):
    plot, scores = reader.plot("Scores"), reader.result.scores
    plot.press("ArrowRight")
    assert reader.page.text_content("#status").endswith(scores.index[scores["PC1"].argmin()])
    reader.settle()
    widths = []
    for key in ("+", "ArrowRight", "0"):
        plot.press(key)
        reader.settle()
        widths.append(np.ptp(plot.evaluate("plot => plot.layout.xaxis.range")))
    assert widths == pytest.approx([widths[0], widths[0], 2 * widths[0]])


def test_nothing_is_cut_off_on_paper(reader):
    reader.table("Covariance")
    reader.page.emulate_media(media="print")
    reader.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    edges = "all => all.map((each) => each.getBoundingClientRect().right)"
    body, *parts = reader.page.locator("body, td, .main-svg").evaluate_all(edges)
    assert reader.page.evaluate("document.body.clientWidth") < 210 / 25.4 * 96
    assert max(parts) < body + 1
    reader.page.emulate_media(media="screen")
    reader.page.evaluate("dispatchEvent(new Event('afterprint'))")


def test_a_monitors_page_lists_each_episode_and_fits_a_dark_phone(visit):
    reader = visit(two_faults(), viewport={"width": 360, "height": 740}, color_scheme="dark")
    assert [blamed.split(",")[0] for blamed in reader.column("Episodes", 6)] == [
        "column_6",
        "column_2",
    ]
    reader.table("Episodes").locator("tbody tr").first.click()
    assert reader.texts("What makes a row odd", "g.ytick")[0] == "column_6"
    reader.page.keyboard.press("Escape")
    reader.table("Rows").get_by_role("button", name="most to blame").click()
    blamed = [name for name in reader.column("Rows", 5) if name.startswith("column")]
    assert blamed == sorted(blamed) != []
    assert reader.page.evaluate("document.documentElement.scrollWidth") == 360
    assert reader.plot("Control charts").locator(".main-svg").first.bounding_box()["width"] < 360
    paper = reader.plot("Control charts").evaluate("plot => plot.layout.paper_bgcolor")
    assert int(paper[1:3], 16) < 64


def test_a_click_on_a_place_shows_its_curve_with_dates(visit):
    reader = visit(counted_places())
    modes, title = reader.result, "One place, observed and fitted"
    reader.point_at("Place profiles", modes.place_profiles.iloc[2, 0] / 2, 2, click=True)
    assert reader.texts(title, ".annotation-text") == [ODD_NAMES[2]]
    observed, fitted = reader.plot(title).evaluate("plot => plot.data.map(({ y }) => [...y])")
    assert_allclose(observed, modes.filled.iloc[:, 2], rtol=1e-6)
    assert_allclose(fitted, modes.reconstruct().iloc[:, 2], rtol=1e-5)
    assert "2024-01-06" in reader.point_at(title, 5, observed[5])
    assert f"{ODD_NAMES[2]}2024-01-06" in reader.point_at("The data, layer by layer", 5, 2)


def test_every_row_of_a_crowd_can_be_found_and_saved(visit, monkeypatch):
    monkeypatch.setattr(column_charts, "_MOST_ROWS", 10)
    ids = [f"id{row:,}" for row in range(6000)]
    reader = visit(el.analyze(planted(6000, 3), 2, id=ids))
    reader.search("id4321")
    assert "id4,321" in reader.texts("Scores", ".annotation-text")
    assert "does not hold" in reader.texts("What makes a row odd", ".annotation-text")[0]
    saved = reader.saved_table("Scores")[1:]
    assert saved[0][0] == "id4,321"
    assert sorted(row[0] for row in saved) == sorted(ids)
