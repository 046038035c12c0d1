"""Determinants of floats as signs and logarithms, from the pivots of an elimination."""

import math
from typing import Any

import numpy as np

from eigenlens.maps import many
from eigenlens.maps.sizes import SAFE_SQUARES, column_squares, times_power_of_two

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
    # Working on the exponents loses no cell that is small only until its column is scaled too.
    exponents = np.frexp(np.maximum(abs(cells.real), abs(cells.imag)))[1]
    exponents[cells == 0] = -9999
    uneven = ~even.all(axis=1)[:, None, None]
    rows = exponents.max(axis=2, keepdims=True) * uneven
    columns = (exponents - rows).max(axis=1, keepdims=True) * uneven
    shift = rows.sum(axis=(1, 2)) + columns.sum(axis=(1, 2))
    return times_power_of_two(cells, -rows - columns), shift * math.log(2)


def _may_grow(cells: np.ndarray) -> np.ndarray:
    """Pivots grow along patterns of zeros. In a dense matrix it takes a contrived cancellation."""
    sample = abs(cells[:, :: cells.shape[1] // 3])
    return (sample <= 1e-4 * sample.mean(axis=2, keepdims=True)).mean(axis=(1, 2)) > 0.1


def _watched(matrix: np.ndarray, estimated: bool) -> tuple[Any, float, float]:
    """By SciPy, which shows the factors, but whose threads fight NumPy's."""
    from scipy.linalg import get_lapack_funcs, qr

    factorise, estimate = get_lapack_funcs(("getrf", "gecon"), (matrix,))
    (factors, pivots, _), sizes = factorise(matrix), abs(matrix)
    margin = estimate(factors, sizes.sum(axis=0).max())[0] if estimated else 1.0
    sign = (-1) ** np.count_nonzero(pivots != np.arange(len(matrix)))
    if not np.tril(abs(factors.T)).max() <= 100 * len(matrix) * sizes.max():
        # QR has no pivots to grow. A reflection I − τ·v·vᴴ has the determinant −τ/τ̄.
        (factors, scales), _ = qr(matrix, mode="raw", check_finite=False)
        sign = np.prod(-(np.sign(scales[scales != 0]) ** 2))
    diagonal = factors.diagonal()
    return sign * np.sign(diagonal).prod(), np.log(abs(diagonal)).sum(), margin


def _by_lapack(cells: np.ndarray, estimated: np.ndarray) -> tuple[np.ndarray, ...]:
    (cells, shift), margin = _balanced(_upright(cells)), np.ones(len(cells))
    if cells.shape[1] <= HARMLESS_ORDER or not (watched := estimated | _may_grow(cells)).any():
        sign, log = np.linalg.slogdet(cells)
        return sign, log + shift, margin
    sign, log = np.empty(len(cells), cells.dtype), np.empty(len(cells))
    sign[~watched], log[~watched] = np.linalg.slogdet(cells[~watched])
    for at in np.flatnonzero(watched):
        sign[at], log[at], margin[at] = _watched(cells[at], estimated[at])
    return sign, log + shift, margin


def signs_and_logs(cells: np.ndarray, estimated: np.ndarray) -> tuple[np.ndarray, ...]:
    """Also reciprocal condition numbers, for the large matrices that are to be `estimated`."""
    if not many.suit(cells):
        return many.mapped(_by_lapack, cells, estimated)
    result = many.eliminate(cells, cells[:, :, :0])
    sign, log = np.sign(result.determinants), np.log(abs(result.determinants))
    if (doubtful := ~(result.condition < 1e6)).any():
        sign[doubtful], log[doubtful], _ = _by_lapack(cells[doubtful], estimated[doubtful])
    return sign, log, np.ones(len(cells))
