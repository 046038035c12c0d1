"""The SVD of a matrix that is known only by its products."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from truth import assert_svd, noise, planted

import eigenlens as el

FALLING = np.arange(1, 301) ** -0.8
A = planted(0, 900, 300, FALLING)


def by_vectors(a):
    return LinearOperator(a.shape, lambda x: a @ x, lambda y: a.conj().T @ y, dtype=a.dtype)


@pytest.mark.parametrize(
    "a",
    [
        A,
        A.T * 1e200,
        A.T * np.exp(1j * noise(1, 900)),
        A[:9, :7],
        planted(2, 900, 300, np.r_[np.ones(5), FALLING[5:]]),
        noise(3, 900, 4) @ noise(4, 4, 300),
        0 * A,
    ],
    ids=["tall", "wide", "complex", "small", "repeated", "deficient", "zero"],
)
def test_it_keeps_the_promise(a):
    result = el.svd(by_vectors(a), 6)
    assert_svd(a, result)


def test_signs_are_those_of_the_matrix():
    for a in (A, A.T):
        result, stored = el.svd(aslinearoperator(a), 3), el.svd(a, 3)
        assert result.accuracy.solver == "krylov"
        assert_allclose(result.Vh, stored.Vh, atol=1e-6)
        assert_allclose(result.reconstruct(2), stored.reconstruct(2), atol=1e-8)


def test_single_precision():
    result = el.svd(by_vectors(A.astype("f4")), 6)
    assert (result.U.dtype, result.accuracy.solver) == (np.float32, "krylov")
    assert abs(result.s / FALLING[:6] - 1).max() <= result.accuracy.error < 1e-4


def test_the_energy_is_not_available():
    result = el.svd(aslinearoperator(A), 2)
    assert result.energy is None
    assert "energy not available" in repr(result)
    for call in (lambda: result.reconstruct(0.5), lambda: el.svd(aslinearoperator(A), 0.5)):
        with pytest.raises(el.InputError, match=r"energy .* not available"):
            call()


@pytest.mark.parametrize(
    ("operator", "k", "cause"),
    [
        (LinearOperator(A.shape, lambda x: A @ x), 2, "give it an rmatvec"),
        (LinearOperator(A.shape, lambda x: A @ x, lambda y: 2 * y @ A), 2, "not the adjoint"),
        (aslinearoperator(A * np.nan), 2, "returned NaN"),
        (aslinearoperator(A), 301, "from 1 to 300"),
        (aslinearoperator(A), None, "as k"),
    ],
)
def test_bad_operators(operator, k, cause):
    with pytest.raises(el.InputError, match=cause):
        el.svd(operator, k)
