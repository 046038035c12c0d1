"""Threads for a suite that runs one process on each core."""

import os
from types import SimpleNamespace

import pytest

# BLAS's threads spin while they wait, which starves the other workers. OpenBLAS, MKL and PyTorch
# read this as they load, so it comes before any of them is imported.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def own_threads(monkeypatch):
    """eigenlens takes its thread count from BLAS. Tell it two, so that its parallel paths run."""
    blas = SimpleNamespace(num_threads=2, dynlib=None)
    monkeypatch.setattr("eigenlens.core.machine.threads._blas_libraries", lambda: [blas])
