"""Bootstrap intervals for the variances, shares and loadings of principal components.

Every resample lies in the span of the rows, so it is decomposed in the coordinates of the scores
(Fisher, Caffo, Schwartz and Zipunnikov 2016). Intervals come from the resamples' first two
moments, which need fewer resamples than percentiles do, and no memory for each.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.statistics.supplementary import effective_rows, ratio

LEVEL = 0.95
RESAMPLES = 500  # They give an interval's width to about 3%.
FEWEST_RESAMPLES = 20
_BATCH_CELLS = 1 << 20
# Multiply-adds that take about half a second on one core, and what other steps cost in them.
_CHEAP_WORK, _DRAW, _EIGH, _ELEMENTWISE = 6e9, 200, 20, 100


class Intervals(NamedTuple):
    """The last axis holds the lower and the upper end."""

    variances: np.ndarray  # Components x 2.
    shares: np.ndarray  # Components x 2.
    loadings: np.ndarray  # Variables x components x 2.


class Spread(NamedTuple):
    """How the resamples differ from the sample. Variances are in logarithms, shares in logits."""

    log_variances: np.ndarray  # Resamples x components.
    logit_shares: np.ndarray  # Resamples x components.
    loadings: np.ndarray  # Variables x components: the root mean square difference.
    rows: float  # The effective number.

    def around(
        self,
        variances: np.ndarray,
        shares: np.ndarray,
        loadings: np.ndarray,
        reliability: np.ndarray | float = 1.0,
        observed: np.ndarray | float = 1.0,
    ) -> Intervals:
        """Intervals for these estimates.

        Imputed values vary less than real ones, though they leave the estimates less sure. Both
        effects go with the fraction of missing information, by which the intervals are widened.

        Args:
            reliability: The share of each component's variance that its imputed scores have.
            observed: The share of each variable's cells that were observed, as a column.
        """
        from scipy.special import stdtrit

        # Student's t and the divisor n - 1 offset the bootstrap's narrowness (Hesterberg 2015).
        freedom = max(self.rows - 1, 1)
        reach = stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(1 + 1 / freedom) / reliability
        odds, held = _factors(self.logit_shares, reach), shares[:, None]
        margin = reach * self.loadings / observed
        return Intervals(
            variances[:, None] * _factors(self.log_variances, reach),
            np.minimum(ratio(held * odds, 1 - held + held * odds), 1),
            np.clip(np.stack([loadings - margin, loadings + margin], axis=-1), -1, 1),
        )


def _factors(differences: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
    """Normal intervals that span those with and without the bootstrap's correction for bias.

    The correction is itself an estimate: alone, it covers 90% of eigenvalues from 100 rows.
    """
    bias, margin = differences.mean(axis=0), reach * differences.std(axis=0, ddof=1)
    ends = np.column_stack([np.minimum(-bias, 0) - margin, np.maximum(-bias, 0) + margin])
    return np.exp(np.clip(ends, -700, 700))


def is_cheap(rows: int, width: int, k: int, rescaled: bool) -> bool:
    """Whether the usual number of resamples takes well under a second, judged by size alone."""
    rank = min(rows - 1, width)
    work = rows * (_DRAW + rank * (rank + _EIGH)) + _EIGH * rank**2 * (rank + _ELEMENTWISE / 4)
    if rescaled:
        work += width * (k + 1) * (rank + _ELEMENTWISE)
    return RESAMPLES * work <= _CHEAP_WORK


def resample(
    scores: np.ndarray | int,
    variances: np.ndarray,
    axes: np.ndarray,
    weights: np.ndarray | None,
    k: int,
    power: float,
    resamples: int,
) -> Spread:
    """The spread of the first `k` components. It is the same on every run.

    Args:
        scores: Of the rows, on all components that are not null. Where only their number is
            known, normal rows with these `variances` are drawn.
        axes: Variables x components, the unit eigenvectors.
        weights: Of the rows, all above zero.
        power: Of its standard deviation, by which each column was divided. So is each resample.
    """
    random, (width, rank) = np.random.default_rng(0), axes.shape
    if isinstance(scores, int):
        rows, cells = float(scores), None
        whole, draws = np.diag(variances), _wishart(random, variances, scores, resamples)
    else:
        weights = np.ones(len(scores)) if weights is None else weights
        rows, cells = effective_rows(weights), None
        if power and width >= len(scores):
            cells = scores @ axes.T
        whole = _covariances(scores, weights[None] / weights.sum())[0]
        draws = _resampled(random, scores, weights, cells, k, resamples)
    # Rescaling turns the axes out of the span of the rows, unless that is all of the space.
    is_exact = cells is None
    column_variances = np.einsum("jm,jm->j", axes @ whole, axes)

    def components(matrices: np.ndarray, columns: np.ndarray | None) -> tuple[np.ndarray, ...]:
        if power and is_exact:
            matrices = axes @ matrices @ axes.T
            factors = ratio(column_variances, np.einsum("bjj->bj", matrices)) ** (power / 2)
            return _aligned(matrices * factors[:, :, None] * factors[:, None, :], axes[:, :k])
        values, totals, vectors = _aligned(matrices, np.eye(rank, k))
        if columns is None:
            return values, totals, vectors
        # Among many columns, rescaling hardly moves the scores: one power step gives the rest.
        squares = ratio(column_variances, columns) ** power
        vectors = (vectors.reshape(-1, rank) @ axes.T).reshape(-1, k, width)
        vectors *= np.sqrt(squares)[:, None, :]
        lengths = np.vecdot(vectors, vectors)
        vectors /= np.sqrt(lengths, where=lengths > 0, out=np.ones_like(lengths))[:, :, None]
        return values * lengths, np.vecdot(squares, columns)[:, None], vectors

    own_values, own_total, own = components(
        whole[None], None if is_exact else column_variances[None]
    )
    values, totals, squares = [], [], np.zeros((k, width) if power else (k, rank, rank))
    for matrices, columns in draws:
        found, total, vectors = components(matrices, columns)
        values.append(found)
        totals.append(total)
        vectors -= own
        if power:
            squares += np.einsum("bkj,bkj->kj", vectors, vectors)
        else:
            squares += vectors.transpose(1, 2, 0) @ vectors.transpose(1, 0, 2)
    if not power:
        squares = np.array([np.vecdot(axes @ each, axes) for each in squares])
    found, total = np.vstack(values), np.vstack(totals)
    logs = _log(found, total) - _log(own_values, own_total)
    rest = _log(total - found, total) - _log(own_total - own_values, own_total)
    errors = np.sqrt(np.maximum(squares.T, 0) / resamples)
    return Spread(logs + _log(total, own_total), logs - rest, errors, rows)


def _log(part: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Of a share. A resample of a few rows can leave a component no variance at all."""
    return np.log(np.maximum(ratio(part, total), np.finfo(float).eps))


def _covariances(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    means = shares @ scores
    return (scores.T * shares[:, None, :]) @ scores - means[:, :, None] * means[:, None, :]


def _batches(resamples: int, cells: int) -> Iterator[int]:
    step = max(_BATCH_CELLS // cells, 1)
    return (min(step, resamples - done) for done in range(0, resamples, step))


def _resampled(
    random: np.random.Generator,
    scores: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray | None,
    k: int,
    resamples: int,
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Batches of the scores' covariance matrices, with the variances of the columns of `cells`."""
    rows, squares = len(scores), None if cells is None else cells**2
    for count in _batches(resamples, scores.size + (0 if cells is None else k * cells.shape[1])):
        picks = random.integers(rows, size=(count, rows)) + rows * np.arange(count)[:, None]
        shares = np.bincount(picks.ravel(), minlength=count * rows).reshape(count, rows) * weights
        shares /= shares.sum(axis=1, keepdims=True)
        columns = None if cells is None else shares @ squares - (shares @ cells) ** 2
        yield _covariances(scores, shares), columns


def _wishart(
    random: np.random.Generator, variances: np.ndarray, rows: int, resamples: int
) -> Iterator[tuple[np.ndarray, None]]:
    """Batches of the covariance matrices of so many normal rows, by Bartlett's decomposition."""
    rank, short = len(variances), min(len(variances), rows - 1)
    diagonal = np.arange(short)
    for count in _batches(resamples, rank**2):
        factors = np.tril(random.standard_normal((count, rank, short)), -1)
        factors[:, diagonal, diagonal] = (
            random.chisquare(rows - 1 - diagonal, (count, short)) ** 0.5
        )
        factors *= np.sqrt(variances / (rows - 1))[:, None]
        yield factors @ factors.mT, None


def _aligned(matrices: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each matrix's leading eigenvalues, its trace, and the eigenvector nearest to each target."""
    values, vectors = np.linalg.eigh(matrices)
    cosines, each = targets.T @ vectors, np.arange(len(matrices))
    sizes, matched = np.abs(cosines), np.empty((len(matrices), *targets.T.shape))
    for component in range(targets.shape[1]):
        best = sizes[:, component].argmax(axis=1)
        sizes[each, :, best] = -1
        signs = np.copysign(1, cosines[each, component, best])
        matched[:, component] = vectors[each, :, best] * signs[:, None]
    return values[:, : -targets.shape[1] - 1 : -1], values.sum(axis=1, keepdims=True), matched
