"""What is labelled comes back with its labels in their own types, and in its own shape."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_index_equal

import eigenlens as el
from eigenlens.tables.names import as_index, decoded_labels, encoded_labels, names_of

CELLS = np.random.default_rng(0).random((20, 4))
HEADERS = [
    pd.Index([400, 410, 420, 430], name="nm"),
    pd.Index([0.5, 1.5, 2.25, 1e-7]),
    pd.Index(["a", 1, None, (2, "b")], dtype=object),
    pd.MultiIndex.from_product([["x", "y"], [1, 2]], names=["side", "trial"]),
    pd.DatetimeIndex(["2024-01-01", "2024-01-02", "2024-02-01", "2024-03-01"]),
]


@pytest.mark.parametrize("header", HEADERS)
def test_a_table_comes_back_as_it_was(header):
    table = pd.DataFrame(CELLS, pd.date_range("2020-01-01", periods=20), header)
    model = el.pca(table)
    assert_frame_equal(model.inverse_transform(model.transform(table)), table)
    assert_frame_equal(el.compress(table).reconstruct(), table)
    assert_index_equal(model.inverse_transform(model.transform(table.iloc[0])).index, header)


@pytest.mark.parametrize("header", HEADERS)
def test_labels_survive_json(header):
    names = names_of(pd.DataFrame(CELLS, columns=header))
    texts, saved = json.loads(json.dumps([names, encoded_labels(names)], allow_nan=False))
    assert_index_equal(as_index(pd, decoded_labels(texts, saved)), header)
    with pytest.raises(ValueError, match=r"zip|labels"):
        decoded_labels(texts[1:], saved)


def test_chosen_columns_go_back_to_their_places():
    table = pd.DataFrame(CELLS, columns=[4, 3, 2, 1]).assign(name=list("abcdefghijklmnopqrst"))
    assert_frame_equal(el.compress(el.read(table, columns=[1, 4])).reconstruct(), table)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_activations_keep_their_axes(library):
    stack = pytest.importorskip(library).asarray(CELLS.reshape(2, 10, 4))
    model = el.pca(CELLS)
    scores = model.transform(stack)
    assert type(scores) is type(stack)
    assert_allclose(scores, model.transform(CELLS).reshape(2, 10, 4))
    assert_allclose(model.inverse_transform(scores), stack)
