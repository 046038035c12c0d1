"""Gaps are hidden, filled and compared with what was there."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted_modes import counts, drifting, low_rank, rmse, scattered, traffic

import eigenlens as el


def filled(table, hidden):
    holed = (
        table.mask(hidden) if isinstance(table, pd.DataFrame) else np.where(hidden, np.nan, table)
    )
    return el.modes(holed, 1).filled


def usual_week(table, hidden):
    times = table.index
    return table.mask(hidden).groupby([times.day_of_week, times.time]).transform("mean")


def whole_days(seed, table, share, together):
    day = pd.factorize(table.index.date)[0]
    chosen = scattered(seed, (day.max() + 1, 1 if together else table.shape[1]), share)
    return np.broadcast_to(chosen[day], table.shape)


@pytest.fixture(scope="module")
def birmingham():
    if "EIGENLENS_REFERENCE_DIR" not in os.environ:
        pytest.skip("needs reference data")
    path = Path(os.environ["EIGENLENS_REFERENCE_DIR"], "birmingham_parking.csv.gz")
    wide = pd.read_csv(path, parse_dates=["time"]).pivot(index="time", columns="place")["value"]
    times = pd.date_range(wide.index[0], wide.index[-1], freq="30min")
    return wide.reindex(times[times.indexer_between_time("08:00", "16:30")])


@pytest.mark.parametrize("seed", [0, 1])
def test_birmingham_with_a_tenth_hidden(birmingham, seed):
    hidden = scattered(seed, birmingham.shape, 0.1)
    assert rmse(filled(birmingham, hidden), birmingham, hidden) < 12


@pytest.mark.parametrize("together", [False, True])
def test_birmingham_with_whole_days_hidden(birmingham, together):
    hidden = whole_days(0, birmingham, 0.1, together)
    usual = usual_week(birmingham, hidden)
    judged = hidden & usual.notna().to_numpy()
    assert rmse(filled(birmingham, hidden), birmingham, judged) < rmse(usual, birmingham, judged)


@pytest.mark.parametrize("dated", [True, False])
def test_whole_days_beat_the_usual_week_even_without_dates(dated):
    means = traffic(0)
    table, hidden = counts(0, means), whole_days(1, means, 0.15, True)
    ours = filled(table if dated else table.to_numpy(), hidden)
    assert rmse(ours, means, hidden) < rmse(usual_week(table, hidden), means, hidden)


def test_an_exact_low_rank_is_filled_exactly():
    matrix = low_rank(0, 200, 20, [300, 200, 100])[0]
    hidden = scattered(1, matrix.shape, 0.1)
    assert rmse(filled(matrix, hidden), matrix, hidden) < 1e-4


@pytest.mark.parametrize(("memory", "most"), [(0, 1.1), (0.9, 0.45)])
def test_memory_is_used_where_there_is_any(memory, most):
    """At best the error is 1.05 without memory, and 0.34 with it."""
    matrix = low_rank(0, 400, 30, [900, 600, 300])[0] + drifting(1, (400, 30), memory)
    hidden = scattered(2, matrix.shape, 0.1)
    assert rmse(filled(matrix, hidden), matrix, hidden) < most


def test_a_hidden_extreme_of_a_short_grid_is_not_cut_off():
    matrix = low_rank(0, 400, 30, [300, 200, 100])[0].T
    hidden = scattered(1, (400, 30), 0.1).T
    assert rmse(filled(matrix, hidden), matrix, hidden) < 0.05


def test_one_place_with_memory_among_many_without():
    matrix = low_rank(0, 400, 150, [900])[0] + drifting(1, (400, 150), 0)
    matrix[:, :1] = drifting(2, (400, 1), 0.95)
    hidden = scattered(3, matrix.shape, 0.1)
    assert rmse(filled(matrix, hidden), matrix, hidden & (np.arange(150) == 0)) < 0.4


def test_the_evening_does_not_leak_into_the_next_morning():
    times = pd.date_range("2024-01-01", periods=24 * 60, freq="h")
    times = times[(times.hour >= 9) & (times.hour < 17)]
    levels = np.repeat(10 * drifting(0, (60, 6), 0), 8, axis=0)
    table = pd.DataFrame(levels + 0.1 * drifting(1, levels.shape, 0), times)
    hidden = scattered(2, table.shape, 0.3) & np.isin(times.hour, [9, 16])[:, None]
    assert rmse(filled(table, hidden), table, hidden) < 0.3


def test_a_single_place_is_filled_from_its_own_past():
    series = drifting(0, (500, 1), 0.98)
    hidden = scattered(1, series.shape, 0.1)
    assert rmse(filled(series, hidden), series, hidden) < 0.2


def test_nearly_empty_places_stay_within_reason():
    table = counts(0, traffic(0, days=14))
    hidden = scattered(1, table.shape, 0.3)
    hidden[:, [3, 10, 19]] = True
    hidden[8, 3] = hidden[[7, 8], 10] = hidden[:5, 19] = False
    table.iloc[0, 19] = -2
    ours = filled(table, hidden)
    assert ours.iloc[:, :19].min().min() >= 0
    assert (ours.max() <= 1.3 * table.max()).all()


def test_each_place_keeps_its_own_opening_hours(tmp_path):
    table = counts(0, traffic(0, days=42, places=6))
    hour, weekday = table.index.hour, table.index.day_of_week
    closed = np.zeros(table.shape, bool)
    closed[:, 0], closed[:, 1] = (hour < 6) | (hour > 19), weekday == 6
    closed[:, 2] = (weekday == 5) & (hour > 12)
    gaps = scattered(1, table.shape, 0.03)
    gaps[48:72, :2] = gaps[::2, 3] = True  # A whole day, and a counter that reports less often.
    md = el.modes(table.mask(closed | gaps), 1)
    assert np.array_equal(md.filled.isna(), closed)
    assert md.n_missing == np.sum(gaps & ~closed)
    assert np.isfinite(md.reconstruct()).all().all()
    md.write_filled(tmp_path / "filled.csv")
    written = pd.read_csv(tmp_path / "filled.csv")
    assert (written["value"].count(), len(written)) == (np.sum(~closed),) * 2
    assert written["filled"].sum() == md.n_missing


def test_one_late_reading_does_not_open_the_other_places():
    table = counts(0, traffic(0, days=14, places=4))
    late = table.index == "2024-01-03 22:00"
    table.loc[late, table.columns[1:]] = np.nan
    md = el.modes(table[late | (table.index.hour < 18)], 1)
    assert (md.n_missing, md.filled.isna().sum().tolist()) == (0, [0, 1, 1, 1])


def test_a_sample_of_a_long_grid_fills_as_well_as_all_of_it(monkeypatch):
    monkeypatch.setattr("eigenlens.apps.modes.imputation._ALWAYS_USED", 0)
    matrix = low_rank(0, 6000, 60, [9000])[0] + drifting(1, (6000, 60), 0)
    hidden = scattered(2, matrix.shape, 0.05)
    assert rmse(filled(matrix, hidden), matrix, hidden) < 1.03


def test_ratings_stay_on_their_scale():
    ratings = np.clip(np.round(3 + low_rank(0, 200, 20, [150])[0]), 1, 5)
    imputed = filled(ratings, scattered(1, ratings.shape, 0.2))
    assert (imputed.min(), imputed.max()) == (1, 5)


def test_autocorrelated_noise_is_not_taken_for_many_factors():
    matrix = low_rank(0, 600, 80, [900, 600])[0] + drifting(1, (600, 80), 0.8)
    md = el.modes(np.where(scattered(2, matrix.shape, 0.05), np.nan, matrix))
    assert md.k == 2
    assert md.fit.imputation_rank < 16
