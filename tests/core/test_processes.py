"""Threads, forks, start-up, the kernel cache and other processors."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits
from truth import noise

import eigenlens as el
from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers import plan
from eigenlens.core.solvers.costs import Job
from eigenlens.core.solvers.protocol import Storage

LARGE_FIT = (
    "import numpy as np, eigenlens as el\n"
    "x = np.random.default_rng(0).standard_normal((100_000, 8))\n"
    "assert np.allclose(el.pca(x).variances[::-1], np.linalg.eigvalsh(np.cov(x.T)))\n"
)


def run_python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def large_inputs():
    sparse = sp.random(20_000, 3000, density=0.002, format="csr", rng=np.random.default_rng(0))
    return [noise(0, 100_000, 30), noise(1, 30_000, 96).astype("f4"), noise(2, 50, 30_000), sparse]


def components(x):
    return el.pca(x, 3).components


def test_concurrent_calls_agree_and_restore_the_thread_limits():
    inputs = large_inputs()
    expected = [components(x) for x in inputs]
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(6) as pool:
        for found, wanted in zip(pool.map(components, inputs * 3), expected * 3, strict=True):
            assert_allclose(found, wanted, atol=1e-9)
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_the_same_input_gives_the_same_bits():
    for x in large_inputs():
        assert_array_equal(components(x), components(x))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_calls_work_after_a_fork():
    inputs = large_inputs()
    expected = [components(x) for x in inputs]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for found, wanted in zip(pool.map_async(components, inputs).get(60), expected, strict=True):
            assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.parametrize("cores", [1, 3, 16])
def test_any_number_of_cores_gives_the_same_answer(cores, monkeypatch):
    inputs = large_inputs()
    expected = [el.pca(x, 3).singular_values for x in inputs]
    monkeypatch.setattr("eigenlens.core.machine.threads.cores", lambda: cores)
    for x, wanted in zip(inputs, expected, strict=True):
        assert_allclose(el.pca(x, 3).singular_values, wanted, 1e-5 if x.dtype == "f4" else 1e-10)


def test_a_blas_limit_limits_the_workers():
    from eigenlens.core.machine.threads import cores

    with threadpool_limits(1):
        assert cores() == 1


@pytest.mark.parametrize("cores", [1, 2, 8, 64])
def test_the_plan_suits_the_shape_on_any_machine(cores):
    def first(long, short, count, stored=None, single=False, memory=1e12):
        storage = Storage(stored or long * short, 4 if single else 8, bool(stored), compiled=True)
        routes = plan.plan(Job(long, short, count, storage, single=single, cores=cores))
        return next(route for route in routes if route.memory <= memory)

    assert first(5_000_000, 20, 20).cross is Cross.EXACT
    assert first(2_000_000, 768, 64, single=True).cross is Cross.ROUNDED
    assert isinstance(first(40_000, 30_000, 10), plan.KrylovRoute)
    assert isinstance(first(250_000, 40_000, 50, stored=4_000_000), plan.KrylovRoute)
    assert first(1_000_000, 3000, 200, memory=4e8).memory <= 4e8


def test_a_small_fit_loads_no_heavy_library():
    run_python(
        "-c",
        "import sys, eigenlens as el\n"
        "x = [[i, i * i % 7, i % 5] for i in range(2000)]\n"
        "el.pca(x, 2).transform(x), el.svd(x)\n"
        "assert not {'numba', 'sklearn', 'scipy', 'polars', 'matplotlib'} & set(sys.modules)",
    )


def test_compiling_is_announced_once_and_cached(tmp_path):
    runs = [run_python("-c", LARGE_FIT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [run.stderr.count("compiling") for run in runs] == [1, 0]


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    package = tmp_path / "eigenlens"
    shutil.copytree(Path(el.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file in place of each cache folder does.
    (blocked := package / "core" / "kernels" / "__pycache__").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert (
        "NUMBA_CACHE_DIR" in run_python("-c", LARGE_FIT, PYTHONPATH=str(tmp_path), **homes).stderr
    )


@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="this is the run that it starts")
def test_kernels_on_a_generic_processor():
    tests = Path(__file__).with_name("test_kernels.py")
    run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", str(tests), NUMBA_CPU_NAME="generic")
