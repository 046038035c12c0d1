"""A table in memory has its labels recognised as a file does."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.files.dataset import dataset_of_table

VALUES = np.random.default_rng(0).standard_normal((12, 2))
COLUMNS = {
    "sample_id": [40 + 7 * i % 13 for i in range(12)],
    "diet": ["lean", "rich", None] * 4,
    "lead": VALUES[:, 0],
    "zinc": VALUES[:, 1],
    "taken": np.arange(12).astype("datetime64[D]"),
}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, lambda c: pl.DataFrame(c).to_arrow()])
def test_each_library_gives_the_same_dataset(make):
    dataset = dataset_of_table(make(COLUMNS))
    assert dataset.set_aside == {"sample_id": "id", "diet": "group", "taken": "date"}
    assert (dataset.id_column, dataset.group_columns, dataset.paths) == ("sample_id", ("diet",), [])
    np.testing.assert_allclose(el.pca(dataset).variances, el.pca(VALUES).variances)


@pytest.mark.parametrize(
    ("index", "name", "first"),
    [
        (pd.Index(list("abcdefghijkl")), "index", "a"),
        (pd.Index(range(12), name="well"), "well", 0),
        (pd.RangeIndex(5, 17), "index", 5),
        (pd.MultiIndex.from_product([["x", "y"], range(6)], names=["a", "b"]), "a / b", "x / 0"),
        (pd.date_range("2024-03-01", periods=12), "index", datetime(2024, 3, 1)),
    ],
)
def test_a_meaningful_index_is_the_id(index, name, first):
    dataset = dataset_of_table(pd.DataFrame(COLUMNS, index))
    assert dataset.id_column == name
    assert next(dataset.batches()).labels[name][0] == first


def test_pandas_types_keep_their_meaning():
    table = pd.DataFrame(VALUES).assign(
        dose=pd.Categorical([1, 5] * 6),
        eggs=pd.array([3, None, 8] * 4, "Int64"),
        mass=np.array([1, 2.5, None] * 4, object),
        ill=[True, False] * 6,
    )
    dataset = dataset_of_table(table)
    assert (dataset.columns, dataset.id_column) == (("0", "1", "eggs", "mass"), None)
    assert dataset.group_columns == ("dose", "ill")
    assert np.isnan(dataset.load().to_numpy()).sum() == 8


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"lead": [1.5, "<0.5", 2.5]}), "row 2, column 'lead': '<0.5'"),
        (pd.DataFrame(VALUES, columns=["a", "a"]), "repeats the columns 'a'"),
        (pd.DataFrame({"a": []}), "is empty"),
        (VALUES, "cannot use ndarray as a table"),
    ],
)
def test_unusable_tables_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        dataset_of_table(table).load()


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, lambda c: pl.DataFrame(c).to_arrow()])
def test_a_column_without_a_name_is_read_as_in_a_file(make):
    lead, zinc = VALUES.T
    indexed = dataset_of_table(make({"": COLUMNS["sample_id"], "lead": lead}))
    assert indexed.set_aside == {"column_1": "unnamed index"}
    assert el.analyze(make({"lead": lead, "": zinc})).model.columns == ("lead", "column_2")
