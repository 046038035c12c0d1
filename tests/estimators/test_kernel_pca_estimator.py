"""KernelPCA beside scikit-learn's, and where that one loses digits or memory."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import estimator_checks
from truth import noise

import eigenlens as el
from eigenlens.core.machine import memory

X, NEW = noise(0, 700, 6) * np.arange(1, 7) / 4, noise(1, 530, 6)


@estimator_checks.parametrize_with_checks(
    [el.KernelPCA(), el.KernelPCA(2, kernel="rbf"), el.KernelPCA(2, kernel="precomputed")]
)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "cosine", "precomputed"])
def test_every_kernel_agrees_with_scikit_learn(kernel, layout):
    rows, new = (rbf_kernel(X), rbf_kernel(NEW, X)) if kernel == "precomputed" else (X, NEW)
    theirs = decomposition.KernelPCA(4, kernel=kernel, random_state=0).fit(rows)
    given = layout(rows.copy())
    ours = el.KernelPCA(4, kernel=kernel, copy_X=False)
    assert_allclose(ours.fit_transform(given), theirs.transform(rows), atol=1e-7)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-10)
    assert_allclose(ours.transform(layout(new)), theirs.transform(new), atol=1e-7)
    assert_allclose(ours.transform(sp.csr_array(new)), ours.transform(new), atol=1e-12)
    assert abs(given - rows).max() == 0


def test_preimages_agree_with_scikit_learn():
    options = {"kernel": "rbf", "fit_inverse_transform": True, "eigen_solver": "dense"}
    ours, theirs = (
        kind(5, **options).fit(X[:99]) for kind in (el.KernelPCA, decomposition.KernelPCA)
    )
    assert_allclose(
        ours.inverse_transform(NEW[:, :5]), theirs.inverse_transform(NEW[:, :5]), atol=1e-9
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_far_origin_costs_no_digits(kernel):
    rows = np.rint(X[:200] * 1024) / 1024
    near, far = (el.KernelPCA(3, kernel=kernel).fit(rows + shift) for shift in (0, 2.0**30))
    assert_allclose(far.transform(rows + 2.0**30), near.transform(rows), atol=1e-9)


def test_a_very_wide_gaussian_kernel_gives_linear_pca():
    fitted = el.KernelPCA(3, kernel="rbf", gamma=1e-15).fit(X[:200])
    assert_allclose(fitted.eigenvalues_, 2e-15 * el.pca(X[:200], 3).singular_values ** 2, rtol=1e-9)


def test_the_compiled_exponential():
    from eigenlens.core.kernels.exponential import expm1

    x = -np.logspace(-30, 3, 990).reshape(10, 99)
    x[0, :2] = np.nan, -np.inf
    out = np.zeros((10, 100))
    expm1(x, out[:, :99])
    assert_allclose(out, np.c_[np.expm1(x), np.zeros(10)], rtol=2e-15)


def test_constant_rows_have_no_components():
    rows = np.full((50, 3), 0.7)
    assert el.KernelPCA(kernel="poly").fit_transform(rows).shape == (50, 0)
    assert_array_equal(el.KernelPCA(2, kernel="poly").fit(rows).transform(rows + 1), 0)


def test_a_kernel_that_is_not_finite():
    with pytest.raises(el.InputError, match="kernel gives NaN"):
        el.KernelPCA(2, kernel="poly", degree=0.5, coef0=-1).fit(X)


def test_the_kernel_matrix_is_held_once():
    rows, estimator = noise(0, 2000, 5), el.KernelPCA(3, kernel="rbf")
    assert estimator.fit(rows).accuracy_.solver == "lanczos"  # This also loads the kernels.
    tracemalloc.start()
    estimator.fit(rows).transform(rows[:100])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * 8 * len(rows) ** 2


def test_a_kernel_matrix_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1e9)
    with pytest.raises(el.TooLargeError, match=r"kernel matrix of 20,000 rows needs about 3\.2 GB"):
        el.KernelPCA(2, kernel="rbf").fit(noise(0, 20_000, 2))
