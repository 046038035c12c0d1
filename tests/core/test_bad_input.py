"""Bad input gets an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from truth import noise

import eigenlens as el

X = noise(0, 20, 3)
FRAME = pd.DataFrame(X, columns=list("abc"))


@pytest.mark.parametrize("call", [el.pca, el.svd])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        (np.empty((0, 3)), "empty"),
        (np.empty((3, 0)), "empty"),
        (pd.DataFrame(), "empty"),
        (FRAME[:0], "empty"),
        (sp.csr_array((0, 4)), "empty"),
        ([[1, 2], [3]], "ragged.*row 1 has 1"),
        ([[1, [2]], [3, 4]], "ragged"),
        ([1.0, 2.0], "two dimensions"),
        ([["a", "b"], ["c", "d"]], "text"),
        (np.array([[1, "2"], [3, 4]], object), "text, such as '2'"),
        (FRAME.assign(site="x"), "text.*'site'"),
        (pl.DataFrame({"a": [1, 2], "site": ["x", "y"]}), "text.*'site'"),
        (FRAME.assign(day=pd.Timestamp(0)), "dates.*'day'"),
        (FRAME[["a", "a"]], "repeats.*'a'"),
        (None, "NoneType"),
        ({"a": [1, 2]}, "dict"),
        ("no-such-file.csv", "no-such-file"),
        (X * 1e-315, "between 1e-300"),
    ],
)
def test_bad_data(call, data, message):
    with pytest.raises(el.InputError, match=message):
        call(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, None], [3, 4]], "row 0, column 1.*missing"),
        (np.ma.masked_equal([[1, 2], [-9999, 4]], -9999), "row 1, column 0.*missing"),
        (list(np.ma.masked_equal([[1, 2], [-9999, 4]], -9999)), "row 1, column 0.*missing"),
        (pa.table({"a": [1, 2, None], "b": [1, 2, 3]}), "row 2, column 'a'.*missing"),
        (pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [1, 2]}), "row 1, column 'a'"),
    ],
)
def test_a_missing_cell_is_an_error_in_svd_and_a_gap_in_pca(data, message):
    with pytest.raises(el.InputError, match=message):
        el.svd(data)
    assert el.pca(data).n_missing == 1


def test_pca_reads_further_axes_as_columns():
    x = np.random.default_rng(0).standard_normal((9, 2, 3))
    np.testing.assert_allclose(el.pca(x).variances, el.pca(x.reshape(9, 6)).variances)


@pytest.mark.parametrize("shape", [(4, 4), (200_000, 6), (9000, 100), (60, 20_000), (1500, 1400)])
@pytest.mark.parametrize("container", [np.asarray, np.float32, np.asfortranarray, sp.csr_array])
def test_infinity_is_located(shape, container):
    x = np.eye(*shape)
    x[2, 3], x[3, 1] = -np.inf, np.inf
    model = el.pca(np.eye(3, shape[1]), 1)
    for call in (lambda a: el.pca(a, 2), lambda a: el.svd(a, 2), model.transform):
        with pytest.raises(el.InputError, match=r"row 2, column 3 .* infinite"):
            call(container(x))


def test_one_row_has_an_svd_but_no_variance():
    assert el.svd([[3, 4]]).s == pytest.approx([5])
    with pytest.raises(el.InputError, match="one row"):
        el.pca([[3, 4]])


@pytest.mark.parametrize("k", [0, -1, 4, 1.0, 2.5, True, "two", float("nan")])
@pytest.mark.parametrize("call", [el.pca, el.svd])
def test_k_out_of_range(call, k):
    with pytest.raises(el.InputError, match=r"k must be .* 1 to 3"):
        call(X, k)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [-1] + [1] * 19}, "negative; row 0"),
        ({"weights": [1] * 19 + [np.nan]}, "finite.*row 19"),
        ({"weights": [1] * 5}, "20 numbers"),
        ({"weights": [1] + [0] * 19}, "two rows"),
        ({"weights": "a"}, "real numbers"),
        ({"whiten": "pca"}, "whiten"),
        ({"scale": "no"}, "scale"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(el.InputError, match=message):
        el.pca(X, **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME[["a", "b"]], "lacks.*'c'"),
        (FRAME.assign(d=1.0), "unknown.*'d'"),
        (X[:, :2], "2 columns and the model has 3"),
    ],
)
def test_wrong_columns_at_transform(data, message):
    with pytest.raises(el.InputError, match=message):
        el.pca(FRAME).transform(data)


@pytest.mark.parametrize("stored", [10, 100_000])
def test_broken_sparse_indices(stored):
    matrix = sp.eye(stored, format="csr")
    matrix.indices[5] = stored + 7
    for broken in (matrix, matrix.T):
        with pytest.raises(el.InputError, match="indices outside"):
            el.pca(broken, 1)


def test_results_too_large_for_memory():
    huge = sp.eye(3_000_000, format="csr")
    for call in (el.pca, el.svd, lambda a: el.svd(a, full=True), lambda a: el.pca(a, 500_000)):
        with pytest.raises(el.TooLargeError, match="GB"):
            call(huge)
    with pytest.raises(el.TooLargeError, match="full"):
        el.svd(np.ones((2_000_000, 2)), full=True)


def test_results_beyond_float32():
    model = el.pca(X * [1, 1, 1e39], scale=True)
    with pytest.raises(el.InputError, match="too large for float32"):
        model.inverse_transform(np.full((1, 3), 9, "f4"))


@pytest.mark.parametrize(("weight", "message"), [(1 / 300, "more than 1"), (1e306, "under 1e100")])
def test_sample_weights_that_are_not_counts(weight, message):
    with pytest.raises(el.InputError, match=message):
        el.PCA(2).fit(noise(0, 300, 4), sample_weight=np.full(300, weight))


def test_values_beyond_the_float_range():
    with pytest.raises(el.InputError, match="rescale"):
        el.svd(np.full((100, 100), 1e308))
    with pytest.raises(el.InputError, match="float32"):
        el.svd(np.full((100, 100), 1e38, np.float32))
