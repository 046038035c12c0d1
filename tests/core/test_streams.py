"""Memory maps, files and iterables give the in-memory answer."""

import itertools
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from truth import assert_pca, assert_svd, noise, planted, with_variances

import eigenlens as el
from eigenlens import progress
from eigenlens.tables import file_source

X = noise(0, 6000, 7) @ noise(1, 7, 7) + 1e6
FRAME = pl.DataFrame(X, schema=list("abcdefg"))


def write_shards(folder, suffix):
    for number, rows in enumerate(np.split(np.arange(len(X)), [1000, 1001])):
        path, part = folder / f"part-{number}{suffix}", FRAME[rows]
        if suffix == ".npy":
            np.save(path, X[rows])
        else:
            part = part.select(reversed(part.columns)) if number == 2 else part
            (part.write_csv if suffix == ".csv" else part.write_parquet)(path)


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".parquet"])
@pytest.mark.parametrize("streamed", [False, True])
def test_shards(tmp_path, monkeypatch, suffix, streamed):
    monkeypatch.setattr(file_source, "_LOADED_BYTES", 0 if streamed else 1 << 30)
    write_shards(tmp_path, suffix)
    weights = np.abs(noise(2, len(X)))
    for path in (tmp_path, f"{tmp_path}/part-*{suffix}"):
        model = el.pca(path, 3, scale=True, weights=weights)
        assert_pca(X, model, scale=True, weights=weights)
        assert_allclose(model.transform(path), model.transform(X), atol=1e-9)
    assert el.pca(tmp_path).n_rows == len(X)
    assert_svd(X, el.svd(tmp_path))


def test_a_shard_with_other_columns_is_named(tmp_path):
    write_shards(tmp_path, ".csv")
    FRAME.drop("c").write_csv(tmp_path / "part-7.csv")
    with pytest.raises(el.InputError, match=r"part-7\.csv.*'c'"):
        el.pca(tmp_path)


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", noise(27, 200_000, 20))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert_pca(mapped, el.pca(mapped))
    tracemalloc.start()
    el.pca(mapped, scale=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 4


@pytest.mark.parametrize("wrap", [list, iter])
def test_batches_of_any_size(wrap):
    x = with_variances(25, 103, [9, 4, 1])
    assert_allclose(el.pca(wrap(np.split(x, [2, 2, 102])), 3).variances, [9, 4, 1])
    assert_allclose(el.pca(iter(x), 3).variances, [9, 4, 1])


@pytest.mark.parametrize(
    "x",
    [
        planted(6, 700_000, 8, 10.0 ** -(1.5 * np.arange(8))),
        np.sort(noise(1, 900_000, 5), axis=0) * [1, 1e6, 1, 1e-6, 1] + 1e7,
        np.random.default_rng(9).integers(0, 50, (800_000, 3)) + 1_700_000_000_000_000_000,
    ],
    ids=["graded", "sorted", "timestamps"],
)
def test_a_generator_is_exact_in_one_pass(x):
    def refilling():
        buffer = np.empty((50_000, x.shape[1]), x.dtype)
        for start in range(0, len(x), len(buffer)):
            buffer[:] = x[start : start + len(buffer)]
            yield buffer

    model = el.pca(refilling())
    assert (model.accuracy.passes, model.n_rows) == (1, len(x))
    assert_pca(x, model)


def test_blocks_of_tables_and_sparse_rows():
    frame = FRAME.to_pandas()
    model = el.pca(part for part in (frame[:50], frame[50:][list("gfedcba")]))
    assert model.columns == tuple("abcdefg")
    assert_pca(X, model)
    sparse = sp.random(900, 30, density=0.1, format="csr", rng=np.random.default_rng(0))
    for wrap in (list, iter):
        assert_pca(sparse, el.pca(wrap([sparse[:100], sparse[100:]]), 4))
    assert_allclose(model.transform(iter([frame[:9], frame[9:20]])), model.transform(X[:20]))


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([X[:5], X[:5, :3]], "block 1 has 3 columns"),
        ([FRAME[:5], FRAME[:5].rename({"a": "z"})], "block 1 lacks.*'a'"),
        ([X[:5].astype("f4"), X[:5]], "block 1 holds float64"),
        ([X[:5], np.full((1, 7), np.inf)], "row 5, column 0"),
        ([X[:5], "text"], "block 1"),
        ([], "empty"),
        ([X[:1]], "one row"),
    ],
)
def test_bad_blocks_are_named(blocks, message):
    with pytest.raises(el.InputError, match=message):
        el.pca(iter(blocks))


def test_svd_replays_an_iterable_that_can_be_replayed():
    class Loader:
        def __iter__(self):
            return iter(np.array_split(X, 4))

    assert_svd(X, el.svd(Loader(), 2))
    with pytest.raises(el.InputError, match="only once"):
        el.svd(iter(Loader()))


def test_a_stream_too_wide_for_one_pass_is_refused():
    endless = itertools.repeat(np.ones((4, 500_000)))
    with pytest.raises(el.TooLargeError, match="500,000 columns"):
        el.pca(endless, 2)


def test_a_wide_list_is_solved_on_its_short_side():
    x = noise(0, 50, 200_000)
    model = el.pca([x[:20], x[20:]])
    assert model.accuracy.solver == "gram"
    assert_pca(x, model)


def test_progress_is_reported():
    shares = []
    with progress.listen(lambda step, share: shares.append(share)):
        el.pca(np.array_split(noise(0, 2_000_000, 2), 5))
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
from eigenlens.cli import main
for command in sys.argv[2:]:
    assert main(command.split()) == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")
def test_a_file_four_times_the_memory_cap(tmp_path):
    cap, tile = 400_000_000, noise(0, 20_000, 40) @ noise(1, 40, 40) + 50
    repeats = 4 * cap // tile.nbytes + 1
    with open(tmp_path / "big.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (repeats * len(tile), 40)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(repeats):
            tile.tofile(file)
    commands = ["pca big.npy -k 2 --save model.npz", "apply model.npz big.npy -o scores.npy"]
    threads = {"OMP_NUM_THREADS": "2"}  # Each thread's buffers count towards the cap.
    try:
        subprocess.run(
            [sys.executable, "-c", CAPPED, str(cap), *commands],
            cwd=tmp_path,
            env=os.environ | threads,
            check=True,
        )
    finally:
        (tmp_path / "big.npy").unlink()
    u, s, _ = np.linalg.svd(tile - tile.mean(0), full_matrices=False)
    assert_allclose(el.load(tmp_path / "model.npz").singular_values, s[:2] * repeats**0.5, 1e-10)
    scores = np.load(tmp_path / "scores.npy", mmap_mode="r")
    assert len(scores) == repeats * len(tile)
    assert_allclose(np.abs(scores[-len(tile) :]), np.abs(u[:, :2] * s[:2]), atol=1e-8)
