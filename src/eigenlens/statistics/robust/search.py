"""Find the rule that tells a sample's regular rows from its outliers."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.principal import Scatter
from eigenlens.statistics.diagnostics.distances import Directions, Subspace, lengths
from eigenlens.statistics.diagnostics.tails import Tail, normal_quantile, score_quantile
from eigenlens.statistics.missing.factor_model import Factors
from eigenlens.statistics.missing.probabilistic import probabilistic_pca
from eigenlens.statistics.robust.clusters import cluster_directions
from eigenlens.statistics.robust.directions import cut, skew_adjusted, telling_directions
from eigenlens.statistics.robust.skewness import is_skewed, symmetrised
from eigenlens.statistics.robust.spread import centre_and_spread, observed_spreads

SMALL_TABLE = 100  # Rows. Among more, robust spreads are sure enough to show any cluster.
# Of normal rows, by each distance. So few that the variances need no correction for them.
_LOST = 0.001
_LOST_IF_SKEWED = 0.003  # With less, the limits creep along a long tail into the outliers.
_DOUBTFUL = 0.01  # Of symmetrised rows, by each distance. So many are not taken back.
_MOST_ROUNDS, _SETTLED = 8, 4 * _LOST  # The share of rows that still change sides by chance.
_IMPUTING_ROUNDS = 3
_FURTHER, _ROWS_A_DIRECTION = 10, 5  # The search looks at this many more components.
_PLAINLY_OUT = 100  # Times the median distance from the medians.
_TOLERANCE = 1e-3  # Far below the sampling error of the components.
_POWER = 2 / 3  # Of a distance, which Wilson and Hilferty showed to be near normal.


def _studentised(distances: np.ndarray, fitted: np.ndarray | bool, count: int) -> np.ndarray:
    """Distances that compare between the `count` rows of a fit, which pulled it, and the others."""
    along, across = distances
    leverage = 1 / count + along**2 / (count - 1)
    pull = np.sqrt(np.maximum(1 - leverage * fitted, 1e-8))
    return np.array([along / pull, across / np.where(fitted, pull, np.sqrt(1 + leverage))])


class Rule(NamedTuple):
    """What a trusted row keeps within."""

    factors: Factors  # To impute with.
    subspace: Subspace
    n_fitted: int
    limits: np.ndarray  # Of the score distance and the orthogonal distance.
    directions: Directions  # In multiples of their limits.
    skewed: bool

    def imputed(self, cells: np.ndarray) -> np.ndarray:
        return self.factors.filled(cells) if np.isnan(cells.sum()) else cells

    def measures(self, observed: np.ndarray) -> np.ndarray:
        """The rows' two distances and their outlyingness, in multiples of their limits."""
        cells = self.imputed(observed)
        distances = self.subspace.distances(cells - self.subspace.centre)
        if cells is not observed:  # The limits are for rows with noise in every cell.
            lost = np.isnan(observed) @ (self.factors.noise_deviations**2 * self.subspace.outside)
            distances[1] = np.hypot(distances[1], np.sqrt(lost))
        distances = _studentised(distances, False, self.n_fitted) / self.limits[:, None]
        return np.fmin([*distances, self.directions.outlyingness(cells)], np.inf)

    def deciding_directions(self, observed: np.ndarray, is_small: bool) -> Directions:
        """Those that put some of these rows out, so that a model can flag the rows as well.

        The search of a small table has other components than the model, so its limits on the
        distances are kept too, as their tangent planes towards the rows.
        """
        found = self.directions.deciding(cells := self.imputed(observed))
        if not is_small:
            return found
        cells = cells[found.outlyingness(cells) <= 1]
        space, sizes = self.subspace, self.measures(cells)[:2]
        scores, residuals = space.split(offsets := cells - space.centre)
        is_along = (sizes[0] > sizes[1])[:, None]
        normals = np.where(is_along, scores / space.deviations @ space.basis, residuals)
        normals *= (sizes.max(axis=0) / np.maximum(np.vecdot(normals, offsets), 1e-300))[:, None]
        return found.joined(Directions(normals, normals @ space.centre))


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


def _independent(observed: np.ndarray) -> Factors:
    """A model of columns that are centred and have nothing in common."""
    width = observed.shape[1]
    spreads, _ = observed_spreads(observed.T, np.count_nonzero(~np.isnan(observed), axis=0))
    return Factors(np.zeros(width), spreads, np.zeros((1, width)), np.ones(width))


def least_widening(severity: np.ndarray, k: int) -> float:
    """What the limits must be multiplied by to pass a majority, and enough for `k` components."""
    last = min((len(severity) + k) // 2, len(severity) - 1)
    return max(np.partition(severity, last)[last], 1)


def _fitted(rows: np.ndarray, rank: int) -> PrincipalComponents:
    count, width = rows.shape
    wanted = min(max(count // _ROWS_A_DIRECTION, rank + 1), rank + _FURTHER, count - 1, width)
    fitted = Scatter(MemorySource(rows)).components(wanted, False, _TOLERANCE)
    return fitted.leading(max(int(np.count_nonzero(~fitted.is_null)), 1))


def _with_tails(cells: np.ndarray, trusted: np.ndarray, rank: int) -> np.ndarray:
    """Trust also the rows that are ordinary once the columns are symmetrised."""
    for _ in range(_MOST_ROUNDS):
        if np.mean(~trusted) <= _DOUBTFUL:
            break
        even = symmetrised(cells, trusted)
        fitted = _fitted(even[trusted], rank)
        space = Subspace(fitted.mean, 1.0, fitted.components[:rank], fitted.deviations[:rank])
        squares = _studentised(space.distances(even - fitted.mean), trusted, fitted.n_rows) ** 2
        limits = [Tail.of(each[trusted]).limit(fitted.n_rows, _DOUBTFUL) for each in squares]
        taken = ~trusted & (limits >= squares.T).all(axis=1)
        taken &= np.abs(even).max(axis=1) <= normal_quantile(len(even), _DOUBTFUL / even.shape[1])
        trusted = trusted | taken
        if taken.mean() <= _SETTLED:
            break
    return trusted


class _Search:
    """Rounds of fitting the trusted rows and judging all anew."""

    def __init__(self, observed: np.ndarray, rank: int) -> None:
        self.observed, self.rank, self.has_missing = observed, rank, np.isnan(observed).any()
        self.cells = _independent(observed).drawn(observed) if self.has_missing else observed
        sizes, middle = lengths(self.cells), len(observed) // 2
        self.trusted = sizes <= _PLAINLY_OUT * np.partition(sizes, middle)[middle]
        self.clusters = self.lumps = Directions(np.empty((0, observed.shape[1])), np.empty(0))
        if len(observed) <= SMALL_TABLE:
            whole = _fitted(self.cells[self.trusted], len(observed) // 4)
            self.clusters = cluster_directions(self.cells, self.trusted, whole)
            self.trusted &= self.clusters.outlyingness(self.cells) <= 1

    def _for_normal_rows(
        self, fitted: PrincipalComponents, distances: np.ndarray
    ) -> tuple[np.ndarray, Directions, np.ndarray]:
        """The distances' limits, the directions, and the rows' outlyingness along those."""
        cells, rank = self.cells, min(self.rank, len(fitted.components))
        # In a small table a search finds a few rows apart by chance, and the block test decides.
        fewest = len(cells) // 5 if len(cells) <= SMALL_TABLE else max(len(cells) // 200, 1)
        lumps = telling_directions(cells, self.trusted, fitted, rank, fewest)
        self.lumps = self.lumps.joined(lumps)
        outlyingness = self.lumps.outlyingness(cells)
        furthest = cut(outlyingness)
        outlyingness = np.maximum(outlyingness / furthest, self.clusters.outlyingness(cells))
        usual = outlyingness <= 1
        next_scores = fitted.components[rank : rank + 1] @ cells.T
        limits = _limits(distances[:, usual], rank, next_scores[:, usual])
        return limits, self.clusters.joined(self.lumps.scaled(furthest)), outlyingness

    def _for_skewed_rows(
        self, normal: Directions, distances: np.ndarray
    ) -> tuple[np.ndarray, Directions]:
        """Limits from the trusted rows' own tails. They widen until a gap, or the tail's end."""
        squares, count = distances[:, self.trusted] ** 2, int(self.trusted.sum())
        reach = [Tail.of(each, count).limit(count, _LOST_IF_SKEWED) for each in squares]
        limits = np.where(squares.any(axis=1), np.sqrt(reach), np.inf)
        return limits, skew_adjusted(normal, self.cells[self.trusted])

    def settled(self, normal: Directions | None = None) -> Rule:
        """The rule for normal rows or, given that rule's directions, for skewed ones."""
        for round_ in range(_MOST_ROUNDS):
            before, rank = self.trusted, self.rank
            fitted = _fitted(self.cells[before], rank)
            factors = probabilistic_pca(fitted)
            if self.has_missing:
                self.cells = factors.drawn(self.observed)
            space = Subspace(fitted.mean, 1.0, fitted.components[:rank], fitted.deviations[:rank])
            distances = space.distances(self.cells - fitted.mean)
            distances = _studentised(distances, before, fitted.n_rows)
            if normal is None:
                limits, directions, outlyingness = self._for_normal_rows(fitted, distances)
            else:
                limits, directions = self._for_skewed_rows(normal, distances)
                outlyingness = directions.outlyingness(self.cells)
            measures = [*distances / limits[:, None], outlyingness]
            widening = least_widening(severity := np.max(measures, axis=0), rank)
            self.trusted = severity <= widening
            is_imputed = round_ >= _IMPUTING_ROUNDS * self.has_missing
            if normal is not None or (is_imputed and np.mean(before != self.trusted) <= _SETTLED):
                break
        limits, directions = limits * widening, directions.scaled(widening)
        return Rule(factors, space, fitted.n_rows, limits, directions, normal is not None)


def find_rule(observed: np.ndarray, rank: int) -> Rule:
    """Find the rows that would pass for normal. If they are skewed, take their tails back in.

    Skewness is judged only then, since outliers on one side would pass for a tail.
    """
    search = _Search(observed, rank)
    rule = search.settled()
    if not is_skewed(search.cells[search.trusted]):
        return rule
    search.trusted = _with_tails(search.cells, search.trusted, rank)
    return search.settled(rule.directions.deciding(search.cells[~search.trusted]))
