"""What a page holds, read from its file without a browser."""

import base64
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from report_samples import EXAMPLES, LONG_NAMES, planted, two_faults

import eigenlens as el
from eigenlens.report import page_data
from eigenlens.wording import shortened_apart


class Held:
    """The tables and the figures' first views, by title."""

    def __init__(self, result, folder):
        self.text = result.report(folder / "r.html").read_text("utf-8")
        whole = json.loads(re.search(r'application/json">(.*?)</script>', self.text, re.S)[1])
        self._shared = whole["shared"]
        content = self._linked(whole["content"])
        self.tables = {table["title"]: table for table in content["tables"]}
        self.figures = {views[0]["title"]: views[0] for views in content["figures"]}

    def _linked(self, value):
        if isinstance(value, list):
            return [self._linked(each) for each in value]
        if not isinstance(value, dict):
            return value
        if "$" in value:
            return self._linked(self._shared[value["$"]])
        if value.get("kind") == "Array":
            flat = np.frombuffer(base64.b64decode(value["data"]), "<" + value["type"])
            return flat.reshape(value["shape"])
        return {key: self._linked(each) for key, each in value.items()}

    def column(self, title, heading):
        (found,) = (each for each in self.tables[title]["columns"] if each["heading"] == heading)
        return found["numbers"] if "numbers" in found else found["names"]["texts"]

    def marks(self, title, kind):
        panels = self.figures[title]["panels"]
        return [mark for panel in panels for mark in panel["marks"] if mark["kind"] == kind]


def test_a_table_has_all_its_rows_in_full_precision(tmp_path):
    a = el.analyze(planted(30, 401), 2, bootstrap=0)
    assert_array_equal(Held(a, tmp_path).column("Loadings", "PC2"), a.loadings["PC2"])


def test_outliers_come_worst_first_and_those_left_out_are_crossed(tmp_path):
    a = el.analyze(EXAMPLES / "hbk.csv", 2, robust=True)
    outliers = Held(a, tmp_path).tables["Outlier distances"]
    assert_array_equal(outliers["order"][:14], a.model.outliers(EXAMPLES / "hbk.csv").rows[:14])
    assert_array_equal(outliers["of"]["crossed"]["mask"].nonzero()[0], range(14))
    crosses = [line for line in a.plot("scores").axes[0].lines if line.get_marker() == "x"]
    assert_allclose(crosses[0].get_xydata(), np.asarray(a.scores)[:14])


def test_missing_values_are_shown_by_column_and_their_rows_marked(tmp_path):
    values = planted(40, 5)
    values[[3, 9], 1] = values[9, 4] = np.nan
    held = Held(el.analyze(values, 2), tmp_path)
    assert_array_equal(held.column("Missing values", "missing"), [0, 2, 0, 0, 1])
    assert_array_equal(held.marks("Missing values by column", "Bars")[1]["lengths"], [5, 2.5])
    assert_array_equal(held.tables["Scores"]["of"]["hollow"]["mask"].nonzero()[0], [3, 9])


def test_too_many_rows_are_cut_alike_everywhere_and_keep_the_outlier(tmp_path, monkeypatch):
    monkeypatch.setattr(page_data, "MOST_ITEMS", 100)
    values = planted(900, 6)
    values[776, 3] += 20
    a = el.analyze(values, 2, group=np.arange(900) % 3, bootstrap=0)
    held = Held(a, tmp_path)
    rows = np.array(held.column("Scores", "row"), int) - 1
    assert 50 < len(rows) <= 100
    assert_array_equal(held.column("Scores", "PC1"), np.asarray(a.scores)[rows, 0])
    (points,) = held.marks("Scores", "Points")
    assert_allclose(points["y"], np.asarray(a.scores)[rows, 1], rtol=1e-6)
    assert_array_equal(points["of"]["coloured_by"]["codes"], rows % 3)
    order = held.figures["What makes a row odd"]["panels"][0]["y"]["order"]
    assert (rows[order["items"][0]], order["rows"][0, 0]) == (776, 3)


def test_a_long_check_is_cut_and_its_episodes_still_point_at_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(page_data, "MOST_ITEMS", 200)
    check = two_faults()
    held = Held(check, tmp_path)
    line = held.marks("Control charts", "Line")[0]
    rows = line["x"] - 1
    assert_allclose(line["y"], check.t2[rows], rtol=1e-6)
    for episode, first, last in zip(check.episodes, *held.tables["Episodes"]["spans"], strict=True):
        inside = rows[(rows >= episode.start) & (rows <= episode.end)]
        assert_array_equal(rows[first : last + 1], inside)


def test_a_monitors_page_names_its_reference(tmp_path):
    monitor = el.monitor(EXAMPLES / "simulated_plant_normal.csv", scale=True)
    text = Held(monitor.check(EXAMPLES / "simulated_plant_new.csv"), tmp_path).text
    assert "<h1>simulated_plant_new.csv against simulated_plant_normal.csv</h1>" in text


def test_a_monitors_charts_mark_rows_that_lack_values_or_were_left_out(tmp_path):
    values = planted(200, 5)
    values[7, 1] += 30
    values[[20, 90], 3] = np.nan
    check = el.monitor(values, 2, robust=True).training
    normal, past = Held(check, tmp_path).marks("Control charts", "Points")[2:4]
    assert_array_equal(normal["of"]["hollow"]["mask"].nonzero()[0], [20, 90])
    assert {20, 90} <= set(normal["items"])
    assert 7 in past["items"]
    assert past["of"]["crossed"]["mask"][7]


def test_every_rotated_component_is_drawn_and_loadings_have_their_intervals(tmp_path):
    a = el.analyze(planted(80, 12, rank=6), 6, rotate="varimax", bootstrap=50)
    held = Held(a, tmp_path)
    assert len(held.figures["Rotated loadings"]["panels"]) == 6
    bars = held.marks("Loadings", "Bars")[0]
    ends = np.asarray(a.loading_intervals)[:12, -2:]
    assert_allclose(bars["intervals"], ends[bars["items"]], rtol=1e-6)


@pytest.mark.parametrize(
    ("matrix", "titles"),
    [("covariance", ["Correlation circle", "Loadings"]), ("distance", ["Scores"])],
)
def test_a_matrix_gets_the_figures_that_it_can_have(tmp_path, matrix, titles):
    points = planted(9, 4)
    given = np.cov(points.T) if matrix == "covariance" else np.abs(points - points[:, None]).sum(2)
    a = el.analyze(given, 2, matrix=matrix)
    assert list(Held(a, tmp_path).figures) == [*titles, "Scree plot"]
    assert len(a.figures(tmp_path / "f.svg")) == len(titles) + 1


def test_long_names_that_differ_in_the_middle_keep_their_difference():
    short = shortened_apart(LONG_NAMES, 22)
    assert all(f" {number} " in name and len(name) <= 23 for number, name in enumerate(short))


@given(st.lists(st.tuples(*[st.sampled_from(["a" * 30, "b", "a" * 9 + "c"])] * 4).map("".join)))
def test_names_that_differ_are_never_shortened_alike(names):
    assert len(set(shortened_apart(names, 22))) == len(set(names))


def test_a_page_is_written_without_matplotlib(tmp_path):
    script = (
        "import sys, eigenlens as el; el.analyze([[0, 1], [2, 1], [4, 5]]).report(sys.argv[1])\n"
        "assert 'matplotlib' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "r.html"], capture_output=True)
    assert done.returncode == 0, done.stderr
