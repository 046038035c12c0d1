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
