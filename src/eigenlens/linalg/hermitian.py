"""Check a Hermitian matrix or operator, and give a few of its eigenpairs in its own terms."""

import math
import numbers
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.cells import BadCellError, require_finite
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.machine import memory
from eigenlens.core.solvers import signs
from eigenlens.core.solvers.accuracy import Accuracy, Tolerance
from eigenlens.core.solvers.hermitian.matrices import Hermitian, MatrixFree, stored
from eigenlens.core.solvers.hermitian.selection import select
from eigenlens.core.solvers.probing import allowing_for
from eigenlens.core.sources import linear_operator
from eigenlens.core.sources.base import is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition import stacks
from eigenlens.errors import InputError
from eigenlens.linalg.operands import open_matrix_in_memory, require_square


def some_eigenpairs(
    A: Any, k: Any, end: int, near: float | None, tol: float | None
) -> tuple[Any, Any, Accuracy]:
    """`end` is 1 for the largest values, -1 for the smallest and 0 for both."""
    if stacks.dimensions(A) > 2:
        raise InputError("k is for one matrix; leave it out for a stack")
    source = None if linear_operator.is_operator(A) else open_matrix_in_memory(A)
    order, width = A.shape if source is None else (source.rows, source.width)
    require_square(order, width, "eigenvalues", "use svd")
    if isinstance(k, bool) or not (isinstance(k, numbers.Integral) and 1 <= int(k) <= order):
        raise InputError(f"k must be a whole number from 1 to {order:,}; got {k!r}")
    given = linear_operator.stated_dtype(A) if source is None else source.dtype
    tolerance = Tolerance.make(is_single(given), order, int(k), tol)
    if source is None:
        matrix, tolerance = _matrix_free(A, tolerance)
    else:
        matrix = _hermitian_part(source, tolerance)
    found = select(matrix, int(k), end, near, tolerance)
    dtype, sizes = working_dtype(given, tolerance.single), np.abs(found.values)
    visible = sizes > tolerance.floor * matrix.norm
    error = (found.errors[visible] / sizes[visible]).max(initial=0) + np.finfo(dtype).eps / 2
    with np.errstate(over="ignore"):
        values = (found.values / matrix.gain)[None]
    (values,) = stacks.narrowed(values, np.finfo(dtype).dtype, "the eigenvalues", ())
    vectors = found.vectors * signs.phases(found.vectors.T, tolerance.single).conj() + 0
    vectors = vectors.astype(dtype, copy=False)
    if source is not None:
        values, vectors = source.native(values), source.native(vectors)
    if hasattr(A, "iloc"):
        vectors = type(A)(vectors, A.columns)
    return values, vectors, Accuracy(found.solver, matrix.passes, float(error))


def _matrix_free(operator: Any, tolerance: Tolerance) -> tuple[Hermitian, Tolerance]:
    """No value can be more exact than the products, whose error shows as their asymmetry."""
    product = partial(linear_operator.multiply, operator)
    matrix = MatrixFree(product, operator.shape[0], linear_operator.stated_dtype(operator))
    if (noise := matrix.survey()) > tolerance.value:
        raise InputError(
            f"the operator is not Hermitian: x·Ay and Ax·y differ by {noise:.1g} of their size; "
            "use svd or scipy.sparse.linalg.eigs, or pass a larger tol if that is its rounding"
        )
    return matrix, allowing_for(noise, tolerance)


def _hermitian_part(source: MemorySource, tolerance: Tolerance) -> Hermitian:
    """The matrix, or its mean with its adjoint if rounding has made the two differ."""
    matrix = stored(source)
    with np.errstate(all="ignore"):
        if (asymmetry := matrix.survey()) <= tolerance.floor / 2:
            return matrix
    try:
        require_finite(source.block, 0)
    except BadCellError as error:
        raise error.named(source.columns) from None
    if math.isnan(asymmetry):
        raise InputError("the eigenvalues would be too large for float64; rescale the data")
    if asymmetry > max(tolerance.value, 4 * np.max(source.epsilon)):
        raise InputError(
            f"k needs a symmetric or Hermitian matrix, and this differs from its transpose by "
            f"{asymmetry:.1g} of its size; pass (A + A.conj().T) / 2 if it was meant to be one, "
            "or leave out k to find all eigenvalues"
        )
    if isinstance(source.block, SparseRows):
        half = source.block.to_scipy().copy().astype(matrix.dtype) / 2
        matrix = stored(MemorySource(SparseRows.of(half + half.conj().T)))
    else:
        size = 2 * source.stored * matrix.dtype.itemsize
        memory.require(size, "the matrix's mean with its transpose", "make it exactly symmetric")
        half = np.multiply(source.cells(), 0.5, dtype=matrix.dtype)
        matrix = stored(MemorySource(half + half.conj().T))
    matrix.survey()
    return matrix
