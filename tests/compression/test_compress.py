"""Compression of matrices and tables, against planted spectra and LAPACK."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import eigenlens as el

ROOT = Path(__file__).parents[2]


def planted(values, rows=300, width=60, dtype=float):
    rng = np.random.default_rng(0)

    def basis(size):
        cells = rng.standard_normal((size, 2 * len(values))).view(complex)
        return np.linalg.qr(cells if dtype is complex else cells.real)[0]

    return ((basis(rows) * values) @ basis(width).conj().T).astype(dtype)


def actual_error(matrix, small):
    return np.linalg.norm(matrix - small.reconstruct()) / np.linalg.norm(matrix)


@pytest.mark.parametrize("tail", [0.1, 1e-4, 1e-8, 1e-12])
@pytest.mark.parametrize("form", ["small", "tall", "wide", "complex", "blocks", "sparse"])
def test_error_is_the_eckart_young_bound(tail, form):
    values = np.array([3, 1, 0.01 + 2 * tail, *(tail * 0.9 ** np.arange(10))])
    shape = {"small": (30, 20), "wide": (60, 300)}.get(form, (300, 60))
    matrix = planted(values, *shape, complex if form == "complex" else float)
    forms = {"blocks": np.array_split(matrix, 7), "sparse": scipy.sparse.csr_array(matrix)}
    small = el.compress(forms.get(form, matrix), 3)
    bounds = [np.linalg.norm(values[k:]) / np.linalg.norm(values) for k in (1, 2, 3)]
    assert_allclose(small.errors, bounds, rtol=1e-6, atol=2e-16)
    assert_allclose(actual_error(matrix, small), bounds[-1], rtol=1e-6, atol=2e-16)


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 1), (float, 1e200), (float, 1e-200)])
def test_small_errors_in_any_type_and_units(dtype, scale):
    matrix = planted(np.array([1, 0.5, 1e-4, 1e-4]), dtype=dtype) * scale
    assert_allclose(el.compress(matrix, 2).error, np.sqrt(2e-8 / 1.25), rtol=1e-3)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0.2, 0.9), st.floats(-12, -0.1))
def test_max_error_gives_the_lowest_rank_within_it(decay, exponent):
    values, limit = decay ** np.arange(40), 10**exponent
    matrix = planted(values, 60, 40)
    small = el.compress(matrix, max_error=limit)
    bounds = np.array([np.linalg.norm(values[k:]) for k in range(41)]) / np.linalg.norm(values)
    assert bounds[small.k] <= limit * 1.001
    assert bounds[small.k - 1] > limit * 0.999
    assert actual_error(matrix, small) <= limit * 1.001


def test_nothing_to_compress():
    small = el.compress(np.zeros((5, 3)), max_error=0.1)
    assert small.error == 0
    assert not small.reconstruct().any()


@pytest.mark.parametrize("library", [pd, pl])
def test_a_table_comes_back_as_itself(library, tmp_path):
    table = library.read_csv(ROOT / "examples/iris.csv")
    if library is pd:
        table.index = [f"flower {number // 2}" for number in range(150)]
    small = el.compress(table)
    back = small.reconstruct()
    assert type(back) is type(table)
    assert list(back.columns) == list(table.columns)
    assert back["Species"].equals(table["Species"])
    assert_allclose(back["Petal.Width"], table["Petal.Width"])
    small.save(tmp_path / "f.npz")
    assert (tmp_path / "f.npz").stat().st_size == small.nbytes


def test_saved_factors_can_be_cut_further(tmp_path):
    matrix = planted(0.5 ** np.arange(12), dtype=complex)
    el.compress(matrix, 8).save(tmp_path / "f.npz")
    small = el.load(tmp_path / "f.npz").truncate(max_error=0.1)
    assert small.k == 4
    assert_allclose(small.error, actual_error(matrix, small))
    with pytest.raises(el.InputError, match="compress the original again"):
        small.truncate(max_error=0.01)


def test_version_1_files_keep_opening(tmp_path):
    table = el.load(ROOT / "tests/data/factors-table-v1.npz")
    table.write(tmp_path / "t.csv")
    written = pd.read_csv(tmp_path / "t.csv", index_col="name")
    assert list(written.index) == ["x", "y", "z"]
    assert_allclose(written[["a", "b"]], [[1, 2], [2, 4], [3, 6]])
    picture = el.load(ROOT / "tests/data/factors-image-v1.npz").reconstruct()
    assert_array_equal(picture[..., 0], [[10, 20], [100, 200]])
    assert_array_equal(picture[..., 1], [[255, 0], [7, 255]])


@pytest.mark.parametrize(
    "change",
    [{"U": np.ones(3)}, {"s": np.array([np.nan])}, {"labels": np.ones(9, "u1")}, {"channels": 0}],
)
def test_damaged_factors_are_refused(change, tmp_path):
    with np.load(ROOT / "tests/data/factors-table-v1.npz") as saved:
        np.savez(tmp_path / "f.npz", **{**saved, **change})
    with pytest.raises(el.InputError, match="damaged"):
        el.load(tmp_path / "f.npz")


def test_figure_shows_the_ranks_and_the_original():
    matrix = planted(0.5 ** np.arange(12))
    panels = [a for a in el.compress(matrix, 8).plot(np.array_split(matrix, 3)).axes if a.images]
    assert [a.get_title().split(":")[0] for a in panels] == [
        *(f"Rank {k}" for k in (1, 2, 3, 5, 8)),
        "Original",
    ]
    assert np.linalg.matrix_rank(panels[2].images[0].get_array()) == 3
    assert_array_equal(panels[-1].images[0].get_array(), matrix)


@pytest.mark.parametrize(("name", "factor"), [("error", 1e300), ("energy", -1), ("U", 1e300)])
def test_impossible_numbers_in_saved_factors(tmp_path, name, factor):
    el.compress([[4, 0], [0, 3], [0, 0]], 1).save(path := tmp_path / "factors.npz")
    with np.load(path) as saved:
        entries = dict(saved)
    np.savez(path, **entries | {name: entries[name] * factor})
    with pytest.raises(el.InputError, match="damaged"):
        el.load(path)


def test_a_dropped_transparent_level_is_noticed(tmp_path, capsys):
    Image.fromarray(np.eye(4, dtype=np.uint16)).save(path := tmp_path / "a.png", transparency=0)
    el.compress(path, 1)
    assert "transparent level" in capsys.readouterr().err
