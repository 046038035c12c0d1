"""Determinants of floats as signs and logarithms, from the pivots of an elimination."""

import math
from typing import Any

import numpy as np

from eigenlens.linalg import batched
from eigenlens.linalg.norms import SAFE_SQUARES, column_squares, times_power_of_two

HARMLESS_ORDER = 16  # Pivots can at most double at each step.


def _upright(cells: np.ndarray) -> np.ndarray:
    """Turned to have the more zeros below the diagonal, so that triangles need no elimination."""
    if cells[:, 0, -1].all():
        return cells
    present, below = cells != 0, np.tri(cells.shape[1], dtype=bool)
    turned = (present & below).sum(axis=(1, 2)) > (present & below.T).sum(axis=(1, 2))
    return np.where(turned[:, None, None], cells.mT, cells) if turned.any() else cells


def _balanced(cells: np.ndarray) -> tuple[np.ndarray, Any]:
    """With rows in even units, which pivoting needs, and the logarithm of the factor taken out."""
    squares = column_squares(cells.mT)
    least = np.maximum(squares @ np.full(squares.shape[1], 1e-7), SAFE_SQUARES[0])
    even = (squares > least[:, None]) & (squares < SAFE_SQUARES[1])
    if even.all():
        return cells, 0.0
    # Working on the exponents loses no cell that is small only until its row is scaled too.
    exponents = np.frexp(np.maximum(abs(cells.real), abs(cells.imag)))[1]
    exponents[cells == 0] = -9999
    uneven = ~even.all(axis=1)[:, None, None]

    def taken_out(first: int) -> np.ndarray:
        leading = exponents.max(axis=first, keepdims=True)
        return (leading + (exponents - leading).max(axis=3 - first, keepdims=True)) * uneven

    # Rows or columns first? What takes out less leaves the better condition, as in Vandermonde's.
    one, other = taken_out(1), taken_out(2)
    taken = np.where((one.trace(0, 1, 2) < other.trace(0, 1, 2))[:, None, None], one, other)
    return times_power_of_two(cells, -taken), taken.trace(0, 1, 2) * math.log(2)


def _may_grow(cells: np.ndarray) -> np.ndarray:
    """Pivots grow along patterns of zeros. A dense matrix must be built for their order."""
    sample = abs(cells[:, :: cells.shape[1] // 3])
    return (sample <= 1e-4 * sample.mean(axis=2, keepdims=True)).mean(axis=(1, 2)) > 0.1


def _watched(matrix: np.ndarray, estimated: bool) -> tuple[Any, float, float]:
    """By SciPy, which shows the factors, but whose threads fight NumPy's."""
    from scipy.linalg import get_lapack_funcs, qr

    factorise, estimate = get_lapack_funcs(("getrf", "gecon"), (matrix,))
    (factors, pivots, _), sizes = factorise(matrix), abs(matrix)
    margin = estimate(factors, sizes.sum(axis=0).max())[0] if estimated else 1.0
    sign = (-1) ** np.count_nonzero(pivots != np.arange(len(matrix)))
    if not abs(factors).max() <= max(100 * len(matrix) * sizes.max(), 2):  # L's are under 2.
        # QR has no pivots to grow. A reflection I − τ·v·vᴴ has the determinant −τ/τ̄.
        (factors, scales), _ = qr(matrix, mode="raw", check_finite=False)
        sign = np.prod(-(np.sign(scales[scales != 0]) ** 2))
    diagonal = factors.diagonal()
    return sign * np.sign(diagonal).prod(), np.log(abs(diagonal)).sum(), margin


def _by_lapack(cells: np.ndarray, estimated: np.ndarray) -> tuple[np.ndarray, ...]:
    (cells, shift), margin = _balanced(_upright(cells)), np.ones(len(cells))
    if (order := cells.shape[1]) <= HARMLESS_ORDER:
        sign, log = np.linalg.slogdet(cells)
        return sign, log + shift, margin
    sign, log = np.zeros(len(cells), cells.dtype), np.empty(len(cells))
    watched = estimated | _may_grow(cells)
    plain = ~watched if watched.any() else slice(None)
    # Wilkinson's dense relatives grow only if eliminated from the left, and reversing is free.
    sign[plain], log[plain] = np.linalg.slogdet(cells[plain][:, :, ::-1])
    sign *= (-1) ** (order // 2)
    for at in np.flatnonzero(watched):
        sign[at], log[at], margin[at] = _watched(cells[at], estimated[at])
    return sign, log + shift, margin


def signs_and_logs(cells: np.ndarray, estimated: np.ndarray) -> tuple[np.ndarray, ...]:
    """Also reciprocal condition numbers, for the large matrices that are to be `estimated`."""
    if not batched.suit(cells):
        return batched.mapped(_by_lapack, cells, estimated)
    result = batched.eliminate(cells, cells[:, :, :0])
    sign, log = np.sign(result.determinants), np.log(abs(result.determinants))
    if (doubtful := ~(result.condition < 1e6)).any():
        sign[doubtful], log[doubtful], _ = _by_lapack(cells[doubtful], estimated[doubtful])
    return sign, log, np.ones(len(cells))
