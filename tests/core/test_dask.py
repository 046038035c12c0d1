"""Dask collections on a real cluster of worker processes."""

import os
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from truth import assert_pca, assert_promise, noise, planted, standardised

import eigenlens as el

X = noise(0, 8000, 6) @ noise(1, 6, 6) + 1e5


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.mark.parametrize("chunks", [(900, 6), (3000, 4), ((1, 0, 7999), (6,))])
def test_arrays(chunks):
    array, weights = da.from_array(X, chunks), np.abs(noise(2, len(X)))
    model = el.pca(array, scale=True, weights=weights)
    assert model.accuracy.passes == 1
    assert_pca(X, model, scale=True, weights=weights)
    assert_allclose(model.inverse_transform(model.transform(array)).compute(), X)


def test_transform_is_lazy_and_the_work_is_on_the_workers(tmp_path):
    def noting(block, folder=str(tmp_path)):
        if block.size:
            Path(folder, str(os.getpid())).touch()
        return block

    array = da.from_array(X, (1000, 6)).map_blocks(noting, meta=X[:0])
    scores = el.pca(X, 2).transform(array)
    assert isinstance(scores, da.Array)
    assert not list(tmp_path.iterdir())
    assert_allclose(el.pca(array, 2).transform(X), scores.compute(), atol=1e-8)
    assert str(os.getpid()) not in {file.name for file in tmp_path.iterdir()}


def test_dataframes_keep_their_index_and_match_by_name():
    frame = pd.DataFrame(X, index=np.arange(len(X)) * 3, columns=list("abcdef"))
    collection = dd.from_pandas(frame, npartitions=5)
    model = el.pca(collection, 3)
    assert (model.columns, model.n_rows) == (tuple("abcdef"), len(X))
    assert_pca(X, model)
    scores = model.transform(collection[list("fedcba")])
    assert isinstance(scores, dd.DataFrame)
    pd.testing.assert_frame_equal(scores.compute(), model.transform(frame))


def test_filtered_rows_of_unknown_number():
    array = da.from_array(X, (1000, 6))
    assert_pca(X[X[:, 0] > 1e5], el.pca(array[array[:, 0] > 1e5]))


def test_wide_sparse_and_ill_conditioned_arrays():
    wide, graded = noise(3, 30, 2000) + 9, planted(4, 3000, 10, 10.0 ** -np.arange(10))
    sparse = sp.random(2000, 50, density=0.05, format="csr", rng=np.random.default_rng(0))
    assert_pca(wide, el.pca(da.from_array(wide, (10, 700))))
    assert_pca(sparse, el.pca(da.from_array(sparse, (700, 50), asarray=False), 3))
    result = el.svd(da.from_array(graded, (700, 10)))
    u = result.U.compute()
    assert_promise(standardised(graded, False), result.s, result.Vh, result.accuracy, False, u)


def test_a_bad_cell_is_located():
    x = X.copy()
    x[4321, 2] = np.inf
    with pytest.raises(el.InputError, match="row 4321, column 2"):
        el.pca(da.from_array(x, (1000, 6)))
    with pytest.raises(el.InputError, match=r"partition 1.*row 321, column 'c'"):
        el.pca(dd.from_pandas(pd.DataFrame(x, columns=list("abcdef")), npartitions=2))


def test_a_worker_killed_in_mid_fit(tmp_path, client):
    def dying(block, block_id=None, marker=str(tmp_path / "died")):
        if block_id[0] == 11 and not os.path.exists(marker):
            Path(marker).touch()
            os._exit(1)
        return block

    model = el.pca(da.from_array(X, (400, 6)).map_blocks(dying, meta=X[:0]))
    assert (tmp_path / "died").exists()
    assert model.n_rows == len(X)
    assert_pca(X, model)
    client.wait_for_workers(2, timeout=30)
