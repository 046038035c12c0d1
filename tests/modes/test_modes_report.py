"""The page, the figures and the exported tables."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted_modes import counts, drifting, traffic

import eigenlens as el

EXAMPLE = Path(__file__).parents[2] / "examples" / "simulated_traffic.csv"
MARKUP = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def example():
    table = pd.read_csv(EXAMPLE).replace("Stadium Ave", MARKUP)
    return el.modes(table, 2, robust=True)


def test_the_page_has_every_figure_and_keeps_names_as_text(example, tmp_path):
    page = example.report(tmp_path / "modes.html").read_text()
    assert len(re.findall("<figure", page)) == 10
    assert "The day and the week" in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page
    assert len(page.partition("<script>")[0]) < 600_000  # Without the plotting library.


def test_the_findings_name_the_rhythm():
    table = traffic(0)
    table[:] = np.outer(np.exp(-((table.index.hour - 15) ** 2) / 40), np.arange(1, 21))
    table[table.index.day_of_week >= 5] *= 0.3
    assert "peaks at about 15:00, and is lower at weekends" in str(el.modes(table))


def test_the_folded_week_is_the_mean_of_the_weeks():
    md = el.modes(counts(0, traffic(0, days=14, places=4)), 1)
    profile, week = md.time_profiles["mode1"], md.plot("rhythm").axes[1]
    drawn = np.concatenate([line.get_ydata() for line in week.lines if len(line.get_ydata()) == 24])
    np.testing.assert_allclose(drawn, profile.to_numpy().reshape(2, -1).mean(axis=0))


def test_a_long_grid_is_pooled_and_keeps_its_spike():
    matrix = np.outer(np.ones(6000), np.arange(1, 121)) + 0.01 * drifting(0, (6000, 120), 0)
    matrix[4321, 7] += 50
    residual = el.modes(matrix, 1).plot("layers").axes[2].images[0].get_array()
    assert residual.shape == (60, 1200)
    assert residual[3, 4321 // 5] == pytest.approx(50, abs=0.1)


@pytest.mark.parametrize(
    ("name", "modes", "cause"), [("map", 1, "no figure"), ("times", 3, "1 to 2")]
)
def test_a_figure_that_cannot_be_drawn_is_refused(name, modes, cause):
    with pytest.raises(el.InputError, match=cause):
        el.modes(drifting(0, (9, 3), 0), 2).plot(name, modes)


def test_exports_hold_the_results(example, tmp_path):
    def written(write):
        write(tmp_path / "out.csv")
        return pd.read_csv(tmp_path / "out.csv")

    long = written(example.write_filled)
    assert long["filled"].sum() == example.n_missing
    np.testing.assert_allclose(long["vehicles"], example.filled.to_numpy().ravel())
    np.testing.assert_allclose(
        written(example.write_time_profiles).iloc[:, 1:], example.time_profiles
    )
    np.testing.assert_allclose(
        written(example.write_place_profiles).iloc[:, -2:], example.place_profiles
    )
    found = written(example.write_anomalies)
    assert found["place"].tolist() == [f"'{MARKUP}", "River Bridge"]
    assert found["start"].tolist() == ["2024-05-18 18:00", "2024-05-15 07:00"]


def test_the_input_is_never_overwritten(tmp_path):
    path = shutil.copy(EXAMPLE, tmp_path / "in.csv")
    with pytest.raises(el.InputError, match="also an input"):
        el.modes(path, 1).write_filled(path)
