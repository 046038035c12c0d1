"""The compiled arithmetic against plain NumPy, at sizes that leave every kind of remainder."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from routes import forced
from truth import assert_pca, noise, planted

import eigenlens as el
from eigenlens.core.blocks import compiled_products, compiled_sparse, compiled_sums
from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.blocks.results import Cross

SHAPES = [(1, 1), (7, 3), (257, 17), (1031, 49), (530, 131), (70, 2100)]


def adjustments(x):
    rows, columns = x.shape
    shift, factor, roots = noise(1, columns), 1 + noise(2, columns) ** 2, np.abs(noise(3, rows))
    row_shift = noise(4, rows)
    yield Adjustment(), x, np.ones(rows)
    yield Adjustment(shift, factor, None, roots), (x - shift) * factor * roots[:, None], roots
    yield Adjustment(row_shift=row_shift), x - row_shift[:, None], np.ones(rows)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("dtype", "cross"), [("f8", Cross.EXACT), ("f4", Cross.SINGLE), ("f4", Cross.ROUNDED)]
)
def test_dense_sums(shape, order, dtype, cross):
    x = np.asarray(noise(0, *shape), dtype, order=order)
    for adjustment, y, roots in adjustments(x.astype(float)):
        sums = compiled_sums.sums(x, adjustment, cross, 100_000)
        norms = np.linalg.norm(y, axis=0)
        assert_allclose(sums.totals, roots @ y, atol=1e-11)
        assert_allclose(sums.squares, norms**2)
        errors = np.tril(sums.gram - y.T @ y) / np.outer(norms, norms)
        assert np.abs(errors).max() < (
            max(1e-14, sums.product_rounding) if sums.grid is None else 2e-4
        )


@pytest.mark.parametrize("order", "CF")
def test_bytes_multiply_exactly(order):
    x = np.random.default_rng(0).choice(np.array([0, 1, 255], np.uint8), (1543, 67))
    shift = np.where(np.arange(67) % 2, 255.0, 0)
    gram = compiled_sums.sums(np.asarray(x, order=order), Adjustment(shift), Cross.EXACT, 1).gram
    assert_array_equal(np.tril(gram), np.tril((x - shift).T @ (x - shift)))


def test_integer_sums_cannot_overflow():
    for x in (
        np.ones((1024, 48), "f4"),
        np.eye(1024, 48, dtype="f4"),
        np.tri(1024, 48, dtype="f4"),
    ):
        gram = compiled_sums.sums(x, Adjustment(), Cross.ROUNDED, 10**7).gram
        assert_allclose(np.tril(gram), np.tril(x.T @ x), rtol=2e-4, atol=1e-9)


def check_products(module, block, adjustment, y, roots, count, dtype):
    vectors, offsets = noise(5, y.shape[1], count).astype(dtype), noise(6, count)
    expected = y @ vectors - np.outer(roots, offsets)
    scores = np.empty(expected.shape, dtype)
    back = module.products(block, adjustment, vectors, offsets, scores, True)
    tolerance = 200 * np.finfo(dtype).eps
    for found, wanted in ((scores, expected), (back, np.c_[y, roots].T @ expected)):
        assert np.abs(found - wanted).max() <= tolerance * np.abs(wanted).max()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("count", [1, 7, 16, 53])
def test_dense_products(shape, order, dtype, count):
    x = np.asarray(noise(0, *shape), dtype, order=order)
    for adjustment, y, roots in adjustments(x.astype(float)):
        y = y if adjustment.factor is None else y / adjustment.factor
        check_products(
            compiled_products, x, adjustment._replace(factor=None), y, roots, count, dtype
        )


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_sparse_sums_and_products(dtype):
    matrix = sp.random(
        300, 45, density=0.1, format="csr", dtype=dtype, rng=np.random.default_rng(0)
    )
    roots = np.abs(noise(1, 293))
    block, adjustment = SparseRows.of(matrix)[7:], Adjustment(row_factor=roots)
    y = matrix.toarray()[7:] * roots[:, None]
    sums = compiled_sparse.sums(block, adjustment, True)
    assert_allclose(sums.gram, y.T @ y)
    assert_allclose(sums.totals, roots @ y)
    check_products(compiled_sparse, block, adjustment, y, roots, 19, dtype)


@pytest.mark.parametrize("solver", ["gram", "gram16", "krylov32"])
def test_whole_fits_on_the_kernels(solver):
    x = (planted(0, 9000, 150, np.arange(1, 151) ** -0.5) + 1).astype("f4")
    with forced(solver):
        assert_pca(x, el.pca(x, 12))
