"""The promise holds, and `accuracy.error` never flatters, whatever the solver and the input."""

import os

import array_api_strict
import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from routes import SOLVERS, forced
from truth import assert_pca, assert_promise, assert_svd, is_single, noise, planted, standardised

import eigenlens as el
from eigenlens import progress
from eigenlens.core.machine.devices import to_host

SPECTRA = {
    "flat": lambda i: 1 - i / (10 * len(i)),
    "power": lambda i: (i + 1) ** -0.7,
    "geometric": lambda i: 0.6**i,
    "graded": lambda i: 10.0 ** (-13 * i / len(i)),
    "one huge": lambda i: np.where(i == 0, 1e7, 1 / (1 + i / 9)),
    "repeated": lambda i: 0.7 ** (i // 21),
    "nearly repeated": lambda i: 0.7 ** (i // 21) * (1 - 1e-9 * i),
    "one above equals": lambda i: np.where(
        i < len(i) / 2, 1 + 1e-4 * (i == 0), 0.9 - i / len(i) / 2
    ),
    "pairs": lambda i: np.cos(np.pi * ((i + 1) // 2) / (len(i) + 2)),
    "low rank": lambda i: np.where(i < 3, 3.0 - i, 0),
}
SHAPES = [
    (2, 3),
    (9, 1),
    (40, 7),
    (3001, 9),
    (1200, 61),
    (400, 190),
    (170, 170),
    (150, 520),
    (12, 900),
]
DTYPES = ["f8", "f8", "f4", "f4", "c16", "c8", "u1", "i8", "f2", ">f8"]
TWISTS = "none offset units magnitudes one-hot sparse constant outlier huge tiny".split()  # noqa: SIM905


def on_other_device(x):
    return array_api_strict.asarray(x, device=array_api_strict.Device("device1"))


SOURCES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
    "csr": sp.csr_array,
    "csc": sp.csc_matrix,
    "pandas": lambda x: pd.DataFrame({f"c{j}": x[:, j] for j in range(x.shape[1])}),
    "blocks": lambda x: np.split(x, [1, len(x) // 3 + 1]),
    "generator": lambda x: iter(np.array_split(x, 7)),
    "dask": lambda x: da.from_array(x, chunks=(len(x) // 2 + 1, x.shape[1] // 2 + 1)),
    "device": on_other_device,
}


def make_matrix(rng, shape, spectrum, dtype, twist):
    rows, columns = shape
    values = SPECTRA[spectrum](np.arange(min(rows - 1, columns), dtype=float))
    x = planted(rng.integers(1 << 30), rows, columns, values, dtype.kind == "c")
    x /= np.abs(x).max()
    if twist == "offset":
        x += rng.standard_normal(columns) * 30
    elif twist == "units":
        x *= 10.0 ** rng.uniform(-4, 4, columns)
    elif twist == "magnitudes":  # Each column's own, through the sizes at which squares underflow.
        exponents = rng.choice([0, 0, -3, -20, -40, -100, -158, -162, -200, -290], columns)
        x *= 10.0 ** (np.append(0, exponents[1:]) + rng.uniform(-1, 0, columns))
    elif twist == "one-hot":
        x = (rng.integers(columns, size=(rows, 1)) == np.arange(columns)) + 0 * x
    elif twist == "sparse":
        x *= rng.random(shape) < np.where(np.arange(columns) == 0, 1, 0.08)
    elif twist == "constant":
        x[:, ::3] = 0.1
    elif twist == "outlier":
        x[0] *= 1000
    elif twist in ("huge", "tiny") and dtype != np.float16 and dtype.kind in "fc":
        x *= 10.0 ** (
            (25 if is_single(np.empty(0, dtype)) else 200) * (1 if twist == "huge" else -1)
        )
    if dtype.kind in "iu":
        return (
            x / (np.abs(x).max() or 1) * (127 if dtype.itemsize == 1 else 1e9)
            + 127 * (dtype.kind == "u")
        ).astype(dtype)
    return x.astype(dtype)


def check_case(seed, solver):
    rng = np.random.default_rng(seed)

    def pick(options):
        return list(options)[rng.integers(len(options))]

    shape, spectrum, dtype = pick(SHAPES), pick(SPECTRA), np.dtype(pick(DTYPES))
    twist = pick(TWISTS)
    unusual = dtype == np.float16 or not dtype.isnative
    source = pick(["C", "F", "strided", "blocks"] if unusual else SOURCES)
    task = pick(["pca", "scaled", "weighted"] + ["svd"] * (source != "generator"))
    most = min(shape[0] - 1, shape[1])
    k = pick([None, 1, min(5, most), min(25, most)])
    print(shape, spectrum, dtype, twist, source, task, k)
    x = make_matrix(rng, shape, spectrum, dtype, twist)
    before, data = x.copy(), SOURCES[source](x)
    route = forced(solver, compiled=rng.random() < 0.75)
    with route as attempts, dask.config.set(scheduler="synchronous"):
        if task == "svd":
            result = el.svd(data, k)
            u, s, vh = map(to_host, result)
            assert_promise(standardised(x, False), s, vh, result.accuracy, is_single(x), u)
        else:
            weights = rng.lognormal(0, 2, len(x)) if task == "weighted" else None
            scale = task == "scaled" or (task == "weighted" and rng.random() < 0.3)
            result = el.pca(data, k, scale=scale, weights=weights)
            a, vh = standardised(x, True, scale, weights), to_host(result.components)
            assert_promise(a, result.singular_values, vh, result.accuracy, is_single(x))
    np.testing.assert_array_equal(x, before)
    attempts.assert_tried(solver)
    return result.accuracy


@settings(
    max_examples=int(os.environ.get("EIGENLENS_EXAMPLES", 500)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@example(4118794, "gram")  # A stream's batch that is graded down to float32's rounding.
@example(4622, "default")  # Its float32 Gram matrix overflows.
@example(8968, "default")  # So does that of one block among several.
@example(2908, "gram32")  # In these three, rounding hides an eigenvector's residual.
@example(4933, "gram16")
@example(5320, "default")
@given(st.integers(0, 2**32), st.sampled_from(SOLVERS))
def test_promise_holds(seed, solver):
    check_case(seed, solver)


@pytest.mark.parametrize("complex_", [False, True])
@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("smallest", [3e-4, 3e-6])
def test_the_long_vectors_serve_for_the_repair(smallest, copies, complex_):
    values = np.maximum((1 + np.arange(119) // copies) ** -6.0, smallest)
    x = planted(0, 120, 900, values * (1 - 1e-4 * (np.arange(119) // copies)), complex_)
    with forced("gram"):
        model, tall, wide = el.pca(x + 1e-3), el.svd(x[40:].T), el.svd(x[40:])
    assert_pca(x + 1e-3, model)
    assert_svd(x[40:].T, tall)
    assert_svd(x[40:], wide)
    assert (model.accuracy.solver, model.accuracy.passes) == ("gram, refined", 3)
    assert wide.accuracy.passes == 2


@pytest.mark.parametrize("k", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["f8", "f4", "c16"])
def test_a_few_long_vectors_are_orthonormal(k, dtype):
    x = planted(0, 30_011, 6, 10.0 ** -np.arange(6), dtype == "c16").astype(dtype)
    assert_svd(x, el.svd(x, k))


@pytest.mark.parametrize("solver", ["krylov32", "gram"])
@pytest.mark.parametrize("shape", [(3000, 200), (200, 3000)])
def test_values_beyond_the_rank_of_float32_cells_come_by_deflation(solver, shape):
    x = (planted(0, *shape, [6, 5, 4, 3, 2, 1]) + 0.01).astype("f4")
    with forced(solver):
        model = el.pca(x, 8)
    assert model.accuracy.solver.endswith("deflated")
    assert_pca(x, model)


def peaks(rows, width):
    """Two Gaussian peaks, whose tails pass through the sizes at which squares underflow."""
    rng, x = np.random.default_rng(0), np.arange(width)
    moving = np.exp(-((x - width / 5 - 0.3 * rng.normal(size=(rows, 1))) ** 2) / 2)
    fixed = np.exp(-((x - 0.3 * width) ** 2) / 2)
    return rng.random((rows, 1)) * moving + rng.random((rows, 1)) * fixed


@pytest.mark.parametrize("size", [1e-155, 1e-162, 1e-170, 1e-310])
def test_a_column_whose_squares_underflow_spoils_nothing(size):
    x = noise(0, 20_000, 10) @ noise(1, 10, 10)
    x[:, 3] *= size
    model = el.pca(x)
    assert_pca(x, model)
    if size > 1e-300:
        assert model.column_std[3] == pytest.approx(np.std(x[:, 3] / size, ddof=1) * size, 1e-12, 0)


def test_peaks_with_vanishing_tails_pass_every_door():
    assert_pca(x := peaks(12_000, 100), el.pca(x, 0.99))
    x = peaks(500, 60)
    largest = np.linalg.norm(x - x.mean(0), 2)
    for model in (
        el.pca(x, "auto"),
        el.analyze(x).model,
        el.monitor(x).model,
        el.pca(iter([x]), 3),
    ):
        assert model.singular_values[0] == pytest.approx(largest, 1e-10)


@pytest.mark.parametrize(
    ("dtype", "excess"), [("f4", 1e-4), ("f4", 1e-2), ("f8", 1e-9), ("f8", 1e-7)]
)
@pytest.mark.parametrize("k", [1, 3])
def test_a_value_just_above_many_equal_ones_is_found(dtype, excess, k):
    values = np.r_[1 + excess, np.ones(9_999), np.linspace(0.9, 0.1, 10_000)].astype(dtype)
    result = el.svd(sp.diags_array(np.random.default_rng(0).permutation(values)).tocsr(), k)
    errors = np.abs(result.s / values[:k] - 1)
    assert errors.max() <= min(result.accuracy.error, 1e-5 if dtype == "f4" else 1e-10)


def test_a_hopeless_iteration_stops_early(monkeypatch):
    ring = sp.diags_array([1.0] * 4, offsets=[1, -1, 19_999, -19_999], shape=(20_000, 20_000))
    monkeypatch.setattr("eigenlens.core.machine.memory.available", lambda: 1e9)
    steps = set()
    with (
        progress.listen(lambda step, _: steps.add(step)),
        pytest.raises(el.AccuracyError, match="close together"),
    ):
        el.svd(ring.tocsr(), 6)
    assert len(steps) < 600


def test_each_solver_really_runs():
    x = planted(0, 9000, 200, np.arange(1, 201) ** -0.5).astype(np.float32)
    for solver in SOLVERS[2:]:
        with forced(solver):
            model, result = el.pca(x, 5), el.svd(x, 5)
        assert model.accuracy.solver == result.accuracy.solver == solver
        assert_pca(x, model)
        assert_svd(x, result)
