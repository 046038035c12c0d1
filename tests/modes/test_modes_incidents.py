"""Planted incidents are found, each once, and little else."""

import numpy as np
import pytest
from planted_modes import counts, drifting, low_rank, scattered, traffic

import eigenlens as el


def test_clean_counts_raise_no_alarm():
    assert len(el.modes(counts(0, traffic(0)), robust=True).anomalies) == 0


@pytest.mark.parametrize("memory", [0, 0.9])
def test_noise_raises_no_alarm(memory):
    matrix = low_rank(0, 300, 20, [300, 200])[0] + 0.3 * drifting(1, (300, 20), memory)
    assert len(el.modes(matrix, robust=True).anomalies) == 0


def test_each_incident_is_listed_once_whatever_the_size_of_its_place():
    clean = counts(0, traffic(0))
    table = clean.copy()
    table.iloc[56:62, 19] //= 3
    table.iloc[58, 19] = np.nan
    table.iloc[200:203, 1] += 40
    table.iloc[300, 10] = 1e9
    table.iloc[393:400, 13:17] //= 5
    md = el.modes(table, 3, robust=True)
    spans = {(1, 200, 202), (10, 300, 300), (19, 56, 61), *((p, 393, 399) for p in range(13, 17))}
    expected = {(f"site {p}", table.index[start], table.index[end]) for p, start, end in spans}
    assert set(md.anomalies[["place", "start", "end"]].itertuples(index=False)) == expected
    assert md.anomalies.loc[0, "value"] == md.filled.iloc[300, 10] == 1e9
    np.testing.assert_allclose(md.strengths, el.modes(clean, 3).strengths, rtol=0.01)


def test_a_holiday_strikes_every_place():
    table = counts(0, traffic(0, days=42).iloc[:, 10:])
    table.loc["2024-01-17"] //= 4
    found = el.modes(table, robust=True).anomalies
    assert set(found["place"]) == set(table.columns)
    assert set(found["time"].dt.day) == {17}


def test_scattered_spikes_leave_the_modes_alone():
    matrix = low_rank(0, 300, 20, [300, 200])[0] + 0.1 * drifting(1, (300, 20), 0)
    spikes = scattered(2, matrix.shape, 0.02)
    md = el.modes(matrix + 50 * spikes, robust=True)
    assert md.k == 2
    np.testing.assert_allclose(md.strengths, [300, 200], rtol=0.005)
    assert spikes[md.fit.incidents.peak, md.fit.incidents.place].all()
    assert spikes.sum() <= md.anomalies["readings"].sum() < 1.1 * spikes.sum()


def test_a_rush_hour_of_one_place_alone_is_regular():
    means = traffic(0, days=14, places=8)
    means.loc[(means.index.hour == 11) & (means.index.day_of_week < 5), "site 5"] *= 3
    assert len(el.modes(counts(0, means), robust=True).anomalies) == 0


def test_a_steady_count_that_is_once_off_by_one_is_no_incident():
    table = counts(0, traffic(0, days=14, places=8))
    table["timetabled"] = 2.0
    table.iloc[100, -1], table.iloc[200, -1] = 1, 30
    assert el.modes(table, robust=True).anomalies["value"].tolist() == [30]


def test_what_strikes_all_places_is_judged_by_its_season():
    means = traffic(0, days=112, places=5) * 0
    days = np.arange(len(means))[:, None] / 24
    means += 50 - 25 * np.cos(days * 2 * np.pi / 112) + 5 * np.sin(days * 2 * np.pi)
    table = means + drifting(1, means.shape, 0)
    table.iloc[240:246] -= 40
    found = el.modes(table, robust=True).anomalies
    assert len(found) == 5
    assert np.abs(found["expected"] - means.iloc[243, 0]).max() < 6


SHAPE = (730, 20)
SKEWED = {
    "rain": lambda rng: np.round((rng.random(SHAPE) < 0.3) * rng.gamma(0.7, 8, SHAPE)),
    "desert": lambda rng: (rng.random(SHAPE) < 0.05) * rng.gamma(0.7, 8, SHAPE),
    "shared wet days": lambda rng: (rng.random((730, 1)) < 0.3) * rng.gamma(0.7, 8, SHAPE),
    "concentrations": lambda rng: rng.lognormal(0, 0.6, SHAPE) * rng.lognormal(0, 0.5, (730, 1)),
    "idle machines": lambda rng: (rng.random(SHAPE) < 0.85) * rng.poisson(50, SHAPE) * 1.0,
    "rain beside heat": lambda rng: np.where(
        np.arange(20) < 4, SKEWED["rain"](rng), rng.normal(15, 3, SHAPE)
    ),
}


@pytest.mark.parametrize("kind", SKEWED)
def test_of_skewed_readings_only_the_planted_are_incidents(kind):
    readings = SKEWED[kind](np.random.default_rng(0))
    readings[[30, 400], [1, 3]] = 3 * readings.max()
    found = el.modes(readings, robust=True).anomalies
    assert sorted(found.select("time", "place").rows()) == [(30, 1), (400, 3)]
