"""Improving the imputed values of a grid by seasonal means and autoregressive models.

A factor model across places makes the first guess. It splits the grid into series: one for each
factor, and what those leave at each place. The missing values then move until all these
series are as predictable from their own past as they can be: see docs/methods/modes.md.
"""

import numpy as np

from eigenlens import progress
from eigenlens.apps.modes.autoregression import Autoregression
from eigenlens.apps.modes.grid import Timeline
from eigenlens.apps.modes.seasonal import SeasonalMean
from eigenlens.core.machine.pieces import in_pieces
from eigenlens.statistics.missing.factor_model import Factors

_WORTH_A_ROUND = 0.5  # Noise variances gained in each imputed cell.
# Steps stop when one gains this many noise variances in a cell; sooner in a larger grid.
_SMALL_GRID, _TOLERANCE, _MOST_STEPS = 50_000, 1e-5, 300
_LONG_OUTAGE = 8  # Rows. A step of the solver carries the readings only a row or two into one.
_QUIETEST = 0.03  # Of a place's variance: the least noise by which it is weighted.
_LEAST_ERROR = 0.05  # Of the mean over the places.


class Series:
    """A grid with a first estimate of its missing values, as series of about unit size.

    Attributes:
        filled: The readings and the guesses.
        axes: Places x rank, orthonormal.
        outside: The share of a change at each place that the factors do not follow.
        unit: What a place's readings are divided by.
    """

    def __init__(self, values: np.ndarray, timeline: Timeline, factors: Factors) -> None:
        self.seen, self.filled = values == values, np.array(values, order="C")
        in_pieces(lambda rows: factors.fill(self.filled[rows]), values)
        self.live, self._mean = self.seen.any(axis=1), factors.mean
        noise = np.sqrt(np.maximum(factors.noise, _QUIETEST))
        self.unit = np.where(factors.spread > 0, factors.spread * noise, 1)
        loadings = (factors.loadings / noise)[: values.shape[1] - 1]
        self.axes = np.linalg.svd(loadings.T, full_matrices=False)[0].astype(np.float32)
        self.outside = np.maximum(1 - np.sum(self.axes**2, axis=1), 1e-3)
        cells = self.standard()
        leading = cells @ self.axes[:, 0] if len(loadings) else cells.mean(axis=1)
        self.season = SeasonalMean(timeline, leading)

    def standard(self) -> np.ndarray:
        cells = np.empty(self.filled.shape, np.float32)

        def scale(rows: slice) -> None:
            cells[rows] = (self.filled[rows] - self._mean) / self.unit

        in_pieces(scale, cells)
        return cells

    def split(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors' series, and what they leave at each place."""
        rest = np.empty_like(cells)

        def part(rows: slice) -> np.ndarray:
            scores = cells[rows] @ self.axes
            np.subtract(cells[rows], np.matmul(scores, self.axes.T, out=rest[rows]), out=rest[rows])
            return scores

        return np.vstack(in_pieces(part, cells)), rest

    def unusual(self) -> tuple[np.ndarray, np.ndarray]:
        """Both kinds of series, less their seasonal means."""
        scores, rest = self.split(self.standard())
        scores -= self.season.usual(scores, self.scored)
        rest -= self.season.usual(rest, self.seen)
        return scores, rest

    def departures(self, scores: np.ndarray, rest: np.ndarray) -> np.ndarray:
        """Turn `rest` into what neither the season nor the other places' readings account for."""
        rest[~self.live] += scores[~self.live] @ self.axes.T
        return rest

    @property
    def scored(self) -> np.ndarray:
        return np.broadcast_to(self.live[:, None], (len(self.live), self.axes.shape[1]))


class _Problem:
    """The sum of all squared prediction errors, as a function of the missing values."""

    def __init__(self, series: Series, scores: np.ndarray, rest: np.ndarray, missing: np.ndarray):
        self._series, self._missing, axes = series, missing, series.axes
        self._scores = Autoregression(scores, series.scored, series.season)
        self._rest = Autoregression(rest, series.seen, series.season)
        self.is_autocorrelated = len(self._scores.lags) + len(self._rest.lags) > 0
        errors = 1 / (self._rest.weights * series.outside)
        # A place that is the sum of others has no error, and its weight would stall the solver.
        self._rest.weights = 1 / (errors + _LEAST_ERROR * errors.mean(axis=1, keepdims=True))
        stiffness = series.outside * self._rest.diagonal + axes**2 @ self._scores.diagonal
        self._softness = (1 / stiffness)[missing % len(axes)]
        self._empty = np.flatnonzero(~series.live[missing // len(axes)]).reshape(-1, len(axes))

    def gradient(self, scores: np.ndarray, rest: np.ndarray) -> np.ndarray:
        axes, pulls, shared = self._series.axes, self._rest.pull(rest), self._scores.pull(scores)

        def add(rows: slice) -> None:
            pulls[rows] += (shared[rows] - pulls[rows] @ axes) @ axes.T

        in_pieces(add, pulls)
        return pulls.take(self._missing)

    def _eased(self, force: np.ndarray) -> np.ndarray:
        """About how far a force moves the cells. A row without readings gives way as a whole."""
        moves, axes = force * self._softness, self._series.axes
        moves[self._empty] += (force[self._empty] @ axes / self._scores.diagonal) @ axes.T
        return moves

    def solve(self, force: np.ndarray) -> tuple[np.ndarray, float]:
        """The best change by conjugate gradients, and how much it lowers the sum for each cell."""
        cells = np.zeros(self._series.seen.shape, np.float32)
        haste = max(cells.size / _SMALL_GRID, 1)  # The last digits are not worth seconds.
        change, direction = np.zeros_like(force), self._eased(force)
        size, gain = float(force @ direction), 0.0
        for _ in range(int(_MOST_STEPS / haste**0.5) + 5):
            np.put(cells, self._missing, direction)
            response = self.gradient(*self._series.split(cells))
            if (curvature := float(direction @ response)) <= 0:
                break
            step = size / curvature
            change += step * direction
            gain += (progressed := step * size / len(force))
            if progressed < _TOLERANCE * haste:
                break
            force -= step * response
            moves = self._eased(force)
            size, before = float(force @ moves), size
            direction = moves + size / before * direction
        return change, gain


def refined(values: np.ndarray, timeline: Timeline, factors: Factors, rounds: int) -> Series:
    """The grid, with the factors' guesses improved by the seasonal means and the past.

    Those are measured on the filled grid, and so better in each round if the guesses were poor.
    """
    # The missing cells are addressed in a flat view.
    series = Series(np.ascontiguousarray(values), timeline, factors)
    missing = np.flatnonzero(~series.seen)
    places, cells = missing % values.shape[1], series.filled.reshape(-1)
    progress.report("imputing from the neighbours in time", None)
    if series.season.period and _has_long_outages(series.seen):  # The solver is slow to cross them.
        cells[missing] -= series.departures(*series.unusual()).take(missing) * series.unit[places]
    for _ in range(rounds if len(missing) else 0):
        scores, rest = series.unusual()
        problem = _Problem(series, scores, rest, missing)
        if not (series.season.period or problem.is_autocorrelated):
            break
        change, gain = problem.solve(-problem.gradient(scores, rest))
        cells[missing] += change * series.unit[places]
        if gain < _WORTH_A_ROUND:
            break
    return series


def _has_long_outages(seen: np.ndarray) -> bool:
    whole = len(seen) // _LONG_OUTAGE * _LONG_OUTAGE
    return not seen[:whole].reshape(-1, _LONG_OUTAGE, seen.shape[1]).any(axis=1).all()
