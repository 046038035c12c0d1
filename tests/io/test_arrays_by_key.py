"""Matrices in .npz, HDF5, zarr and .safetensors files, and in columns of lists."""

import pickle
import sys

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.io import batches
from eigenlens.io.batches import Batch
from eigenlens.io.writers import write_table

X = np.random.default_rng(0).normal(size=(50, 6)).astype(np.float32)
IDS = [f"doc{i}" for i in range(50)]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 200)
    monkeypatch.setattr(batches, "PART_BYTES", 500)


def save(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".h5":
        with pytest.importorskip("h5py").File(path, "w") as file:
            for key, array in arrays.items():
                file.create_dataset(key, data=array, chunks=(4, *array.shape[1:]))
    elif path.suffix == ".zarr":
        group = pytest.importorskip("zarr").open_group(path, mode="w")
        for key, array in arrays.items():
            group.create_array(key, data=array, chunks=(16, *array.shape[1:]))
    else:
        pytest.importorskip("safetensors.numpy").save_file(arrays, path)
    return path


def check(data, expected):
    in_batches = [np.asarray(batch.values) for batch in data.batches()]
    in_parts = [np.asarray(pickle.loads(pickle.dumps(part)).load()) for part in data.parts()]
    for pieces in ([np.asarray(data.load())], in_batches, in_parts):
        np.testing.assert_array_equal(np.vstack(pieces), expected, strict=True)
    assert len(in_batches) > 1 or data.options.transpose


@pytest.mark.parametrize("name", ["a.npz", "a.h5", "a.zarr", "a.safetensors"])
def test_a_matrix_is_found_alone_or_by_its_key(tmp_path, name):
    check(el.read(save(tmp_path / name, {"X": X, "y": X[:, 0].copy()})), X)
    path = save(tmp_path / name, {"layer/in": X, "layer/out": -X, "bias": X[:, 0].copy()})
    check(el.read(path, key="layer/out"), -X)
    check(el.read(path, key="layer/in", transpose=True), X.T)
    refusals = {None: "several matrices.*key.*'layer/in'", "z": "no array 'z'", "bias": "shape"}
    for key, cause in refusals.items():
        with pytest.raises(el.InputError, match=cause):
            el.read(path, key=key)


@pytest.mark.parametrize("name", ["a.npz", "a.h5", "a.zarr", "a.safetensors"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    path = save(tmp_path / name, {"X": X})
    victim = path / "X/c/1/0" if path.is_dir() else path
    victim.write_bytes(victim.read_bytes()[:-100])
    with pytest.raises(el.InputError, match="damaged"):
        el.pca(path)


def test_a_zarr_store_may_be_one_array(tmp_path):
    pytest.importorskip("zarr").create_array(tmp_path / "store", data=X, chunks=(8, 3))
    check(el.read(tmp_path / "store"), X)


def test_bfloat16_is_read_exactly(tmp_path):
    short = X.astype(pytest.importorskip("ml_dtypes").bfloat16)
    check(el.read(save(tmp_path / "a.safetensors", {"X": short})), short.astype(np.float32))


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.h5", "h5py", "hdf5"), ("a.safetensors", "safetensors", "safetensors")],
)
def test_an_absent_library_names_its_extra(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).write_bytes(b"any")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(el.InputError, match=rf"eigenlens\[{extra}\]"):
        el.read(tmp_path / name)


@pytest.fixture(params=["parquet", "arrow"])
def save_table(request, tmp_path):
    def save_table(**columns):
        table = pl.DataFrame({"id": IDS, "n_tokens": range(50, 0, -1), "score": X[:, 0], **columns})
        path = tmp_path / f"a.{request.param}"
        (table.write_parquet if request.param == "parquet" else table.write_ipc)(path)
        return path

    return save_table


@pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float32, 6)])
def test_a_column_of_lists_is_the_matrix(save_table, kind):
    lists, expected = X.tolist(), X.copy()
    lists[0], expected[0] = None, np.nan
    tokens = [[1] * (9 + i) for i in range(50)]
    path = save_table(tokens=tokens, emb=pl.Series(lists, dtype=kind))
    check(data := el.read(path), expected)
    assert (data.columns[1], data.id_column) == ("emb[1]", "id")
    assert data.set_aside["score"] == "beside the column of lists"
    assert el.read(path, columns=["emb[2]", "score"]).load().row(1) == (X[1, 2], X[1, 0])


def test_lists_are_chosen_by_key_and_must_have_one_length(save_table):
    path = save_table(title=X, body=-X)
    with pytest.raises(el.InputError, match=r"several columns of lists.*'title', 'body'"):
        el.read(path)
    check(el.read(path, key="body"), -X)
    with pytest.raises(el.InputError, match="row 50: 'emb' holds 2 numbers, not 6"):
        el.pca(save_table(emb=[*X[1:].tolist(), [1.0, 2.0]]))


def test_a_short_list_does_not_displace_the_measurements(save_table):
    assert (
        el.read(save_table(mass=X[:, 1], where=X[:, :2])).set_aside["where"] == "lists or records"
    )


def test_a_column_of_lists_is_written_beside_the_ids(tmp_path):
    pieces = [Batch(X[at : at + 25], pl.DataFrame({"id": IDS[at : at + 25]})) for at in (0, 25)]
    write_table(tmp_path / "a.parquet", list("abcdef"), pieces, spare=(), vectors="emb")
    assert pl.read_parquet(tmp_path / "a.parquet").equals(pl.DataFrame({"id": IDS, "emb": X}))


def test_an_arrow_stream_is_read(tmp_path):
    pl.DataFrame({"id": IDS, "emb": X}).write_ipc_stream(tmp_path / "a.arrow")
    check(el.read(tmp_path / "a.arrow"), X)


def test_pickled_labels_beside_the_matrix_are_left_alone(tmp_path):
    check(el.read(save(tmp_path / "a.npz", {"X": X, "ids": np.array([None] * 500)})), X)
