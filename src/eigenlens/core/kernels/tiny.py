"""The SVD and the symmetric eigenpairs of many tiny matrices, by Jacobi rotations in float64.

Each SIMD lane holds one matrix. `work` has a slot of lanes for each cell of three n x n matrices,
stored by rows, and for n values. A lane that has converged turns by exactly nothing, so no result
depends on its neighbours.
"""

from typing import Any

import numpy as np

from eigenlens.core.kernels.compile import Kernel, inner
from eigenlens.core.kernels.lanes import (
    LANES,
    any_above,
    get,
    if_above,
    power_of_two,
    put,
    root,
    size,
)
from eigenlens.core.kernels.vector import larger
from eigenlens.core.kernels.workspace import aligned_zeros

_A, _V, _UT, _VALUES, _SLOTS = 0, 16, 32, 48, 52
_SWEEPS = 30  # Convergence is quadratic, and takes about five.
# Squares: of a coupling that is rounding beside its own pair, and beside the largest cell.
_SETTLED, _NEGLIGIBLE = 4e-31, 1e-40
_SMALLEST = 2.0**-1022


@inner
def _read(cells: Any, first: int, work: Any) -> Any:
    """Load A over a power of two near its largest cell, which is returned. V and U become I."""
    count, n, _ = cells.shape
    for i in range(n):
        for j in range(n):
            for lane in range(LANES):
                work[_A + i * n + j, lane] = cells[min(first + lane, count - 1), i, j]
            put(work, _V + i * n + j, 1.0 if i == j else 0.0)
            put(work, _UT + i * n + j, 1.0 if i == j else 0.0)
    peak = size(get(work, _A))
    for slot in range(_A + 1, _A + n * n):
        peak = larger(size(get(work, slot)), peak)
    unit = if_above(peak, _SMALLEST, power_of_two(peak), _SMALLEST)
    inverse = unit / unit / unit
    for slot in range(_A, _A + n * n):
        put(work, slot, get(work, slot) * inverse)
    return unit


@inner
def _write(work: Any, start: int, down: int, across: int, n: int, first: int, out: Any) -> None:
    """Store a matrix whose rows are `down` slots apart and whose columns are `across` apart."""
    for i in range(out.shape[1]):
        for j in range(n):
            for lane in range(min(LANES, len(out) - first)):
                out[first + lane, i, j] = work[start + i * down + j * across, lane]


@inner
def _turn(work: Any, p: int, q: int, step: int, n: int, cos: Any, sin: Any) -> None:
    """Rotate the two rows or columns that start at slots p and q."""
    for k in range(0, n * step, step):
        x, y = get(work, p + k), get(work, q + k)
        put(work, p + k, cos * x - sin * y)
        put(work, q + k, sin * x + cos * y)


@inner
def _dot(work: Any, p: int, q: int, n: int) -> Any:
    total = get(work, p) * get(work, q)
    for k in range(n, n * n, n):
        total = total + get(work, p + k) * get(work, q + k)
    return total


@inner
def _diagonalise(work: Any, n: int, symmetric: bool) -> None:
    """Turn V until VᵀAV is diagonal, or else until the columns of AV are orthogonal."""
    for _ in range(_SWEEPS):
        moved = False
        for p in range(n - 1):
            for q in range(p + 1, n):
                if symmetric:
                    a, b = get(work, _A + p * n + p), get(work, _A + q * n + q)
                    coupling = get(work, _A + p * n + q)
                    limit = size(a * b) * (_SETTLED / 64) + _NEGLIGIBLE**2
                else:
                    a, b = _dot(work, _A + p, _A + p, n), _dot(work, _A + q, _A + q, n)
                    coupling = _dot(work, _A + p, _A + q, n)
                    limit = a * b * _SETTLED + larger(a, b) * _NEGLIGIBLE
                square = coupling * coupling
                if not any_above(square, limit):
                    continue
                moved, gap = True, (b - a) * 0.5
                reach = root(gap * gap + square)
                tan = coupling / if_above(0.0, gap, gap - reach, gap + reach)
                tan = if_above(square, limit, tan, 0.0)
                secant = tan * tan + 1.0
                cos = root(secant) / secant
                _turn(work, _A + p, _A + q, n, n, cos, tan * cos)
                _turn(work, _V + p, _V + q, n, n, cos, tan * cos)
                if symmetric:
                    _turn(work, _A + p * n, _A + q * n, 1, n, cos, tan * cos)
                    put(work, _A + p * n + p, a - tan * coupling)
                    put(work, _A + q * n + q, b + tan * coupling)
                    put(work, _A + p * n + q, if_above(square, limit, 0.0, coupling))
                    put(work, _A + q * n + p, get(work, _A + p * n + q))
        if not moved:
            return


@inner
def _sort(work: Any, n: int, start: int, apart: int, step: int) -> None:
    """Put the values in falling order, with V's columns and the vectors from slot `start` on."""
    for last in range(n - 1, 0, -1):
        for p in range(last):
            a, b = get(work, _VALUES + p), get(work, _VALUES + p + 1)
            put(work, _VALUES + p, larger(b, a))
            put(work, _VALUES + p + 1, if_above(b, a, a, b))
            cos, sin = if_above(b, a, 0.0, 1.0), if_above(b, a, 1.0, 0.0)
            _turn(work, _V + p, _V + p + 1, n, n, cos, sin)
            _turn(work, start + p * apart, start + (p + 1) * apart, step, n, cos, sin)


@inner
def _triangulate(work: Any, n: int) -> None:
    """Givens rotations give an orthonormal U even where columns of AV are zero or mere rounding."""
    for p in range(n):
        for q in range(p + 1, n):
            x, y = get(work, _A + p * n + p), get(work, _A + q * n + p)
            length = root(x * x + y * y)
            cos = if_above(length, 1e-140, x / length, 1.0)
            sin = if_above(length, 1e-140, y / length * -1.0, 0.0)
            _turn(work, _A + p * n, _A + q * n, 1, n, cos, sin)
            _turn(work, _UT + p * n, _UT + q * n, 1, n, cos, sin)
        value = get(work, _A + p * n + p)
        put(work, _VALUES + p, size(value))
        for slot in range(_UT + p * n, _UT + p * n + n):
            put(work, slot, get(work, slot) * if_above(0.0, value, -1.0, 1.0))


@inner
def _finish(work: Any, n: int, unit: Any, near: float) -> None:
    """Restore the units, and apply the sign rule to V's columns and with them to U's."""
    for p in range(n):
        put(work, _VALUES + p, get(work, _VALUES + p) * unit)
        leader = get(work, _V + p)
        peak = size(leader)
        for i in range(1, n):
            peak = larger(size(get(work, _V + i * n + p)), peak)
        for i in range(n - 1, -1, -1):
            entry = get(work, _V + i * n + p)
            leader = if_above(peak * near, size(entry), leader, entry)
        sign = if_above(0.0, leader, -1.0, 1.0)
        for i in range(n):  # Adding zero clears the sign of a zero.
            put(work, _V + i * n + p, get(work, _V + i * n + p) * sign + 0.0)
            put(work, _UT + p * n + i, get(work, _UT + p * n + i) * sign + 0.0)


@Kernel
def _svd(cells: Any, near: float, left: Any, values: Any, right: Any, work: Any) -> None:
    count, n, _ = cells.shape
    for first in range(0, count, LANES):
        unit = _read(cells, first, work)
        _diagonalise(work, n, False)
        for p in range(n):
            put(work, _VALUES + p, _dot(work, _A + p, _A + p, n))
        _sort(work, n, _A, 1, n)
        _triangulate(work, n)
        _sort(work, n, _UT, n, 1)  # Rounding can have swapped near-ties.
        _finish(work, n, unit, near)
        _write(work, _UT, 1, n, n, first, left)
        _write(work, _VALUES, 0, 1, n, first, values)
        _write(work, _V, 1, n, n, first, right)


@Kernel
def _eigh(cells: Any, near: float, values: Any, vectors: Any, work: Any) -> None:
    count, n, _ = cells.shape
    for first in range(0, count, LANES):
        unit = _read(cells, first, work)
        _diagonalise(work, n, True)
        for p in range(n):
            put(work, _VALUES + p, get(work, _A + p * n + p))
        _sort(work, n, _UT, n, 1)
        _finish(work, n, unit, near)
        _write(work, _VALUES, 0, 1, n, first, values)
        _write(work, _V, n, 1, n, first, vectors)


def svd(
    cells: np.ndarray, near: float, left: np.ndarray, values: np.ndarray, right: np.ndarray
) -> None:
    """Fill U, s and Vh. `near` is the sign rule's share of the largest entry that ties with it."""
    _svd(cells, near, left, values[:, None], right, aligned_zeros((_SLOTS, LANES)))


def eigh(cells: np.ndarray, near: float, values: np.ndarray, vectors: np.ndarray) -> None:
    _eigh(cells, near, values[:, None], vectors, aligned_zeros((_SLOTS, LANES)))
