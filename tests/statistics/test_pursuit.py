"""`split_outliers` against planted parts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import eigenlens as el


def planted(rows, width, rank, share=0.05):
    random = np.random.default_rng(0)
    low_rank = random.normal(size=(rows, rank)) @ random.normal(size=(rank, width))
    bad = random.random(low_rank.shape) < share
    return low_rank, bad * random.choice([-1, 1], bad.shape) * random.uniform(2, 30, bad.shape)


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("shape", [(250, 250, 10), (40, 40, 2), (1000, 40, 2), (60, 400, 2)])
def test_planted_parts_are_recovered(shape):
    low_rank, sparse = planted(*shape)
    split = el.split_outliers(low_rank + sparse)
    assert error(split.low_rank, low_rank) < 1e-6
    assert error(split.sparse, sparse) < 1e-6
    assert split.rank == shape[2]
    assert split.n_outliers == np.count_nonzero(sparse)


def test_gaps_are_filled_and_are_no_outliers():
    low_rank, sparse = planted(120, 100, 3)
    gaps = np.random.default_rng(1).random(sparse.shape) < 0.2
    split = el.split_outliers(np.ma.array(low_rank + sparse, mask=gaps))
    assert error(split.low_rank, low_rank) < 1e-6
    assert np.array_equal(split.sparse != 0, (sparse != 0) & ~gaps)
    assert split.n_missing == gaps.sum()


@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e8), (1, 101_325 * (np.arange(60) == 7))]
)
def test_units_and_offsets_change_nothing(unit, offset):
    low_rank, sparse = planted(80, 60, 2)
    split = el.split_outliers((low_rank + sparse) * unit + offset)
    assert error((split.low_rank - offset) / unit, low_rank) < 1e-6
    assert split.rank == 2


def test_the_size_of_an_error_code_does_not_matter():
    low_rank, sparse = planted(80, 60, 2)
    found, _ = el.split_outliers(np.where(sparse != 0, 9.97e36, low_rank))
    assert error(found, low_rank) < 1e-6


@pytest.mark.parametrize("shape", [(100, 100, 3), (600, 40, 2)])
def test_with_noise_the_bad_cells_are_the_large_ones(shape):
    low_rank, sparse = planted(*shape)
    A = low_rank + sparse + np.random.default_rng(1).normal(0, 0.05, sparse.shape)
    split = el.split_outliers(A)
    assert np.std(split.low_rank - low_rank) < 0.05
    assert np.array_equal(np.abs(split.sparse) > 0.5, sparse != 0)
    np.testing.assert_allclose(split.low_rank + split.sparse, A, atol=1e-6)


def test_a_table_gives_tables_and_is_left_alone():
    low_rank, sparse = planted(40, 30, 1)
    table = pd.DataFrame(low_rank + sparse, range(100, 140), dtype="f4").add_prefix("s")
    before = table.copy()
    split = el.split_outliers(table)
    pd.testing.assert_frame_equal(split.low_rank + split.sparse, before, atol=1e-4)
    pd.testing.assert_frame_equal(table, before)
    assert split.rank == 1


@pytest.mark.parametrize(
    ("A", "message"),
    [
        ([[1, 2], [np.inf, 3]], "row 1, column 0 .* infinite"),
        ([[1, np.nan], [2, np.nan]], "column 1 has no values"),
        ([[1j, 2], [2, 3]], "real numbers"),
        (np.empty((0, 3)), "empty"),
    ],
)
def test_bad_input_is_named(A, message):
    with pytest.raises(el.InputError, match=message):
        el.split_outliers(A)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.integers(-9, 9)))
def test_the_parts_add_up(A):
    low_rank, sparse = el.split_outliers(A)
    np.testing.assert_allclose(low_rank + sparse, A, atol=1e-5)
