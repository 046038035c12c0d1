"""The singular value decomposition."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.machine import memory
from eigenlens.core.machine.devices import like, matmul, to_host
from eigenlens.core.solvers import direct
from eigenlens.core.solvers.accuracy import Accuracy, Tolerance
from eigenlens.core.solvers.operator import DataOperator
from eigenlens.core.solvers.plan import direct_route
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import require_room
from eigenlens.core.sources.linear_operator import is_operator
from eigenlens.decomposition import stacks
from eigenlens.decomposition.operator_svd import NO_ENERGY, operator_svd
from eigenlens.decomposition.options import checked_flag, checked_tol
from eigenlens.decomposition.stack_svd import StackSVD, needed, stack_svd
from eigenlens.decomposition.truncated import Decomposition, decompose, in_data_units
from eigenlens.errors import InputError, Parameter
from eigenlens.tables.opening import open_source

_LEAST_CELLS_ALONE = 1 << 17  # From this size, each matrix of a stack gets the solvers' own plan.


@dataclass(frozen=True, eq=False, repr=False)
class SVD:
    """A ≈ U·diag(s)·Vh. Unpacks as `U, s, Vh`.

    `energy` is each squared value's share of the squared Frobenius norm of A, or None for a
    `LinearOperator`, whose norm cannot be known. For a stack, each array starts with its axes.
    `accuracy` names the solver and bounds its error.
    """

    U: Any
    s: Any
    Vh: Any
    energy: Any
    accuracy: Accuracy

    def __iter__(self) -> Iterator[Any]:
        return iter((self.U, self.s, self.Vh))

    def __getitem__(self, index: int | slice) -> Any:
        return (self.U, self.s, self.Vh)[index]

    def __len__(self) -> int:
        return 3

    @property
    def S(self) -> Any:
        """NumPy's name for `s`."""
        return self.s

    def reconstruct(self, k: int | float | None = None) -> Any:
        """The best approximation of A by `k` components: a count, a share of the energy, or all."""
        truncation = Truncation.make(k, self.s.shape[-1], ", the number computed")
        if self.energy is None and truncation.share is not None:
            raise InputError(f"{NO_ENERGY}; pass a number of components as k")
        count = truncation.most if self.energy is None else needed(truncation, to_host(self.energy))
        if isinstance(self.U, np.ndarray):
            require_room(math.prod(self.U.shape[:-1]), self.Vh.shape[-1], self.U.dtype)
        return matmul(self.U[..., :count] * self.s[..., None, :count], self.Vh[..., :count, :])

    def __repr__(self) -> str:
        shape = f"{self.U.shape[-2]} x {self.Vh.shape[-1]}, k={self.s.shape[-1]}"
        if self.s.ndim > 1:
            return f"SVD(stack {tuple(self.s.shape[:-1])} of {shape}, {self.accuracy})"
        values = np.array2string(to_host(self.s), precision=4, threshold=6, edgeitems=3)
        energy = " not available" if self.energy is None else f"={to_host(self.energy).sum():.1%}"
        return f"SVD({shape}, s={values}, energy{energy}, {self.accuracy})"


def _full(source: Source, tol: float | None) -> Decomposition:
    if not source.in_memory:
        raise InputError(
            Parameter("full", True),
            " needs a matrix that is in memory; leave it out for a thin SVD",
        )
    operator = DataOperator(source)
    route = direct_route(operator.long, operator.short, operator.dtype.kind == "c", full=True)
    memory.require(route.memory, "the full SVD", "ask for the thin one")
    tolerance = Tolerance.make(is_single(source.dtype), operator.long, operator.short, tol)
    return Decomposition(operator, direct.solve(operator, tolerance, full=True), tolerance)


def require_rows(rows: int, least: int, purpose: str) -> None:
    if rows < least:
        have = "the data is empty" if rows == 0 else "the data has one row"
        raise InputError(f"{have}; {purpose}")


def _is_stack(data: Any) -> bool:
    """A list of two-dimensional arrays is not one: it holds the row blocks of one matrix."""
    if stacks.dimensions(data) < 3:
        return False
    return not (isinstance(data, list | tuple) and len(getattr(data[0], "shape", ())) == 2)


def _one_by_one(cells: np.ndarray, count: int, tol: float | None) -> StackSVD:
    require_room(len(cells) * sum(cells.shape[1:]), count, cells.dtype)
    results = [svd(matrix, count, tol=tol) for matrix in cells]
    fields = zip(*((*result, result.energy) for result in results), strict=True)
    left, values, right, energy = map(np.stack, fields)
    worst = max((result.accuracy for result in results), key=lambda accuracy: accuracy.error)
    return StackSVD(left, values, right, energy, worst)


def _of_stack(data: Any, k: Any, full: bool, tol: float | None) -> SVD:
    array = stacks.as_numbers(data)
    stacks.require_cells(array)
    *stack, rows, columns = array.shape
    truncation = Truncation.make(k, min(rows, columns))
    tolerance = Tolerance.make(is_single(array.dtype), max(rows, columns), min(rows, columns), None)
    dtype = working_dtype(array.dtype, tolerance.single)
    cells = stacks.as_floats(array, dtype).reshape(-1, rows, columns)
    if rows * columns >= _LEAST_CELLS_ALONE and not full:
        left, values, right, energy, accuracy = _one_by_one(cells, truncation.most, tol)
    else:
        left, values, right, energy, accuracy = stack_svd(cells, tolerance, full)
    values = stacks.narrowed(values, np.finfo(dtype).dtype, "the singular values", tuple(stack))
    results = [left, values, right, energy]
    if (count := needed(truncation, energy)) < values.shape[1]:
        results = [left[:, :, :count].copy(), *(each[:, :count].copy() for each in results[1:])]
    shaped = (like(each.reshape(*stack, *each.shape[1:]), data) for each in results)
    return SVD(*shaped, accuracy)  # type: ignore[call-arg]


def _of_matrix(data: Any, k: Any, full: bool, tol: float | None) -> SVD:
    source = open_source(data).replayed()
    if source is None:
        raise InputError(
            "svd reads the rows again to find U, and this stream can be read only once; "
            "pass a list of blocks or a path, or use TruncatedSVD, which needs no U"
        )
    rows, width = source.estimated_rows, source.width
    require_rows(rows, 1, "pass rows and columns of numbers")
    if full:
        found = _full(source, tol)
    else:
        truncation = Truncation.make(k, min(rows, width))
        if truncation.share is None and source.in_memory:
            require_room(
                max(rows, width),
                truncation.most,
                working_dtype(source.dtype, is_single(source.dtype)),
            )
        found = decompose(source, truncation, tol=tol, wants_scores=True)
    limits = np.finfo(found.dtype)
    values = in_data_units(found.spectrum.values, found.columns.gain, limits.dtype)
    parts = found.left(), values, found.right.astype(found.dtype, copy=False), found.shares
    accuracy = replace(found.accuracy, error=found.accuracy.error + float(limits.eps) / 2)
    return SVD(*map(source.native, parts), accuracy)  # type: ignore[call-arg]


def svd(
    A: Any,
    k: int | float | None = None,
    *,
    full: bool = False,
    tol: float | None = None,
    full_matrices: bool | None = None,
    compute_uv: bool = True,
) -> Any:
    """The singular value decomposition of a real or complex matrix.

    Args:
        A: An array, a sparse matrix, a table, a path, row blocks, a Dask or device array, or a
            SciPy `LinearOperator`. An array of more than two dimensions is a stack of matrices,
            as in NumPy.
        k: How many components: a count, a share of the energy in (0, 1), or None for all.
        full: Return square U and Vh.
        tol: The relative residual to reach, in place of the promised one.
        full_matrices: NumPy's name for `full`.
        compute_uv: With False, return the singular values alone, as NumPy does.

    Returns:
        An `SVD`, which unpacks as `U, s, Vh`.

    Raises:
        InputError: A cell is not a finite number, or an option cannot be used.
        TooLargeError: The result would not fit in memory.
        AccuracyError: No solver could keep the accuracy promise.

    Examples:
        >>> U, s, Vh = svd([[3, 0], [0, -4], [0, 0]])
        >>> s
        array([4., 3.])
    """
    tol, full = checked_tol(tol), checked_flag("full", full)
    full |= full_matrices is not None and checked_flag("full_matrices", full_matrices)
    full &= (vectors := checked_flag("compute_uv", compute_uv))
    if full and k is not None:
        raise InputError(
            Parameter("full", True),
            " returns every vector, so it cannot be combined with ",
            Parameter("k"),
        )
    if is_operator(A):
        left, values, right, accuracy = operator_svd(A, k, tol)
        result = SVD(left, values, right, None, accuracy)
    else:
        result = (_of_stack if _is_stack(A) else _of_matrix)(A, k, full, tol)
    return result if vectors else result.s
