"""The same estimator call on every kind of input, and without scikit-learn."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimator_data import assert_same_fit, noise, table
from numpy.testing import assert_allclose
from scipy import sparse

import eigenlens as el
from eigenlens.core.machine.devices import to_host

X = table(2000, 0.7 ** np.arange(24)) + 2
NAMES = [f"c{index}" for index in range(24)]
FRAME = pd.DataFrame(X, columns=NAMES)
BOTH = pytest.mark.parametrize("kind", [el.PCA, el.TruncatedSVD])
SHARED = ("components_", "singular_values_", "explained_variance_ratio_")


def saved(folder):
    np.save(folder / "rows.npy", X)
    return folder / "rows.npy"


def parquet(folder):
    pl.DataFrame(X, NAMES).write_parquet(folder / "rows.parquet")
    return str(folder / "rows.parquet")


def on_strict_device(_):
    xp = pytest.importorskip("array_api_strict")
    return xp.asarray(X, device=xp.Device("device1"))


INPUTS = {
    "csc": lambda _: sparse.csc_matrix(X),
    "memory map": lambda folder: np.load(saved(folder), mmap_mode="r"),
    "npy": saved,
    "parquet": parquet,
    "blocks": lambda _: np.array_split(X, 7),
    "generator": lambda _: (block for block in np.array_split(X, 7)),
    "pandas": lambda _: FRAME,
    "polars": lambda _: pl.DataFrame(X, NAMES),
    "dask array": lambda _: pytest.importorskip("dask.array").from_array(X, (500, 24)),
    "dask frame": lambda _: pytest.importorskip("dask.dataframe").from_pandas(FRAME, 3),
    "torch": lambda _: pytest.importorskip("torch").from_numpy(X),
    "device": on_strict_device,
}
EVERY_INPUT = pytest.mark.parametrize("make", INPUTS.values(), ids=INPUTS)


@BOTH
@EVERY_INPUT
def test_every_input_gives_the_in_memory_answer(kind, make, tmp_path):
    fitted, expected = kind(3).fit(make(tmp_path)), kind(3).fit(X)
    for name in SHARED:
        assert_allclose(to_host(getattr(fitted, name)), getattr(expected, name), atol=1e-8)
    scores = fitted.transform(make(tmp_path))
    assert_allclose(to_host(scores), expected.transform(X), atol=1e-7)
    restored = expected.inverse_transform(expected.transform(X))
    assert_allclose(to_host(fitted.inverse_transform(scores)), restored, atol=1e-7)


@EVERY_INPUT
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_every_input_takes_weights_and_is_scored(make, method, tmp_path):
    counts = np.arange(len(X)) % 3
    fitted = getattr(el.PCA(3), method)(make(tmp_path), sample_weight=counts)
    expected = el.PCA(3).fit(X.repeat(counts, axis=0))
    assert fitted.score(make(tmp_path)) == pytest.approx(expected.score(X))


@BOTH
def test_results_stay_where_the_input_is(kind):
    torch, da = pytest.importorskip("torch"), pytest.importorskip("dask.array")
    fitted = kind(2)
    scores = fitted.fit_transform(torch.from_numpy(X.astype("f4")))
    assert scores.dtype == fitted.components_.dtype == torch.float32
    assert isinstance(kind(2).fit_transform(da.from_array(X, (500, 24))), da.Array)
    assert isinstance(kind(2).fit_transform(FRAME), np.ndarray)


@BOTH
def test_a_large_array_is_not_copied(kind):
    large = noise(200_000, 20).astype("f4")
    kind(2).fit(large)  # Loading the kernels takes memory too.
    tracemalloc.start()
    try:
        kind(2).fit(large)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < large.nbytes / 5


@BOTH
def test_a_refusal_does_not_use_up_a_stream(kind):
    stream = iter(np.array_split(X, 7))
    with pytest.raises(ValueError, match="can be read only once"):
        kind(2).fit_transform(stream)
    assert_same_fit(kind(2).fit(stream), kind(2).fit(X), 1e-8, SHARED)


@BOTH
def test_tables_keep_their_order_and_files_are_matched_by_name(kind, tmp_path):
    fitted = kind(2).fit(FRAME)
    with pytest.raises(ValueError, match="same order"):
        fitted.transform(FRAME[NAMES[::-1]])
    pl.DataFrame(X, NAMES).select(NAMES[::-1]).write_parquet(tmp_path / "turned.parquet")
    assert_allclose(fitted.transform(tmp_path / "turned.parquet"), fitted.transform(FRAME))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        fitted.transform(X)
    assert not hasattr(fitted.fit(pd.DataFrame(X, columns=range(1, 25))), "feature_names_in_")


def test_masked_cells_are_not_read_as_numbers():
    masked = np.ma.masked_greater(X, 4)
    assert el.PCA(2).fit(masked).model_.n_missing == masked.mask.sum()
    with pytest.raises(ValueError, match="missing"):
        el.TruncatedSVD(2).fit(masked)


def test_scikit_learn_is_loaded_only_for_an_estimator():
    script = """
import sys
import eigenlens as el
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
from eigenlens import *
assert pca([[0, 0], [2, 1], [4, 2]]).n_rows == 3 and not hasattr(el, "SparsePCA")
try:
    el.PCA
except ImportError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'eigenlens[sklearn]'" in run.stdout, run.stderr
