"""The compiled symmetric eigensolver against LAPACK, on the spectra that trouble its method."""

import numpy as np
import pytest
from truth import basis, noise

from eigenlens import progress
from eigenlens.core.kernels import symmetric as kernel
from eigenlens.core.solvers.symmetric import leading_pairs

EPSILON = np.finfo(float).eps


def rotated(values):
    turn = basis(np.random.default_rng(len(values)), len(values), len(values))
    matrix = (turn * values) @ turn.T
    return (matrix + matrix.T) / 2


def gram(x):
    return x.T @ x


def wilkinson(n):
    return np.diag(np.abs(np.arange(n) - n // 2.0)) + np.eye(n, k=1) + np.eye(n, k=-1)


MATRICES = {
    "indefinite": lambda n: rotated(noise(n, n)),
    "falling": lambda n: rotated(np.arange(1.0, n + 1) ** -2),
    "down to rounding": lambda n: rotated(10.0 ** np.linspace(0, -20, n)),
    "one huge": lambda n: gram(noise(n, 300, n) + 1e7),
    "low rank": lambda n: gram(noise(n, 3, n)),
    "repeated": lambda n: rotated(0.5 ** (np.arange(n) // 7)),
    "nearly repeated": lambda n: rotated(1 + 1e-13 * np.arange(n)),
    "graded": lambda n: gram(noise(n, 300, n) * 10.0 ** np.linspace(-6, 6, n)),
    "diagonal": lambda n: np.diag(np.arange(n) % 5.0),
    "adjacency": lambda n: np.eye(n, k=1) + np.eye(n, k=-1),
    "Wilkinson": wilkinson,
    "tiny": lambda n: rotated(1e-250 * noise(n, n)),
}


@pytest.mark.parametrize("name", MATRICES)
def test_pairs_are_as_good_as_lapacks(name):
    for n in (2, 3, 8, 9, 40, 49, 137, 200):
        matrix = MATRICES[name](n)
        exact = np.linalg.eigvalsh(matrix)[::-1]
        norm = np.abs(exact).max()
        for count in {1, n // 3 + 1, n}:
            values, vectors = leading_pairs(matrix, count, True)
            assert len(values) >= count
            assert np.abs(values - exact[: len(values)]).max() <= 30 * EPSILON * norm
            assert np.abs(matrix @ vectors - vectors * values).max() <= 30 * EPSILON * norm
            assert np.abs(gram(vectors) - np.eye(len(values))).max() < 6e-14


def test_vectors_of_rounding_noise_are_orthogonal():
    for seed in range(100):
        vectors = leading_pairs(gram(noise(seed, 300, 40) + 1e7), 40, True)[1]
        assert np.abs(gram(vectors) - np.eye(40)).max() < 6e-14


@pytest.mark.parametrize("name", ["indefinite", "falling", "graded", "tiny"])
def test_ordinary_spectra_need_no_lapack(name):
    assert kernel.leading_eigenpairs(MATRICES[name](200), 200) is not None


def test_a_long_reduction_reports_its_progress(monkeypatch):
    monkeypatch.setattr(kernel, "_STAGE_WORK", 1e6)
    monkeypatch.setattr(kernel, "_LEAST_REPORTED_ROWS", 0)
    matrix, shares = MATRICES["falling"](200), []
    with progress.listen(lambda step, share: shares.append(share)):
        values, _ = leading_pairs(matrix, 5, True)
    np.testing.assert_allclose(values, np.arange(1.0, 6) ** -2, rtol=1e-13)
    assert len(shares) > 3
    assert shares[:-1] == sorted(shares[:-1])
