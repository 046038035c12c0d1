"""A column of lists is the matrix, in memory as in a file."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from eigenlens.cli import main
from eigenlens.io import batches

RNG = np.random.default_rng(0)
VECTORS = RNG.normal(size=(60, 2)) @ RNG.normal(size=(2, 6)) + 0.01 * RNG.normal(size=(60, 6))
VARIANCES = np.linalg.eigvalsh(np.cov(VECTORS.T))[::-1]
LABELS = {"id": [f"doc{i}" for i in range(60)], "n_tokens": RNG.integers(9, 900, 60)}
FIXED = pl.DataFrame(LABELS | {"embedding": VECTORS})
TABLES = {
    "fixed": FIXED,
    "lists": FIXED.cast({"embedding": pl.List(pl.Float64)}),
    "arrow": FIXED.to_arrow(),
    "arrays": pd.DataFrame(LABELS | {"embedding": list(VECTORS)}, range(5, 65)),
    "python": pd.DataFrame({"n_tokens": LABELS["n_tokens"], "embedding": VECTORS.tolist()}),
    "backed": FIXED.to_pandas(use_pyarrow_extension_array=True),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_the_lists_are_analysed_and_nothing_else(table):
    model = el.pca(table)
    assert_allclose(model.variances, VARIANCES)
    assert_allclose(el.pca(el.read(table, key="embedding")).variances, VARIANCES)
    assert "n_tokens" in el.read(table).set_aside
    scores = model.transform(table)
    assert type(scores) is type(table)
    assert_allclose(np.asarray(scores), model.transform(VECTORS), atol=1e-12)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_an_absent_list_is_missing(make):
    table = make(LABELS | {"embedding": [None, *VECTORS[1:].tolist()]})
    model = el.pca(VECTORS, 2)
    imputed = model.impute(table)
    assert type(imputed) is type(table)
    assert_allclose(el.read(imputed).load(), np.vstack([model.mean, VECTORS[1:]]))


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_the_column_may_come_alone_or_be_named(table):
    for data in (table["embedding"], el.read(table, columns="embedding")):
        model = el.pca(data)
        assert_allclose(model.variances, VARIANCES)
        assert_allclose(np.asarray(model.transform(data)), model.transform(VECTORS), atol=1e-12)


def test_columns_chooses_among_lists(tmp_path):
    table = pl.DataFrame({"text": [[1.0, 2.0, 4.0]] * 3, "image": [[3.0, 5.0]] * 3})
    table.write_parquet(tmp_path / "both.parquet")
    for given in (table, tmp_path / "both.parquet"):
        assert el.read(given, columns="image").columns == ("image[0]", "image[1]")


def test_lists_of_unequal_length_are_refused():
    with pytest.raises(el.InputError, match=r"row 2.*5 numbers, not 6"):
        el.pca(pd.DataFrame({"embedding": [VECTORS[0], VECTORS[1, :5], VECTORS[2]]}))


def test_apply_writes_lists_beside_the_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(batches, "BATCH_BYTES", 1000)
    FIXED.write_parquet("docs.parquet")
    for line in (
        "pca docs.parquet -k 2 --save m.npz",
        "apply m.npz docs.parquet -o small.parquet",
        "apply m.npz small.parquet --inverse -o back.parquet",
    ):
        assert main(line.split()) == 0
    small, back = pl.read_parquet("small.parquet"), pl.read_parquet("back.parquet")
    assert small.drop("embedding").equals(FIXED.drop("embedding"))
    assert_allclose(small["embedding"].to_numpy(), el.load("m.npz").transform(VECTORS))
    assert_allclose(back["embedding"].to_numpy(), VECTORS, atol=0.05)


def test_an_index_that_pandas_stored_is_no_measurement():
    table = pd.DataFrame(VECTORS[:, :2], pd.Index(VECTORS[:, 2], name="depth"), ["a", "b"])
    stored = pa.Table.from_pandas(table)
    assert el.pca(stored).columns == el.read(stored).columns == ("a", "b")
