"""Arrays, Parquet and shards give the same rows whole, in batches and in parts."""

import io
import pickle
import sys

import numpy as np
import polars as pl
import pytest
import scipy.sparse

from eigenlens import progress
from eigenlens.errors import InputError
from eigenlens.files.dataset import open_dataset
from eigenlens.io import batches

X = np.random.default_rng(0).normal(size=(100, 3))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(batches, "BATCH_BYTES", 400)
    monkeypatch.setattr(batches, "PART_BYTES", 800)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", ">f8", "c16", "i8"])
def test_npy_keeps_its_values_and_type(order, dtype):
    array = np.array(X * 100, dtype, order=order)
    np.save("x.npy", array)
    dataset = open_dataset("x.npy")
    assert (dataset.columns, dataset.n_rows, dataset.nbytes) == (None, 100, array.nbytes)
    loaded = dataset.load()
    assert isinstance(loaded, np.memmap)
    assert not loaded.flags.writeable
    batches = [batch.values for batch in dataset.batches()]
    assert all(type(b) is np.ndarray and b.nbytes <= 400 for b in batches)
    assert batches[0].dtype == array.dtype.newbyteorder("=")
    parts = [pickle.loads(pickle.dumps(part)).load() for part in dataset.parts()]
    for pieces in ([loaded], batches, parts):
        np.testing.assert_array_equal(np.vstack(pieces), array)


def test_parquet_keeps_its_types():
    frame = pl.DataFrame({"x": X[:, 0].astype("f4"), "t": 17 * 10**17 + np.arange(100) ** 2})
    frame.with_columns(name=pl.lit("a"), day=pl.date(2024, 1, 2)).write_parquet("[x].parquet")
    dataset = open_dataset("[x].parquet")
    assert (dataset.n_rows, dataset.nbytes) == (100, 1200)
    assert dataset.set_aside == {"name": "text", "day": "date"}
    batches, parts = [b.values for b in dataset.batches()], [p.load() for p in dataset.parts()]
    for pieces in ([dataset.load()], batches, parts):
        assert pl.concat(pieces).equals(frame)
        assert pieces[0].schema == frame.schema


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_stays_sparse(layout):
    scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(X * (X > 0)).asformat(layout))
    dataset = open_dataset("x.npz")
    np.testing.assert_array_equal(dataset.load().toarray(), X * (X > 0))
    stacked = scipy.sparse.vstack([batch.values for batch in dataset.batches()])
    np.testing.assert_array_equal(stacked.toarray(), X * (X > 0))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"indices": [0, 10**6]}, "damaged"),
        ({"indices": [0, -5]}, "damaged"),
        ({"indptr": [0, 10**6, 0]}, "damaged"),
        ({"format": "nonsense"}, "damaged"),
        ({"data": np.array([1, None])}, "damaged"),
        ({"shape": [2, 10**12]}, "past the limit"),
    ],
)
def test_a_broken_sparse_file_is_refused(damage, message):
    sound = {"format": "csr", "shape": [2, 2], "data": [1.0, 2], "indices": [0, 1]}
    np.savez("x.npz", **(sound | {"indptr": [0, 1, 2]} | damage))
    with pytest.raises(InputError, match=message):
        open_dataset("x.npz").load()


def test_other_unusable_files_are_refused(tmp_path):
    np.save("objects.npy", np.array([[{}]]), allow_pickle=True)
    np.save("cube.npy", np.zeros((2, 2, 2)))
    np.save("words.npy", np.array([["a"]]))
    np.save("x.npy", X)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-8])
    for name in ("fake.parquet", "fake.npz", "book.json"):
        (tmp_path / name).write_text("a,b\n1,2\n")
    (tmp_path / "hollow").mkdir()
    expected = {
        "objects.npy": "not a .npy file of plain numbers",
        "cube.npy": r"shape \(2, 2, 2\)",
        "words.npy": "plain numbers",
        "cut.npy": "damaged",
        "fake.parquet": "not a Parquet file",
        "fake.npz": "damaged",
        "book.json": "save it as CSV",
        "hollow": "has no .csv",
        "": "name is empty",
        "absent.csv": "no file is found",
    }
    for name, message in expected.items():
        with pytest.raises(InputError, match=message):
            open_dataset(name)
    with pytest.raises(InputError, match="no names"):
        open_dataset("x.npy", exclude=["a"])


@pytest.mark.parametrize("typed", [".", "part-*"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_shards_join_in_natural_order_and_by_name(tmp_path, typed, kind):
    frame = pl.DataFrame(X, schema=["a", "b", "c"])
    pieces = {1: frame[:0], 2: frame[:40], 9: frame[40:70]["c", "a", "b"], 10: frame[70:]}
    for number, piece in pieces.items():
        getattr(piece, f"write_{kind}")(f"part-{number}.{kind}")
    (tmp_path / "_SUCCESS").touch()
    dataset = open_dataset(typed)
    shares = []
    with progress.listen(lambda step, share: shares.append(share)):
        assert dataset.load().equals(frame)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)


def test_a_shard_that_differs_is_named():
    pl.DataFrame({"a": [1.5], "b": [2.5]}).write_csv("1.csv")
    pl.DataFrame({"a": [1.5], "c": [2.5]}).write_csv("2.csv")
    np.save("1.npy", X)
    np.save("2.npy", X[:, :2])
    expected = {
        "*.csv": "shard 2.csv differs from 1.csv: it lacks 'b'",
        "*.npy": "shard 2.npy .* has 2 columns, not 3",
        "1.*": "shard 1.npy .* another format",
    }
    for pattern, message in expected.items():
        with pytest.raises(InputError, match=message):
            open_dataset(pattern)


def test_standard_input_can_be_replayed_and_leaves_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n1,5\n3,4\n")))
    dataset = open_dataset("-")
    assert dataset.load().tolist() == dataset.load().tolist() == [[1, 5], [3, 4]]
    (copy,) = dataset.paths
    del dataset
    assert not copy.exists()


MARKET = "%%MatrixMarket matrix coordinate real general\n% a note, by hand\n2 2 2\n1 1 3\n2 2 "


@pytest.mark.parametrize("last", ["150 ", "150\r", "1.5D+02\n"])
def test_the_last_entry_of_a_market_file_is_read_whole(last, tmp_path):
    (path := tmp_path / "x.mtx").write_text(MARKET + last)
    assert open_dataset(path).load().toarray().tolist() == [[3, 0], [0, 150]]


@pytest.mark.parametrize(
    "text",
    [
        *(MARKET + last for last in ("1,5\n", "1E-", "1\0\n")),
        MARKET.replace("real", "integer") + "1.5\n",
        "%%MatrixMarket matrix array real symmetric\n1 3\n1\n2\n3\n",
    ],
)
def test_a_damaged_market_file_is_refused(text, tmp_path):
    (path := tmp_path / "x.mtx").write_text(text)
    with pytest.raises(InputError, match="damaged"):
        open_dataset(path).load()


def test_indices_that_are_not_whole_are_refused(tmp_path):
    members = {"data": [1.0], "indices": [0.7], "indptr": [0, 1], "shape": [1, 2]}
    np.savez(path := tmp_path / "x.npz", format="csr", **members)
    with pytest.raises(InputError, match="not whole numbers"):
        open_dataset(path)
