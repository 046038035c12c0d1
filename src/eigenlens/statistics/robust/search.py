"""Find the rule that tells a sample's regular rows from its outliers."""

from typing import NamedTuple

import numpy as np

from eigenlens.decomposition.distances import (
    NORMALISING_POWER,
    Subspace,
    lengths,
    normal_quantile,
    score_quantile,
)
from eigenlens.decomposition.principal import fit
from eigenlens.sources.memory import MemorySource
from eigenlens.statistics.robust.directions import Directions, cut, telling_directions
from eigenlens.statistics.robust.spread import centre_and_spread

# Of normal rows, by each distance. So few that the variances need no correction for them.
_LOST = 0.001
_MOST_ROUNDS, _SETTLED = 8, 0.004
_FURTHER, _ROWS_A_DIRECTION = 10, 5  # The search looks at this many more components.
_PLAINLY_OUT = 100  # Times the median distance from the medians.
_TOLERANCE = 1e-3


def _studentised(distances: np.ndarray, fitted: np.ndarray | bool, count: int) -> np.ndarray:
    """Distances that compare between the `count` rows of a fit, which pulled it, and the others."""
    along, across = distances.T
    leverage = 1 / count + along**2 / (count - 1)
    pull = np.sqrt(np.maximum(1 - leverage * fitted, 1e-8))
    return np.array([along / pull, across / np.where(fitted, pull, np.sqrt(1 + leverage))])


class Rule(NamedTuple):
    subspace: Subspace
    n_fitted: int
    directions: Directions
    limits: np.ndarray  # Of the score distance, the orthogonal distance and the outlyingness.

    def severity(self, cells: np.ndarray) -> np.ndarray:
        """At most 1 for a row that can be trusted."""
        distances = _studentised(self.subspace.distances(cells), False, self.n_fitted)
        measures = [*distances, self.directions.outlyingness(cells)]
        return np.fmin(np.max(measures / self.limits[:, None], axis=0), np.inf)


def _limits(distances: np.ndarray, rank: int) -> list[float]:
    """Set by the middle of the distances, which holds even while outliers widen the fit."""
    rows = distances.shape[1]
    along = np.median(distances[0]) / score_quantile(rank, rows, 0.5)
    (centre,), (spread,) = centre_and_spread(distances[1:] ** NORMALISING_POWER)
    across = centre + spread * normal_quantile(3 + rows / 3, _LOST)
    return [along * score_quantile(rank, rows, _LOST), across ** (1 / NORMALISING_POWER) or np.inf]


def least_widening(severity: np.ndarray, k: int) -> float:
    """What the limits must be multiplied by to pass a majority, and enough for `k` components."""
    last = min((len(severity) + k) // 2, len(severity) - 1)
    return max(np.partition(severity, last)[last], 1)


def find_rule(cells: np.ndarray, rank: int) -> Rule:
    """Fit the trusted rows and judge all anew, until that settles."""
    rows, width = cells.shape
    sizes = lengths(cells)
    trusted = sizes <= _PLAINLY_OUT * np.partition(sizes, rows // 2)[rows // 2]
    directions = Directions(np.empty((0, width)), np.empty(0))
    for _ in range(_MOST_ROUNDS):
        count = int(np.count_nonzero(trusted))
        wanted = min(max(count // _ROWS_A_DIRECTION, rank + 1), rank + _FURTHER, count - 1, width)
        model = fit(MemorySource(cells[trusted]), wanted, False, False, None, _TOLERANCE)
        model = model.leading(max(int(np.count_nonzero(~model.is_null)), 1))
        directions = directions.joined(telling_directions(cells, trusted, model, rank))

        subspace = Subspace(model.mean, 1.0, model.components[:rank], model.variances[:rank] ** 0.5)
        distances = _studentised(subspace.distances(cells), trusted, count)
        outlyingness = directions.outlyingness(cells)
        furthest = cut(outlyingness)
        usual = distances[:, outlyingness <= furthest]
        limits = np.array([*_limits(usual, len(subspace.basis)), furthest])
        severity = np.max([*distances, outlyingness] / limits[:, None], axis=0)
        widening = least_widening(severity, rank)
        before, trusted = trusted, severity <= widening
        if np.count_nonzero(before != trusted) <= _SETTLED * rows:
            break
    return Rule(subspace, count, directions, limits * widening)
