"""Determinants are exact for integers, and neither overflow nor mislead for floats."""

import math

import mpmath
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from exact_truth import precisely, with_growing_pivots
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import basis, noise

import eigenlens as el


def singular_integers(order):
    a = np.random.default_rng(36).integers(-99, 100, (order, order))
    a[-1] = a[0] + a[1]
    return a


@pytest.mark.parametrize("order", [3, 12, 40, 90])
@pytest.mark.parametrize(
    "container", [np.asarray, np.float64, np.float32, sp.csr_array, pd.DataFrame]
)
def test_singular_whole_numbers_give_zero(order, container):
    a = container(singular_integers(order))
    assert el.det(a) == 0
    assert el.slogdet(a) == (0, -math.inf)


@pytest.mark.parametrize(
    ("a", "expected"),
    [
        ([[1, 2], [3, 4]], -2),
        ([[7]], 7),
        (~np.eye(4, dtype=bool), -3),
        (np.array([[200, 1], [255, 200]], np.uint8), 39_745),
        ([[10**9 + 1, 10**9], [10**9, 10**9 - 1]], -1),
        ([[2**63 + 1, -1], [1, 1]], 2**63 + 2),
        ([[10**400 + 1, 10**400], [1, 1]], 1),
        (1000 * np.eye(120, dtype=int), 10**360),
    ],
    ids=range(8),
)
def test_integers_are_exact(a, expected):
    assert type(el.det(a)) is int
    assert el.det(a) == expected
    assert el.slogdet(a) == pytest.approx((1 if expected > 0 else -1, math.log(abs(expected))))


@pytest.mark.parametrize("largest", [9, 10**4, 10**12])
def test_integer_stacks_follow_the_rule_of_sarrus(largest):
    a = np.random.default_rng(1).integers(-largest, largest, (20, 10, 3, 3))
    rows = np.moveaxis(a.astype(object), -2, 0)
    assert np.array_equal(el.det(a), (rows[0] * np.cross(rows[1], rows[2])).sum(axis=-1))


def test_integers_beyond_the_limit():
    a = 2 * np.eye(1001, dtype=int)
    with pytest.raises(el.InputError, match=r"limited to 1,000 rows.*slogdet"):
        el.det(a)
    assert el.slogdet(a) == pytest.approx((1, 1001 * math.log(2)))
    a[-1] = a[0]
    with pytest.raises(el.InputError, match="singular or nearly"):
        el.slogdet(a)


@pytest.mark.parametrize(("factor", "size"), [(0.01, "1e-400"), (100, r"1e\+400")])
def test_a_value_outside_the_range_points_to_slogdet(factor, size):
    a = factor * basis(np.random.default_rng(38), 200, 200)
    with pytest.raises(el.InputError, match=f"{size}.*slogdet"):
        el.det(a)
    assert el.slogdet(a).logabsdet == pytest.approx(200 * math.log(factor))
    with pytest.raises(el.InputError, match=r"matrix \[1\] of the stack"):
        el.det([np.eye(200), a])


@pytest.mark.parametrize("order", [2, 4, 30])
@pytest.mark.parametrize("unit", [1, 1j])
def test_nothing_overflows_on_the_way(order, unit):
    a, units = noise(2, order, order) * unit, np.resize([2.0**900, 2.0**-900], order)
    for scaled in (a * units, a * units[:, None]):
        assert el.det(scaled) == pytest.approx(np.linalg.det(a), rel=1e-11)


def test_up_to_three_rows_are_rounded_once():
    assert el.det([[0.5, 7], [0, 3]]) == 1.5
    for a in (np.arange(1, 10).reshape(3, 3) / 10, noise(0, 2, 2), [[0.1]]):
        assert el.det(a) == precisely(mpmath.det, a)
    with pytest.raises(el.InputError, match="slogdet"):
        el.det(1e-200 * np.eye(2))


def test_float32_is_not_held_to_its_own_range():
    assert el.det(np.float32(0.125) * np.eye(100, dtype="f4")) == pytest.approx(
        0.125**100, 1e-12, 0
    )


@pytest.mark.parametrize("order", [10, 200])
def test_triangles_however_ill_conditioned(order):
    a = np.triu(1e3 * noise(0, order, order), 1) + np.diag(np.resize([0.25, -4], order))
    assert el.det([a, a.T]) == pytest.approx([(-1) ** (order // 2)] * 2, rel=1e-12)


def test_one_row_in_other_units():
    a = [[1.5, 1e20, 1e20], [1, 1, 2], [1, 3, 1]]
    assert el.det(a) == pytest.approx(precisely(mpmath.det, a))


@pytest.mark.parametrize("unit", [1, 0.6 + 0.8j])
def test_pivot_growth(unit):
    a = with_growing_pivots(80)
    mixed = basis(np.random.default_rng(0), 80, 80)
    expected = np.linalg.det(mixed @ a) / np.linalg.det(mixed) * unit**80
    assert el.det(np.array([a, a.T]) * unit) == pytest.approx([expected] * 2, rel=1e-10)
    assert el.det((a + 1e-30 * noise(0, 80, 80)) * unit) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("unit", [1, 1j])
def test_long_stacks(unit):
    a = noise(3, 20_000, 3, 3) + unit * noise(4, 20_000, 3, 3)
    expected = np.linalg.det(a)
    a[0], expected[0] = 0, 0
    a[1] *= [[1e200], [1e-200], [1]]
    np.testing.assert_allclose(el.det(a), expected, rtol=1e-9)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 30), st.booleans())
def test_products_and_volumes(seed, order, complex_):
    a, b = noise(seed, 2, order, order) + (1j * noise(seed + 1, order, order) if complex_ else 0)
    assert el.det(a @ b) == pytest.approx(el.det(a) * el.det(b), rel=1e-8)
    assert abs(el.det(a)) == pytest.approx(el.svd(a).s.prod(), rel=1e-9)
    whole_a, whole_b = (np.rint(50 * each.real).astype(int) for each in (a, b))
    assert el.det(whole_a @ whole_b) == el.det(whole_a) * el.det(whole_b)
