"""How much of a series can be told from its recent past: an autoregression for each column."""

import numpy as np

from eigenlens.apps.modes.seasonal import SeasonalMean
from eigenlens.core.machine.pieces import in_pieces

_ORDER = 2
_PRIOR_CELLS = 30  # What all series share counts for this many cells of each one.
_ENOUGH_ROWS, _MOST_CELLS = 20, 1 << 19
# Twice the log-likelihood that the model must gain in some series, which chance does not reach.
_LEAST_EVIDENCE = 40
_LEAST_VARIANCE = 1e-8  # Of series of about unit size, in float32.


class Autoregression:
    """Each cell is predicted from the rows just before it and those of a day earlier.

    The first rows after closed hours have regressions of their own, so the evening before counts
    only for as much as it is measured to.
    """

    def __init__(self, series: np.ndarray, seen: np.ndarray, season: SeasonalMean) -> None:
        period, rows = season.period, len(series)
        seasonal = [period, period + 1] if _ORDER < period < rows // 3 else []
        self.lags = np.array([*range(1, _ORDER + 1), *seasonal])
        self._stage = np.minimum(season.depth, _ORDER)
        self._variances = _mean_squares(series, seen)
        stages = [self._fit(series, seen, stage) for stage in range(_ORDER + 1)]
        slopes, errors, counts = (np.array(each) for each in zip(*stages, strict=True))
        if np.max(counts[-1] * np.log(self._variances / errors[-1]), initial=0) < _LEAST_EVIDENCE:
            self.lags, errors = self.lags[:0], np.tile(self._variances, (_ORDER + 1, 1))
        self._slopes = np.ascontiguousarray(slopes.transpose(2, 0, 1), np.float32)
        self.weights = (1 / errors).astype(np.float32)  # For each stage and series.

    def _fit(self, series: np.ndarray, seen: np.ndarray, stage: int) -> tuple[np.ndarray, ...]:
        """The slopes, the error variance and the cells used, for one stage of each series."""
        rows, usable = np.flatnonzero(self._stage == stage), np.ones(len(self.lags), bool)
        if len(rows) < _ENOUGH_ROWS:  # Borrow the later rows, and look back no further than these.
            rows, usable = np.flatnonzero(self._stage >= stage), self.lags <= stage
        most = max(_MOST_CELLS // max(series.shape[1], 1), 10 * _ENOUGH_ROWS)
        if stage < _ORDER and not usable.all():  # It serves so few rows that it may be rough.
            most = 10 * _ENOUGH_ROWS
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        # A neighbour that was filled from this very cell would predict it too well.
        known = seen[rows] & seen[rows - 1]
        earlier = rows - np.r_[self.lags, 0][:, None]
        live = (earlier >= 0) & np.r_[usable, True][:, None]
        cells = series[np.maximum(earlier, 0)] * (known & live[..., None])
        cells = np.ascontiguousarray(cells.transpose(2, 0, 1), float)
        counts, sizes = known.sum(axis=0), self._variances[:, None, None]
        grams = cells @ cells.mT / sizes
        shared = (grams.sum(axis=0) + np.eye(len(earlier))) / (counts.sum() + 1)
        grams = (grams + _PRIOR_CELLS * shared) / (counts + _PRIOR_CELLS)[:, None, None]
        slopes = np.linalg.solve(grams[:, :-1, :-1], grams[:, :-1, -1:])
        errors = (grams[:, -1:, -1:] - grams[:, -1:, :-1] @ slopes) * sizes
        return slopes[..., 0], errors[:, 0, 0] + _LEAST_VARIANCE, counts

    @property
    def diagonal(self) -> np.ndarray:
        """About how strongly a lone cell of each series is held in place."""
        return self.weights[-1] * (1 + np.sum(self._slopes[: len(self.lags), -1] ** 2, axis=0))

    def _by_row(self, by_stage: np.ndarray, rows: slice) -> np.ndarray:
        stages = self._stage[rows]
        return by_stage[-1] if stages.min(initial=_ORDER) == _ORDER else by_stage[stages]

    def pull(self, series: np.ndarray) -> np.ndarray:
        """The gradient of half the sum of squared prediction errors, each over its variance."""
        if not len(self.lags):
            return series * self.weights[-1]
        rows, errors, pulls = len(series), np.empty_like(series), np.empty_like(series)

        def forward(piece: slice) -> None:
            errors[piece], stop = series[piece], min(piece.stop, rows)
            for lag, slopes in zip(self.lags, self._slopes, strict=True):
                if (first := max(piece.start, lag)) < stop:
                    factors = self._by_row(slopes, slice(first, stop))
                    errors[first:stop] -= factors * series[first - lag : stop - lag]
            errors[piece] *= self._by_row(self.weights, piece)

        def backward(piece: slice) -> None:
            pulls[piece] = errors[piece]
            for lag, slopes in zip(self.lags, self._slopes, strict=True):
                later = slice(piece.start + lag, piece.stop + lag)
                change = self._by_row(slopes, later) * errors[later]
                pulls[piece.start : piece.start + len(change)] -= change

        in_pieces(forward, series)
        in_pieces(backward, series)
        return pulls


def _mean_squares(series: np.ndarray, seen: np.ndarray) -> np.ndarray:
    squares, counts = np.einsum("tp,tp->p", series * seen, series), seen.sum(axis=0)
    typical = squares.sum() / max(counts.sum(), 1)
    return (squares + typical) / (counts + 1) + _LEAST_VARIANCE
