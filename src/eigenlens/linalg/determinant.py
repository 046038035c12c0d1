"""The determinant and its logarithm."""

import math
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.results import EPSILON
from eigenlens.decomposition import stacks
from eigenlens.errors import InputError
from eigenlens.linalg import pivots, rational
from eigenlens.linalg.norms import column_squares
from eigenlens.linalg.operands import Matrices, open_matrices

_ALWAYS_EXACT_ORDER = 64
# Reciprocal condition numbers under which elimination leaves half the digits, and none for sure.
_DOUBTFUL, _HOPELESS = 1e-8, 1e-14


class LogDeterminant(NamedTuple):
    """The determinant is sign·exp(logabsdet). A complex one has a sign of magnitude 1."""

    sign: Any
    logabsdet: Any


def _is_whole(matrices: Matrices) -> np.ndarray:
    """Which matrices hold only integers. Floats beyond the last odd one may have been rounded."""
    given = matrices.given
    if given.dtype.kind != "f":
        return np.full(len(given), matrices.integer)
    whole = np.rint(given[:, -1, -1]) == given[:, -1, -1]
    for look in (given[:, :1], given):
        if not whole.any():
            break
        cells = look if whole.all() else look[whole]
        whole[whole] = ((np.rint(cells) == cells) & (abs(cells) <= 2.0**53)).all(axis=(1, 2))
    return whole


def _exactly(given: np.ndarray) -> np.ndarray:
    """Of integer matrices, as int64 if that holds them all and otherwise as Python integers."""
    count, order, _ = given.shape
    if not rational.within_limit(given):
        raise InputError(
            f"an exact determinant is limited to {rational.MOST_ORDER:,} rows, or fewer if the "
            "integers are long; use slogdet, or pass floats for a rounded one"
        )
    results, left = np.zeros(count, np.int64), np.ones(count, bool)
    if given.dtype.kind != "O" and order <= pivots.HARMLESS_ORDER:
        # Hadamard's bound limits elimination's error too. Under a half, rounding takes it away.
        cells = given.astype(np.float64)
        bound = np.sqrt(np.maximum(column_squares(cells), 1).prod(axis=1))
        left = bound * (EPSILON * (order**3 * 2**order + 256)) > 0.25
        results = np.where(left, 0, np.rint(np.linalg.det(cells))).astype(np.int64)
    values = [rational.determinant(matrix) for matrix in given[left]]
    if any(abs(value) >= 2**63 for value in values):
        results = results.astype(object)
    results[left] = values
    return results


def _determinants(matrices: Matrices) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
    """Signs and logarithms; which of them were found exactly; and those exact values."""
    given, settled = matrices.given, _is_whole(matrices)
    count, order, _ = given.shape
    large = order > _ALWAYS_EXACT_ORDER
    if given.dtype.kind == "O" or (not large and settled.all()):
        sign, log = np.empty(count), np.empty(count)
    else:
        sign, log, margin = pivots.signs_and_logs(matrices.floats(), settled & large)
        if large:
            settled &= ~(margin > _DOUBTFUL)
        if settled.any() and not rational.within_limit(given[settled]):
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

    Args:
        A: A square matrix, or a stack of them.

    Returns:
        `(sign, logabsdet)`, which cannot overflow.

    Raises:
        InputError: A is not square or not finite, or holds integers, is singular to float64's
            precision and is too large for exact arithmetic.

    Examples:
        >>> sign, log = slogdet([[0, 1e200], [1e200, 0]])
        >>> sign, round(log, 2)
        (-1.0, 921.03)
    """
    matrices = _open(A)
    sign, log, *_ = _determinants(matrices)
    return LogDeterminant(matrices.native(sign + 0), matrices.native(log))


@np.errstate(all="ignore")
def det(A: Any) -> Any:
    """The determinant: exact and an integer for integers, and otherwise in float64.

    Args:
        A: A square matrix, or a stack of them.

    Returns:
        A Python number, or for a stack an array of them.

    Raises:
        InputError: A is not square or not finite, the result is outside float64's range, or A
            holds integers and has over 1,000 rows. `slogdet` has neither limit.

    Examples:
        >>> det([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), det([[1.0, 2.0], [3.0, 4.0]])
        (0, -2.0)
    """
    matrices = _open(A)
    if not matrices.stack and matrices.given.size <= 9 and matrices.given.dtype.kind in "biuf":
        above, below = rational.tiny_determinant(matrices.given)
        if matrices.integer:
            return above
        if not above or abs(above.bit_length() - below.bit_length()) < 1020:
            return above / below
    if matrices.integer:
        return matrices.native(_exactly(matrices.given))
    sign, log, settled, values = _determinants(matrices)
    sizes, limits = np.exp(log), np.finfo(np.float64)
    if (outside := (sizes > limits.max) | ((sizes < limits.tiny) & (sign != 0))).any():
        index = int(outside.argmax())
        raise InputError(
            f"the determinant of {stacks.named(index, matrices.stack)} is about "
            f"1e{log[index] / math.log(10):+.0f}, outside float64's range; use slogdet"
        )
    results = sign * sizes + 0
    if values is not None:
        results[settled] = values
    return matrices.native(results)
