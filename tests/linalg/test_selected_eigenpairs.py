"""A few eigenpairs of large Hermitian matrices, against spectra that are known in closed form."""

import array_api_strict as xp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from truth import noise

import eigenlens as el
from eigenlens.core.machine import memory
from eigenlens.core.machine.devices import to_host

MERITS = {"largest": np.positive, "smallest": np.negative, "magnitude": np.abs}
WHICH = pytest.mark.parametrize("which", MERITS)


def check(a, spectrum, k, given=None, solver=None, **options):
    """The promise, with nothing better left out and an error that does not flatter."""
    result = el.eig(a if given is None else given, k, **options)
    values, vectors = (each.astype(np.result_type(each, float)) for each in result)
    order, norm, single = len(spectrum), abs(spectrum).max(), result.values.dtype == np.float32
    floor = max(1e-14, 4e-16 * order**0.5 * np.log(order)) * norm
    value, residual, slack = (1e-5, 3.5e-4, 1e-5 * norm) if single else (1e-10, 1.5e-8, 10 * floor)
    near = options.get("near")
    merit = MERITS[options.get("which", "largest")] if near is None else lambda x: -abs(x - near)
    errors = abs(merit(values) - np.sort(merit(spectrum))[::-1][:k])
    assert (errors <= value * abs(values) + floor).all()
    assert (errors <= result.accuracy.error * abs(values) + floor).all()
    rest = np.linalg.norm((a @ vectors - vectors * values) / (norm or 1), axis=0) * norm
    assert (rest <= residual * abs(values) + slack).all()
    assert_allclose(vectors.conj().T @ vectors, np.eye(k), atol=1e-6 if single else 1e-12)
    assert solver in (None, result.accuracy.solver)
    return result


def path(n):
    """The Laplacian of a path graph, and its eigenvalues."""
    degrees = np.r_[1, np.full(n - 2, 2.0), 1]
    matrix = sp.diags_array([-1.0, degrees, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    return matrix.tocsr(), 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2


def ring(n):
    """The adjacency matrix of a cycle, nearly all of whose eigenvalues are double."""
    step = sp.eye_array(n, k=1) + sp.eye_array(n, k=1 - n)
    return (step + step.T).tocsr(), 2 * np.cos(2 * np.pi * np.arange(n) / n)


def grid(*sides):
    matrix, spectrum = path(sides[0])
    for other, values in map(path, sides[1:]):
        matrix, spectrum = sp.kronsum(matrix, other).tocsr(), np.add.outer(spectrum, values).ravel()
    return matrix, spectrum


def disjoint(parts):
    matrices, spectra = zip(*parts, strict=True)
    matrix = sp.block_diag(matrices, "csr")
    places = np.random.default_rng(0).permutation(matrix.shape[0])
    return matrix[places][:, places], np.concatenate(spectra)


def planted(spectrum, imaginary=0):
    """A dense matrix: the diagonal one, between two Householder reflectors."""
    matrix = np.diag(spectrum)
    for seed in (0, 1):
        axis = noise(seed, len(spectrum)) + imaginary * noise(seed + 2, len(spectrum))
        axis /= np.linalg.norm(axis)
        matrix = matrix - 2 * np.outer(axis, axis.conj() @ matrix)
        matrix = matrix - 2 * np.outer(matrix @ axis, axis.conj())
    return (matrix + matrix.conj().T) / 2, np.asarray(spectrum)


INDEFINITE = np.arange(1, 1201.0) ** -1 * (-1) ** np.arange(1, 1201)


@WHICH
@pytest.mark.parametrize("sides", [(50, 50), (14, 14, 14)])
def test_grids_whose_values_repeat(sides, which):
    check(*grid(*sides), 12, which=which, solver="chebyshev")


@WHICH
def test_a_ring(which):
    check(*ring(3000), 7, which=which)


@pytest.mark.parametrize("which", ["smallest", "magnitude"])
def test_a_long_path_is_factored(which):
    check(*path(10_000), 6, which=which, solver="shift-invert")


def test_a_crowded_end_that_gershgorin_misses():
    matrix, spectrum = ring(10_000)
    squared = 3 * matrix - matrix @ matrix  # Its top is at 2.25, and its discs reach 6.
    check(squared, 3 * spectrum - spectrum**2, 3, solver="shift-invert")


@pytest.mark.parametrize(("parts", "k"), [(3, 8), (11, 15), (40, 10)])
@pytest.mark.parametrize("near", [None, -1e-3])
def test_a_graph_has_a_zero_for_each_component(parts, k, near):
    matrix, spectrum = disjoint(grid(5 + part % 7, 400 // parts + part) for part in range(parts))
    options = {"which": "smallest"} if near is None else {"near": near}
    values, _ = check(matrix, spectrum, k, **options)
    assert np.count_nonzero(values < 1e-10) == min(parts, k)


def test_far_more_copies_than_are_wanted():
    matrix, spectrum = disjoint(path(2 + part % 60) for part in range(200))
    assert check(matrix, spectrum, 7, which="smallest").accuracy.passes < 10_000


def test_identical_components():
    check(*disjoint([ring(301)] * 9), 20)


@pytest.mark.parametrize(("dtype", "lead"), [("f4", 1e-4), ("f8", 1e-9)])
def test_a_value_just_above_many_equal_ones(dtype, lead):
    spectrum = np.r_[1 + lead, np.ones(4999), np.linspace(0.9, 0.1, 5000)].astype(dtype)
    check(sp.diags_array(spectrum).tocsr(), spectrum.astype(float), 4)


def test_a_crowded_end_far_from_zero():
    spectrum = 1e3 + np.cos(np.pi * np.arange(4000) / 4000)
    assert check(sp.diags_array(spectrum), spectrum, 1).accuracy.solver != "lapack"


def test_a_crowded_end_is_not_beaten_by_a_clear_one():
    spectrum = np.r_[3, 2, 1, np.linspace(-1.001, 0.2, 3000)]
    check(sp.diags_array(spectrum), spectrum, 3, which="magnitude")


@WHICH
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_dense_indefinite_matrices(which, imaginary):
    check(*planted(INDEFINITE, imaginary), 6, which=which, solver="lanczos")


def test_dense_layouts():
    matrix, spectrum = planted(INDEFINITE[:1111])
    check(matrix, spectrum, 3, np.asfortranarray(matrix), solver="lanczos")
    check(matrix[::-1, ::-1], spectrum, 3, solver="lanczos")
    narrow = matrix.astype("f4")
    check(narrow, np.linalg.eigvalsh(narrow.astype(float)), 3, solver="lanczos")


def test_a_dense_crowded_end_goes_to_lapack():
    check(*planted(abs(INDEFINITE[:900])), 3, which="smallest", solver="lapack")


@pytest.mark.parametrize("spectrum", [np.zeros(3000), np.ones(3000), np.r_[5, 2, np.zeros(2998)]])
def test_an_invariant_subspace_is_met_at_once(spectrum):
    check(sp.diags_array(spectrum), spectrum, 10)


@pytest.mark.parametrize("near", [0, 2.0001, 3.1, 100])
def test_values_near_a_number(near):
    check(*grid(45, 46), 8, near=near, solver="shift-invert")


def test_near_a_repeated_value_to_within_rounding():
    matrix, spectrum = grid(45, 45)
    check(matrix, spectrum, 7, near=spectrum[500], solver="shift-invert")


def test_near_in_dense_and_complex_matrices_and_operators():
    matrix, spectrum = planted(INDEFINITE, 1j)
    check(matrix, spectrum, 4, near=0.01, solver="shift-invert")
    matrix, spectrum = grid(30, 40)
    turn = sp.diags_array(np.exp(1j * noise(0, 1200)))
    check(turn @ matrix @ turn.conj(), spectrum, 4, near=1.1, solver="shift-invert")
    check(matrix, spectrum, 4, aslinearoperator(matrix), near=1.1)


@WHICH
def test_an_operator_with_only_a_matvec(which):
    matrix, spectrum = grid(40, 60)
    operator = LinearOperator(matrix.shape, lambda x: matrix @ x, dtype=float)
    assert check(matrix, spectrum, 5, operator, which=which).accuracy.solver != "lapack"


def test_an_operator_in_single_precision():
    matrix, spectrum = planted(INDEFINITE)
    narrow = matrix.astype("f4")

    def multiply(x):
        assert x.dtype == np.float32
        return narrow @ x

    result = el.eig(LinearOperator(matrix.shape, multiply, dtype="f4"), 5, which="magnitude")
    assert result.vectors.dtype == np.float32
    assert abs(result.values / spectrum[:5] - 1).max() <= result.accuracy.error < 1e-4


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_any_units(scale):
    matrix, spectrum = grid(40, 41)
    check(matrix * scale, spectrum * scale, 3)
    check(matrix * scale, spectrum * scale, 3, near=1.01 * scale)


@pytest.mark.parametrize("dtype", ["f4", "i1"])
@pytest.mark.parametrize("which", ["largest", "smallest"])
def test_other_cells(dtype, which):
    matrix, spectrum = grid(40, 70)
    check(matrix, spectrum, 6, matrix.astype(dtype).tocsc(), which=which)


@WHICH
@pytest.mark.parametrize(("order", "k"), [(1, 1), (6, 6), (40, 3)])
def test_small_matrices(order, k, which):
    check(*planted(INDEFINITE[:order]), k, which=which, solver="lapack")


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_rounding_may_break_the_symmetry(layout):
    matrix, spectrum = planted(INDEFINITE[:50])
    skew = 1e-12 * noise(0, 50, 50) / 50
    check(matrix, spectrum, 50, layout(matrix + skew - skew.T))


def test_results_follow_the_input():
    matrix, _ = planted(INDEFINITE)
    _, vectors = result = el.eig(matrix, 3)
    assert (vectors.max(axis=0) == abs(vectors).max(axis=0)).all()
    assert_array_equal(el.eig(matrix, 3).vectors, vectors)
    assert repr(result).startswith("SelectedEigenpairs(3 of 1200, values=[0.5 ")
    array = xp.asarray(matrix, device=xp.Device("device1"))
    for theirs, ours in zip(el.eig(array, 3), result, strict=True):
        assert theirs.device == array.device
        assert_allclose(to_host(theirs), ours, atol=1e-8)
    table = pd.DataFrame([[2, 1], [1, 2]], ["a", "b"], ["a", "b"])
    assert el.eig(table, 1).vectors.index.tolist() == ["a", "b"]


def test_unsorted_indices_are_left_as_they_are():
    matrix, spectrum = disjoint([grid(30, 31), grid(29, 33)])
    given = sp.csr_array((matrix.data.astype("f4"), matrix.indices, matrix.indptr))
    assert not given.has_sorted_indices
    given.data.flags.writeable = given.indices.flags.writeable = False
    check(matrix, spectrum, 3, given, solver="chebyshev")
    check(matrix, spectrum, 3, given, near=1.01)


def test_a_looser_tolerance_saves_passes():
    matrix, _ = planted(INDEFINITE)
    assert el.eig(matrix, 5, tol=1e-2).accuracy.passes < el.eig(matrix, 5).accuracy.passes


def with_cell(matrix, value):
    matrix = matrix.tolil()
    matrix[3, 7] = value
    return matrix.tocsr()


PATH = path(6000)[0]


@pytest.mark.parametrize(
    ("matrix", "options", "cause"),
    [
        (with_cell(PATH, 1e-3), {}, "symmetric or Hermitian"),
        ([[1, 2], [3, 4]], {}, "symmetric or Hermitian"),
        ([[1, 1j], [1j, 1]], {}, "symmetric or Hermitian"),
        (aslinearoperator(with_cell(PATH, 1)), {}, "not Hermitian"),
        (with_cell(PATH, np.nan), {}, "row 3, column 7 .* missing"),
        ([[1, 0], [0, np.inf]], {}, "row 1, column 1 .* infinite"),
        (aslinearoperator(with_cell(PATH, np.nan)), {}, "returned NaN"),
        (LinearOperator((5, 5), lambda x: 1j * x, dtype=float), {}, "returned complex"),
        (np.full((9, 9), 1e308), {}, "too large"),
        (PATH, {"near": 0}, "near=0 is itself an eigenvalue.* singular"),
        (aslinearoperator(PATH), {"near": 1}, "needs LU factors"),
        (aslinearoperator(PATH), {"k": None}, "with k"),
        (np.ones((2, 3)), {}, "square"),
        (np.ones((2, 3, 3)), {}, "stack"),
        *((PATH, {"k": k}, "from 1 to 6,000") for k in (0, 6001, 0.5, 2.0, True, "auto")),
        (PATH, {"which": "LM"}, "'magnitude'"),
        (PATH, {"near": np.nan}, "finite real"),
        (PATH, {"near": 1, "which": "smallest"}, "one of them"),
        (np.eye(2), {"k": None, "near": 1}, "pass k"),
    ],
)
def test_bad_input(matrix, options, cause):
    with pytest.raises(el.InputError, match=cause):
        el.eig(matrix, **{"k": 1} | options)


def test_what_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1e8)
    links = sp.random_array((20_000, 20_000), density=2e-4, rng=0)
    with pytest.raises(el.TooLargeError, match="LU factorisation"):
        el.eig(links + links.T, 2, near=0.5)
    with pytest.raises(el.TooLargeError, match="basis"):
        el.eig(links + links.T, 500)


def test_results_are_indexed_as_those_of_numpy_are():
    A = np.diag([3.0, 2.0, 1.0])
    for result in (el.eig(A), el.eig(A, 2), el.split_outliers(A)):
        first, second = result
        assert result[0] is first
        assert result[1] is second
