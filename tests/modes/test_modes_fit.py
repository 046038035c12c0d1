"""The modes themselves, against planted ones and LAPACK."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted_modes import counts, drifting, low_rank, scattered, traffic

import eigenlens as el

STRENGTHS = [300, 200, 100]


@pytest.mark.parametrize(("gaps", "memory"), [(0, 0), (0.2, 0), (0, 0.9), (0.2, 0.9)])
def test_planted_modes_are_recovered(gaps, memory):
    matrix, left, right = low_rank(0, 400, 30, STRENGTHS)
    matrix += 0.2 * drifting(1, matrix.shape, memory)
    md = el.modes(np.where(scattered(2, matrix.shape, gaps), np.nan, matrix))
    assert md.k == 3
    np.testing.assert_allclose(md.strengths, STRENGTHS, rtol=0.02)
    agreement = np.diag(left.T @ md.time_profiles) * np.diag(right.T @ md.place_profiles)
    assert agreement.min() > 0.99
    assert not md.close.any()


@pytest.mark.parametrize("center", [False, True])
def test_the_decomposition_is_the_svd(center):
    matrix = counts(0, traffic(0, days=7)).to_numpy()
    md, centred = el.modes(matrix, 4, center=center), matrix - center * matrix.mean(axis=0)
    values = np.linalg.svd(centred, compute_uv=False)
    np.testing.assert_allclose(md.strengths, values[:4], rtol=1e-10)
    np.testing.assert_allclose(md.energy, values[:4] ** 2 / np.sum(values**2), rtol=1e-9)
    error = np.linalg.norm(matrix - md.reconstruct(2))
    assert error == pytest.approx(np.linalg.norm(values[2:]))
    assert el.modes(matrix, float(md.energy[:2].sum() - 1e-9), center=center).k == 2


def test_a_level_is_a_mode_of_its_own_unless_centred():
    matrix = low_rank(0, 300, 20, [100, 60])[0] + 0.1 * drifting(1, (300, 20), 0) + 290
    assert (el.modes(matrix).k, el.modes(matrix, center=True).k) == (3, 2)


@pytest.mark.parametrize(("level", "center", "k"), [(0, False, 2), (9, False, 3), (9, True, 2)])
def test_many_places_with_gaps_have_their_planted_number(level, center, k):
    matrix = low_rank(0, 300, 200, [300, 100])[0] + drifting(1, (300, 200), 0) + level
    assert (
        el.modes(np.where(scattered(2, matrix.shape, 0.05), np.nan, matrix), center=center).k == k
    )


def test_noise_has_no_modes_and_says_so():
    assert "No mode stands out" in str(el.modes(drifting(0, (200, 15), 0)))


def test_most_of_a_place_profile_is_positive():
    places = np.array([-2.0, 1.5, 1.5, 1.5])
    md = el.modes(np.outer([1, 2, 4], places), 1)
    np.testing.assert_allclose(md.place_profiles[:, 0], places / np.linalg.norm(places))
    assert (md.time_profiles[:, 0] > 0).all()


def test_modes_of_nearly_equal_strength_are_marked():
    matrix = low_rank(0, 200, 20, [100, 50.5, 50, 10])[0]
    assert el.modes(matrix, 4).close.tolist() == [False, True, True, False]
    assert el.modes(matrix, 2).close.tolist() == [False, True]
    assert "Modes 2 and 3 are too close" in str(el.modes(matrix, 4))


def test_tables_come_back_in_their_library():
    wide = counts(0, traffic(0, days=3, places=4))
    long = wide.rename_axis(index="time", columns="place").stack().rename("value").reset_index()
    md = el.modes(long.iloc[1:], 2)
    assert md.filled.index.equals(wide.index)
    assert list(md.place_profiles.index) == list(md.places) == list(wide.columns)
    assert isinstance(md.anomalies, pd.DataFrame)
    assert (len(md.anomalies), md.n_missing) == (0, 1)
    assert el.modes(pl.from_pandas(long), 2).time_profiles.columns == ["time", "mode1", "mode2"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"k": 4}, "from 1 to 3"), ({"k": "all"}, "k must"), ({"center": "yes"}, "True or False")],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(el.InputError, match=cause):
        el.modes(drifting(0, (9, 3), 0), **options)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(2, 30),
    st.integers(1, 7),
    st.sampled_from([0, 0.2, 0.7]),
    st.sampled_from([0, 1e-100, 1, 1e100]),
    st.booleans(),
    st.booleans(),
)
def test_any_grid_keeps_its_readings(times, places, share, size, center, robust):
    matrix, gaps = (
        size * drifting(times, (times, places), 0.8),
        scattered(0, (times, places), share),
    )
    gaps[0], gaps[:, 0] = False, gaps[:, 0] & (np.arange(times) < times - 1)
    holed = np.where(gaps, np.nan, matrix)
    md = el.modes(holed, center=center, robust=robust)
    np.testing.assert_array_equal(np.isnan(holed), gaps)
    np.testing.assert_array_equal(md.filled[~gaps], matrix[~gaps])
    assert np.abs(md.filled).max() <= 1.5 * np.abs(matrix).max()
    assert "nan" not in str(md)


@pytest.mark.parametrize("robust", [False, True])
def test_neither_k_nor_the_places_order_or_names_matter(robust):
    table = counts(0, traffic(0, days=14, places=12)).mask(scattered(1, (336, 12), 0.2))
    order = np.random.default_rng(0).permutation(12)
    md = el.modes(table, 2, robust=robust)
    other = el.modes(table.iloc[:, order].set_axis(list("abcdefghijkl"), axis=1), 5, robust=robust)
    np.testing.assert_allclose(other.strengths[:2], md.strengths, rtol=1e-9)
    np.testing.assert_array_equal(other.filled, md.filled.iloc[:, order])


def test_scale_undoes_the_units_that_swamp_the_rest():
    matrix = counts(0, traffic(0, days=7)).to_numpy()[:, 15:]
    units = matrix * [1, 1e4, 1, 1, 1]
    assert "1 alone holds" in str(el.modes(units))
    assert "2 alone holds" in str(el.modes(matrix / matrix.mean(axis=0) + [0, 0, 1013, 0, 0]))
    md = el.modes(units, 5, center=True, scale=True)
    assert "alone holds" not in str(md) + str(el.modes(matrix / matrix.mean(axis=0)))
    correlations = np.linalg.eigvalsh(np.corrcoef(matrix.T))[::-1]
    np.testing.assert_allclose(md.strengths**2 / (len(matrix) - 1), correlations)
    np.testing.assert_allclose(md.reconstruct(), units)


@pytest.mark.parametrize("shape", ["matrix", "wide", "long", "file"])
def test_a_place_without_readings_comes_back_as_nan(shape, tmp_path):
    wide = counts(0, traffic(0, days=3, places=4)).assign(**{"site 1": np.nan})
    wide.to_csv(tmp_path / "t.csv")
    long = wide.rename_axis("time").reset_index().melt("time", var_name="site")
    given = {"matrix": wide.to_numpy(), "wide": wide, "long": long, "file": tmp_path / "t.csv"}
    md = el.modes(given[shape], 2, center=True)
    np.testing.assert_array_equal(md.filled, wide)
    np.testing.assert_allclose(
        md.strengths, el.modes(wide.dropna(axis=1), 2, center=True).strengths
    )
    for each in (np.asarray(md.place_profiles)[:, 0], np.asarray(md.reconstruct())[0], md.mean):
        assert np.isnan(each).tolist() == [False, True, False, False]
    assert (len(md.places), md.n_missing) == (4, 0)


def test_new_readings_are_matched_by_name():
    wide = counts(0, traffic(0, days=3, places=4))
    md = el.modes(wide, 2, center=True)
    new = md.transform(wide.iloc[10:20, ::-1])
    pd.testing.assert_frame_equal(new, md.time_profiles.iloc[10:20])
