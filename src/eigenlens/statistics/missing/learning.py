"""From real rows with NaN to their factor model, which grows until it leaves only noise."""

import math

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.statistics.missing import packed_cholesky as symmetric
from eigenlens.statistics.missing.cells import Cells, standardised
from eigenlens.statistics.missing.factor_model import EXACT_NOISE, LEAST_NOISE, Factors
from eigenlens.statistics.missing.variational import State, converge
from eigenlens.statistics.selection.edge import Variances, noise_edge

_MOST_RANK = 64  # A sweep costs the square of the rank for each cell.
_MOST_TABLE_CELLS = 1 << 25  # Each column holds a matrix of the rank's size.
# Mean squared changes of the fitted cells in a sweep, as shares of their noise.
_TOLERANCE, _NEGLIGIBLE, _ROUGH = 1e-4, 1e-3, 1e-2
_MOST_SWEEPS, _ROUGH_SWEEPS = 500, 25
_QUICKEST_PACE = 0.02
# A sample of about this size starts the fit and chooses the rank.
_SAMPLE_CELLS, _LEAST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS = 1 << 18, 600, 4000
_COLUMNS_A_ROW = 100  # So many show any factor that adds a tenth to a component of noise.
_MOST_ADDED = 16  # Factors in one round.
# Of the largest eigenvalue. A pattern of missing values gives each factor echoes up to this size.
_ECHO = 0.5
_SHRUNK = 0.8  # What the prior leaves of a factor at the edge of the noise, at most.
# So few columns show no edge of the noise. They get every factor, and so any covariance matrix.
_FEW_COLUMNS = 16
# With so many complete rows, chance adds under 2% to the error of a regression on all columns.
_LEAST_ROWS_PER_COLUMN, _NEGLIGIBLE_ROWS = 30, 0.01


def fit_factors(
    rows: np.ndarray,
    rank: int | None = None,
    weights: np.ndarray | None = None,
    most: int = _MOST_RANK,
    in_time: bool = False,
) -> Factors:
    """The factor model of rows whose cells are finite or NaN, whatever the columns' order.

    Without a `rank`, it has the factors that stand out from noise, up to `most`. `weights` count
    the rows. If they are `in_time` order, the noise may be autocorrelated.
    """
    purpose = f"imputing in {len(rows):,} rows and {rows.shape[1]:,} columns"
    memory.require(20 * rows.size, purpose, "impute beforehand, or choose fewer columns")
    cells, mean, spread = standardised(rows, weights)
    varies, (height, width) = spread > 0, cells.values.shape
    limit = min(height - 1, width - 1, math.isqrt(_MOST_TABLE_CELLS // max(width, 1)))
    most = min(limit, min(most, _MOST_RANK) if rank is None else rank)
    noise = np.ones(len(mean))
    if most < 1:
        return Factors(mean, spread, np.zeros((0, len(mean))), noise)
    if rank is not None or in_time or (state := _of_complete_rows(cells, most)) is None:
        sample = cells.take(_sampled_rows(cells))
        state = _started(sample, 1 if rank is None else most, most, in_time)
        state = _finished(cells, sample, state)
    # Loadings that are uncertain predict less.
    rank = len(state.loadings)
    covariance = state.covariances[rank + 1 :] @ (cells.seen.mean(axis=0) / state.noise)
    root = np.linalg.cholesky(np.eye(rank) + symmetric.unpacked(covariance, rank))
    loadings = np.zeros((rank, len(mean)))
    loadings[:, varies], noise[varies] = np.linalg.solve(root, state.loadings), state.noise
    mean[varies] += spread[varies] * state.offsets
    return Factors(mean, spread, loadings, noise)


def _of_complete_rows(cells: Cells, most: int) -> State | None:
    """Probabilistic PCA in closed form, where the other rows are too few to change the answer."""
    weights, width = cells.weights * cells.seen.all(axis=1), len(cells.units)
    is_enough = weights.sum() ** 2 >= _LEAST_ROWS_PER_COLUMN * width * (weights @ weights)
    if not is_enough or weights.sum() < (1 - _NEGLIGIBLE_ROWS) * cells.weights.sum():
        return None
    weights /= weights.sum()
    centred = cells.values - (offsets := weights @ cells.values)
    covariance = centred.T * weights @ centred
    values, vectors = np.linalg.eigh(covariance)
    strengths = values[-most:] - values[:-most].mean()
    loadings = (vectors[:, -most:] * np.sqrt(np.maximum(strengths, 0))).T[::-1]
    loadings = loadings[: max(np.count_nonzero(strengths > LEAST_NOISE), 1)]
    noise = covariance.diagonal() - np.vecdot(loadings.T, loadings.T)
    return State.of(offsets, loadings, np.maximum(noise, LEAST_NOISE))


def _sampled_rows(cells: Cells) -> slice | np.ndarray:
    height, width = cells.seen.shape
    count = min(max(_SAMPLE_CELLS // width, _LEAST_SAMPLE_ROWS), _MOST_SAMPLE_ROWS)
    count = int(count * cells.seen.size / np.count_nonzero(cells.seen))
    if height <= 2 * count:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(height, count, replace=False))


def _started(cells: Cells, least: int, most: int, in_time: bool) -> State:
    """A sample of a very wide table's columns settles the scores, and the others start from 0."""
    height, width = cells.values.shape
    count = max(_COLUMNS_A_ROW * height, _MOST_SAMPLE_ROWS)
    if width <= 2 * count:
        return _grown(cells, least, most, in_time)
    # Their values choose them, so that their order plays no part.
    keys = np.random.default_rng(0).standard_normal(height) @ cells.values
    chosen = keys.argsort()[(2 * np.arange(count) + 1) * width // (2 * count)]
    values, seen = (each.take(chosen, axis=1) for each in cells[:2])
    found = _grown(Cells(values, seen, cells.weights, cells.units[chosen]), least, most, in_time)
    noise = np.full(width, np.median(found.noise))
    state = State.of(np.zeros(width), np.zeros((len(found.loadings), width)), noise)
    state.offsets[chosen], state.loadings[:, chosen], state.noise[chosen] = found[:3]
    return state._replace(prior=found.prior)


def _grown(cells: Cells, least: int, most: int, in_time: bool) -> State:
    """A rough fit, to which factors are added as long as its residuals show any."""
    width, residuals = len(cells.units), cells.values
    state = State.of(np.zeros(width), np.zeros((0, width)), np.full(width, 0.1))
    while (rank := len(state.loadings)) < most and state.noise.max() > EXACT_NOISE:
        if rank:
            model = Factors(state.offsets, np.ones(width), state.loadings, state.noise)
            residuals = model.expected(cells.values, ~cells.seen)
            np.subtract(cells.values, residuals, out=residuals)
            residuals *= cells.seen
        more = _further_loadings(residuals, cells.weights, rank, least - rank, in_time)
        if not len(more) and width <= _FEW_COLUMNS:
            more = _further_loadings(residuals, cells.weights, rank, most - rank)
        if not len(more := more[: most - rank]):
            break
        state = State.of(state.offsets, np.vstack([state.loadings, more]), state.noise)
        state = converge(cells, state, _ROUGH, _ROUGH_SWEEPS)[0]
    return state if width <= _FEW_COLUMNS else _pruned(cells, state, least)


def _pruned(cells: Cells, state: State, least: int) -> State:
    """Without factors that have turned out no stronger than those that noise alone gives."""
    (height, width), loadings = cells.seen.shape, state.loadings
    strengths, turn = np.linalg.eigh(
        loadings * (cells.seen.mean(axis=0) / state.noise) @ loadings.T
    )
    edge = (1 + (width / height) ** 0.5) ** 2 - 1
    count = max(int(np.count_nonzero(strengths > _SHRUNK * edge)), least)
    if count >= len(loadings):
        return state
    return State.of(state.offsets, turn.T[::-1][:count] @ loadings, state.noise)


def _further_loadings(
    residuals: np.ndarray, weights: np.ndarray, rank: int, least: int, in_time: bool = False
) -> np.ndarray:
    """Of the components of what `rank` factors leave, those above the Marchenko-Pastur edge.

    Rows and columns are first scaled to equal variance, so that the edge holds for uneven noise
    and uneven missing values: biwhitening (Landa, Zhang and Kluger 2022).
    """
    (height, width), squares = residuals.shape, residuals * residuals
    squares += 1e-30
    by_row = weights
    for _ in range(3):
        by_column = 1 / (by_row @ squares)
        by_row = 1 / (squares @ by_column)
    white = np.multiply(residuals, np.sqrt(by_column), out=squares)
    white *= np.sqrt(by_row)[:, None]
    # Subspace iteration. Its random start mixes rows, so the order of the columns plays no part.
    count = min(max(least, _MOST_ADDED) + 4, height, width)
    sketch = np.random.default_rng(0).standard_normal((count, height)) @ white
    for _ in range(3):
        basis = np.linalg.qr(white @ sketch.T)[0]
        sketch = basis.T @ white
    values, turn = np.linalg.eigh(sketch @ sketch.T)
    rows, columns = max(height - 1 - rank, 1), width - rank
    edge = height * (rows**-0.5 + columns**-0.5) ** 2
    if in_time and count < columns:
        white -= basis @ sketch
        if correlation := _autocorrelation(white, columns - count):
            # The variances of AR(1) noise at each frequency are those of its independent rows.
            cosines = np.cos(np.linspace(0, np.pi, rows))
            spectrum = 1 / (1 + correlation**2 - 2 * correlation * cosines)
            spread = Variances(spectrum / spectrum.sum()), Variances.equal(columns)
            # The components that were taken out hold the slowest noise, so the estimate is low.
            edge = height / columns * noise_edge(*spread) * (1 + correlation / 2)
    count = max(min(np.count_nonzero(values > max(edge, _ECHO * values[-1])), _MOST_ADDED), least)
    scores = (basis @ turn[:, ::-1][:, :count]).T / np.sqrt(by_row)
    return scores * weights @ residuals / np.sqrt(scores**2 @ weights * weights.sum())[:, None]


def _autocorrelation(rows: np.ndarray, freedom: int) -> float:
    """The size of the correlation of each row with the next, less what chance adds to it."""
    sizes = np.vecdot(rows, rows) + 1e-60
    squares = np.vecdot(rows[1:], rows[:-1]) ** 2 / (sizes[1:] * sizes[:-1])
    return float(np.clip(squares.mean() - 1 / freedom, 0, 0.9)) ** 0.5


def _finished(cells: Cells, sample: Cells, state: State) -> State:
    """The sample does the early sweeps, and shows how quickly they converge."""
    # Chance alone moves the cells by rank / rows of their noise, so few rows need less precision.
    tolerance = min(max(_TOLERANCE, 0.1 * len(state.loadings) / len(cells.values)), _NEGLIGIBLE)
    if len(sample.values) < len(cells.values):
        state, pace = converge(sample, state, _NEGLIGIBLE, _MOST_SWEEPS // 10, least_sweeps=2)
        # At that pace, all later sweeps together would move the cells by this share of the last.
        left = (pace := np.clip(pace, _QUICKEST_PACE, 0.5)) / (1 - pace**0.5) ** 2
        tolerance = max(tolerance, _NEGLIGIBLE / left)
    return converge(cells, state, tolerance, _MOST_SWEEPS)[0]
