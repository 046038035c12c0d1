"""The benchmark's logic at tiny sizes. Nothing here depends on how fast anything runs."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse

from benchmarks import cli, contenders, datasets, storage, sweep, tables, truth
from benchmarks.job import Job
from benchmarks.machine import Floor, Machine
from benchmarks.race import Race, Rules
from benchmarks.results import Comparison, Report, Result
from benchmarks.worker import Stopwatch, Worker
from benchmarks.workloads import MATRICES, WORKLOADS

MACHINE = Machine("a processor", "a BLAS", "versions", 1e10, 2e11, 1e11)
OURS = Result("eigenlens", True, seconds=1.0, error=1e-12, memory=5_000_000, keeps_promise=True)
PEERS = [
    Result("fbpca", False, seconds=0.5, error=0.02),
    Result("propack", False, seconds=3.0, error=1e-9),
    Result("sklearn", False, seconds=4.0, error=1e-9),
    Result("arpack", False, note="over 7.0 s"),
]


def lapack_values(matrix, k, centre, scale=False):
    dense = matrix.toarray() if sparse.issparse(matrix) else matrix
    dense = dense - dense.mean(axis=0) if centre else dense
    dense = dense / dense.std(axis=0, ddof=1) if scale else dense
    return np.linalg.svd(dense, compute_uv=False)[:k]


def job_for(folder, matrix, k, **options):
    return Job.for_file(storage.stored_matrix(folder, "input", lambda: matrix), k, **options)


@pytest.mark.parametrize("shape", [(60, 12), (12, 60)])
@pytest.mark.parametrize("decay", [0, 5])
@pytest.mark.parametrize(("centre", "scale"), [(False, False), (True, False), (True, True)])
def test_truth_agrees_with_lapack(shape, decay, centre, scale):
    matrix = datasets.planted(*shape, decay)
    values = truth.true_singular_values(matrix, 11, centre, scale)
    np.testing.assert_allclose(values, lapack_values(matrix, 11, centre, scale), rtol=1e-10)


def test_truth_of_a_matrix_kept_sparse_agrees_with_lapack(monkeypatch):
    monkeypatch.setattr(truth, "MOST_ENTRIES_TO_DENSIFY", 0)
    matrix = datasets.word_counts(80, 40, 5)
    values = truth.true_singular_values(matrix, 4, centre=True)
    np.testing.assert_allclose(values, lapack_values(matrix, 4, centre=True), rtol=1e-12)


def test_the_overall_figure_is_a_geometric_mean():
    lead, lag = (replace(OURS, seconds=seconds) for seconds in (3 / 8, 6))
    comparisons = [Comparison("a job", "", [ours, *PEERS]) for ours in (lead, lag)]
    assert tables.overall(comparisons) == (
        "Through the function: 2.00x over 2 jobs, from 0.50x to 8.00x; behind in 1"
    )


def test_error_is_that_of_the_worst_variance():
    exact = np.array([10.0, 1.0])
    assert truth.variance_error(np.array([10.0, 1.1]), exact) == pytest.approx(0.21)
    assert truth.variance_error(np.array([10.0]), exact) == np.inf
    assert truth.variance_error(np.array([10.0, np.nan]), exact) == np.inf


def test_promise_depends_on_the_precision_of_the_input():
    exact = np.array([10.0, 1.0])
    kept = {
        dtype: truth.keeps_promise(exact * (1 + 1e-7), exact, dtype, 100)
        for dtype in ("float32", "float64", "uint8")
    }
    assert kept == {"float32": True, "float64": False, "uint8": False}


def test_cells_have_the_density_asked_for():
    assert datasets.cell_counts(1000, 200, density=0.09).nnz == pytest.approx(18_000, rel=0.1)


@pytest.mark.parametrize(
    "cell",
    [
        sweep.Cell("pca", 60, 12, 3, scale=True, transform=True),
        sweep.Cell("pca", 12, 60, None, "float32", "F"),
        sweep.Cell("pca", 60, 12, 3, "complex128"),
        sweep.Cell("pca", 60, 40, 3, layout="csr"),
        sweep.Cell("svd", 60, 12, 3, "uint8"),
    ],
    ids=lambda cell: cell.label,
)
def test_exact_peers_are_given_the_same_problem_as_the_truth(tmp_path, cell):
    matrix = cell.build()
    job = job_for(tmp_path, matrix, cell.k, task=cell.task, scale=cell.scale)
    job = replace(job, transform=cell.transform)
    exact = truth.true_singular_values(matrix, job.count, job.centre, job.scale)
    errors = {}
    for name, peer in contenders.contenders_for(job).items():
        is_light = peer.library in ("numpy", "scipy", "sklearn") and find_spec(peer.library)
        if is_light and not peer.approximate:
            stopwatch = Stopwatch()
            stopwatch.prepare(name, job)
            errors[name] = truth.variance_error(stopwatch.run_once().answer.singular_values, exact)
    assert len(errors) >= 2
    assert max(errors.values()) < truth.ACCURATE, errors


def test_race_measures_a_peer_and_reports_one_that_fails(tmp_path):
    matrix = datasets.planted(50, 6)
    job = job_for(tmp_path, matrix, 2)
    exact = lapack_values(matrix, 2, centre=True)
    rules = Rules(budget_seconds=0, fresh_processes=False)
    with Race(MACHINE, rules, only={"numpy-gram"}) as race:
        (failed,) = race.run(replace(job, path=str(tmp_path / "absent.npy")), exact)
        (measured,) = race.run(job, exact)
    assert failed.seconds is None
    assert "FileNotFoundError" in failed.note
    assert measured.seconds > 0
    assert measured.error < 1e-12


def test_worker_that_overruns_is_stopped():
    with pytest.raises(TimeoutError):
        Worker().call("run_once", limit=0)


def test_peer_that_would_not_fit_in_memory_is_skipped():
    job = Job("unread.npz", 10**7, 10**7, "float64", nonzeros=10**7, stored_bytes=10**8, k=2)
    with Race(MACHINE, Rules(), only={"numpy-gram"}) as race:
        (result,) = race.run(job, np.ones(2))
    assert "memory" in result.note


def test_ratio_is_against_the_fastest_accurate_peer_or_the_named_rival():
    estimator = replace(OURS, contender="eigenlens-estimator", seconds=0.9)
    comparison = Comparison("name", "input", [estimator, OURS, *PEERS])
    assert comparison.ratio == 3
    assert replace(comparison, rival="sklearn").ratio == 4
    assert replace(comparison, results=[replace(OURS, error=0.1), *PEERS]).ratio is None


@pytest.mark.parametrize(
    ("ours", "lost"),
    [
        (OURS, False),
        (replace(OURS, seconds=3.5), True),
        (replace(OURS, keeps_promise=False), True),
        (Result("eigenlens", True, note="failed"), True),
    ],
)
def test_sweep_cell_is_lost_if_slower_wrong_or_failed(ours, lost):
    assert sweep.is_lost(Comparison("name", "input", [ours, *PEERS])) == lost


def test_sweep_is_repeatable_and_covers_every_kind_of_input():
    cells = sweep.draw_cells(0)
    assert cells == sweep.draw_cells(0) != sweep.draw_cells(1)
    words = {word for cell in cells for word in cell.label.split()}
    expected = "pca svd k=1 k=all uint8 float32 complex128 F pandas polars csr csc flat fast scale"
    assert words >= set(expected.split())


def test_floor_is_the_slower_of_reading_and_computing():
    job = Job("unread.npy", 10**6, 1000, "float64", None, stored_bytes=8 * 10**9, k=2)
    assert MACHINE.floor(job).seconds == pytest.approx(10)
    assert MACHINE.floor(replace(job, columns=10)).seconds == pytest.approx(0.8)
    assert MACHINE.floor(job, passes=5).seconds == pytest.approx(4)


def test_workload_is_built_once(tmp_path, monkeypatch):
    monkeypatch.setenv(storage.CACHE_VARIABLE, str(tmp_path))
    squares = WORKLOADS["small"].truth() ** 2
    np.testing.assert_allclose(squares, [630.008014, 36.1579414])
    monkeypatch.setitem(MATRICES, "iris", lambda: pytest.fail("built a second time"))
    assert WORKLOADS["small"].load().shape == (150, 4)


def test_saved_run_is_rendered_without_running(tmp_path, capsys):
    comparison = Comparison("table", "input", [OURS, *PEERS], 2.5, floor=Floor(0.25, "formula"))
    report, path = Report(MACHINE, [comparison]), tmp_path / "run.json"
    report.save(path)
    assert Report.load(path) == report
    cli.main(["render", str(path), "--markdown"])
    row = "| table | input | 1 s | 1e-12 | 5 MB | propack | 3 s | 1e-09 | **3.00x** | 2.5x | 25% |"
    assert row in capsys.readouterr().out
