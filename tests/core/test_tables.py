"""Tables in, and tables of the same library out."""

import dataclasses
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from truth import noise, standardised

import eigenlens as el

LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table]


def values_of(table):
    return np.column_stack([np.asarray(table[name]) for name in names_of(table)])


def names_of(table):
    return list(getattr(table, "column_names", None) or table.columns)


@pytest.mark.parametrize("make", LIBRARIES)
@pytest.mark.parametrize("rows", [50, 200_000])
def test_round_trip_by_name(make, rows):
    x = noise(0, rows, 3) @ noise(1, 3, 3)
    table = make({name: x[:, j].copy() for j, name in enumerate("abc")})
    model, plain = el.pca(table), el.pca(x)
    assert model.columns == ("a", "b", "c")
    assert_allclose(model.components, plain.components, atol=1e-10)
    scores = model.transform(make({name: np.asarray(table[name]) for name in "cba"}))
    assert type(scores) is type(table)
    assert names_of(scores) == ["PC1", "PC2", "PC3"]
    assert_allclose(values_of(scores), plain.transform(x), atol=1e-9)
    back = model.inverse_transform(scores)
    assert names_of(back) == ["a", "b", "c"]
    assert_allclose(values_of(back), x, atol=1e-12)


def test_pandas_keeps_its_index():
    frame = pd.DataFrame(noise(0, 5, 2), index=list("vwxyz"), columns=[10, 20])
    model = el.pca(frame, 1)
    assert model.inverse_transform(model.transform(frame)).index.equals(frame.index)


def test_numbered_columns_are_matched_by_number():
    frame = pd.DataFrame(noise(0, 9, 3))
    model = el.pca(frame)
    assert_allclose(model.transform(frame[[2, 0, 1]]), model.transform(frame))
    shuffled = el.pca(frame[[2, 0, 1]])
    assert_allclose(shuffled.transform(frame), shuffled.transform(frame[[2, 0, 1]]))


@pytest.mark.parametrize("make", LIBRARIES)
@pytest.mark.parametrize("rows", [50, 200_000])
def test_large_integers_stay_exact_beside_floats(make, rows):
    counts, floats = np.random.default_rng(0).integers(0, 50, rows), noise(1, rows, 2).astype("f4")
    table = make(
        {"ns": counts + 1_700_000_000_000_000_000, "a": floats[:, 0], "b": floats[:, 1] > 0}
    )
    exact = standardised(np.c_[counts, floats[:, 0], floats[:, 1] > 0])
    model = el.pca(table)
    assert_allclose(model.singular_values, np.linalg.svd(exact, compute_uv=False), 1e-10)
    assert_allclose(values_of(model.transform(table)), exact @ model.components.T, atol=1e-9)


def test_nullable_decimal_and_lazy_columns():
    x = np.array([[1, 2.5], [2, 0.5], [7, 4.0]])
    decimals = [Decimal(value) for value in x[:, 1]]
    for table in (
        pd.DataFrame(x, columns=["a", "b"]).convert_dtypes(),
        pd.DataFrame(x, columns=["a", "b"]).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame({"a": x[:, 0], "b": decimals}),
        pl.DataFrame({"a": x[:, 0], "b": decimals}).lazy(),
        pa.record_batch({"a": x[:, 0], "b": decimals}),
    ):
        assert_allclose(el.pca(table).variances, np.linalg.eigvalsh(np.cov(x.T))[::-1])


def test_results_are_frozen_and_readable():
    model, result = el.pca(noise(0, 500, 40), scale=True), el.svd(noise(0, 500, 40))
    assert repr(model).startswith("PCAModel(500 x 40, k=40, scaled")
    assert repr(result).startswith("SVD(500 x 40, k=40")
    assert max(len(repr(model)), len(repr(result))) < 300
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.mean = None


def test_float32_in_gives_float32_out():
    x = noise(0, 30, 4).astype("f4")
    assert {part.dtype for part in el.svd(x)} == {np.dtype("f4")}
    assert el.pca(x).transform(x).dtype == np.float32
