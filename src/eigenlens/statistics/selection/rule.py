"""The recommended rule: count the components that stand clear of each column's own noise."""

from collections.abc import Callable

import numpy as np

from eigenlens.model.result import Recommendation
from eigenlens.statistics.selection.edge import Variances, threshold
from eigenlens.statistics.selection.evidence import Evidence

# A higher rank is more often noise with a few ties in it, such as shares that sum to 100.
_EXACT_RANK_SHARE = 0.8
_MOST_ROUNDS = 12
_SETTLED = 0.2  # The typical relative change of the noise in a round, once it is known well enough.
_LEAST_NOISE = 1e-22  # Of a column's variance: what float64 leaves of a column without any.
_ROUNDING_SHARE = 1e-11  # Of a total, lost in subtracting the components' shares from it.
# Smooth curves share even their noise between columns, which makes a long tail of faint patterns.
# A true rank ends in a step: at twice the noise's size, a component has four times its variance.
_NEARLY_ALL, _ENOUGH, _LONG_TAIL, _STEP = 0.999, 0.99, 10, 2.5

_ONLY_NOISE = Recommendation(
    0,
    "No component stands out from noise: the columns have little in common, or there are too few "
    "rows to tell.",
)


def judge(evidence: Evidence) -> Recommendation:
    if evidence.width == 0:
        return Recommendation(0, "Every column is constant, so there is nothing to explain.")
    if evidence.width == 1:
        return Recommendation(1, "Only one column varies, so one component holds all the variance.")
    if evidence.rows == 2:
        return Recommendation(1, "Two rows differ in one direction, and give no measure of noise.")
    if not evidence.is_complete:
        return _judge_leading(evidence)
    factor = evidence.correlation_factor
    if len(factor) <= _EXACT_RANK_SHARE * min(evidence.rows - 1, evidence.width):
        return _exact(len(factor))
    shared, noise = _separate(factor, evidence.rows - 1, _row_variances(evidence))
    # Unscaled, the noise of a column in large units can outrank what small ones have in common.
    loudest = 0 if evidence.scale else (noise * evidence.column_shares).max() * (1 - 1e-9)
    visible = int(np.count_nonzero(evidence.fitted.variance_ratios[:shared] > loudest))
    if 2 * visible > shared or shared == 0:
        return _standing_out(evidence, visible)
    return Recommendation(
        visible,
        f"The columns share {shared} patterns, but only {_components(visible, 'exceed')} the noise "
        "of the noisiest column; scaling would bring out the rest.",
    )


def eigenpairs(factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared singular values in falling order, and the left vectors as rows."""
    values, vectors = np.linalg.eigh(factor @ factor.conj().T)
    if values[0] > _ROUNDING_SHARE * values[-1]:
        return values[::-1], vectors[:, ::-1].conj().T
    triangle = np.asarray(np.linalg.qr(factor.conj().T, mode="r"))
    vectors, values, _ = np.linalg.svd(triangle.conj().T)
    return values**2, vectors.conj().T


def _row_variances(evidence: Evidence) -> Callable[[int], Variances]:
    """The rows' part in the noise, after centring and removing some components."""
    if evidence.row_weights is None:
        return lambda removed: Variances.equal(evidence.rows - 1 - removed)
    weighted = Variances(evidence.row_weights)
    return lambda removed: weighted


def _separate(
    factor: np.ndarray, freedom: int, rows: Callable[[int], Variances]
) -> tuple[int, np.ndarray]:
    """The number of patterns that columns share, and the share of each column that is noise.

    A column's noise is taken to be the error of predicting it from the other columns. No such
    prediction can remove any of it, so noise does not pass for a pattern. The error overstates it
    by 1 / (1 - leverage), which the threshold allows for.
    """
    width = factor.shape[1]
    noise, outside, whitened = np.ones(width), np.ones(width), factor
    removed, settled = 0, False
    for round_ in range(_MOST_ROUNDS):
        values, left = eigenpairs(whitened)
        count = _count(values, freedom, width, rows, Variances(outside))
        if settled and count == removed:
            break
        # Among few columns, a real pattern may fall short of the overstated noise that it is part
        # of, so one is tried out. Among few rows, that would make a pattern of noise.
        removed = max(count, int(round_ == 0 and width <= freedom))
        if removed == 0:
            break
        residual, outside = _left_over(whitened, 1 / noise, values[:removed], left[:removed])
        # Columns are divided by the estimate, so it is its reciprocal that must have no bias.
        errors = residual / outside**2 * freedom / max(freedom - removed - 2, 1e-3)
        update = np.clip(noise * errors, _LEAST_NOISE, 1)
        settled = np.median(np.abs(np.log(update / noise))) < _SETTLED
        noise, whitened = update, factor * update**-0.5
    return count, noise * outside


def _count(
    values: np.ndarray,
    freedom: int,
    width: int,
    rows: Callable[[int], Variances],
    columns: Variances,
) -> int:
    for k, value in enumerate(values[:-1]):
        # If there is no first pattern, no column can be predicted and no noise is overstated.
        noise = columns if k else Variances.equal(width)
        if value <= threshold(rows(k), noise) * (1 - k / freedom):
            return k
    return len(values) - 1


def _left_over(
    factor: np.ndarray, squares: np.ndarray, values: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What the components leave of each column's `squares`, and one less the column's leverage."""
    loadings = left @ factor
    explained = np.abs(loadings) ** 2
    residual = squares - explained.sum(axis=0)
    if (lost := residual < 1e-3 * squares).any():
        residual[lost] = (
            np.linalg.norm(factor[:, lost] - left.conj().T @ loadings[:, lost], axis=0) ** 2
        )
    return residual, np.maximum(1 - (1 / values) @ explained, 1e-12)


def _judge_leading(evidence: Evidence) -> Recommendation:
    """Test each component against the noise of whatever the earlier ones leave in the columns."""
    rows, left_over = _row_variances(evidence), evidence.column_shares
    ratios = evidence.fitted.variance_ratios
    for k, (ratio, direction) in enumerate(zip(ratios, evidence.directions(), strict=True)):
        if evidence.fitted.is_null[k]:
            return _exact(k)
        noise = Variances(np.maximum(left_over, _ROUNDING_SHARE * evidence.column_shares))
        if ratio <= threshold(rows(k), noise):
            return _standing_out(evidence, k)
        left_over = left_over - ratio * np.abs(direction) ** 2
    if evidence.look_further():
        return _judge_leading(evidence)
    return Recommendation(
        len(ratios),
        f"The first {len(ratios)} components all stand out from noise, and more may; "
        "no more are examined in a matrix this large.",
    )


def _exact(rank: int) -> Recommendation:
    return Recommendation(
        rank, f"The data has no noise: {_components(rank, 'hold')} all of its variance."
    )


def _standing_out(evidence: Evidence, k: int) -> Recommendation:
    if k == 0:
        return _ONLY_NOISE
    ratios = evidence.fitted.variance_ratios
    share = ratios[:k].sum()
    if share > _NEARLY_ALL and _LONG_TAIL < k < len(ratios) and ratios[k - 1] < _STEP * ratios[k]:
        enough = int(np.searchsorted(np.cumsum(ratios), _ENOUGH)) + 1
        if 2 * enough <= k:
            return Recommendation(
                enough,
                f"{_components(enough, 'suffice')}: the next {k - enough} together hold under "
                f"{1 - _ENOUGH:.0%} of the variance and fade into the noise, as in smooth spectra.",
            )
    return Recommendation(
        k,
        f"{_components(k, 'stand')} out from the columns' own noise; the rest cannot be told "
        "from it.",
    )


def _components(count: int, verb: str) -> str:
    return f"1 component {verb}s" if count == 1 else f"{count} components {verb}"
