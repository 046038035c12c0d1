"""The SVD and the symmetric eigenpairs of stacks keep the promise, by kernel and by LAPACK."""

import itertools
import subprocess
import sys

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from truth import assert_svd, noise

import eigenlens as el
from eigenlens.core.solvers import signs
from eigenlens.decomposition import stacks


@pytest.fixture(params=["jacobi", "lapack"])
def solver(request, monkeypatch):
    monkeypatch.setattr(stacks, "repays_kernels", lambda _: request.param == "jacobi")
    return request.param


def awkward(order, dtype, symmetric=False):
    """Graded, repeated, singular and zero matrices, plain and turned, at extreme magnitudes."""
    levels = [1, -1, 1 - 1e-9, 1e-5, 1e-12, 1e-170, 0]
    values = np.array(list(itertools.product(levels, repeat=order)))[:: 5 if order > 3 else 1]
    left, right = np.linalg.qr(noise(0, 2, len(values), order, order)).Q
    whole = np.rint(noise(1, 300, order, order))
    rough = noise(2, len(values), order, order)
    a = np.concatenate(
        [
            left * values[:, None] @ (left if symmetric else right).mT,
            np.eye(order) * values[:, None],
            rough * values[:, None],
            rough * values[:, :, None],
            whole,
        ]
    )
    a = (a + a.mT) / 2 if symmetric else a
    a /= np.maximum(np.abs(a).max(axis=(1, 2), keepdims=True), 1e-300)
    units = np.resize(
        [1, 2.0**100, 2.0**-100] if dtype == "f" else [1, 2.0**665, 2.0**-665], len(a)
    )
    stored = (a * units[:, None, None]).astype(dtype)
    return stored, stored / units[:, None, None], units[:, None]


def assert_orthonormal_and_signed(rows, dtype):
    identity = np.eye(rows.shape[-2])
    assert np.abs(rows @ rows.conj().mT - identity).max() < 16 * np.finfo(dtype).eps
    assert_allclose(signs.stack_phases(rows, dtype in "fF"), 1, atol=1e-6)


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("dtype", "fd")
def test_svd_of_awkward_matrices(solver, order, dtype):
    stored, a, units = awkward(order, dtype)
    result, exact = el.svd(stored), np.linalg.svd(a, compute_uv=False)
    left, values, right = result.U, result.s / units, result.Vh
    assert (result.accuracy.solver, left.dtype, result.s.dtype) == (
        solver,
        stored.dtype,
        stored.dtype,
    )
    errors, floor = np.abs(values - exact), 1e-14 * exact[:, :1]
    assert np.all(errors <= np.finfo(dtype).eps * exact + floor / 2)
    assert np.all((errors <= result.accuracy.error * exact)[exact > 2 * floor])
    assert np.all(np.diff(values) <= 0)
    promised = 1e-13 if solver == "lapack" else 0  # The kernel does much better than the promise.
    assert np.abs(left * values[:, None] @ right - a).max() < 32 * np.finfo(dtype).eps + promised
    assert np.abs(left.mT @ left - np.eye(order)).max() < 16 * np.finfo(dtype).eps
    assert_orthonormal_and_signed(right, dtype)
    assert_allclose(result.energy * (a * a).sum(axis=(1, 2))[:, None], exact**2, atol=1e-13)


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("dtype", "fd")
def test_eigenpairs_of_awkward_matrices(solver, order, dtype):
    stored, a, units = awkward(order, dtype, symmetric=True)
    pairs, tolerance = el.eig(stored), 32 * np.finfo(dtype).eps
    values, vectors = pairs.values / units, pairs.vectors
    assert_allclose(values, np.linalg.eigvalsh(a)[:, ::-1], rtol=np.finfo(dtype).eps, atol=5e-15)
    assert np.abs(a @ vectors - vectors * values[:, None]).max() < tolerance
    assert_orthonormal_and_signed(vectors.mT, dtype)
    assert pairs.multiplicities[0].tolist() == [order] * order


def test_a_result_does_not_depend_on_its_place_or_layout():
    a = noise(0, 20_003, 3, 3)
    result = el.svd(a)
    assert result.accuracy.solver == "jacobi"
    for ours, turned in zip(result, el.svd(np.asfortranarray(a)[::-1]), strict=True):
        assert np.array_equal(ours, turned[::-1])


@pytest.mark.parametrize("shape", [(3, 3), (5, 3), (3, 5)])
@pytest.mark.parametrize("unit", [1, 1j])
@pytest.mark.parametrize("options", [{}, {"k": 2}, {"full": True}])
def test_a_stack_equals_its_matrices(shape, unit, options):
    a = noise(0, 2, 4, *shape) + unit * noise(1, 2, 4, *shape)
    stack, alone = el.svd(a.tolist(), **options), el.svd(a[1, 2], **options)
    assert stack.U.shape == (2, 4, *alone.U.shape)
    assert stack.Vh.shape == (2, 4, *alone.Vh.shape)
    assert_allclose(stack.Vh[1, 2, :3], alone.Vh[:3])
    assert_allclose(stack.energy[1, 2], alone.energy)
    for k in (1, None):
        assert_allclose(stack.reconstruct(k)[1, 2], alone.reconstruct(k))
    assert repr(stack).startswith(f"SVD(stack (2, 4) of {shape[0]} x {shape[1]}, k=")


def test_a_stack_of_large_matrices_uses_the_core():
    a = noise(0, 2, 4000, 40)
    result = el.svd(a, 3)
    assert result.accuracy.solver.startswith("gram")
    assert_svd(a[1], el.SVD(*(field[1] for field in result), result.energy[1], result.accuracy))


def test_a_share_is_kept_for_every_matrix():
    a = np.array([np.diag(values) for values in ([9, 1, 1], [3, 3, 1], [0, 0, 0])])
    assert el.svd(a, 0.9).s.tolist() == [[9, 1], [3, 3], [0, 0]]
    assert el.svd(a[::2], 0.9).s.shape == (2, 1)
    assert_allclose(el.svd(a).reconstruct(0.9), el.svd(a, 2).reconstruct())


def test_a_list_of_arrays_is_row_blocks_for_svd_alone():
    blocks = list(noise(0, 4, 3, 3))
    assert el.svd(blocks).U.shape == (12, 3)
    assert el.det(blocks).shape == (4,)


def test_arrays_of_other_libraries():
    a = array_api_strict.asarray(noise(0, 4, 3, 3))
    rebuilt = el.svd(a).reconstruct()
    assert type(rebuilt) is type(a)
    assert_allclose(np.from_dlpack(rebuilt), np.from_dlpack(a))


def test_small_jobs_load_nothing_heavy():
    code = """if True:
        import sys, numpy as np, eigenlens as el
        a = np.random.default_rng(0).standard_normal((500, 3, 3))
        for each in (a, a + a.mT, [[1, 2], [2, 4]]):
            el.svd(each), el.eig(each), el.det(each), el.pinv(each), el.solve(each, each)
        sys.exit(", ".join({"numba", "scipy", "flint"} & set(sys.modules)) or None)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_signs_of_components_long_enough_to_share():
    rows = np.random.default_rng(0).uniform(-1, 1, (420_001, 5)).T
    rows[np.arange(5), [0, 9, 210_000, 210_001, -1]] = peaks = [-2, 2, -2, 2, -2]
    assert signs.fix(rows, single=False).tolist() == np.sign(peaks).tolist()
    assert (rows.max(axis=1) == 2).all()
