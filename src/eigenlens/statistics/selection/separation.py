"""Counting the patterns that columns share, while estimating each column's own noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.statistics.selection.edge import EDGE_MARGIN, Variances, ceiling, exceeds

ROUNDING_SHARE = 1e-11  # Of a total, lost in subtracting the components' shares from it.
_MOST_ROUNDS = 12  # Most tables settle in three. This ends one that goes to and fro.
_SETTLED = 0.2  # The typical relative change of the noise in a round, once it is known well enough.
_LEAST_NOISE = 1e-22  # Of a column's variance: what float64 leaves of a column without any.
# The variance of a component from 100 rows has a 95% margin of about this factor.
_CLEAR = 1.3

# The rows' part in the noise, after centring and removing so many components.
RowNoise = Callable[[int], Variances]


class Count(NamedTuple):
    """How many components pass the threshold, and whether that was a close call."""

    k: int
    last_is_narrow: bool = False
    next_is_near: bool = False


def count_passing(passes: Callable[[int, float], bool], most: int, first: int = 0) -> int:
    """`passes(k, factor)` tells whether component k would pass with its variance times factor."""
    return next((k for k in range(min(first, most), most) if not passes(k, 1)), most)


def with_margins(passes: Callable[[int, float], bool], k: int, most: int) -> Count:
    return Count(k, k > 0 and not passes(k - 1, 1 / _CLEAR), k < most and passes(k, EDGE_MARGIN))


def eigenpairs(factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared singular values in falling order, and the left vectors as rows."""
    values, vectors = np.linalg.eigh(factor @ factor.conj().T)
    if values[0] > ROUNDING_SHARE * values[-1]:
        return values[::-1], vectors[:, ::-1].conj().T
    triangle = np.asarray(np.linalg.qr(factor.conj().T, mode="r"))
    vectors, values, _ = np.linalg.svd(triangle.conj().T)
    return values**2, vectors.conj().T


def separate(
    factor: np.ndarray, freedom: int, rows: RowNoise, is_orthogonal: bool
) -> tuple[Count, np.ndarray]:
    """The patterns in a factor of the correlation matrix, and each column's share of noise.

    A column's noise is taken to be the error of predicting it from the other columns. No such
    prediction can remove any of it, so noise does not pass for a pattern. The error overstates it
    by 1 / (1 - leverage), which the threshold allows for.

    Args:
        is_orthogonal: The factor's rows are orthogonal and fall in length, as after a scaled fit.
    """
    width, most = factor.shape[1], len(factor) - 1
    noise = outside = np.ones(width)
    whitened, removed, settled = factor, 0, False
    # If there is no first pattern, no column can be predicted and no noise is overstated.
    columns = plain = Variances.equal(width)
    highest_bar = ceiling(rows(0), plain)

    def passes(k: int, times: float) -> bool:
        return exceeds(times * values.item(k) / (1 - k / freedom), rows(k), columns if k else plain)

    for round_ in range(_MOST_ROUNDS):
        if round_ == 0 and is_orthogonal:
            values, left = np.vecdot(factor, factor).real, np.eye(len(factor))
        else:
            values, left = eigenpairs(whitened)
        # The first component faces the highest bar, so those above it need no test.
        count = count_passing(passes, most, int(np.count_nonzero(values > highest_bar)))
        if settled and count == removed:
            break
        # Among few columns, a real pattern may fall short of the overstated noise that it is part
        # of, so one is tried out. Among few rows, that would make a pattern of noise.
        removed = max(count, int(round_ == 0 and width <= freedom))
        if removed == 0:
            break
        residual, outside = _left_over(whitened, 1 / noise, values[:removed], left[:removed])
        # Columns are divided by the estimate, so it is its reciprocal that must have no bias.
        errors = residual / outside**2 * (freedom / max(freedom - removed - 2, 1e-3))
        update = np.minimum(np.maximum(noise * errors, _LEAST_NOISE), 1)
        settled = 2 * np.count_nonzero(np.abs(np.log(update / noise)) < _SETTLED) > width
        noise, whitened, columns = update, factor / np.sqrt(update), Variances(outside)
    return with_margins(passes, count, most), noise * outside


def _left_over(
    factor: np.ndarray, squares: np.ndarray, values: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What the components leave of each column's `squares`, and one less the column's leverage."""
    loadings = left @ factor
    explained = np.abs(loadings) ** 2
    residual = squares - explained.sum(axis=0)
    # Subtraction has lost three digits of these.
    if (lost := residual < 1e-3 * squares).any():
        residual[lost] = (
            np.linalg.norm(factor[:, lost] - left.conj().T @ loadings[:, lost], axis=0) ** 2
        )
    return residual, np.maximum(1 - (1 / values) @ explained, 1e-12)
