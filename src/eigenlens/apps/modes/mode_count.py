"""How many modes stand out from noise, which over time is seldom independent."""

import numpy as np

from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.singular import SVD, svd
from eigenlens.statistics.missing.factor_model import Factors
from eigenlens.statistics.selection import recommend
from eigenlens.statistics.selection.edge import Variances, threshold
from eigenlens.statistics.selection.evidence import Evidence
from eigenlens.statistics.selection.rule import judge

_ABOVE_NOISE, _ROUNDING = 1.2, 1e-12
_NOTABLE_RISE, _SAMPLED_ROWS = 0.1, 1000
_LEAST_COMPILED_WORK = 2e9  # Below this, the decomposition is too small a part of the whole fit.


def as_source(matrix: np.ndarray) -> MemorySource:
    return MemorySource(matrix, least_compiled_work=_LEAST_COMPILED_WORK)


def recommended_modes(
    matrix: np.ndarray, centred: bool, most: int, filling_rank: int | None
) -> tuple[SVD, int]:
    """Those modes, with at least one more if there is one, and their number."""
    evidence = Evidence(as_source(matrix), False, None)
    # Beyond the rank of the filling, a pattern may be no more than that of the gaps.
    count = min(judge(evidence).k, most, most if filling_rank is None else max(filling_rank, 1))
    parts, allowed_for = svd(as_source(matrix), min(count + 2, most)), 0.0
    # Noise that drifts makes patterns by chance, so judge again with the drift taken out.
    while (
        1 < count < most
        and (drift := _drift(matrix, parts.Vh[: count + 1])) > allowed_for + _NOTABLE_RISE
    ):
        shocks, allowed_for = matrix[1:] - drift * matrix[:-1], drift
        count = min(count, max(recommend(as_source(shocks), False, None).k, 1))
    # The rule judges centred data. The means add a mode, unless they are a mix of the others.
    if not centred and count < most:
        noise = np.r_[evidence.fitted.singular_values, 0][count]
        count += parts.s[count] > max(_ABOVE_NOISE * noise, _ROUNDING * parts.s[0])
    return parts, int(count)


def from_factors(
    factors: Factors, times: int, centred: bool, is_independent: bool
) -> tuple[int | None, bool]:
    """That number, if a model of the grid settles it, and whether the last mode is far clear.

    Noise that is not independent can make a mode as large as all its variance, but no larger.
    """
    unit = max(factors.spread.max(), np.abs(factors.mean).max() * _ROUNDING) or 1
    spread, means = factors.spread / unit, factors.mean / unit * (not centred)
    variances = np.linalg.svd(np.vstack([factors.loadings * spread, means]), compute_uv=False) ** 2
    noise = factors.noise * spread**2 + _ROUNDING**2
    edge = max(threshold(Variances.equal(times), Variances(noise)), _ROUNDING**2 * variances[0])
    count, reach = int(np.count_nonzero(variances > edge)), 0 if is_independent else noise.sum()
    is_far_clear = bool(count and variances[count - 1] > 2 * max(edge, reach))
    return count if is_independent or is_far_clear else None, is_far_clear


def _drift(matrix: np.ndarray, place_profiles: np.ndarray) -> float:
    """The correlation of what some modes leave with itself one row later."""
    rows = np.linspace(0, len(matrix) - 2, min(len(matrix) - 1, _SAMPLED_ROWS)).astype(int)
    pairs = matrix[[rows, rows + 1]]
    pairs -= pairs @ place_profiles.T @ place_profiles
    pairs /= np.abs(pairs).max() or 1
    return float(2 * np.sum(pairs[0] * pairs[1]) / (np.sum(pairs**2) or 1))
