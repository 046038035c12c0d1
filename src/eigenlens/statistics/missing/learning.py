"""From real rows with NaN to their factor model, at a given or a cross-validated rank."""

import math

import numpy as np

from eigenlens.core.machine import memory, threads
from eigenlens.statistics.missing import packed_cholesky as symmetric
from eigenlens.statistics.missing.cells import Cells, standardised
from eigenlens.statistics.missing.factor_model import Factors
from eigenlens.statistics.missing.variational import State, first_state, settle

_MOST_RANK = 64
_MOST_TABLE_CELLS = 1 << 25  # Each column holds a matrix of the rank's size.
_TOLERANCE, _MOST_SWEEPS = 1e-4, 500
_NEGLIGIBLE, _QUICKEST_PACE = 1e-3, 0.02
_ROUGH_TOLERANCE, _ROUGH_SWEEPS = 1e-2, 25
# A sample of about this size starts the fit and chooses the rank.
_SAMPLE_CELLS, _LEAST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS, _MOST_SAMPLE_COLUMNS = 1 << 18, 600, 4000, 600
_FOLDS, _ENOUGH_HIDDEN, _MOST_HIDDEN = 10, 1000, 15_000
_FIRST_RANK = 8
_NO_WORSE = 1.01  # A lower rank is preferred while its squared error is within this factor.


def fit_factors(
    rows: np.ndarray,
    rank: int | None = None,
    weights: np.ndarray | None = None,
    most: int = _MOST_RANK,
) -> Factors:
    """The factor model of rows whose cells are finite or NaN.

    Without a `rank`, cross-validation chooses one from 0 to `most`. `weights` count the rows.
    """
    purpose = f"filling the gaps of {len(rows):,} rows and {rows.shape[1]:,} columns"
    memory.require(20 * rows.size, purpose, "fill them beforehand, or choose fewer columns")
    cells, mean, spread = standardised(rows, weights)
    varies, (height, width) = spread > 0, cells.values.shape
    limit = min(height - 1, width - 1, math.isqrt(_MOST_TABLE_CELLS // max(width, 1)))
    with threads.serial_blas():
        start = None
        if rank is None and limit > 0:
            start = _validated(cells, min(limit, most, _MOST_RANK))
            rank = start.rank
        rank = max(min(rank or 0, limit), 0)
        loadings, noise = np.zeros((rank, len(mean))), np.ones(len(mean))
        if not rank:
            return Factors(mean, spread, loadings, noise)
        fitted = _leading(cells, _fitted(cells, rank, start), rank)
    mean[varies] += spread[varies] * fitted.mean
    loadings[:, varies], noise[varies] = fitted.loadings, fitted.noise
    return Factors(mean, spread, loadings, noise)


def _fitted(cells: Cells, rank: int, start: Factors | None) -> State:
    """A sample does the early sweeps, and shows how quickly they converge."""
    sample = cells.take(_sampled_rows(cells))
    # Chance alone moves the cells by rank / rows of their noise, so few rows need less precision.
    tolerance = min(max(_TOLERANCE, 0.1 * rank / len(cells.values)), _NEGLIGIBLE)
    if start is not None and len(start.mean) == len(cells.units):
        state = State.of(start.mean, start.loadings, start.noise)
    else:
        state = first_state(sample, rank)
    if len(sample.values) < len(cells.values):
        state, pace = settle(sample, state, _NEGLIGIBLE, _MOST_SWEEPS // 10)
        # At that pace, all later sweeps together would move the cells by this share of the last.
        left = (pace := np.clip(pace, _QUICKEST_PACE, 0.5)) / (1 - pace**0.5) ** 2
        tolerance = max(tolerance, _NEGLIGIBLE / left)
    return settle(cells, state, tolerance, _MOST_SWEEPS)[0]


def _leading(cells: Cells, state: State, rank: int) -> Factors:
    """The factors that stand clearest of noise, shrunk for their doubt. The rest count as noise."""
    # Size alone would put a noisy column's own factor before a faint one that quiet columns share.
    turn = np.linalg.eigh(state.loadings / state.noise @ state.loadings.T)[1].T[::-1]
    noise = state.noise + ((turn[rank:] @ state.loadings) ** 2).sum(axis=0)
    doubt = symmetric.unpacked(state.doubt @ (cells.seen.mean(axis=0) / noise), len(turn))
    root = np.linalg.cholesky(np.eye(rank) + turn[:rank] @ doubt @ turn[:rank].T)
    loadings = np.linalg.solve(root, turn[:rank] @ state.loadings)
    return Factors(state.offsets, np.ones(len(noise)), loadings, noise)


def _some(total: int, count: int) -> slice | np.ndarray:
    if total <= 2 * count:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(total, count, replace=False))


def _sampled_rows(cells: Cells) -> slice | np.ndarray:
    height, width = cells.seen.shape
    count = min(max(_SAMPLE_CELLS // width, _LEAST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
    return _some(height, int(count * cells.seen.size / np.count_nonzero(cells.seen)))


def _validated(cells: Cells, most: int) -> Factors:
    """A rough model of the lowest rank that predicts hidden cells about as well as any."""
    values, seen, weights, units = cells.take(_sampled_rows(cells))
    columns = _some(len(units), _MOST_SAMPLE_COLUMNS)
    cells = Cells(values[:, columns], seen[:, columns], weights, units[columns])
    folds = np.random.default_rng(1).integers(_FOLDS, size=cells.seen.shape, dtype=np.uint8)
    count = min(math.ceil(_ENOUGH_HIDDEN * _FOLDS / np.count_nonzero(cells.seen)), _FOLDS)
    top = min(_FIRST_RANK, most)
    while True:
        ranks = [rank for rank in range(top + 1) if rank <= 16 or (top - rank) % 4 == 0]
        trials = [_trial(cells, folds == fold, ranks) for fold in range(count)]
        errors = np.sum([errors for _, errors in trials], axis=0)
        best = trials[0][0][int(np.argmax(errors <= errors.min() * _NO_WORSE))]
        if best.rank < 0.85 * top or top == most:
            return best
        top = min(2 * top, most)


def _trial(cells: Cells, hidden: np.ndarray, ranks: list[int]) -> tuple[list[Factors], list[float]]:
    """Each rank's model and its squared error on the hidden cells, from one fit without them."""
    hidden = cells.seen & hidden & (cells.seen & ~hidden).any()
    kept = cells.seen & ~hidden
    training = cells._replace(values=cells.values * kept, seen=kept)
    state = settle(training, first_state(training, ranks[-1]), _ROUGH_TOLERANCE, _ROUGH_SWEEPS)[0]
    models = [_leading(training, state, rank) for rank in ranks]
    some = slice(None, None, 1 + np.count_nonzero(hidden) // _MOST_HIDDEN)
    rows, places = np.where(kept[some], cells.values[some], np.nan), np.flatnonzero(hidden[some])
    truth, weights = cells.values[some].take(places), cells.weights[some][places // rows.shape[1]]

    def error(model: Factors) -> float:
        return weights @ (model.expected(rows).take(places) - truth) ** 2

    run = threads.run_in_order if rows.size > _SAMPLE_CELLS // 4 else map
    return models, list(run(error, models))
