"""Alarms and episodes, on slow processes and on the Tennessee Eastman plant."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plant import planted, slow, with_gaps
from scipy.signal import lfilter

import eigenlens as el
from eigenlens.statistics.diagnostics import mewma


def heavy_tailed(rows, width, seed):
    noise = np.random.default_rng(seed + 99).standard_t(5, (rows, width))
    return planted(rows, width, seed=seed, noise=0) + noise / 2


@pytest.mark.parametrize(
    "process",
    [slow, lambda *sizes: slow(*sizes, correlation=0.97), heavy_tailed],
    ids=["slow", "very slow", "heavy tails"],
)
def test_normal_files_seldom_raise_the_alarm(process):
    files = (process(1460, 20, seed) for seed in range(30))
    checks = [el.monitor(X[:500], 4, scale=True).check(X[500:]) for X in files]
    assert sum(check.alarm for check in checks) <= 2
    assert 0.004 < np.mean([check.flagged for check in checks]) < 0.02


def test_a_lasting_shift_that_no_row_shows_is_an_episode():
    X = slow(2000, 20, seed=0)
    X[1400:1700, 7] += 0.75
    times = pd.date_range("2024-01-01", periods=2000, freq="h", name="time")
    table = pd.DataFrame(X, times).add_prefix("s")
    check = el.monitor(table[:1000], scale=True).check(table[1000:])
    (episode,) = check.episodes
    assert np.mean(check.q[400:700] > check.q_limit) < 0.05
    assert 390 <= episode.start <= 420
    assert 690 <= episode.end <= 720
    assert episode.suspects[0] == "s7"
    assert pd.Timestamp(episode.start_time) == times[1000 + episode.start]


def test_separate_faults_are_separate_episodes_with_their_own_suspects():
    X = planted(1500, 10)
    X[700:720, 2] += 6
    X[1200, [4, 8]] += 12, -12
    check = el.monitor(X[:500]).check(X[500:])
    assert [each[:2] for each in check.episodes] == [(200, 219), (700, 700)]
    assert check.episodes[0].suspects == ("column_3",)
    assert set(check.episodes[1].suspects) == {"column_5", "column_9"}


@pytest.mark.parametrize("compiled", [False, True])
def test_the_average_is_the_same_in_any_pieces(compiled):
    rows, chart = planted(700, 7), mewma.Chart(np.linspace(1, 2, 7), 2, 1.0)
    stretch = chart.stretch(rows[:0], np.arange(0), compiled)
    for piece in np.split(rows, [5, 5, 40, 400, 650]):
        own = chart.stretch(piece, np.flatnonzero(piece[:, 0] < 2), compiled)
        stretch = chart.joined(stretch, own)
    squares = lfilter([0.1], [1, -0.9], rows[rows[:, 0] < 2] * chart.factors, axis=0) ** 2
    values, suspects = chart.finished(stretch).T
    np.testing.assert_allclose(values, squares.max(axis=1), atol=1e-4)
    np.testing.assert_array_equal(suspects, squares[:, 2:].argmax(axis=1) * (values > 1))


@pytest.fixture(scope="module")
def eastman():
    if "EIGENLENS_REFERENCE_DIR" not in os.environ:
        pytest.skip("needs reference data")
    path = Path(os.environ["EIGENLENS_REFERENCE_DIR"], "classic", "tennessee_eastman.npz")
    return {name: rows.astype(float) for name, rows in np.load(path).items()}


@pytest.mark.parametrize("missing", [0, 0.2])
def test_tennessee_eastman_faults_are_found_and_its_normal_run_is_calm(eastman, missing):
    monitor = el.monitor(with_gaps(eastman["train"], missing), scale=True)
    normal = monitor.check(eastman["normal"])
    faults = [monitor.check(rows) for name, rows in eastman.items() if name.startswith("fault")]
    assert not normal.alarm
    assert normal.flagged.mean() <= (0.03 if missing else 0.014)
    assert np.mean([check.flagged[160:] for check in faults]) > 0.95
    assert all(155 <= check.episodes[0].start < 190 for check in faults)


@pytest.mark.parametrize("column", [2, 6, 8, 20, 30])
def test_an_offset_in_one_eastman_sensor_is_dated_and_named(eastman, column):
    rows = eastman["normal"].copy()
    rows[480:, column] += 2 * eastman["train"][:, column].std()
    first = el.monitor(eastman["train"], scale=True).check(rows).episodes[0]
    assert 450 <= first.start <= 540
    assert first.suspects[0] == f"column_{column + 1}"


def test_the_kernels_judge_many_rows_as_numpy_does(monkeypatch):
    X = planted(30_500, 20)
    X[20_000:20_300, 4] += 0.7
    monitor = el.monitor(X[:500], 3)
    compiled = monitor.check(X[500:])
    monkeypatch.setattr("eigenlens.core.kernels.usable", lambda: False)
    plain = monitor.check(X[500:])
    for ours, theirs in zip(compiled.statistics, plain.statistics, strict=True):
        np.testing.assert_allclose(ours.values, theirs.values, rtol=1e-4)
    assert compiled.episodes
    assert [each[:5] for each in compiled.episodes] == [each[:5] for each in plain.episodes]
