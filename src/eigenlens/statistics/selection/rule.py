"""The recommended rule: count the components that stand clear of each column's own noise."""

import numpy as np

from eigenlens.decomposition.principal import Recommendation
from eigenlens.statistics.selection.edge import Variances, exceeds
from eigenlens.statistics.selection.evidence import Evidence
from eigenlens.statistics.selection.separation import (
    ROUNDING_SHARE,
    Count,
    RowNoise,
    count_passing,
    separate,
    with_margins,
)
from eigenlens.statistics.spectra import find_axis

# Smooth curves share even their noise between columns, which makes a long tail of faint patterns.
# A true rank ends in a step: at twice the noise's size, a component has four times its variance.
_NEARLY_ALL, _ENOUGH, _LONG_TAIL, _STEP = 0.999, 0.99, 10, 2.5


def judge(evidence: Evidence) -> Recommendation:
    if evidence.width == 0:
        return Recommendation(0, "Every column is constant, so there is nothing to explain.")
    if evidence.width == 1:
        return Recommendation(1, "Only one column varies, so one component holds all the variance.")
    if evidence.rows == 2:
        return Recommendation(1, "Two rows differ in one direction, and give no measure of noise.")
    if not evidence.is_complete:
        return _judge_leading(evidence)
    factor, shares = evidence.correlation_factor, evidence.column_shares
    rank, freedom, width = len(factor), evidence.rows - 1, evidence.width
    if _is_noiseless(rank, min(freedom, width)):
        return _exact(rank)
    if not rank < width <= freedom:
        return _judge_all(evidence, factor, shares)
    free = _independent_columns(factor)
    found = _judge_all(evidence, factor[:, free], shares[free])
    left_out = "one column that is" if width - rank == 1 else f"{width - rank} columns that are"
    if found.k == 0:  # A dominant pattern and a total of unequal columns look alike.
        return Recommendation(
            0,
            f"Without {left_out} determined by the others, no component stands out from noise. "
            f"The first holds {evidence.fitted.variance_ratios[0]:.0%} of the variance, but this "
            "rule cannot tell a pattern from what that dependence causes.",
        )
    return Recommendation(
        found.k, f"{found.reason} This leaves aside {left_out} determined by the others."
    )


def _judge_all(evidence: Evidence, factor: np.ndarray, shares: np.ndarray) -> Recommendation:
    fitted, is_equal = evidence.fitted, shares.min() > (1 - 1e-9) * shares.max()
    is_orthogonal = is_equal and len(shares) == evidence.width
    shared, noise = separate(factor, evidence.rows - 1, _row_noise(evidence), is_orthogonal)
    # Unscaled, the noise of a column in large units can outrank what small ones have in common.
    loudest = 0 if is_equal else (noise * shares).max() * (1 - 1e-9)
    visible = int(np.count_nonzero(fitted.variance_ratios[: shared.k] > loudest))
    if (found := _standing_out(evidence, shared)).k <= visible:
        return found
    # The points of a spectrum are in one unit, and scaling would only magnify its baseline.
    if 2 * visible > shared.k or evidence.scale or find_axis(fitted.column_std, fitted.columns):
        return _standing_out(evidence, Count(visible, next_is_near=True))
    return Recommendation(
        visible,
        f"The columns share about {shared.k} patterns, but only {_components(visible, 'exceed')} "
        "the noise of the noisiest column. If their units differ, scaling would bring out the "
        "rest.",
    )


def _is_noiseless(rank: int, most: int) -> bool:
    """Totals, shares of a whole and indicators of three or more levels leave 2/3 of the rank."""
    return rank == 1 or (rank <= most - 2 and 3 * rank < 2 * most)


def _independent_columns(factor: np.ndarray) -> np.ndarray:
    """All but the column that weighs most in each linear constraint, such as a total.

    This is Golub, Klema and Stewart's subset selection, by pivoted QR of the null space.
    """
    from scipy.linalg import qr

    null_space = np.linalg.svd(factor).Vh[len(factor) :]
    return np.sort(qr(null_space, mode="r", pivoting=True)[1][len(null_space) :])


def _row_noise(evidence: Evidence) -> RowNoise:
    if evidence.row_weights is None:
        return lambda removed: Variances.equal(evidence.rows - 1 - removed)
    weighted = Variances(evidence.row_weights)
    return lambda removed: weighted


def _judge_leading(evidence: Evidence) -> Recommendation:
    """Test each component against the noise of whatever the earlier ones leave in the columns."""
    rows, shares, fitted = _row_noise(evidence), evidence.column_shares, evidence.fitted
    ratios, directions, left_over = fitted.variance_ratios, evidence.directions(), [shares]

    def passes(k: int, times: float) -> bool:
        if k == len(left_over):
            left_over.append(left_over[-1] - ratios[k - 1] * np.abs(directions[k - 1]) ** 2)
        noise = Variances(np.maximum(left_over[k], ROUNDING_SHARE * shares))
        return exceeds(times * ratios.item(k), rows(k), noise)

    rank = int(np.count_nonzero(~fitted.is_null))
    if (k := count_passing(passes, rank)) < rank:
        return _standing_out(evidence, with_margins(passes, k, rank))
    if rank < len(ratios):
        return _exact(rank)
    if evidence.look_further():
        return _judge_leading(evidence)
    return Recommendation(
        k,
        f"The first {k} components all stand out from noise, and more may; "
        "no more are examined in a matrix this large.",
    )


def _exact(rank: int) -> Recommendation:
    return Recommendation(
        rank, f"The data has no noise: {_components(rank, 'hold')} all of its variance."
    )


def _standing_out(evidence: Evidence, count: Count) -> Recommendation:
    k, ratios = count.k, evidence.fitted.variance_ratios
    if k == 0:
        near = ", though the first comes close" * count.next_is_near
        return Recommendation(
            0,
            f"No component stands out from noise{near}: the columns' correlations are weak, or "
            "there are too few rows to tell.",
        )
    is_gradual = _LONG_TAIL < k < len(ratios) and ratios[k - 1] < _STEP * ratios[k]
    if is_gradual and ratios[:k].sum() > _NEARLY_ALL:
        enough = int(np.searchsorted(np.cumsum(ratios), _ENOUGH)) + 1
        if 2 * enough <= k:
            return Recommendation(
                enough,
                f"{_components(enough, 'hold')} over {_ENOUGH:.0%} of the variance. The next "
                f"{k - enough} fade into the noise with no clear end, and "
                "may still be real.",
            )
    narrow = f", {'the last ' * (k > 1)}only narrowly" * count.last_is_narrow
    rest = "The next comes close and" if count.next_is_near else "Weaker ones"
    return Recommendation(
        k,
        f"{_components(k, 'stand')} out from the columns' own noise{narrow}. "
        f"{rest} may still be real.",
    )


def _components(count: int, verb: str) -> str:
    return f"1 component {verb}s" if count == 1 else f"{count} components {verb}"
