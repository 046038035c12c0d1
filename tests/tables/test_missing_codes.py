"""A number that repeats far outside its column is refused until the user says what it is."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens as el
from eigenlens.io import batches
from eigenlens.tables import file_source

NAMES = list("abcde")


def readings(rows=400, seed=0):
    return (20 + 5 * np.random.default_rng(seed).standard_normal((rows, 5))).round(2)


def with_code(cells, code, where=np.s_[[7, 8, 150], 2]):
    cells = cells.copy()
    cells[where] = code
    return cells


def save(path, cells):
    if path.suffix == ".npy":
        np.save(path, cells)
    else:
        frame = pl.DataFrame(cells, NAMES, orient="row")
        (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
    return path


@pytest.mark.parametrize("code", [-999, -99.99, -200, -9, 99, 9999, 999.9, 1e20, -32768, 5432.1])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_remedy_masks_the_code_that_is_named(code, dtype):
    cells = with_code(readings(), code).astype(dtype)
    with pytest.raises(
        el.InputError, match=f"{code} repeats.*column 3".replace("+", r"\+")
    ) as stop:
        el.read(cells).load()
    (named,) = stop.value.args[1].value
    assert_array_equal(el.read(cells, na=named).load(), with_code(cells, np.nan))
    assert_array_equal(el.read(cells, na=[]).load(), cells)
    assert el.pca(cells).n_missing == 0


@pytest.mark.parametrize("ending", [".csv", ".parquet", ".npy"])
@pytest.mark.parametrize("streamed", [False, True])
def test_two_cells_at_the_end_of_a_file_are_found(tmp_path, monkeypatch, ending, streamed):
    if streamed:
        monkeypatch.setattr(file_source, "_LOADED_BYTES", 0)
        monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    cells = with_code(readings(5000), -999, np.s_[[4100, 4998], [0, 3]])
    path = save(tmp_path / f"t{ending}", cells)
    with pytest.raises(el.InputError, match=r"-999 repeats.*na=\[-999\]"):
        el.pca(path)
    model = el.pca(el.read(path, na=["-999.0"]))
    assert model.n_missing == 2
    assert_allclose(model.variances, el.pca(np.where(cells == -999, np.nan, cells)).variances)


@pytest.mark.parametrize(
    "make",
    [
        lambda cells: pd.DataFrame(cells, columns=NAMES),
        lambda cells: pl.DataFrame(cells, NAMES, orient="row").to_arrow(),
        lambda cells: np.array_split(cells, 3),
        lambda cells: da.from_array(cells, (150, 5)),
    ],
)
def test_data_in_memory(make):
    cells = with_code(readings(), -999).astype(int)
    with pytest.raises(el.InputError, match="-999"):
        el.pca(el.read(make(cells)))
    assert el.pca(el.read(make(cells), na=-999)).n_missing == 3


def test_a_stream_is_masked_as_it_passes():
    blocks = iter(np.array_split(with_code(readings(), -999), 3))
    assert (
        np.isnan(np.vstack([values for values, _ in el.read(blocks, na=-999).batches()])).sum() == 3
    )


def test_several_codes_are_offered_at_once():
    answers = np.random.default_rng(0).integers(1, 6, (300, 5))
    answers[:20, 0], answers[20:25, 0], answers[30:34, 1] = 99, 98, -1000
    with pytest.raises(el.InputError, match=r"na=\[-1000, 99\]"):
        el.read(answers).load()
    with pytest.raises(el.InputError, match=r"na=\[-1000, 99, 98\].*na=\[-1000, 99, 'none'\]"):
        el.read(answers, na=[-1000, 99]).load()
    assert np.isnan(el.read(answers, na=[-1000, 99, "none"]).load()).sum() == 24


def test_land_in_a_map_of_the_sea():
    with pytest.raises(el.InputError, match=r"1e\+20"):
        el.read(with_code(readings(), 1e20, np.s_[:, :2])).load()


@pytest.mark.parametrize("seed", range(3))
def test_zeros_ceilings_counts_and_one_large_value_are_data(seed):
    rng = np.random.default_rng(seed)
    bright = rng.lognormal(7, 1, (500, 200)).round()
    genes = rng.negative_binomial(0.05, 0.05 / (0.05 + rng.lognormal(0, 2, 3000)), (40, 3000))
    panel = np.repeat(rng.lognormal(10, 1.5, (30, 5)), 12, axis=0)
    for cells in (
        with_code(1000 + readings(seed=seed), 0, np.s_[::7]),
        with_code(readings(seed=seed), -999, np.s_[3, 3]),
        np.minimum(bright, 9999),
        np.minimum(bright, 16383),
        genes,
        genes[:6],
        panel,
        rng.integers(-9, 10, (6, 30)),
        rng.standard_cauchy((3000, 40)).round(),
    ):
        assert_array_equal(el.read(cells).load(), cells)
