"""`eigenlens pca --scheduler`, on a cluster of this machine."""

import socket
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenlens.cli import cluster
from eigenlens.io import batches
from eigenlens.io.text import reader

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def local():
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as local:
        yield local


@pytest.mark.parametrize(
    "line", ["x.csv --exclude c --weights w", "x.parquet --columns c,a", "x.npy", "iris.csv"]
)
def test_the_workers_give_the_local_answer(command, local, monkeypatch, line):
    monkeypatch.setattr(batches, "PART_BYTES", 2**16)
    monkeypatch.setattr(reader, "_SMALL_BYTES", 2**14)
    values = np.random.default_rng(0).random((4000, 4)) * [1, 2, 3, 4]
    table = pl.DataFrame(values, schema=["a", "b", "c", "w"]).with_columns(site=pl.lit("x"))
    table.write_csv("x.csv")
    table.write_parquet("x.parquet")
    np.save("x.npy", values)
    tasks_before = local.scheduler.n_tasks
    there = command.json(f"pca {line} --scale --scheduler {local.scheduler_address}")
    here = command.json(f"pca {line} --scale")
    assert local.scheduler.n_tasks > tasks_before
    assert (there["n_rows"], there["columns"]) == (here["n_rows"], here["columns"])
    assert_allclose(there["variances"], here["variances"], rtol=1e-10)


def test_a_full_analysis_runs_on_the_workers(command, local):
    line = "pca iris.csv --supplementary Sepal.Width --tables"
    there = command.json(f"{line} there.csv --scheduler {local.scheduler_address}")
    assert there["findings"] == command.json(f"{line} here.csv")["findings"]
    ours, theirs = (pl.read_csv(f"{where}-row_cos2.csv")["PC1"] for where in ("here", "there"))
    assert_allclose(theirs, ours, rtol=1e-9)


def test_a_stray_cell_that_a_worker_finds_is_named(command, local, monkeypatch):
    monkeypatch.setattr(batches, "PART_BYTES", 2**17)
    monkeypatch.setattr(batches, "BATCH_BYTES", 2**17)
    Path("x.csv").write_text("a,b\n" + "1.25,2.75\n3.5,1.125\n" * 30_000 + "1,<0.5\n")
    refusal = command.refusal(f"pca x.csv --scheduler {local.scheduler_address}")
    assert "line 60002, column 'b': '<0.5'" in refusal


def test_a_silent_address_is_named(command, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert address in command.refusal(f"pca iris.csv --scheduler {address}")


def test_a_missing_extra_says_how_to_install_it(command, local, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    refusal = command.refusal(f"pca iris.csv --scheduler {local.scheduler_address}")
    assert "pip install 'eigenlens[dask]'" in refusal
