"""Find the rule that tells a sample's regular rows from its outliers."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.principal import fit
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.distances import Subspace, lengths
from eigenlens.statistics.diagnostics.tails import normal_quantile, score_quantile
from eigenlens.statistics.missing.factor_model import LEAST_NOISE, Factors
from eigenlens.statistics.robust.directions import Directions, cut, telling_directions
from eigenlens.statistics.robust.spread import centre_and_spread, observed_spreads

# Of normal rows, by each distance. So few that the variances need no correction for them.
_LOST = 0.001
_MOST_ROUNDS, _SETTLED = 8, 0.004
_FILLING_ROUNDS = 3
_FURTHER, _ROWS_A_DIRECTION = 10, 5  # The search looks at this many more components.
_PLAINLY_OUT = 100  # Times the median distance from the medians.
_TOLERANCE = 1e-3
_POWER = 2 / 3  # Of a distance, which Wilson and Hilferty showed to be near normal.


def _studentised(distances: np.ndarray, fitted: np.ndarray | bool, count: int) -> np.ndarray:
    """Distances that compare between the `count` rows of a fit, which pulled it, and the others."""
    along, across = distances.T
    leverage = 1 / count + along**2 / (count - 1)
    pull = np.sqrt(np.maximum(1 - leverage * fitted, 1e-8))
    return np.array([along / pull, across / np.where(fitted, pull, np.sqrt(1 + leverage))])


class Rule(NamedTuple):
    factors: Factors  # To fill gaps with.
    subspace: Subspace
    n_fitted: int
    directions: Directions
    limits: np.ndarray  # Of the score distance, the orthogonal distance and the outlyingness.

    def filled(self, cells: np.ndarray) -> np.ndarray:
        return self.factors.filled(cells) if np.isnan(cells.sum()) else cells

    def measures(self, cells: np.ndarray) -> np.ndarray:
        """Each row's three, in multiples of their limits."""
        observed, cells = cells, self.filled(cells)
        distances = self.subspace.distances(cells)
        if cells is not observed:  # The limits are for rows with noise in every cell.
            lost = np.isnan(observed) @ (self.factors.noise * self.subspace.outside)
            distances[:, 1] = np.hypot(distances[:, 1], np.sqrt(lost))
        distances = _studentised(distances, False, self.n_fitted)
        measures = [*distances, self.directions.outlyingness(cells)]
        return np.fmin(measures / self.limits[:, None], np.inf).T


def _limits(distances: np.ndarray, rank: int, next_scores: np.ndarray) -> np.ndarray:
    """Set by the middle of the distances, which holds even while outliers widen the fit."""
    rows = distances.shape[1]
    along, across = np.median(distances, axis=1)
    as_sure = rank + 2 + rows / 2  # A median is as unsure as the mean of fewer rows.
    along *= score_quantile(rank, as_sure, _LOST) / score_quantile(rank, as_sure, 0.5)
    (centre,), (spread,) = centre_and_spread(distances[1:] ** _POWER)
    usual = (centre + spread * normal_quantile(3 + rows / 3, _LOST)) ** (1 / _POWER)
    # A strong component that was left out gives a longer tail than the middle shows.
    reach = centre_and_spread(next_scores)[1].sum() * normal_quantile(rows, _LOST / 2)
    return np.array([along, max(usual, np.hypot(across, reach)) or np.inf])


def _factors(model: PCAModel) -> Factors:
    """Probabilistic PCA, whose noise is what the components leave."""
    variances, width = model.variances, len(model.mean)
    spare = width - len(variances)
    left_over = model.column_std @ model.column_std - variances.sum()
    noise = left_over / spare if spare else variances[-1] / 2
    noise = max(noise, LEAST_NOISE * variances[0])
    loadings = model.components * np.sqrt(np.maximum(variances - noise, 0))[:, None]
    return Factors(model.mean, np.ones(width), loadings, np.full(width, noise))


def _drawn(factors: Factors, observed: np.ndarray) -> np.ndarray:
    """Gaps at their expected values would make the rows that have those cells look far out."""
    random = np.random.default_rng(0)
    chance = random.standard_normal(observed.shape) * np.sqrt(factors.noise)
    chance += random.standard_normal((len(observed), factors.rank)) @ factors.loadings
    chance *= factors.spread
    return np.where(np.isnan(observed), factors.filled(observed - chance) + chance, observed)


def _independent(observed: np.ndarray) -> Factors:
    """A model of columns that are centred and have nothing in common."""
    width = observed.shape[1]
    spreads, _ = observed_spreads(observed.T, np.count_nonzero(~np.isnan(observed), axis=0))
    return Factors(np.zeros(width), spreads, np.zeros((1, width)), np.ones(width))


def least_widening(severity: np.ndarray, k: int) -> float:
    """What the limits must be multiplied by to pass a majority, and enough for `k` components."""
    last = min((len(severity) + k) // 2, len(severity) - 1)
    return max(np.partition(severity, last)[last], 1)


def find_rule(observed: np.ndarray, rank: int) -> Rule:
    """Fit the trusted rows and judge all anew, until that settles."""
    (rows, width), has_gaps = observed.shape, np.isnan(observed).any()
    cells = _drawn(_independent(observed), observed) if has_gaps else observed
    sizes = lengths(cells)
    trusted = sizes <= _PLAINLY_OUT * np.partition(sizes, rows // 2)[rows // 2]
    directions = Directions(np.empty((0, width)), np.empty(0))
    for round_ in range(_MOST_ROUNDS):
        count = int(np.count_nonzero(trusted))
        wanted = min(max(count // _ROWS_A_DIRECTION, rank + 1), rank + _FURTHER, count - 1, width)
        model = fit(MemorySource(cells[trusted]), wanted, False, False, None, _TOLERANCE)
        model = model.leading(max(int(np.count_nonzero(~model.is_null)), 1))
        factors = _factors(model)
        if has_gaps:
            cells = _drawn(factors, observed)
        directions = directions.joined(telling_directions(cells, trusted, model, rank))

        subspace = Subspace(model.mean, 1.0, model.components[:rank], model.variances[:rank] ** 0.5)
        distances = _studentised(subspace.distances(cells), trusted, count)
        outlyingness = directions.outlyingness(cells)
        furthest = cut(outlyingness)
        usual, next_scores = outlyingness <= furthest, model.components[rank : rank + 1] @ cells.T
        limits = _limits(distances[:, usual], len(subspace.basis), next_scores[:, usual])
        limits = np.append(limits, furthest)
        severity = np.max([*distances, outlyingness] / limits[:, None], axis=0)
        widening = least_widening(severity, rank)
        before, trusted = trusted, severity <= widening
        is_filled = round_ >= _FILLING_ROUNDS * has_gaps
        if is_filled and np.count_nonzero(before != trusted) <= _SETTLED * rows:
            break
    return Rule(factors, subspace, count, directions, limits * widening)
