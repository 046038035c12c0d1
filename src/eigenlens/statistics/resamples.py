"""Resampling rows in the coordinates of their scores, and how far the components then move.

Every resample lies in the span of the rows, so its decomposition is no larger than the short side
of the data (Fisher, Caffo, Schwartz and Zipunnikov 2016). The draws are the same on every run.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.statistics.supplementary import effective_rows, ratio

_BATCH_CELLS = 1 << 20  # Small enough for the cache.


class Draws(NamedTuple):
    """Covariance matrices of the scores, and the columns' variances if they must be given."""

    matrices: np.ndarray
    columns: np.ndarray | None = None


class Solved(NamedTuple):
    """For each draw: the leading variances, their total, and the axes in the sample's order."""

    values: np.ndarray
    totals: np.ndarray
    vectors: np.ndarray


class Spread(NamedTuple):
    """How the resamples differ from the sample. Variances are in logarithms, shares in logits."""

    log_variances: np.ndarray  # Resamples x components.
    logit_shares: np.ndarray  # Resamples x components.
    loadings: np.ndarray  # Variables x components: the root mean square difference.
    rows: float  # The effective number.
    power: float  # As the `Resampler` has it.


class Resampler(NamedTuple):
    """The first `k` components of resamples.

    Attributes:
        axes: Variables x components: all unit eigenvectors that are not null.
        power: Of its standard deviation, by which each column was divided. So is each resample.
    """

    axes: np.ndarray
    k: int
    power: float

    def of_rows(self, scores: np.ndarray, weights: np.ndarray, count: int) -> Spread:
        """Draw from rows with these scores on all `axes`, and these positive weights."""
        rows, random = len(scores), np.random.default_rng(0)
        cells = scores @ self.axes.T if self.power and len(self.axes) >= rows else None
        squares = None if cells is None else cells**2

        def weighted(counts: np.ndarray) -> Draws:
            shares = counts * weights / (counts @ weights)[:, None]
            means = shares @ scores
            matrices = (scores.T * shares[:, None]) @ scores - means[:, :, None] * means[:, None]
            columns = None if cells is None else shares @ squares - (shares @ cells) ** 2
            return Draws(matrices, columns)

        def drawn(size: int) -> Draws:
            picks = random.integers(rows, size=(size, rows)) + rows * np.arange(size)[:, None]
            return weighted(np.bincount(picks.ravel(), minlength=picks.size).reshape(size, rows))

        sizes = _batches(count, scores.size + bool(self.power) * self.k * len(self.axes))
        sample = weighted(np.ones((1, rows)))
        return self._spread(sample, map(drawn, sizes), effective_rows(weights))

    def of_normal_rows(self, variances: np.ndarray, rows: int, count: int) -> Spread:
        """Draw the covariances of so many normal rows, by Bartlett's decomposition."""
        rank, random = len(variances), np.random.default_rng(0)
        diagonal = np.arange(rank)

        def drawn(size: int) -> Draws:
            factors = np.tril(random.standard_normal((size, rank, rank)), -1)
            factors[:, diagonal, diagonal] = (
                random.chisquare(rows - 1 - diagonal, (size, rank)) ** 0.5
            )
            factors *= np.sqrt(variances / (rows - 1))[:, None]
            return Draws(factors @ factors.mT)

        sizes = _batches(count, len(self.axes) ** 2)
        return self._spread(Draws(np.diag(variances)[None]), map(drawn, sizes), rows)

    def _spread(self, sample: Draws, batches: Iterator[Draws], rows: float) -> Spread:
        axes, values, totals, squares = self.axes, [], [], np.zeros(())
        columns = np.vecdot(axes @ sample.matrices[0], axes)
        own = self._solved(sample, columns)
        for batch in batches:
            found = self._solved(batch, columns)
            values.append(found.values)
            totals.append(found.totals)
            moves = (found.vectors - own.vectors).transpose(1, 2, 0)
            # Unscaled, the moves are still in score space, and only their moments need to leave it.
            squares = squares + (
                np.einsum("kjb,kjb->kj", moves, moves) if self.power else moves @ moves.mT
            )
        if not self.power:
            squares = np.array([np.vecdot(axes @ each, axes) for each in squares])
        value, total = np.vstack(values), np.vstack(totals)
        logs = _log(value, total) - _log(own.values, own.totals)
        rest = _log(total - value, total) - _log(own.totals - own.values, own.totals)
        errors = np.sqrt(np.maximum(squares.T, 0) / len(value))
        return Spread(logs + _log(total, own.totals), logs - rest, errors, rows, self.power)

    def _solved(self, draws: Draws, column_variances: np.ndarray) -> Solved:
        (matrices, columns), (axes, k, power) = draws, self
        if power and columns is None:
            matrices = axes @ matrices @ axes.T
            factors = ratio(column_variances, np.einsum("bjj->bj", matrices)) ** (power / 2)
            return _aligned(matrices * factors[:, :, None] * factors[:, None], axes[:, :k])
        found = _aligned(matrices, np.eye(axes.shape[1], k))
        if columns is None:
            return found
        # Among many columns, rescaling hardly moves the scores: one power step gives the rest.
        squares = ratio(column_variances, columns) ** power
        vectors = (found.vectors.reshape(-1, axes.shape[1]) @ axes.T).reshape(-1, k, len(axes))
        vectors *= np.sqrt(squares)[:, None]
        lengths = np.vecdot(vectors, vectors)
        vectors = ratio(vectors, np.sqrt(lengths)[:, :, None])
        return Solved(found.values * lengths, np.vecdot(squares, columns)[:, None], vectors)


def _log(part: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Of a share. A resample of a few rows can leave a component no variance at all."""
    return np.log(np.maximum(ratio(part, total), np.finfo(float).eps))


def _batches(count: int, cells: int) -> Iterator[int]:
    step = max(_BATCH_CELLS // cells, 1)
    return (min(step, count - done) for done in range(0, count, step))


def _aligned(matrices: np.ndarray, targets: np.ndarray) -> Solved:
    """Each matrix's leading eigenvalues, its trace, and the eigenvector nearest to each target."""
    values, vectors = np.linalg.eigh(matrices)
    cosines, each = targets.T @ vectors, np.arange(len(matrices))
    sizes, matched = np.abs(cosines), np.empty((len(matrices), *targets.T.shape))
    for component in range(targets.shape[1]):
        best = sizes[:, component].argmax(axis=1)
        sizes[each, :, best] = -1
        signs = np.copysign(1, cosines[each, component, best])
        matched[:, component] = vectors[each, :, best] * signs[:, None]
    return Solved(values[:, : -targets.shape[1] - 1 : -1], values.sum(1, keepdims=True), matched)
