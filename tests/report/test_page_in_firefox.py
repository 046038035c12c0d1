"""Selection, export and copying in Firefox, which must be on PATH with geckodriver."""

import csv
import io
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from report_samples import IS_IDLE, ODD_NAMES, PLACE_OF, survey

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
DRIVER = shutil.which("geckodriver")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver"),
]

# Run before the page's own scripts. Its policy turns any request into a violation.
LISTEN = """() => {
  const problems = (window.problems = []);
  console.error = (...parts) => problems.push(parts.join(" "));
  for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
    addEventListener(type, (event) => problems.push(event.message ?? event.blockedURI ?? type));
  }
}"""


@pytest.fixture
def firefox(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = FIREFOX, True
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        driver.script.pin(LISTEN)
        yield driver


def test_a_reader_selects_saves_and_copies(firefox, tmp_path):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def until(condition):
        return WebDriverWait(firefox, 60, 0.05).until(lambda _: condition())

    def run(function, *arguments):
        return firefox.execute_script(f"return ({function})(...arguments)", *arguments)

    def labelled(label):
        return firefox.find_element("css selector", f'[aria-label="{label}"]')

    def press(label):
        run("(node) => node.scrollIntoView({ block: 'center' })", labelled(label))
        labelled(label).click()

    def saved(label, name):
        press(label)
        path = tmp_path / name
        until(lambda: path.exists() and path.stat().st_size and not any(tmp_path.glob("*.part")))
        return path.read_text("utf-8-sig")

    a = survey()
    firefox.get(a.report(tmp_path / "r.html").as_uri())
    until(lambda: run(IS_IDLE))
    distances = np.asarray(a.outliers)[40, :2].tolist()
    pointer = ActionChains(firefox, 0)
    place = run(PLACE_OF, labelled("Outlier map"), distances)
    pointer.w3c_actions.pointer_action.move_to_location(*place).pause(0.2).click()
    pointer.perform()
    until(lambda: firefox.find_element("id", "status").text == f"Selected: {a.scores.index[40]}")

    rows = list(
        csv.reader(io.StringIO(saved("Save Outlier distances as CSV", "outlier-distances.csv")))
    )
    assert len(rows) == 61
    assert_array_equal(np.array(rows[1][3:5], float), distances)
    picture = ElementTree.fromstring(saved("Save Loadings as SVG", "loadings.svg"))
    assert set(ODD_NAMES[1:]) <= {
        "".join(each.itertext()) for each in picture.findall(".//{*}text")
    }

    press("Copy Outlier distances")
    box = run("() => document.body.appendChild(document.createElement('textarea'))")
    box.send_keys(Keys.CONTROL, "v")
    assert list(csv.reader(io.StringIO(box.get_property("value")), delimiter="\t")) == rows
    assert run("() => [...problems, ...performance.getEntriesByType('resource')]") == []
