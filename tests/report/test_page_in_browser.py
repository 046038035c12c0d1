"""The report in a real Chromium, which must be on PATH."""

import shutil

import pytest
from report_samples import ODD_NAMES, arrests, oddly_named

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def arrests_report(tmp_path_factory):
    return arrests(rotate="varimax").report(tmp_path_factory.mktemp("page") / "r.html")


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page complains, or asks for anything but itself."""
    problems, pages = [], []

    def open_page(path, **options):
        pages.append(page := browser.new_page(offline=True, **options))
        page.set_default_timeout(10_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: problems.append(str(what)))
        page.on("request", lambda asked: asked.url == path.as_uri() or problems.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


def centre_of_marker(page, row):
    """Where the browser really draws a row in the first figure."""
    markers = page.locator("figure").first.locator("g[clip-path] > use")
    markers.nth(row).scroll_into_view_if_needed()
    box = markers.nth(row).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_hovering_names_the_point_under_the_pointer_in_any_pair(visit, arrests_report):
    page = visit(arrests_report)
    page.mouse.move(*centre_of_marker(page, 4))
    assert page.inner_text("#tip") == "California\nPC1 2.5, PC2 1.53"

    page.select_option("select", label="PC2 × PC3")
    for figure in page.locator("figure").all()[:3]:
        text = figure.locator("svg").text_content()
        assert "PC3 (8.9%)" in text
        assert "PC1" not in text
    page.mouse.move(*centre_of_marker(page, 1))
    assert page.inner_text("#tip") == "Alaska\nPC2 −1.06, PC3 2.02"
    page.mouse.move(2, 2)
    assert page.is_hidden("#tip")
    page.select_option("select", index=0)
    assert "PC1 (62.0%)" in page.locator("svg").first.text_content()


def test_tables_sort_by_number_and_by_name(visit, arrests_report):
    page = visit(arrests_report)
    page.get_by_text("Scores", exact=True).last.click()
    table = page.get_by_role("region", name="Scores", exact=True)
    names = table.locator("tbody th")
    scores = arrests().scores
    rising = [scores.rows[row] for row in scores["PC1"].argsort()]
    for heading, expected in [("PC1", rising[::-1]), ("PC1", rising), ("label", sorted(rising))]:
        table.get_by_role("button", name=heading).click()
        assert names.all_inner_texts() == expected


def test_a_phone_needs_no_sideways_scrolling_and_a_tap_names_a_point(visit, arrests_report):
    page = visit(arrests_report, viewport={"width": 360, "height": 740}, has_touch=True)
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    page.touchscreen.tap(*centre_of_marker(page, 4))
    assert page.inner_text("#tip").startswith("California")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_odd_names_stay_text(visit, tmp_path):
    names = [*ODD_NAMES, "温度"]
    page = visit(oddly_named(names).report(tmp_path / "r.html"))
    assert page.locator("script").count() == 1
    loadings = page.locator("[aria-label=Loadings] tbody th")
    assert loadings.all_text_contents() == names
    assert set(names[1:]) <= set(page.locator("svg text").all_text_contents())
    page.mouse.move(*centre_of_marker(page, 0))
    assert page.inner_text("#tip").splitlines()[0] in names
    ids = page.eval_on_selector_all("[id]", "(all) => all.map((each) => each.id)")
    assert len(ids) == len(set(ids))
