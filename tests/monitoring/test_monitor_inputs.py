"""What a monitor takes, saves and draws."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from plant import planted
from scipy import sparse

import eigenlens as el

ROOT = Path(__file__).parents[2]
NORMAL, NEW = (ROOT / "examples" / f"simulated_plant_{part}.csv" for part in ("normal", "new"))
X = planted(260, 6)


@pytest.fixture(scope="module")
def plant():
    return el.monitor(NORMAL, scale=True)


@pytest.mark.parametrize("kind", [sparse.csr_array, pl.DataFrame, lambda X: np.array_split(X, 3)])
def test_every_kind_of_input_gives_the_same(kind):
    expected = el.monitor(X[:200]).check(X[200:])
    check = el.monitor(kind(X[:200])).check(kind(X[200:]))
    assert check.q_limit == pytest.approx(expected.q_limit)
    np.testing.assert_allclose(np.asarray(check.contributions), expected.contributions)


def test_a_stream_is_checked_in_one_pass():
    monitor, new = el.monitor(X), planted(200_000, 6)
    check = monitor.check(iter(np.array_split(new, 7)))
    np.testing.assert_allclose(check.q, monitor.check(new).q)
    with pytest.raises(el.InputError, match="cannot be read again"):
        _ = check.contributions


def test_a_refilled_array_never_gives_wrong_contributions():
    monitor, small, large = el.monitor(X), X.copy(), planted(200_000, 6)
    checks = monitor.check(small), monitor.check(large)
    small[:] = large[:] = 0
    np.testing.assert_allclose(checks[0].contributions, monitor.training.contributions, atol=0.5)
    with pytest.raises(el.InputError, match="changed"):
        _ = checks[1].contributions


def test_tables_go_by_name_and_keep_their_index(plant):
    table = pd.read_csv(NEW, parse_dates=["time"], index_col="time").assign(note="x")
    check = plant.check(table[table.columns[::-1]])
    np.testing.assert_allclose(check.q, plant.check(NEW).q)
    assert check.contributions.index.equals(table.index)
    assert check.contributions.iloc[110:130].sum().idxmax() == "outlet_temp"
    assert plant.check(table.iloc[120]).flagged.tolist() == [True]
    with pytest.raises(el.InputError, match="lacks 'flow'"):
        plant.check(table.drop(columns="flow"))


def test_clocks_and_labels_are_not_monitored():
    table = pd.DataFrame(X, columns=list("abcdef"))
    table = table.assign(x=np.arange(260) / 4, time_s=np.cumsum(np.abs(X[:, 0])), shift="day")
    assert el.monitor(table).model.columns == tuple("abcdef")
    assert el.monitor(table, columns=["a", "b", "x"]).model.columns == ("a", "b", "x")


def test_one_row_and_one_absurd_cell():
    monitor = el.monitor(X)
    assert monitor.check(X[7].tolist()).q == pytest.approx(monitor.training.q[7])
    check = monitor.check([0, 0, 1e308, 0, 0, 0])
    assert check.alarm
    assert check.contributions.argmax() == 2


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X, {"k": 6}, "k must be from 1 to 5"),
        (X, {"alpha": 5}, "alpha"),
        (X[:4], {}, "at least 5 normal rows"),
        (X[:, :1], {}, "2 columns"),
        (X * [1, np.nan, 1, 1, 1, 1], {}, "no values in 'column_2'"),
        (X * 0, {}, "constant"),
        (X * 1j, {}, "real numbers"),
        (X * 1e200, {}, "scale them"),
        (iter([X]), {}, "more than once"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(el.InputError, match=message):
        el.monitor(data, **options)


def test_an_infinite_cell_is_named():
    with pytest.raises(el.InputError, match=r"row 1, column 2 .* infinite"):
        el.monitor(X).check([[0] * 6, [0, np.nan, np.inf, 0, 0, 0]])


def test_a_saved_monitor_gives_the_same_and_holds_no_rows(plant, tmp_path):
    plant.save(tmp_path / "plant.npz")
    loaded = el.load(tmp_path / "plant.npz")
    assert loaded.limits.each == plant.limits.each
    assert loaded.check(NEW).episodes == plant.check(NEW).episodes
    np.testing.assert_array_equal(loaded.check(NEW).contributions, plant.check(NEW).contributions)
    assert loaded.training is None
    assert max(entry.size for entry in np.load(tmp_path / "plant.npz").values()) < 300


def test_the_first_format_keeps_opening():
    check = el.load(ROOT / "tests" / "data" / "plant-monitor-v1.npz").check(NEW)
    assert check.flagged.sum() == 36
    assert set(check.suspects[110:130]) == {"outlet_temp"}
    assert np.array_equal(check.flagged, (check.t2 > check.t2_limit) | (check.q > check.q_limit))


def test_the_second_format_keeps_opening():
    check = el.load(ROOT / "tests" / "data" / "plant-monitor-v2.npz").check(NEW)
    assert check.flagged.sum() == 58
    assert [each[:2] for each in check.episodes] == [(86, 139), (160, 165)]
    assert check.episodes[0].suspects == ("outlet_temp",)


@pytest.mark.parametrize("shape", [(200, 6), (20, 30)], ids=["full covariance", "wide"])
@pytest.mark.parametrize("scale", [True, "pareto"])
def test_raw_rows_go_through_the_preprocessing_also_once_saved(scale, shape, tmp_path):
    logs, n = planted(shape[0] + 40, shape[1]) / 4, shape[0]
    logs[-1, 2] += 4
    monitor = el.monitor(np.exp(logs[:n]), 3, scale=scale, preprocess="log")
    monitor.save(tmp_path / "m.npz")
    expected = el.monitor(logs[:n], 3, scale=scale).check(logs[n:])
    for each in monitor, el.load(tmp_path / "m.npz"):
        check = each.check(np.exp(logs[n:]))
        np.testing.assert_allclose(check.severity, expected.severity, rtol=1e-4)
        assert check.contributions[-1].argmax() == 2
    np.testing.assert_allclose(monitor.training.t2.mean(), 3 * (n - 1) / n)


def test_no_output_replaces_a_file_that_was_read(tmp_path):
    normal, new = tmp_path / "normal.csv", tmp_path / "new.csv"
    normal.write_text(NORMAL.read_text())
    new.write_text(NEW.read_text())
    check = (monitor := el.monitor(normal)).check(new)
    for write, path in (monitor.save, normal), (check.write, normal), (check.write, new):
        with pytest.raises(el.InputError, match="also an input"):
            write(path)
    assert (normal.read_text(), new.read_text()) == (NORMAL.read_text(), NEW.read_text())


def test_figures_show_the_limit_and_the_sensor(plant):
    check = plant.check(NEW)
    assert check.plot("q").axes[0].lines[-1].get_ydata()[0] == check.q_limit
    bars = check.plot("contributions", row=125).axes[0]
    assert bars.get_yticklabels()[0].get_text() == "outlet_temp"
    with pytest.raises(el.InputError, match="choose from 'control'"):
        check.plot("scree")
