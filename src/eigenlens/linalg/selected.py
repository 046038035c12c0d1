"""`eig`: all eigenpairs of any square matrix, or a few of a large Hermitian one."""

import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, overload

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.cells import BadCellError, require_finite
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.machine import memory
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers import signs
from eigenlens.core.solvers.accuracy import Accuracy, Tolerance
from eigenlens.core.solvers.hermitian.matrices import Hermitian, MatrixFree, stored
from eigenlens.core.solvers.hermitian.selection import select
from eigenlens.core.solvers.probing import allowing_for
from eigenlens.core.sources import linear_operator
from eigenlens.core.sources.base import is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition import stacks
from eigenlens.decomposition.options import checked_tol
from eigenlens.errors import InputError
from eigenlens.linalg.eigen import Eigenpairs, eigenpairs
from eigenlens.linalg.operands import open_matrices, open_matrix_in_memory, require_square

Which = Literal["largest", "smallest", "magnitude"]

_ENDS = {"largest": 1, "smallest": -1, "magnitude": 0}


@dataclass(frozen=True, eq=False, repr=False)
class SelectedEigenpairs:
    """A few eigenpairs of a Hermitian matrix, best first. Unpacks as `values, vectors`.

    Attributes:
        values: Real, with each copy of a repeated one.
        vectors: Orthonormal columns, each with its largest entry real and positive.
        accuracy: The solver, its passes, and the worst relative error of the values.
    """

    values: Any
    vectors: Any
    accuracy: Accuracy

    def __iter__(self) -> Iterator[Any]:
        return iter((self.values, self.vectors))

    def __repr__(self) -> str:
        order, count = self.vectors.shape
        values = np.array2string(to_host(self.values), precision=4, threshold=6, edgeitems=3)
        return f"SelectedEigenpairs({count} of {order}, values={values}, {self.accuracy})"


@overload
def eig(A: Any) -> Eigenpairs: ...
@overload
def eig(
    A: Any, k: int, *, which: Which = ..., near: float | None = ..., tol: float | None = ...
) -> SelectedEigenpairs: ...
def eig(
    A: Any,
    k: int | None = None,
    *,
    which: Which = "largest",
    near: float | None = None,
    tol: float | None = None,
) -> Eigenpairs | SelectedEigenpairs:
    """Eigenvalues and eigenvectors: all those of a square matrix, or `k` of a Hermitian one.

    With `k`, the method is block Lanczos with thick restarts (Wu and Simon, 2000), on A, on a
    Chebyshev polynomial of it or on its shifted inverse. It keeps the accuracy promise of `svd`,
    and leaves out no copy of a repeated value.

    Args:
        A: A square matrix, or a stack of them. With `k`: a symmetric or Hermitian array, sparse
            matrix or SciPy `LinearOperator`.
        k: How many pairs to find, or None for all.
        which: With `k`: the "largest" values, the "smallest", or those of largest "magnitude".
        near: With `k`: find the values nearest to this number instead.
        tol: With `k`: the relative residual to reach, in place of the promised one.

    Returns:
        The pairs, in A's library. All of them come with their multiplicities and whether they
        make a basis, and `k` of them with their accuracy.

    Raises:
        InputError: A is not square or not finite, or a value is too large for its dtype. With
            `k`: A is not Hermitian, or `near` makes the shifted matrix exactly singular.
        AccuracyError: The wanted values are too crowded to separate.
        TooLargeError: The basis or the LU factors would not fit in memory.

    Examples:
        >>> values, vectors = eig([[2, 1], [1, 2]])
        >>> values
        array([3., 1.])
        >>> eig([[1, 1], [0, 1]])
        Eigenpairs(2 x 2, values=[1. 1.], defective, independent eigenvectors: 1)
        >>> eig(np.diag([3, -5, 1]), 2, which="magnitude").values
        array([-5.,  3.])
    """
    if k is None:
        if which != "largest" or near is not None or tol is not None:
            raise InputError("which, near and tol are for finding a few eigenpairs; pass k too")
        return eigenpairs(open_matrices(A, "eigenvalues", "use svd"))
    if not isinstance(which, str) or which not in _ENDS:
        raise InputError(f"which must be 'largest', 'smallest' or 'magnitude'; got {which!r}")
    if near is not None and not (isinstance(near, numbers.Real) and math.isfinite(near)):
        raise InputError(f"near must be a finite real number; got {near!r}")
    if near is not None and which != "largest":
        raise InputError("near and which each choose the eigenvalues; pass one of them")
    return _selected(A, k, _ENDS[which], None if near is None else float(near), checked_tol(tol))


def _selected(
    A: Any, k: Any, end: int, near: float | None, tol: float | None
) -> SelectedEigenpairs:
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
    return SelectedEigenpairs(values, vectors, Accuracy(found.solver, matrix.passes, float(error)))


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
