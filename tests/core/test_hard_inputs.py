"""Inputs on which fast methods go wrong, at default settings and on every solver."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from routes import SOLVERS, forced
from truth import assert_pca, assert_svd, noise, planted, standardised, with_variances

import eigenlens as el


def rng(seed):
    return np.random.default_rng(seed)


def rare_rows():
    x = noise(19, 400_000, 8) * np.linspace(3, 1, 8)
    x[[11, 150_001, 399_000], 7] = [2000, -2000, 2000]
    return x.astype("f4")


def sparse_duplicates(rows=300):
    a = sp.random(rows, 40, density=0.1, format="csr", rng=rng(16))
    order = np.concatenate(
        [np.arange(b - 1, s - 1, -1) for s, b in zip(a.indptr, a.indptr[1:], strict=False)]
    )
    halves = np.repeat(a.data[order] / 2, 2), np.repeat(a.indices[order], 2), a.indptr * 2
    return sp.csr_matrix(halves, a.shape)


def outlier_first():
    x = noise(1, 200_000, 4)
    x[0] = 1e9
    return x


def sorted_with_a_jump():
    x = noise(2, 200_000, 3) * 1e-3
    x[100_000:, 0] += 1e5
    return x + 1e7


def sample_sees_only_spikes():
    """Every row that an evenly spaced sample would take is far from the rest."""
    x = noise(3, 65_536, 3)
    x[::256] += 1e6
    return x


def sparse_with_a_dense_offset_column():
    column = sp.csr_array(1e9 + noise(4, 4000, 1))
    return sp.hstack([sp.random(4000, 300, density=0.05, rng=rng(4)), column], "csr")


def one_hot():
    """59 copies of one value, far more than a block has vectors."""
    labels = np.r_[np.repeat(np.arange(60), 20), np.repeat(np.arange(60, 400), 3)]
    return sp.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))


def two_values_only():
    """Without dither, rounding these to integers would err the same way in every row."""
    return np.where(noise(5, 30_000, 64) > 1, np.float32(0.7131), np.float32(-0.1137))


def near_the_ends_of_int64():
    x = rng(6).integers(0, 100, (300, 3))
    x[:, 0] += np.iinfo(np.int64).max - 100
    x[:, 1] += np.iinfo(np.int64).min
    return x


def mixed_magnitudes():
    return noise(7, 900, 4) @ noise(8, 4, 4) * [1e200, 1, 1e-200, 1e-150]


def one_tiny_row_in_zeros():
    x = np.zeros((5000, 3))
    x[[1234, 1235], 1] = [1e-200, -1e-200]
    return x


CASES = {
    "offset 1e8": (lambda: with_variances(1, 5000, [9, 4, 1, 0.25]) + 1e8, None),
    "float32 coordinates": (
        lambda: (with_variances(2, 20000, [4e-4, 1e-4]) + np.array([48.2, 16.4])).astype("f4"),
        None,
    ),
    "graded spectrum": (lambda: planted(6, 2000, 12, 10.0 ** -np.arange(12)), None),
    "huge": (lambda: planted(8, 200, 3, [3, 2, 1]) * 1e200, None),
    "tiny": (lambda: planted(8, 200, 3, [3, 2, 1]) * 1e-200, None),
    "one tiny row in zeros": (one_tiny_row_in_zeros, 1),
    "timestamps": (
        lambda: rng(9).integers(0, [100, 50, 10], (500, 3)) + 1_700_000_000_000_000_000,
        None,
    ),
    "ends of int64": (near_the_ends_of_int64, None),
    "top of uint64": (
        lambda: rng(9).integers(0, 99, (200, 2), np.uint64) + np.uint64(2**64 - 100),
        None,
    ),
    "int8 extremes": (lambda: rng(9).choice(np.array([-128, 127], np.int8), (3000, 70)), 5),
    "booleans": (lambda: noise(9, 3000, 70) > 1, 5),
    "flat spectrum": (lambda: noise(12, 1500, 600), 10),
    "repeated values": (
        lambda: sp.diags(np.r_[np.ones(12), np.linspace(0.99, 0.01, 988)]).tocsr(),
        12,
    ),
    "one-hot": (one_hot, 70),
    "nearly equal values": (lambda: planted(13, 700, 300, 1 - 1e-8 * np.arange(300) ** 2), 4),
    "sparse in small units": (
        lambda: sp.random(800, 400, density=0.02, format="csr", rng=rng(15)) * 1e-15,
        6,
    ),
    "sparse duplicates": (sparse_duplicates, None),
    "many sparse duplicates": (lambda: sparse_duplicates(9000), 3),
    "sparse with a dense offset column": (sparse_with_a_dense_offset_column, 5),
    "wide sparse with a dense column": (lambda: sparse_with_a_dense_offset_column()[:200], 5),
    "complex": (lambda: planted(18, 600, 80, 0.7 ** np.arange(80), True), 5),
    "rare rows": (rare_rows, 2),
    "outlier first": (outlier_first, None),
    "sorted with a jump": (sorted_with_a_jump, None),
    "sample sees only spikes": (sample_sees_only_spikes, None),
    "units 1e12 apart": (
        lambda: noise(20, 60_000, 9) @ noise(21, 9, 9) * np.logspace(-6, 6, 9),
        None,
    ),
    "float32 small beside huge": (
        lambda: planted(22, 12_000, 64, np.r_[1e5, 1 / np.arange(1, 64)]).astype("f4"),
        6,
    ),
    "float32 heavy tails": (lambda: rng(23).standard_cauchy((20_000, 64)).astype("f4"), 30),
    "float32 with two values": (two_values_only, 5),
    "clustered tiny values": (lambda: planted(46, 150, 120, np.repeat([1, 1e-16], 60)), None),
    "wide with an offset": (lambda: noise(24, 40, 9000) + 1e7, None),
    "strided": (lambda: (np.repeat(with_variances(29, 300, [9, 4, 1]), 2, 1) + 3)[::-1, ::2], None),
}


@pytest.mark.parametrize("name", CASES)
def test_default_settings(name):
    make, k = CASES[name]
    x = make()
    assert_pca(x, el.pca(x, k))
    assert_svd(x, el.svd(x, k))


@pytest.mark.parametrize("solver", ["gram", "gram16", "krylov32"])
@pytest.mark.parametrize("name", CASES)
def test_every_solver(name, solver):
    make, k = CASES[name]
    x = make()
    with forced(solver):
        assert_pca(x, el.pca(x, k))


def test_float32_sums_do_not_drift_over_many_rows():
    x = noise(4, 4_000_000, 3).astype("f4") * np.array([3, 2, 1], "f4") + np.float32(100)
    exact = np.linalg.eigvalsh(np.cov(x.astype(float).T))[::-1]
    assert_allclose(el.pca(x).variances, exact, 1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
def test_scaling_keeps_columns_of_any_magnitude(solver):
    x = mixed_magnitudes()
    with forced(solver):
        model = el.pca(x, scale=True)
    assert_pca(x, model, scale=True)
    assert_allclose(
        model.transform(x), standardised(x, scale=True) @ model.components.T, atol=1e-12
    )


def test_python_rows_keep_large_integers_beside_floats():
    counts, floats = rng(0).integers(0, 100, 500), noise(1, 500)
    rows = list(zip((counts + 17 * 10**17).tolist(), floats.tolist(), strict=True))
    for data in (rows, np.array(rows, object)):
        assert_pca(np.c_[counts, floats], el.pca(data))


def test_two_rows_that_outweigh_the_rest():
    x, weights = noise(0, 4000, 600).astype("f4"), np.ones(4000)
    weights[[5, 9]] = 1e14
    assert_pca(x, el.pca(x, 3, weights=weights, scale=True), scale=True, weights=weights)


@pytest.mark.parametrize("place", [np.s_[5], np.s_[:, 5]])
def test_float32_with_one_dominant_row_or_column(place):
    x = noise(0, 4000, 600).astype("f4")
    x[place] *= 1e5
    assert_pca(x, el.pca(x, 3))


@pytest.mark.parametrize("shape", [(20_000, 500), (6000, 1000), (96_000, 48)])
@pytest.mark.parametrize("arrange", [np.asarray, np.sort])
@pytest.mark.parametrize(("level", "base"), [(1, 0), (0.7, 0.1)])
def test_balanced_one_hot_columns_round_alike(shape, arrange, level, base):
    rows, columns = shape
    model = el.pca((np.eye(columns) * level + base)[arrange(np.arange(rows) % columns)], 40)
    exact = ((level + base) - base) * np.sqrt(rows / columns)
    assert np.abs(model.singular_values / exact - 1).max() <= model.accuracy.error < 1e-10


def test_long_weighted_sums_of_equal_values():
    x = (rng(0).random((1_500_000, 1)) < 0.96) * np.ones(3)
    weights = rng(1).integers(1, 4, len(x))
    model, ones, total = (
        el.pca(sp.csr_array(x), 1, weights=weights),
        x[:, 0] @ weights,
        weights.sum(),
    )
    exact = np.sqrt(3 * ones * (total - ones) * len(x)) / total
    assert abs(model.singular_values[0] / exact - 1) <= model.accuracy.error < 1e-10


def test_null_directions_allow_for_the_coarsest_block():
    x = noise(0, 3000, 2) @ noise(1, 2, 20)
    assert_array_equal(el.pca([x[:1000], x[1000:].astype("f4")], 4).is_null, [0, 0, 1, 1])


def test_huge_values_keep_their_ratios():
    model = el.pca(CASES["huge"][0](), whiten=True)
    assert_allclose(model.variance_ratios, np.array([9, 4, 1]) / 14)
    assert_allclose(model.transform(CASES["huge"][0]()).var(0, ddof=1), 1)


@pytest.mark.parametrize("name", ["timestamps", "ends of int64", "top of uint64"])
@pytest.mark.parametrize("repeats", [1, 1000])
def test_large_integers_are_centred_exactly_in_transform(name, repeats):
    x = CASES[name][0]()
    model = el.pca(x)
    scores = model.transform(np.tile(x, (repeats, 1)))[-len(x) :]
    assert_allclose(scores, standardised(x) @ model.components.T, atol=1e-11)


@pytest.mark.parametrize("rows", [1000, 200_000])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_a_constant_column_has_no_loading(rows, container):
    varying = with_variances(11, rows, [9, 4, 1])
    model = el.pca(container(np.c_[varying, np.full(rows, 0.1)]), scale=True)
    assert_allclose(model.variances, [*np.linalg.eigvalsh(np.corrcoef(varying.T))[::-1], 0], 1e-10)
    assert_array_equal(model.components[:3, 3], 0)
    assert model.scale[3] == 1


@pytest.mark.parametrize("shape", [(1000, 4), (200_000, 4), (300, 900), (2000, 1900)])
def test_constant_data_has_no_variance(shape):
    for x in (np.full(shape, 1234.567), sp.csr_array(shape)):
        model = el.pca(x, 3, whiten=True)
        assert_array_equal(model.variances, 0)
        assert_array_equal(model.variance_ratios, 0)
        assert_array_equal(model.transform(x), 0)
        assert_allclose(model.components @ model.components.T, np.eye(3), atol=1e-13)
    u, s, _ = el.svd(sp.csr_array(shape), 3)
    assert_array_equal(s, 0)
    assert_allclose(u.T @ u, np.eye(3), atol=1e-13)


@pytest.mark.parametrize("rows", [600, 100_000])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("offset", [0, 5, 1000])
def test_whitening_gives_null_directions_a_score_of_zero(rows, dtype, offset):
    x = (planted(7, rows, 6, np.array([3, 2, 1]) * rows**0.5) + offset).astype(dtype)
    model = el.pca(x, whiten=True)
    assert_allclose(model.transform(x).var(0, ddof=1, dtype=float), [1, 1, 1, 0, 0, 0], atol=1e-4)
    assert_array_equal(model.transform(x + noise(0, rows, 6))[:, 3:], 0)


def test_rounding_across_many_columns_is_null_too():
    x = (noise(0, 30, 7) @ noise(1, 7, 900) + 5).astype("f4")
    assert_array_equal(el.pca(x).is_null, np.arange(29) >= 7)


@pytest.mark.parametrize("rows", [500, 300_000])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_whitening_keeps_a_real_small_component(rows, dtype):
    x = (noise(0, rows, 3) * [1e5, 1, 1e-5]).astype(dtype)
    assert_allclose(el.pca(x, whiten=True).transform(x).var(0, ddof=1, dtype=float), 1, 1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_tied_signs_survive_shuffling(solver):
    x = with_variances(26, 500, [4, 1])
    x = (x - x.mean(0)) / x.std(0)
    with forced(solver):
        for seed in range(5):
            assert np.all(el.pca(rng(seed).permutation(x)).components[:, 0] > 0)


def test_a_fraction_near_one_keeps_every_component():
    x = with_variances(48, 500, np.linspace(5, 1, 10)).astype("f4")
    assert len(el.pca(x, 0.99999999).components) == 10


def test_tol_trades_passes_for_the_residual():
    x = planted(0, 900, 800, np.arange(1, 800) ** -0.3)
    with forced("krylov"):
        models = {tol: el.pca(x, 5, tol=tol) for tol in (1e-3, None, 1e-13)}
    passes = [model.accuracy.passes for model in models.values()]
    assert passes[0] < passes[1] < passes[2]
    assert_pca(x, models[1e-13], tol=1e-13)
    error = np.abs(models[1e-3].singular_values * np.arange(1, 6) ** 0.3 - 1).max()
    assert error <= models[1e-3].accuracy.error <= 1e-3
