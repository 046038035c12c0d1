"""`rank`, `null_space`, `inv`, `pinv` and `solve` are right, and agree with each other."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.linalg
import scipy.sparse as sp
from exact_truth import assert_penrose, precisely, with_growing_pivots
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from truth import basis, noise, planted

import eigenlens as el


def of_spectrum(seed, rows, columns, values, complex_=False):
    rng = np.random.default_rng(seed)
    left, right = (basis(rng, side, len(values), complex_=complex_) for side in (rows, columns))
    return (left * values) @ right.conj().T


def assert_one_rank(a, expected=None, **options):
    rows, columns = np.shape(a)
    rank, solution = el.rank(a, **options), el.solve(a, np.zeros(rows), **options)
    assert expected in (None, rank)
    assert solution.rank == rank
    assert solution.kind == ("unique" if rank == columns else "infinite")
    assert (
        el.null_space(a, **options).shape == solution.null_space.shape == (columns, columns - rank)
    )
    if rows == columns == rank:
        assert np.array_equal(el.inv(a, **options), el.pinv(a, **options))
    elif rows == columns:
        with pytest.raises(el.InputError, match=f"singular.*rank is {rank} of {rows}.*pinv"):
            el.inv(a, **options)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    st.integers(0, 999),
    st.integers(1, 20),
    st.integers(1, 20),
    st.integers(0, 20),
    st.sampled_from("fdFD"),
    st.sampled_from([0, 1, 8]),
)
def test_planted_rank(seed, rows, columns, rank, dtype, decades):
    rank, rng = min(rank, rows, columns), np.random.default_rng(seed)
    plain = of_spectrum(seed, rows, columns, np.geomspace(1, 0.1, rank), dtype in "FD")
    a = (plain * 10 ** rng.uniform(-decades, decades, columns)).astype(dtype)
    tolerance, kept = 1e5 * np.finfo(dtype).eps, a.copy()
    assert_one_rank(a, rank)
    inverse, null = el.pinv(a), el.null_space(a)
    assert inverse.dtype == null.dtype == a.dtype
    assert_allclose(null.conj().T @ null, np.eye(columns - rank), atol=tolerance)
    assert np.abs(a @ null).max(initial=0) <= tolerance * np.abs(a).max()
    assert_allclose(a @ inverse, plain @ np.linalg.pinv(plain, 1e-8), atol=tolerance)
    if decades <= 1:
        assert_penrose(a, inverse, tolerance)
    inside = (plain @ noise(seed, columns)).astype(dtype)
    assert el.solve(a, inside).kind == ("unique" if rank == columns else "infinite")
    b = noise(seed + 1, rows, 2)
    solution = el.solve(a, b)
    assert (solution.kind == "none") == (rank < rows)
    assert_allclose(solution.x, inverse @ b, atol=tolerance * np.abs(inverse).max())
    assert_allclose(solution.residual, np.linalg.norm(b - a @ inverse @ b, axis=0), atol=tolerance)
    assert np.array_equal(a, kept)


@pytest.mark.parametrize("order", [2, 6, 30])
@pytest.mark.parametrize("dtype", "fd")
def test_agreement_across_the_threshold(order, dtype):
    for smallest in np.geomspace(0.1, 1e4, 25) * np.finfo(dtype).eps:
        assert_one_rank(
            of_spectrum(order, order, order, np.r_[np.ones(order - 1), smallest]).astype(dtype)
        )


@pytest.mark.parametrize("condition", [3, 40, 200, 3000])
@pytest.mark.parametrize("shape", [(9, 4), (150, 120), (120, 150)])
def test_oblong_routes_are_as_good_as_the_svd(shape, condition):
    a = of_spectrum(0, *shape, np.geomspace(1, 1 / condition, min(shape)))
    assert_penrose(a, el.pinv(a), 4e-15 * condition)
    x = a.T @ noise(1, shape[0])
    assert_allclose(el.solve(a, a @ x).x, x, atol=4e-15 * condition)


def test_the_rank_follows_the_dtype():
    assert_one_rank((noise(0, 100_000, 3) * [100, 10, 1]).astype("f4"), 3)
    rounded = planted(39, 60, 40, [3, 2, 1]).astype("f4")
    assert_one_rank(rounded, 3)
    assert np.linalg.norm(el.pinv(rounded), 2) == pytest.approx(1, rel=1e-5)
    assert_one_rank(rounded.astype("f8"), 40)
    assert_one_rank(noise(1, 200, 90).astype("f4") @ noise(2, 90, 200).astype("f4"), 90)
    assert_one_rank(noise(3, 5, 2).astype("f2") @ noise(4, 2, 5).astype("f2"), 2)


def test_a_tiny_column_is_data_unless_rtol_says_otherwise():
    a = noise(0, 3, 3) * [1, 1, 1e-17]
    assert_one_rank(a, 3)
    assert_one_rank(a, 2, rtol=1e-12)
    assert_allclose(el.pinv(a, rtol=1e-12), np.linalg.pinv(a), atol=1e-14)


def test_a_row_that_centring_left_as_rounding_adds_no_rank():
    line = np.outer([0.1, 0.2, 0.3], [1.1, 0.7, 1.3]) + np.array([0.3, 0.9, 0.1])
    assert_one_rank(line - line.mean(axis=0), 1)
    assert_one_rank((line - line.mean(axis=0))[:, :2], 1)


@pytest.mark.parametrize("decades", [6, 20, 140])
@pytest.mark.parametrize("order", [2, 5, 20])
def test_units_of_rows_and_columns(order, decades):
    a, units = noise(5, order, order), np.geomspace(10.0**-decades, 10.0**decades, order)
    for rows, columns in ((units, 1), (1, units), (units, units[::-1])):
        rows, columns = np.broadcast_arrays(rows, columns)
        scaled = a * rows[:, None] * columns
        assert_one_rank(scaled, order)
        assert_allclose(el.inv(scaled) * rows * columns[:, None], np.linalg.inv(a), rtol=1e-7)
        assert_allclose(el.solve(scaled, a.sum(axis=1) * rows).x * columns, 1, rtol=1e-7)


@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e300])
@pytest.mark.parametrize("shape", [(3, 3), (12, 12), (5, 3), (3, 5)])
def test_extreme_magnitudes(unit, shape):
    a, b = noise(6, *shape), noise(7, shape[0])
    assert_allclose(el.pinv(a * unit) * unit, np.linalg.pinv(a), rtol=1e-9)
    for factor in (1, unit):
        solution, plain = el.solve(a * factor, b * unit), el.solve(a, b)
        assert_allclose(solution.x, plain.x * (unit / factor), rtol=1e-9)
        assert solution.kind == plain.kind


def test_an_intercept_beside_unix_seconds():
    a = np.c_[np.ones(1000), 1.7e9 + np.random.default_rng(40).integers(0, 86400, 1000)]
    solution = el.solve(a, a @ [5, 1e-6])
    assert solution.kind == "unique"
    assert_allclose(solution.x, [5, 1e-6], rtol=1e-8)
    assert el.solve(a, a @ [5, 1e-6] + 1e-6 * noise(0, 1000)).kind == "none"


@pytest.mark.parametrize("units", [[1, 1, 1], [1e9, 1, 1], [1e18, 1, 1e-18], [1e-9, 1e9, 1]])
def test_the_shortest_solution_is_shortest_in_the_given_units(units):
    columns, b = noise(8, 30, 3) * units, noise(9, 30)
    mix = np.array([[1, 0, 0, 2, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, -4]])
    expected = precisely(
        lambda c, m, b: m.T * (m * m.T) ** -1 * (c.T * c) ** -1 * c.T * b, columns, mix, b
    )[:, 0]
    solution = el.solve(columns @ mix, b)
    assert_allclose(solution.x, expected, rtol=1e-11)
    assert_allclose(el.pinv(columns @ mix) @ b, expected, rtol=1e-11)
    assert_allclose(mix @ solution.null_space, 0, atol=1e-14)


def test_the_three_kinds():
    assert el.solve([[2, 1], [1, 3]], [3, 5]).x == pytest.approx([0.8, 1.4])
    many = el.solve([[1, 2], [2, 4]], [5, 10])
    assert (many.kind, many.x.tolist()) == ("infinite", pytest.approx([1, 2]))
    assert_allclose(many.null_space, np.array([[2], [-1]]) / 5**0.5)
    none = el.solve([[1], [1]], [0, 2])
    assert (none.kind, none.x[0], none.residual) == (
        "none",
        pytest.approx(1),
        pytest.approx(2**0.5),
    )
    assert repr(none) == "Solution('none', x=[1.], residual=1.41, rank 1 of 1)"
    assert el.solve(np.zeros((2, 2)), [0, 1e-200]).kind == "none"
    assert el.solve([[1, 1], [1, 1]], [1, 1 + 1e-11]).kind == "none"


@pytest.mark.parametrize("order", [30, 80])
def test_pivot_growth(order):
    a, x = with_growing_pivots(order), noise(0, order)
    assert_allclose(el.solve(a, a @ x).x, x, atol=1e-11)
    assert_allclose(el.inv(a) @ a, np.eye(order), atol=1e-11)


def test_integers_have_their_exact_rank():
    a = [[10**9 + 1, 10**9], [10**9, 10**9 - 1]]
    assert_one_rank(a, 2)
    assert el.inv(a).tolist() == [[1 - 10**9, 10**9], [10**9, -1 - 10**9]]
    assert el.solve(a, [1, 1j]).x.tolist() == [1 - 10**9 + 1e9j, 10**9 - (1 + 10**9) * 1j]
    assert_one_rank(np.array(a, float), 1)
    assert_allclose(el.inv(scipy.linalg.pascal(25)), scipy.linalg.invpascal(25).astype(float))
    doubled = np.array(a)[[0, 1, 1]][:, [0, 1, 1]]
    assert_one_rank(doubled, 2)
    assert_allclose(el.null_space(doubled)[:, 0], [0, 0.5**0.5, -(0.5**0.5)], atol=1e-15)
    assert [el.solve(doubled, b).kind for b in ([1, 2, 2], [1, 2, 3])] == ["infinite", "none"]


@pytest.mark.parametrize("shape", [(7, 4), (3, 4, 7)])
def test_truncation_and_damping(shape):
    a = noise(0, *shape) + 1j * noise(1, *shape)
    left, values, right = np.linalg.svd(a, full_matrices=False)
    leading = left[..., :2] * values[..., None, :2] @ right[..., :2, :]
    assert_allclose(el.pinv(a, 2), np.linalg.pinv(leading, 1e-10), atol=1e-13)
    ridge = np.linalg.solve(a.conj().mT @ a + 0.09 * np.eye(shape[-1]), a.conj().mT)
    assert_allclose(el.pinv(a, damping=0.3), ridge, atol=1e-12)
    assert_allclose(el.pinv(leading, 3), el.pinv(leading), atol=1e-13)


@pytest.mark.parametrize(
    "shape", [(2, 5, 3, 3), (20_000, 3, 3), (70, 16, 16), (9, 5, 2), (9, 2, 5)]
)
@pytest.mark.parametrize("unit", [1, 1j])
def test_stacks(shape, unit):
    a, b = noise(0, *shape) + unit * noise(1, *shape), noise(2, *shape[:-1], 2)
    if shape[-1] == shape[-2]:
        assert_allclose(el.inv(a), np.linalg.inv(a), rtol=1e-7)
    flat, short = a.reshape(-1, *shape[-2:]), min(shape[-2:])
    flat[1], flat[3] = 0, np.outer(flat[3, :, 0], flat[3, 0])
    flat[4] *= 1e100
    ranks = np.full(shape[:-2], short)
    ranks.flat[[1, 3]] = 0, 1
    assert np.array_equal(el.rank(a), ranks)
    inverse, solution = el.pinv(a), el.solve(a, b)
    assert_allclose(inverse[:9], np.linalg.pinv(a[:9], 1e-12), rtol=1e-8)
    assert_allclose(solution.x, inverse @ b, rtol=1e-7)
    assert_allclose(solution.residual, np.linalg.norm(b - a @ solution.x, axis=-2), atol=1e-9)
    assert np.array_equal(solution.kind == "none", ranks < shape[-2])
    assert_allclose((abs(solution.null_space) ** 2).sum(axis=(-2, -1)), shape[-1] - ranks)
    if shape[-1] == shape[-2]:
        with pytest.raises(el.InputError, match=r"matrix \[(0, )?1\] of the stack is singular"):
            el.inv(a)


def test_right_hand_sides_broadcast():
    a, b = noise(0, 4, 3, 3), noise(1, 2, 1, 3, 5)
    for matrices, sides in ((a, b), (a[0], b), (a, b[0, 0]), (a, b[0, 0, :, 0])):
        assert_allclose(el.solve(matrices, sides).x, np.linalg.solve(matrices, sides))


def test_a_large_deficient_matrix_goes_through_the_core():
    a = noise(0, 36_000, 20) @ noise(1, 20, 30)
    inverse = el.pinv(a)
    assert_allclose(inverse @ a, np.linalg.pinv(a[:99], 1e-10) @ a[:99], atol=1e-12)


@pytest.mark.parametrize(
    "container", [list, pd.DataFrame, pl.DataFrame, sp.coo_array, np.asfortranarray, np.longdouble]
)
def test_containers(container):
    a = noise(0, 3, 3)
    given = a.tolist() if container is list else container(a)
    assert_allclose(el.inv(given), np.linalg.inv(a))
    assert_allclose(el.solve(given, given).x, np.eye(3), atol=1e-14)
    for series in (pd.Series, pl.Series):
        assert_allclose(el.solve(given, series(a[:, 0])).x, [1, 0, 0], atol=1e-14)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.integers(0, 9999),
    st.integers(3, 30),
    st.integers(3, 30),
    st.integers(0, 4),
    st.sampled_from([("d", 8), ("D", 8), ("d", 30), ("f", 3)]),
)
def test_the_rank_with_wild_units_on_both_sides(seed, rows, columns, lost, kind):
    (dtype, decades), rng = kind, np.random.default_rng(seed)
    rank = max(min(rows, columns) - lost, 1)
    plain = of_spectrum(seed, rows, columns, np.geomspace(1, 0.1, rank), dtype == "D")
    left, right = (10 ** rng.uniform(-decades, decades, size) for size in ((rows, 1), columns))
    a = (plain * left * right).astype(dtype)
    assert_one_rank(a, rank)
    assert el.rank(a.T) == rank
    assert el.solve(a, (plain @ noise(seed, columns, 1) * left).astype(dtype)).kind != "none"


@pytest.mark.parametrize("shape", [(6, 6), (8, 5), (5, 8)])
def test_scaled_rows_keep_their_weights_in_the_pseudoinverse(shape):
    rng = np.random.default_rng(1)
    left, right = (rng.integers(-9, 10, (side, 4)) * 8.0 ** -(4 * np.c_[:side]) for side in shape)
    expected = precisely(lambda c, r: r * (r.T * r) ** -1 * (c.T * c) ** -1 * c.T, left, right)
    a, b = left @ right.T, noise(0, shape[0])
    assert_allclose(el.pinv(a), expected, rtol=1e-8)
    solution = el.solve(a, b)
    assert solution.kind == "none"
    assert_allclose(solution.x, expected @ b, rtol=1e-8)


def test_banded_and_weighted_matrices_in_wild_units():
    rng = np.random.default_rng(0)
    for _ in range(20):
        band = np.triu(np.tril(rng.standard_normal((15, 15)), 1), -1)
        assert (
            el.rank(band * 10 ** rng.uniform(-8, 8, (15, 1)) * 10 ** rng.uniform(-8, 8, 15)) == 15
        )
    for weight in (1e12, 1e16, 1e30):  # A constraint, by the method of weighting.
        a = noise(0, 20, 3) * np.c_[[weight, *[1] * 19]]
        assert_allclose(el.solve(a, a @ [1, 2, 3]).x, [1, 2, 3])


@pytest.mark.parametrize("dtype", "fd")
def test_short_rows_of_centred_data_add_no_rank(dtype):
    for seed in range(40):
        along = noise(seed, 150, 1)
        along[0] = along[1:].mean()
        x = (along * np.arange(1, 6) + 0.3).astype(dtype)
        assert el.rank((x - x.mean(axis=0, dtype=float).astype(dtype)) * x.dtype.type(1e3)) == 1


def test_numpys_cut_off_is_never_taken_for_a_share():
    a = of_spectrum(0, 20, 5, [1, 0.5, 0.2, 0.01, 1e-6])
    for cut_off in (0, 1e-15, np.float32(1e-3), 0.1):
        with pytest.raises(el.InputError, match="rtol="):
            el.pinv(a, cut_off)
        assert_allclose(el.pinv(a, rcond=cut_off), np.linalg.pinv(a, cut_off), atol=1e-3)


def test_labels_come_back():
    a = pd.DataFrame([[2.0, 1], [1, 3]], index=["iron", "coal"], columns=[1990, 2000])
    assert_allclose(a @ el.inv(a), np.eye(2), atol=1e-15)
    assert (el.pinv(a).index.tolist(), el.pinv(a).columns.tolist()) == ([1990, 2000], [*a.index])
    values, vectors = el.eig(a)
    assert_allclose(a @ vectors, vectors * values)
