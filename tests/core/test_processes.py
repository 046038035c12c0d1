"""Threads, forks, start-up, the kernel cache and other processors."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (It loads a second BLAS, which the thread limit must reach.)
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits
from truth import noise

import eigenlens as el
from eigenlens import progress
from eigenlens.core.blocks.results import Cross
from eigenlens.core.machine import threads
from eigenlens.core.solvers import plan
from eigenlens.core.solvers.costs import Job
from eigenlens.core.solvers.protocol import Storage

ONE_KERNEL = (
    "import scipy.sparse as sp\n"
    "from eigenlens.tables.opening import open_source\n"
    "assert open_source(sp.eye_array(60_000).tocsr()).rows == 60_000\n"
)


@pytest.fixture(autouse=True)
def own_threads():
    """In place of the suite's stand-in, BLAS really has several threads here."""
    with threadpool_limits(2):
        OpenBLASController.clear_controlling_thread()  # Or no other thread could set a limit.
        yield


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


def test_no_call_changes_the_thread_limits_even_while_it_runs():
    def limits():
        return [library["num_threads"] for library in threadpool_info()]

    def limited():
        with threadpool_limits(1):
            return set(limits())

    inputs, seen = large_inputs(), []
    components(inputs[-1])  # It may load another library.
    with progress.listen(lambda *_: seen.append(limits())):
        components(inputs[0]), components(inputs[-1])
    assert seen
    assert all(each == limits() for each in seen)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {1}


@pytest.mark.parametrize(
    ("variable", "text"), [("OMP_NUM_THREADS", "3,2"), ("VECLIB_MAXIMUM_THREADS", "3")]
)
def test_a_blas_that_tells_no_thread_count_leaves_it_to_the_variables(variable, text, monkeypatch):
    monkeypatch.setattr(threads, "_blas_libraries", list)
    monkeypatch.setenv(variable, text)
    assert threads.cores() == 3


def test_a_worker_lowers_only_its_own_mkl_limit(monkeypatch):
    calls = []
    mkl = SimpleNamespace(
        MKL_Set_Num_Threads_Local=lambda count: calls.append((threading.current_thread(), count))
    )
    monkeypatch.setattr(
        threads, "_blas_libraries", lambda: [SimpleNamespace(dynlib=mkl, num_threads=5)]
    )
    assert list(threads.run_in_order(abs, range(-9, 0))) == list(range(9, 0, -1))
    assert calls
    assert all(thread is not threading.current_thread() and count == 1 for thread, count in calls)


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
    assert threads.cores() > 1
    with threadpool_limits(1):
        assert threads.cores() == 1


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


def copy_of_the_package(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(el.__file__).parent, folder / "eigenlens", ignore=ignored)


def test_kernels_are_compiled_once_and_again_when_any_of_their_sources_changes(tmp_path):
    tile = copy_of_the_package(tmp_path) / "core" / "kernels" / "tile.py"

    def announcements():
        return run_python("-c", ONE_KERNEL, PYTHONPATH=str(tmp_path)).stderr.count("compiling")

    assert [announcements(), announcements()] == [1, 0]
    tile.write_text(tile.read_text() + "# An upgrade, to a file that defines no kernel itself.\n")
    assert announcements() == 1


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    # Permissions do not stop root, but a file in place of each cache folder does.
    (blocked := copy_of_the_package(tmp_path) / "core" / "kernels" / "__pycache__").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert (
        "NUMBA_CACHE_DIR" in run_python("-c", ONE_KERNEL, PYTHONPATH=str(tmp_path), **homes).stderr
    )


@pytest.mark.slow
@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="this is the run that it starts")
def test_kernels_on_a_generic_processor():
    tests = Path(__file__).with_name("test_kernels.py")
    run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", str(tests), NUMBA_CPU_NAME="generic")
