"""`eig`: all eigenpairs of any square matrix, or a few of a large Hermitian one."""

import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np

from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.decomposition.options import checked_tol
from eigenlens.errors import InputError
from eigenlens.linalg.eigen import Eigenpairs, eigenpairs
from eigenlens.linalg.operands import open_matrices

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

    def __getitem__(self, index: int) -> Any:
        return (self.values, self.vectors)[index]

    def __repr__(self) -> str:
        order, count = self.vectors.shape
        values = np.array2string(to_host(self.values), precision=4, threshold=6, edgeitems=3)
        return f"SelectedEigenpairs({count} of {order}, values={values}, {self.accuracy})"


def _checked_near(near: object) -> float | None:
    if near is not None and not (isinstance(near, numbers.Real) and math.isfinite(near)):
        raise InputError(f"near must be a finite real number; got {near!r}")
    return None if near is None else float(near)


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
    shift = _checked_near(near)
    if near is not None and which != "largest":
        raise InputError("near and which each choose the eigenvalues; pass one of them")
    from eigenlens.linalg.hermitian import some_eigenpairs

    return SelectedEigenpairs(*some_eigenpairs(A, k, _ENDS[which], shift, checked_tol(tol)))
