"""The number of components with the most evidence, by Laplace's approximation.

The method is Minka's, from "Automatic choice of dimensionality for PCA" (NIPS 2000).
"""

import math

import numpy as np

from eigenlens.core.blocks.results import EPSILON


def _log_gaps(larger: np.ndarray, smaller: np.ndarray) -> float:
    """Σ log(larger - smaller). Equal values count as one rounding apart."""
    return float(np.log(np.maximum(larger - smaller, EPSILON * larger)).sum())


def likeliest_count(variances: np.ndarray, is_null: np.ndarray, rows: float) -> int:
    """From the variances of all components, in any unit. At least 1, and if it can be, under d."""
    width = len(variances)
    if is_null[-1] or width == 1:  # Without noise, the evidence for the rank has no bound.
        return int(np.flatnonzero(~is_null).max(initial=0)) + 1
    evidence, settled = [], 0.0  # The terms that a component adds once and for all.
    for count in range(1, width):
        kept, rest, newest = variances[:count], variances[count:], variances[count - 1]
        noise, half = rest.mean(), (len(rest) + 1) / 2
        prior = math.lgamma(half) - half * math.log(math.pi) - math.log(2)
        curvature = _log_gaps(newest, rest) + _log_gaps(1 / newest, 1 / kept[:-1])
        settled += prior - (rows * math.log(newest) + curvature) / 2
        parameters = count * width - count * (count - 1) / 2
        evidence.append(
            settled
            - len(rest) * (rows * math.log(noise) + _log_gaps(1 / noise, 1 / kept)) / 2
            + parameters * math.log(2 * math.pi / rows) / 2
        )
    return int(np.argmax(evidence)) + 1
