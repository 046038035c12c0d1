"""Eigenpairs are sorted and signed, and say when they do not describe the whole matrix."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from truth import basis, noise

import eigenlens as el


def jordan(*blocks):
    return scipy.linalg.block_diag(*(value * np.eye(n) + np.eye(n, k=1) for value, n in blocks))


def disguised(a, seed=0, complex_=False):
    rng, order = np.random.default_rng(seed), len(a)
    change = (
        basis(rng, order, order, complex_=complex_)
        * np.geomspace(1, 4, order)
        @ basis(rng, order, order)
    )
    return change @ a @ np.linalg.inv(change)


def assert_eigenpairs(a, pairs, tolerance=1e-12):
    values, vectors = pairs
    assert np.abs(a @ vectors - vectors * values[..., None, :]).max() <= tolerance * np.abs(a).max()
    assert_allclose(np.linalg.norm(vectors, axis=-2), 1, rtol=tolerance)
    assert np.all(np.diff(values.real) <= 0)
    sizes = np.abs(vectors)
    first = (sizes >= (1 - 1e-4) * sizes.max(axis=-2, keepdims=True)).argmax(axis=-2, keepdims=True)
    leaders = np.take_along_axis(vectors, first, -2)
    assert_allclose(leaders, np.abs(leaders), atol=tolerance)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(0, 999),
    st.integers(1, 25),
    st.sampled_from("fdFD"),
    st.sampled_from([1, 1e-30, 1e30]),
)
def test_general_matrices(seed, order, dtype, unit):
    a = noise(seed, order, order) + (1j * noise(seed + 1, order, order) if dtype in "FD" else 0)
    a = (a * unit).astype(dtype)
    pairs = el.eig(a)
    assert_eigenpairs(a.astype(complex), pairs, 200 * np.finfo(dtype).eps)
    assert np.finfo(pairs.values.dtype).eps == np.finfo(dtype).eps
    assert not pairs.defective
    assert np.all(pairs.multiplicities == 1)
    duals = np.linalg.inv(pairs.vectors)
    assert pairs.condition == pytest.approx(np.linalg.norm(duals, axis=1).max(), rel=1e-3)


@pytest.mark.parametrize("complex_", [False, True])
@pytest.mark.parametrize("exactly", [False, True])
def test_hermitian_with_repeated_values(complex_, exactly):
    q = basis(np.random.default_rng(42), 10, 10, complex_=complex_)
    a = (q * np.repeat([2.0, -3.0], [4, 6])) @ q.conj().T
    pairs = el.eig((a + a.conj().T) / 2 if exactly else a)
    assert_eigenpairs(a, pairs)
    assert (pairs.values.dtype, pairs.vectors.dtype) == (float, a.dtype)
    assert_allclose(pairs.vectors.conj().T @ pairs.vectors, np.eye(10), atol=1e-14)
    assert pairs.hermitian
    assert pairs.multiplicities.tolist() == pairs.directions.tolist() == [4] * 4 + [6] * 6


def test_one_jordan_block_in_integers():
    change = np.eye(8) + np.tril(np.random.default_rng(43).integers(-1, 2, (8, 8)), -1)
    a = change @ jordan((2, 8)) @ np.rint(np.linalg.inv(change))
    pairs = el.eig(a)
    assert_eigenpairs(a, pairs)
    assert pairs.values.tolist() == [2] * 8
    assert (pairs.defective, pairs.condition, pairs.directions[0]) == (True, np.inf, 1)
    assert repr(pairs).endswith("defective, independent eigenvectors: 1)")


@pytest.mark.parametrize(
    "blocks",
    [
        [(0, 2)],
        [(0.3, 3)],
        [(1, 2), (1, 1)],
        [(3, 1), (0.5, 4), (0.5, 2), (-1, 1)],
        [(3, 2), (2, 2), (1, 2)],
        [(2, 1), (2, 1), (2, 1), (0.7, 1)],
        [(5, 1), (0, 1), (0, 1), (0, 1), (0, 1)],
        [(1 + 2j, 2), (-1j, 1)],
    ],
    ids=str,
)
@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_jordan_structure(blocks, unit):
    plain = jordan(*blocks)
    values = plain.diagonal()
    directions = [sum(value == own for own, _ in blocks) for value in values]
    for a in (plain, plain.T, *(disguised(plain, seed, seed == 2) for seed in range(3))):
        pairs = el.eig(a * unit)
        assert_eigenpairs(a * unit, pairs)
        assert_allclose(pairs.values / unit, values, atol=1e-12)
        assert np.array_equal(pairs.multiplicities, (values == values[:, None]).sum(axis=1))
        assert pairs.directions.tolist() == directions
        assert pairs.defective == (len(blocks) < len(a))
        assert np.linalg.matrix_rank(pairs.vectors, 1e-3) == len(blocks)


def test_a_float32_shear():
    pairs = el.eig(disguised(jordan((1.5, 2))).astype("f4"))
    assert pairs.defective
    assert_allclose(pairs.values, 1.5, rtol=1e-6)


def test_repeated_conjugate_pairs():
    turn = np.array([[0, -1], [1, 0]])
    for coupling, directions in ((0, 2), (1, 1)):
        a = disguised(np.kron(np.eye(2), turn) + coupling * np.eye(4, k=2))
        pairs = el.eig(a)
        assert_eigenpairs(a, pairs)
        assert_allclose(pairs.values, [1j, 1j, -1j, -1j], atol=1e-13)
        assert pairs.directions.tolist() == [directions] * 4


def test_close_values_are_kept_apart():
    near = el.eig([[1, 1], [0, 1 + 1e-11]])
    assert near.values.tolist() == [1 + 1e-11, 1]
    assert near.defective
    assert "nearly defective" in repr(near)
    assert not el.eig([[1, 1], [0, 1.001]]).defective


def test_units_do_not_make_a_matrix_defective():
    a, units = noise(0, 4, 4), np.array([1e-9, 1, 1e4, 1e9])
    pairs = el.eig(a * units / units[:, None])
    assert_allclose(pairs.values, el.eig(a).values)
    assert not pairs.defective


def test_ill_conditioned_values_are_not_averaged():
    grcar = np.tri(150, k=3) - np.tri(150, k=-1) - np.eye(150, k=-1)
    pairs = el.eig(grcar)
    assert pairs.defective
    assert np.all(pairs.multiplicities == 1)


def test_a_mixed_stack_equals_its_matrices():
    kinds = [
        [[0, -1], [1, 0]],
        [[2, 1], [1, 2]],
        [[1, 1], [0, 1]],
        [[0, 0], [0, 0]],
        [[1, 2], [3, 4]],
    ]
    stack = el.eig(np.tile(kinds, (2, 1, 1, 1)))
    assert repr(stack) == "Eigenpairs(stack (2, 5) of 2 x 2, 2 defective)"
    for at, a in enumerate(kinds):
        for name, expected in vars(el.eig(a)).items():
            assert_allclose(getattr(stack, name)[1, at], expected, atol=1e-15)


_PATTERNS = {
    "dense": lambda g: g,
    "complex": lambda g: g + 1j * g.T[::-1],
    "symmetric": lambda g: g + g.T,
    "banded": lambda g: np.triu(np.tril(g, 1), -1),
    "cycle": lambda g: np.roll(np.eye(len(g)), 1, 0),
    "repeated": lambda g: disguised(np.diag(np.arange(len(g)) // 2 + 1)),
    "defective": lambda g: disguised(jordan((1, 2), *((at, 1) for at in range(2, len(g))))),
}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.integers(0, 9999),
    st.integers(3, 8),
    st.sampled_from(sorted(_PATTERNS)),
    st.sampled_from([1, 8, 30, 75, 150]),
)
def test_a_change_of_units_changes_nothing(seed, order, pattern, decades):
    plain = _PATTERNS[pattern](noise(seed, order, order))
    units = 10 ** np.random.default_rng(seed).uniform(-decades, decades, (order, 1))
    pairs, expected = el.eig(plain * units / units.T), el.eig(plain)
    assert abs(pairs.values - np.linalg.eigvals(plain)[:, None]).min(axis=1).max() < 1e-6
    assert (pairs.defective, pairs.independent) == (expected.defective, expected.independent)
    assert_allclose(np.linalg.norm(pairs.vectors, axis=0), 1)
    vectors = pairs.vectors / units
    vectors /= abs(vectors).max(axis=0)
    assert_allclose(plain @ vectors, vectors * pairs.values, atol=1e-8)


def test_the_condition_is_that_of_the_given_units():
    pairs = el.eig([[[1, 1e200], [1e-200, 1]], [[1, 2], [3, 4]]])
    assert_allclose(pairs.values[0], [2, 0], atol=1e-15)
    assert pairs.condition[0] == pytest.approx(0.5e200)
    assert el.eig([[1e200, 1e200], [0, 1e-160]]).values == pytest.approx([1e200, 1e-160], abs=0)
