"""Arrays on disk, sparse tables and DataLoaders are read as they lie."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import eigenlens as el
from eigenlens.io import batches
from eigenlens.tables import file_source
from eigenlens.tables.opening import open_source

CELLS = np.random.default_rng(0).standard_normal((3000, 8)) * np.arange(1, 9) + 50
VARIANCES = np.linalg.eigvalsh(np.cov(CELLS.T))[::-1]


class Sliced:
    """Like a backed matrix, it can only be sliced."""

    def __init__(self, matrix):
        self._matrix, self.shape, self.dtype, self.most = matrix, matrix.shape, matrix.dtype, 0

    def __getitem__(self, rows):
        part = self._matrix[rows]
        self.most = max(self.most, part.shape[0])
        return part


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(file_source, "_LOADED_BYTES", 0)
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)


@pytest.mark.parametrize("make", [np.asarray, scipy.sparse.csr_array])
def test_any_sliceable_matrix_streams(streamed, make):
    matrix = Sliced(make(CELLS))
    model = el.pca(matrix)
    assert_allclose(model.variances, VARIANCES)
    assert_allclose(model.transform(matrix), model.transform(CELLS), atol=1e-9)
    assert matrix.most < 400


def test_hdf5_streams_and_is_not_written_over(streamed, tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        stored = file.create_dataset("x", data=CELLS, chunks=(128, 4), compression="gzip")
        source = open_source(stored)
        assert (source.in_memory, source.paths) == (False, (tmp_path / "x.h5",))
        assert_allclose(el.pca(stored).variances, VARIANCES)
        assert_allclose(el.svd(stored).s, np.linalg.svd(CELLS, compute_uv=False))


def test_zarr_streams(streamed):
    stored = pytest.importorskip("zarr").array(CELLS, chunks=(500, 8))
    assert not open_source(stored).in_memory
    assert_allclose(el.pca(stored).variances, VARIANCES)


def test_a_sparse_table_stays_sparse():
    matrix = scipy.sparse.random_array((20_000, 200), density=0.002, format="csr", rng=0)
    table = pd.DataFrame.sparse.from_spmatrix(matrix).set_axis(range(5, 20_005))
    table["dense"] = np.arange(20_000) % 2
    tracemalloc.start()
    sources = open_source(table), el.read(table.assign(name="a")).source
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [source.sparse for source in sources] == [True, True]
    assert peak < 20_000 * 200 * 8 / 2
    model, cells = el.pca(table, 2), table.to_numpy(float)
    assert_allclose(model.variances, np.linalg.eigvalsh(np.cov(cells.T))[:-3:-1])
    assert model.transform(table).index.equals(table.index)


def test_a_sparse_table_is_imputed():
    cells = np.where(CELLS[:200] > 50, CELLS[:200], 0)
    model, cells[3, 2] = el.pca(cells, 2), np.nan
    table = pd.DataFrame(cells).astype(pd.SparseDtype(float, 0))
    assert_allclose(model.impute(table).to_numpy(float), model.impute(cells))


def test_a_data_loader_is_a_stream():
    torch = pytest.importorskip("torch")
    from torch.utils.data import DataLoader, TensorDataset

    rows = torch.from_numpy(CELLS)
    pairs = TensorDataset(rows, torch.arange(len(rows)))
    named = [{"x": row, "label": 0} for row in rows]
    for data in (rows, TensorDataset(rows), pairs, named):
        assert_allclose(el.pca(DataLoader(data, 512, shuffle=True)).variances, VARIANCES)
    assert_allclose(el.svd(DataLoader(pairs, 512)).reconstruct(), CELLS)
    with pytest.raises(el.InputError):  # A second pass would meet the rows in another order.
        el.svd(DataLoader(pairs, 512, shuffle=True))
