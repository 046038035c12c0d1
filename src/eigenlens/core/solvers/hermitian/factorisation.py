"""LU factors of A - shift·I, and what those of a sparse matrix would cost."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.core.solvers.hermitian.matrices import Hermitian, Sparse

_BYTES_AN_ENTRY = 24  # A value and its index, and as much again while SuperLU's arrays grow.
_REMEDY = "ask for the largest or the smallest values, which need no factors"


class Factors(NamedTuple):
    solve: Callable[[np.ndarray], np.ndarray]
    cost: float  # Of solving for one vector.


class Forecast(NamedTuple):
    nbytes: float
    factoring: float
    solving: float


def _solving_cost(entries: float) -> float:
    return 150 * entries  # SuperLU takes one or two nanoseconds for each.


def forecast(matrix: Sparse) -> Forecast:
    """From the wavefront in reverse Cuthill-McKee order, which is about a separator's size.

    A band solver would fill the envelope. Nested dissection of a mesh with a separator of size s
    takes about 10·s³ operations, and leaves some 40 entries a row (George and Liu, 1981).
    """
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    csr, order = matrix.scaled, matrix.order
    places = np.argsort(reverse_cuthill_mckee(csr, symmetric_mode=True))
    firsts = places.copy()
    np.minimum.at(firsts, np.repeat(np.arange(order), np.diff(csr.indptr)), places[csr.indices])
    front = np.cumsum(np.bincount(firsts, minlength=order)) - np.arange(order, dtype=float)
    entries = 2 * min(front.sum(), 40 * order + 4 * front.max() ** 2)
    operations = min(front @ front, 10 * front.max() ** 3) + 300 * order
    return Forecast(entries * _BYTES_AN_ENTRY, 50 * operations, _solving_cost(entries))


def _sparse_lu(matrix: Sparse, shift: float, definite: bool) -> Factors | None:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    shifted = (matrix.scaled - shift * eye_array(matrix.order)).tocsc()
    try:
        if definite:  # It needs no pivoting, and so can keep a symmetric order with half the fill.
            factors = splu(shifted, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        else:
            factors = splu(shifted)
    except RuntimeError as error:
        if "singular" not in str(error):
            raise
        return None
    if definite:  # By Sylvester's law of inertia, the pivots have the signs of the eigenvalues.
        pivots = factors.U.diagonal().real
        if (factors.perm_r != factors.perm_c).any() or pivots.min() < 0 < pivots.max():
            return None
    return Factors(factors.solve, _solving_cost(factors.nnz))


def definite_lu(matrix: Sparse, shift: float) -> Factors | None:
    """None unless the shift lies outside the spectrum."""
    return _sparse_lu(matrix, shift, definite=True)


def lu(matrix: Hermitian, shift: float) -> Factors | None:
    """None if a pivot is exactly zero."""
    if isinstance(matrix, Sparse):
        memory.require(forecast(matrix).nbytes, "the LU factorisation for near", _REMEDY)
        return _sparse_lu(matrix, shift, not matrix.bounds[0] <= shift <= matrix.bounds[1])
    from scipy.linalg import get_lapack_funcs, lu_solve

    memory.require(
        matrix.order**2 * matrix.dtype.itemsize, "the LU factorisation for near", _REMEDY
    )
    shifted = np.multiply(matrix.cells(), matrix.gain, dtype=matrix.dtype, order="F")
    shifted[np.diag_indices(matrix.order)] -= shift
    *factors, singular = get_lapack_funcs("getrf", [shifted])(shifted, overwrite_a=True)
    solve = partial(lu_solve, factors, check_finite=False)
    return None if singular else Factors(solve, 4.0 * matrix.order**2)
