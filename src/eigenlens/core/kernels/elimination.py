"""Elimination with partial pivoting, where a call to LAPACK would cost more than the work."""

import math
from typing import Any

from eigenlens.core.kernels.compile import Kernel, inner


@inner
def _square(cell: Any) -> float:
    return cell.real * cell.real + cell.imag * cell.imag


@inner
def _reduce(work: Any, order: int, width: int) -> Any:
    """Solve in place for the columns from `order` on, and return the determinant."""
    determinant = 1.0
    for p in range(order):
        best = p
        for i in range(p + 1, order):
            best = i if _square(work[i, p]) > _square(work[best, p]) else best
        pivot = work[best, p]
        determinant *= pivot * (1.0 if best == p else -1.0)
        reciprocal = pivot.conjugate() * (1 / _square(pivot))
        work[best, p] = work[p, p]
        for j in range(p + 1, width):
            work[best, j], work[p, j] = work[p, j], work[best, j] * reciprocal
        for i in range(p + 1, order):
            for j in range(p + 1, width):
                work[i, j] -= work[i, p] * work[p, j]
    for j in range(order, width):
        for i in range(order - 2, -1, -1):
            total = work[i, j]
            for p in range(i + 1, order):
                total -= work[i, p] * work[p, j]
            work[i, j] = total
    return determinant


@Kernel
def eliminate(
    cells: Any, sides: Any, x: Any, determinants: Any, volumes: Any, residuals: Any, work: Any
) -> None:
    """Fill x with A⁻¹·B, where empty `sides` stand for I, and `residuals` with lengths.

    `volumes` gets the squared determinant of A with unit columns, or 0 if a cell is too extreme
    for these sums. `work` has room for one A beside its B.
    """
    count, order, wanted = x.shape
    for at in range(count):
        box = 1.0
        for j in range(order):
            length = 0.0
            for i in range(order):
                work[i, j] = cells[at, i, j]
                length += _square(work[i, j])
            box *= length if 1e-24 < length < 1e24 else 0.0
        for j in range(wanted):
            for i in range(order):
                work[i, order + j] = sides[at, i, j] if len(sides) else 1.0 * (i == j)
        determinants[at] = _reduce(work, order, order + wanted)
        volumes[at] = _square(determinants[at]) / box if box else 0.0
        for j in range(wanted):
            for i in range(order):
                x[at, i, j] = work[i, order + j]
        for j in range(wanted if len(sides) else 0):
            residuals[at, j] = 0.0
            for i in range(order):
                rest = sides[at, i, j]
                for p in range(order):
                    rest -= cells[at, i, p] * work[p, order + j]
                residuals[at, j] = math.hypot(residuals[at, j], abs(rest))
