"""From real rows with NaN to their factor model, at a given or a cross-validated rank."""

import math

import numpy as np

from eigenlens.blocks import stacks
from eigenlens.decomposition.factors import Factors
from eigenlens.machine import memory, threads
from eigenlens.statistics.gaps.cells import Cells, standardised
from eigenlens.statistics.gaps.variational import State, first_state, settle

_MOST_RANK = 64
_MOST_TABLE_CELLS = 1 << 25  # Each column holds a matrix of the rank's size.
_TOLERANCE, _MOST_SWEEPS = 1e-4, 500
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
    start: Factors | None = None,
    most: int = _MOST_RANK,
) -> Factors:
    """The factor model of rows whose cells are finite or NaN.

    Without a `rank`, cross-validation chooses one from 0 to `most`. `weights` count the rows.
    `start`, a model of nearly the same rows, gives the rank and saves sweeps.
    """
    purpose = f"filling the gaps of {len(rows):,} rows and {rows.shape[1]:,} columns"
    memory.require(20 * rows.size, purpose, "fill them beforehand, or choose fewer columns")
    cells, mean, spread = standardised(rows, weights)
    varies, (height, width) = spread > 0, cells.values.shape
    limit = min(height - 1, width - 1, math.isqrt(_MOST_TABLE_CELLS // max(width, 1)))
    with threads.serial_blas():
        if start is not None:
            rank = start.rank
        elif rank is None and limit > 0:
            rank = _validated_rank(cells, min(limit, most, _MOST_RANK))
        rank = max(min(rank or 0, limit), 0)
        loadings, noise = np.zeros((rank, len(mean))), np.ones(len(mean))
        if not rank:
            return Factors(mean, spread, loadings, noise)
        if start is None:
            sample = cells.take(_sampled_rows(cells))
            state = first_state(sample, rank)
            if len(sample.values) < height:
                state = settle(sample, state, _TOLERANCE, _MOST_SWEEPS // 10)
        else:
            offsets = (start.mean - mean)[varies] / spread[varies]
            units = start.spread[varies] / spread[varies]
            state = State.of(offsets, start.loadings[:rank, varies] * units, start.noise[varies])
        fitted = _leading(cells, settle(cells, state, _TOLERANCE, _MOST_SWEEPS), rank)
    mean[varies] += spread[varies] * fitted.mean
    loadings[:, varies], noise[varies] = fitted.loadings, fitted.noise
    return Factors(mean, spread, loadings, noise)


def _leading(cells: Cells, state: State, rank: int) -> Factors:
    """The first factors, shrunk for their doubt, with the others counted as noise."""
    noise = state.noise + (state.loadings[rank:] ** 2).sum(axis=0)
    doubt = state.doubt @ (cells.seen.mean(axis=0) / noise)
    precision = np.eye(rank) + stacks.unpacked(doubt, len(state.loadings))[:rank, :rank]
    loadings = np.linalg.solve(np.linalg.cholesky(precision), state.loadings[:rank])
    return Factors(state.offsets, np.ones(len(noise)), loadings, noise)


def _some(total: int, count: int) -> slice | np.ndarray:
    if total <= 2 * count:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(total, count, replace=False))


def _sampled_rows(cells: Cells) -> slice | np.ndarray:
    height, width = cells.seen.shape
    count = min(max(_SAMPLE_CELLS // width, _LEAST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
    return _some(height, int(count * cells.seen.size / np.count_nonzero(cells.seen)))


def _validated_rank(cells: Cells, most: int) -> int:
    """The lowest rank that predicts hidden cells about as well as any."""
    values, seen, weights, units = cells.take(_sampled_rows(cells))
    columns = _some(len(units), _MOST_SAMPLE_COLUMNS)
    cells = Cells(values[:, columns], seen[:, columns], weights, units[columns])
    folds = np.random.default_rng(1).integers(_FOLDS, size=cells.seen.shape)
    count = min(math.ceil(_ENOUGH_HIDDEN * _FOLDS / np.count_nonzero(cells.seen)), _FOLDS)
    top = min(_FIRST_RANK, most)
    while True:
        ranks = [rank for rank in range(top + 1) if rank <= 16 or (top - rank) % 4 == 0]
        errors = np.sum([_errors(cells, folds == fold, ranks) for fold in range(count)], axis=0)
        best = ranks[int(np.argmax(errors <= errors.min() * _NO_WORSE))]
        if best < 0.85 * top or top == most:
            return best
        top = min(2 * top, most)


def _errors(cells: Cells, hidden: np.ndarray, ranks: list[int]) -> np.ndarray:
    """Each rank's squared error on the hidden cells, from one fit without them."""
    kept, hidden = cells.seen & ~hidden, cells.seen & hidden
    if not kept.any():
        return np.zeros(len(ranks))
    training = cells._replace(values=cells.values * kept, seen=kept)
    state = settle(training, first_state(training, ranks[-1]), _ROUGH_TOLERANCE, _ROUGH_SWEEPS)
    some = slice(None, None, 1 + np.count_nonzero(hidden) // _MOST_HIDDEN)
    values, hidden = cells.values[some], hidden[some]
    rows, truth = np.where(kept[some], values, np.nan), values[hidden]
    weights = np.repeat(cells.weights[some], hidden.sum(axis=1))
    guesses = (_leading(training, state, rank).expected(rows)[hidden] for rank in ranks)
    return np.array([weights @ (guess - truth) ** 2 for guess in guesses])
