"""Every kind of block and source behaves alike in a pass over rows."""

import os
import subprocess
import sys
from dataclasses import dataclass

import array_api_strict as xp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from truth import noise

import eigenlens as el
from eigenlens.core.blocks.kinds import PackedRows
from eigenlens.core.machine import memory
from eigenlens.core.machine.devices import to_host
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.tables.opening import open_source


@dataclass
class Halves(PackedRows):
    """A new kind of block, which gives no more than it must."""

    left: np.ndarray
    right: np.ndarray
    dtype = np.dtype(float)

    @property
    def shape(self):
        return len(self.left), self.left.shape[1] + self.right.shape[1]

    def __getitem__(self, rows):
        return Halves(self.left[rows], self.right[rows])

    def toarray(self):
        return np.hstack([self.left, self.right])


KINDS = {
    "dense": np.asarray,
    "sparse": sp.csr_array,
    "table": lambda x: pd.DataFrame(x).astype({0: "f4"}),
    "blocks": lambda x: np.array_split(x, 3),
    "dask": lambda x: da.from_array(x, (7000, -1)),
    "device": lambda x: xp.asarray(x, device=xp.Device("device1")),
    "new": lambda x: MemorySource(Halves(x[:, :2], x[:, 2:])),
}
X = (noise(0, 20_000, 5) * 8).round()


@pytest.mark.parametrize("kind", KINDS)
def test_passes_over_rows(kind):
    source, shift, factor = open_source(KINDS[kind](X)), np.arange(5.0), np.arange(1.0, 6)
    expected = (X - shift) * factor
    work = RowPass(lambda cells, first: cells - expected[first:][: len(cells)], "", shift, factor)
    assert_array_equal(np.concatenate(source.scan(work)), np.zeros_like(X))
    work = work._replace(function=lambda cells, _: cells[:, :2])
    assert_array_equal(to_host(source.map_rows(work, 2, X.dtype)), expected[:, :2])
    work = work._replace(function=lambda cells, _: np.ravel(cells.sum(0)), keeps_sparse=True)
    assert_array_equal(source.reduce_rows(work, np.add), expected.sum(0))
    for numbers in (np.array([3, 6999, 7000, 19_999]), np.array([5]), np.zeros(0, int)):
        assert_array_equal(source.take(numbers, shift), X[numbers] - shift)


@pytest.mark.parametrize("kind", KINDS)
def test_a_pass_names_an_infinity_and_lets_nan_through(kind):
    x = X.copy()
    x[5, 1], x[15_000, 3] = np.nan, np.inf
    column = "'3'" if kind == "table" else "3"
    with pytest.raises(el.InputError, match=f"row 15000, column {column} .* infinite"):
        open_source(KINDS[kind](x)).scan(RowPass(lambda cells, _: 0, ""))


@pytest.mark.parametrize("shape", [(300, 5), (4, 30)])
def test_a_new_kind_of_block_needs_nothing_else(shape):
    x = noise(0, *shape)
    model, expected = el.pca(KINDS["new"](x), 2), el.pca(x, 2)
    assert_allclose(model.transform(KINDS["new"](x)), expected.transform(x), atol=1e-9)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array, sp.coo_array, sp.dia_array])
@pytest.mark.parametrize("dtype", ["f2", ">f2", ">f4", ">f8", ">i4", "longdouble"])
def test_sparse_cells_of_any_type(layout, dtype):
    x = X[:60]
    matrix = layout(x)
    matrix.data = matrix.data.astype(dtype)
    assert_allclose(el.svd(matrix, 2).s, np.linalg.svdvals(x)[:2], rtol=1e-5)
    assert matrix.dtype == dtype


@pytest.mark.parametrize(
    ("membership", "limited", "file"),
    [
        ("0::/slurm/job_7/step_0", "slurm/job_7", "memory.max"),
        ("5:cpu:/\n4:memory:/slurm/job_7/step_0", "memory/slurm/job_7", "memory.limit_in_bytes"),
        ("4:memory:/docker/unmounted", "memory", "memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_an_enclosing_control_group(tmp_path, monkeypatch, membership, limited, file):
    psutil = pytest.importorskip("psutil")
    if not psutil.LINUX:
        pytest.skip("control groups are Linux's")
    (tmp_path / "self").write_text(membership)
    (tmp_path / limited / "step_0").mkdir(parents=True)
    (tmp_path / limited / "step_0" / file).write_text("max\n")
    (tmp_path / limited / file).write_text("max\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "self")
    assert memory.available() > 1000
    (tmp_path / limited / file).write_text("1000\n")
    assert memory.available() == 0


def test_large_jobs_run_without_the_compiler():
    script = (
        "import numpy as np, scipy.sparse as sp, eigenlens as el\n"
        "rng = np.random.default_rng(0)\n"
        "stack, x = rng.normal(size=(200_000, 2, 2)), rng.normal(size=(100_000, 8))\n"
        "assert np.allclose(el.det(stack), np.linalg.det(stack))\n"
        "assert np.allclose(el.svd(stack).s[:9], np.linalg.svdvals(stack[:9]))\n"
        "assert np.allclose(el.svd(sp.csr_array(x), 2).s, np.linalg.svdvals(x)[:2])\n"
        "assert np.allclose(el.pca(x).variances[::-1], np.linalg.eigvalsh(np.cov(x.T)))\n"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
