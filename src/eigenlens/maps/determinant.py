"""The determinant and its logarithm."""

import math
from typing import Any, NamedTuple

import numpy as np

from eigenlens.blocks.adjustment import working_dtype
from eigenlens.blocks.results import EPSILON
from eigenlens.decomposition import stacks
from eigenlens.errors import InputError
from eigenlens.maps import exact
from eigenlens.maps.inputs import Matrices, open_matrices
from eigenlens.maps.sizes import SAFE_SQUARES, column_squares, times_power_of_two

_LARGEST_UNWATCHED_ORDER = 20  # Pivots can double at each step, and NumPy does not show them.
_ALWAYS_EXACT_ORDER = 64
# Reciprocal condition numbers under which elimination leaves half the digits, and none for sure.
_DOUBTFUL, _HOPELESS = 1e-8, 1e-14


class LogDeterminant(NamedTuple):
    """The determinant is sign·exp(logabsdet). A complex one has a sign of magnitude 1."""

    sign: Any
    logabsdet: Any


def _balanced(cells: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """In even units, unless the squared lengths `along` the pivot search are even already.

    Also the logarithm of the factor that this takes out of each determinant.
    """
    totals = along @ np.ones(along.shape[1])
    even = (along > np.maximum(1e-6 * totals, SAFE_SQUARES[0])[:, None]) & (along < SAFE_SQUARES[1])
    if even.all():
        return cells, 0.0
    # Working on the exponents loses no cell that is small only until its column is scaled too.
    exponents = np.where(
        cells != 0, np.frexp(np.maximum(abs(cells.real), abs(cells.imag)))[1], -9999
    )
    uneven = ~even.all(axis=1)[:, None, None]
    rows = exponents.max(axis=2, keepdims=True) * uneven
    columns = (exponents - rows).max(axis=1, keepdims=True) * uneven
    shift = rows.sum(axis=(1, 2)) + columns.sum(axis=(1, 2))
    return times_power_of_two(cells, -rows - columns), shift * math.log(2)


def _of_small(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells, shift = _balanced(cells, column_squares(cells.mT))
    sign, log = np.linalg.slogdet(cells)
    return sign, log + shift


def _by_reflections(matrix: np.ndarray) -> tuple[Any, float]:
    """QR has no pivots to grow. A reflection I − τ·v·vᴴ has the determinant −τ/τ̄."""
    from scipy.linalg import qr

    (_, scales), triangle = qr(matrix, mode="raw", check_finite=False)
    scales, diagonal = scales[scales != 0], triangle.diagonal()
    return np.prod(-scales / scales.conj()) * np.sign(diagonal).prod(), np.log(abs(diagonal)).sum()


def _of_large(cells: np.ndarray, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Signs, logarithms and, for the `whole` matrices, reciprocal condition numbers."""
    from scipy.linalg import get_lapack_funcs

    factorise, estimate = get_lapack_funcs(("getrf", "gecon"), (cells,))
    squares = column_squares(cells)
    cells, shift = _balanced(cells, squares)
    # Each transpose is in LAPACK's order, and has the same determinant.
    factors, order = np.array(cells, order="C"), cells.shape[1]
    pivots = np.array([factorise(each.T, overwrite_a=True)[1] for each in factors])
    diagonal, swaps = factors.diagonal(0, 1, 2), (pivots != np.arange(order)).sum(axis=1)
    sign = np.sign(diagonal).prod(axis=1) * (-1) ** swaps
    log, margin = np.log(abs(diagonal)).sum(axis=1), np.ones(len(cells))
    for at in np.flatnonzero(whole):
        margin[at] = estimate(factors[at].T, abs(cells[at]).sum(axis=1).max())[0]
    before = np.where(shift, order * order, squares.sum(axis=1))
    after = column_squares(factors).sum(axis=1)  # L adds up to 1 for each of its cells.
    for at in np.flatnonzero(~(after < 1e3 * order * before + order * order)):
        sign[at], log[at] = _by_reflections(cells[at])
    return sign, log + shift, margin


def _is_whole(matrices: Matrices) -> np.ndarray:
    """Which matrices hold only integers. Floats beyond the last odd one may have been rounded."""
    given = matrices.given
    if given.dtype.kind != "f":
        return np.full(len(given), matrices.integer)
    whole = np.rint(given[:, -1, -1]) == given[:, -1, -1]
    for look in (given[:, :1], given):
        if whole.any():
            cells = look if whole.all() else look[whole]
            whole[whole] = ((np.rint(cells) == cells) & (abs(cells) <= 2.0**53)).all(axis=(1, 2))
    return whole


def _exactly(given: np.ndarray) -> np.ndarray:
    """Of integer matrices, as int64 if that holds them all and otherwise as Python integers."""
    count, order, _ = given.shape
    if not exact.within_limit(given):
        raise InputError(
            f"an exact determinant is limited to {exact.MOST_ORDER:,} rows, or fewer if the "
            "integers are long; use slogdet, or pass floats for a rounded one"
        )
    results, left = np.zeros(count, np.int64), np.ones(count, bool)
    if given.dtype.kind != "O" and order <= _LARGEST_UNWATCHED_ORDER:
        # Hadamard's bound limits elimination's error too. Under a half, rounding takes it away.
        cells = given.astype(np.float64)
        bound = np.sqrt(np.maximum(column_squares(cells), 1).prod(axis=1))
        left = bound * (EPSILON * (order**3 * 2**order + 256)) > 0.25
        (rounded,) = stacks.mapped(lambda part: (np.rint(np.linalg.det(part)),), cells)
        results = np.where(left, 0, rounded).astype(np.int64)
    values = [exact.determinant(matrix) for matrix in given[left]]
    if any(abs(value) >= 2**63 for value in values):
        results = results.astype(object)
    results[left] = values
    return results


def _determinants(matrices: Matrices) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[int] | Any]:
    """Signs and logarithms; which of them were found exactly; and those exact values."""
    given, settled = matrices.given, _is_whole(matrices)
    count, order, _ = given.shape
    if given.dtype.kind == "O" or (order <= _ALWAYS_EXACT_ORDER and settled.all()):
        sign, log = np.empty(count), np.empty(count)
    elif order <= _LARGEST_UNWATCHED_ORDER:
        sign, log = stacks.mapped(_of_small, matrices.floats())
    else:
        sign, log, margin = _of_large(matrices.floats(), settled)
        if order > _ALWAYS_EXACT_ORDER:
            settled &= ~(margin > _DOUBTFUL)
        if settled.any() and not exact.within_limit(given[settled]):
            if matrices.integer and not (margin > _HOPELESS).all():
                raise InputError(
                    f"{stacks.named(int(margin.argmin()), matrices.stack)} is singular or nearly "
                    "so, and too large for an exact determinant; use rank, or pass floats"
                )
            settled[:] = False
    if not settled.any():
        return sign, log, settled, None
    values = _exactly(given[settled])
    sign[settled] = np.sign(values)
    if values.dtype.kind == "O":
        log[settled] = [math.log(abs(value)) if value else -math.inf for value in values]
    else:
        log[settled] = np.log(abs(values))
    return sign, log, settled, values


def _open(A: Any) -> Matrices:
    return open_matrices(A, "a determinant", "for a volume, multiply its singular values")


@np.errstate(all="ignore")
def slogdet(A: Any) -> LogDeterminant:
    """The determinant's sign and the natural logarithm of its magnitude: 0 and −∞ for zero.

    >>> sign, log = slogdet([[0, 1e200], [1e200, 0]])
    >>> sign, round(log, 2)
    (-1.0, 921.03)
    """
    matrices = _open(A)
    sign, log, *_ = _determinants(matrices)
    return LogDeterminant(matrices.shaped(sign + 0), matrices.shaped(log))


@np.errstate(all="ignore")
def det(A: Any) -> Any:
    """The determinant: exact and an integer for integers, and otherwise in float64.

    >>> det([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), det([[1.0, 2.0], [3.0, 4.0]])
    (0, -2.0)
    """
    matrices = _open(A)
    if matrices.integer:
        return matrices.shaped(_exactly(matrices.given))
    sign, log, settled, values = _determinants(matrices)
    sizes, limits = np.exp(log), np.finfo(working_dtype(sign.dtype))
    if (outside := (sizes > limits.max) | ((sizes < limits.tiny) & (sign != 0))).any():
        index = int(outside.argmax())
        raise InputError(
            f"the determinant of {stacks.named(index, matrices.stack)} is about "
            f"1e{log[index] / math.log(10):+.0f}, outside float64's range; use slogdet"
        )
    results = sign * sizes + 0
    if values is not None:
        results[settled] = values
    return matrices.shaped(results)
