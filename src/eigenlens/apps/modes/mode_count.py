"""How many modes stand out from noise, which over time is seldom independent."""

from typing import NamedTuple

import numpy as np

from eigenlens.apps.modes.weighting import weighted
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.principal import Scatter
from eigenlens.decomposition.scaling import Scale
from eigenlens.statistics.missing.factor_model import Factors
from eigenlens.statistics.selection import recommend
from eigenlens.statistics.selection.edge import Variances, threshold
from eigenlens.statistics.selection.evidence import Evidence
from eigenlens.statistics.selection.rule import judge
from eigenlens.tables.field_opening import field_source
from eigenlens.tables.fields import Field, is_lazy

ROUNDING = 1e-12  # Of the first strength: what float64 leaves of a mode that is not there.
# 1,000 pairs of rows measure a correlation to about 0.03, so a rise of 0.1 is no chance.
_NOTABLE_RISE, _SAMPLED_ROWS = 0.1, 1000
_SAMPLED_CELLS, _FEWEST_ROWS = 1 << 21, 50  # Many places measure it from fewer rows.
_LEAST_COMPILED_WORK = 2e9  # Below this, the decomposition is too small a part of the whole fit.


class Count(NamedTuple):
    """The modes of the centred data that stand out, and the strength of the first that does not."""

    modes: int
    noise: float


def as_source(matrix: np.ndarray) -> Source:
    if is_lazy(matrix):
        return field_source(matrix, Field(("time", "place"), "time", {"place": matrix.shape[1]}))
    return MemorySource(matrix, least_compiled_work=_LEAST_COMPILED_WORK)


def standing_out(matrix: np.ndarray, most: int, scale: Scale = False) -> Count:
    """The recommended rule, prewhitened where the noise is autocorrelated."""
    evidence = Evidence(Scatter(as_source(matrix)), scale)
    count, allowed_for = min(judge(evidence).k, most), 0.0
    # Red noise makes patterns by chance (North et al., 1982).
    while 1 < count < min(len(matrix) - 1, matrix.shape[1]):
        correlation = _residual_autocorrelation(matrix, evidence.fitted.leading(count))
        if correlation <= allowed_for + _NOTABLE_RISE:
            break
        innovations, allowed_for = matrix[1:] - np.float64(correlation) * matrix[:-1], correlation
        count = min(count, max(recommend(Scatter(as_source(innovations)), scale).k, 1))
    return Count(count, np.r_[evidence.fitted.singular_values, 0][count])


def from_factors(
    factors: Factors, units: np.ndarray | float, times: int, centred: bool, is_independent: bool
) -> tuple[int | None, bool]:
    """That number, if a model of the grid settles it, and whether the last mode is far clear.

    Noise that is not independent can make a mode as large as all its variance, but no larger.
    """
    spread, means = factors.spread / units, factors.mean / units
    largest = max(spread.max(), np.abs(means).max() * ROUNDING) or 1
    spread, means = spread / largest, means / largest * (not centred)
    variances = np.linalg.svd(np.vstack([factors.loadings * spread, means]), compute_uv=False) ** 2
    noise = factors.noise * spread**2 + ROUNDING**2
    edge = max(threshold(Variances.equal(times), Variances(noise)), ROUNDING**2 * variances[0])
    count, reach = int(np.count_nonzero(variances > edge)), 0 if is_independent else noise.sum()
    is_far_clear = bool(count and variances[count - 1] > 2 * max(edge, reach))
    return count if is_independent or is_far_clear else None, is_far_clear


def _residual_autocorrelation(matrix: np.ndarray, fitted: PrincipalComponents) -> float:
    """The correlation of what some components leave with itself one row later."""
    count = min(
        len(matrix) - 1, _SAMPLED_ROWS, max(_SAMPLED_CELLS // matrix.shape[1], _FEWEST_ROWS)
    )
    rows = np.linspace(0, len(matrix) - 2, count).astype(int)
    pairs = weighted(np.asarray(matrix[np.r_[rows, rows + 1]]), fitted.mean, fitted.scale)
    pairs -= pairs @ fitted.components.T @ fitted.components
    pairs /= np.abs(pairs).max() or 1
    return float(2 * np.vdot(*np.split(pairs, 2)) / (np.vdot(pairs, pairs) or 1))
