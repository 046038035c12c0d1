"""Matrices that students and engineers really type, and that once got wrong answers."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from flint import fmpq, fmpq_mat

import eigenlens as el


def _noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def _exact_determinant(a):
    value = fmpq_mat([[fmpq(*cell.as_integer_ratio()) for cell in row] for row in a.tolist()]).det()
    return float(Fraction(int(value.p), int(value.q)))


@pytest.mark.parametrize("transposed", [False, True])
def test_the_determinant_of_a_vandermonde_matrix(transposed):
    a = np.vander(np.arange(1.0, 17))
    a = a.T if transposed else a
    assert el.det(a) == pytest.approx(_exact_determinant(a), rel=1e-4)


@pytest.mark.parametrize("order", [42, 60])
def test_the_determinant_survives_growth_in_a_dense_matrix(order):
    a = (np.eye(order) - 0.9 * np.tri(order, k=-1)) @ (
        np.eye(order) + 0.01 * np.triu(_noise(order, order))
    )
    a[:, -3:] = _noise(order, 3)
    assert el.det(a) == pytest.approx(_exact_determinant(a), rel=1e-12)


def test_the_roots_of_wilkinsons_polynomial_stay_apart():
    pairs = el.eig(scipy.linalg.companion(np.poly(np.arange(1.0, 21))))
    assert np.allclose(pairs.values, np.arange(20, 0, -1), atol=0.3)


def test_repeated_values_in_very_different_units():
    basis, units = _noise(5, 5), 10.0 ** np.array([0, 4, 8, -4, -8])
    plain = basis * [3, 2, 2, 1, 1] @ np.linalg.inv(basis)
    pairs = el.eig(units[:, None] * plain / units)
    assert pairs.directions.tolist() == [1, 2, 2, 2, 2]
    assert not pairs.defective
    vectors = pairs.vectors / units[:, None]
    vectors /= abs(vectors).max(axis=0)
    assert np.allclose(plain @ vectors, vectors * pairs.values, atol=1e-10)


@pytest.mark.parametrize("coupling", [0.1, 0.01, 0.001])
def test_a_computed_eigenvalue_has_a_null_space(coupling):
    for first, last in _noise(20, 2):
        a = np.array([[first + 5, coupling], [coupling, last + 3]])
        for value, vector in zip(el.eig(a).values, el.eig(a).vectors.T, strict=True):
            (found,) = el.null_space(a - value * np.eye(2)).T
            assert abs(found @ vector) == pytest.approx(1)


def test_a_row_that_a_right_angle_left_as_rounding():
    gimbal_lock = [[1, 0, -1], [0, 1, 0], [0, 0, math.cos(math.pi / 2)]]
    folded_arm = [[-0.5 * math.sin(math.pi)] * 2, [0.5, -0.5]]
    assert (el.rank(gimbal_lock), el.rank(folded_arm)) == (2, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_centred_constant_column(dtype):
    x, y = _noise(50, 3).astype(dtype), _noise(50)
    x[:, 1] = 0.1
    x -= x.mean(axis=0)
    assert x[0, 1]
    assert el.rank(x) == 2
    truth = np.linalg.lstsq(x[:, ::2].astype(float), y)[0]
    assert np.allclose(el.solve(x, y).x, [truth[0], 0, truth[1]], atol=1e-6)
    x[:, 1] = 1e-17
    assert el.rank(x) == 3


def test_integers_have_their_exact_kind():
    kinds = [el.solve([[1, 1], [1, 1]], [10**13, 10**13 + extra]).kind for extra in (0, 1)]
    assert kinds == ["infinite", "none"]
    assert el.solve([[1, 0], [0, 1], [0, 1]], [10**13, 1, 2]).kind == "none"


def test_labels_pair_the_equations():
    a = pd.DataFrame([[2, 1], [1, 3]], index=["iron", "coal"])
    assert np.allclose(el.solve(a, pd.Series({"coal": 7, "iron": 4})).x, [1, 2])


def test_complex_cells_beside_subnormal_ones():
    assert el.rank([[1j, 1e308], [1e-320, 0]]) == 2


@pytest.mark.parametrize("rank", [20, 19])
def test_the_residuals_of_many_right_hand_sides(rank):
    a, b = _noise(20, 20) * (np.arange(20) < rank), _noise(20, 40)
    solution = el.solve(a, b)
    truth = np.linalg.norm(b - a @ solution.x, axis=0)
    a[:], b[:], solution.x[:] = 0, 1, 2
    for each in (pickle.loads(pickle.dumps(solution)), solution):
        assert each.residual == pytest.approx(truth, abs=1e-12)


@pytest.mark.parametrize(("order", "unit"), [(1, 1), (2, 1), (3, 1j), (6, 1), (3, 1e-200)])
def test_a_stack_too_short_for_the_kernels(order, unit):
    a, x = _noise(2100, order, order) * unit + _noise(order, order) * abs(unit), _noise(order, 2)
    a[7], a[8, 0] = 0, a[8, 0] * 1e-12
    solution = el.solve(a, a @ x)
    assert np.flatnonzero(solution.kind != "unique").tolist() == [7]
    assert abs(np.delete(solution.x, 7, axis=0) - x).max() < 1e-9
    assert solution.residual.shape == (2100, 2)
    assert solution.residual.max() < 1e-13 * abs(unit)


@pytest.mark.parametrize(("least", "rank"), [(3e-5, 200), (1e-7, 199)])
def test_a_large_float32_matrix_near_the_threshold(least, rank):
    basis = np.linalg.qr(_noise(200, 200)).Q
    a = (basis * np.append(np.ones(199), least) @ basis.T).astype(np.float32)
    assert el.rank(a) == el.solve(a, a[0]).rank == rank


def test_copies_are_counted_where_lapacks_vectors_are_exactly_parallel():
    pairs = el.eig([[-1, 0, 1, 1], [2, 1, -1, -1], [-4, 0, 3, 2], [0, 0, 0, 2]])
    assert pairs.multiplicities.tolist() == [1, 3, 3, 3]
    assert pairs.directions.tolist() == [1, 2, 2, 2]
