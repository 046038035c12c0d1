"""Limits that hold for rows which the model has not seen, by cross-validation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.apps.monitoring.folds import FOLDS, Folds, folds_of, standardise_by_others
from eigenlens.apps.monitoring.limits import ControlLimits, Parts
from eigenlens.apps.monitoring.scoring import Scorer
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.principal import Scatter
from eigenlens.errors import InputError
from eigenlens.statistics.diagnostics.contributions import (
    CombinedIndex,
    Index,
    MahalanobisIndex,
    Projection,
)
from eigenlens.statistics.diagnostics.distances import USUAL_REACH, Subspace
from eigenlens.statistics.missing.imputation import Imputer

_MANY_ROWS = 2000  # With that many, two halves show how much a fit flatters its rows.
_NEGLIGIBLE_SHIFT = 0.03  # Of a standard deviation of Q. It changes a rate by under a tenth.
# The sample puts 160 rows past the limits, which gives their rate within about a tenth.
_SAMPLED_PAST, _SAMPLED_RUNS, _LOOSEST = 160, 64, 0.025
_MOST_SAMPLED_CELLS, _FEWEST_SAMPLED = 1 << 23, 512
_LEAST_SPREAD = 1e-140  # A variance below its square has no reciprocal, so counts as none.
_WIDEST_COVARIANCE = 512  # Past this, a full covariance costs many times the PCA.
_WIDEST_GRAM, _GRAM_RANGE = 64, 1e-6  # Within these, a covariance gives components best.
_ROUNDING_MARGIN = 3  # New rows may have been rounded more often than once.
_LEAST_VARIANCE = 1e-12  # Of a column's: a thousand times the rounding of a Gram matrix.


class Calibration(NamedTuple):
    scorer: Scorer  # For new rows.
    own_scorer: Callable[[Source], Scorer]  # For the rows that were fitted, which few users check.


class _HeldOut(NamedTuple):
    scores: np.ndarray
    residuals: np.ndarray  # In the units of the whole fit.
    q: np.ndarray  # In those of the fit that gave them.


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _sampled(used: np.ndarray, width: int, alpha: float) -> np.ndarray:
    """All the rows that were used, or evenly spaced runs of them."""
    (rows,) = used.nonzero()
    wanted = min(_SAMPLED_PAST / min(alpha, _LOOSEST), _MOST_SAMPLED_CELLS // width)
    if len(rows) <= (wanted := max(int(wanted), _FEWEST_SAMPLED)):
        return rows
    length = wanted // _SAMPLED_RUNS
    starts = np.linspace(0, len(rows) - length, _SAMPLED_RUNS).astype(int)
    return rows[(starts[:, None] + np.arange(length)).ravel()]


def _complete_cells(source: Source, imputer: Imputer, rows: np.ndarray) -> np.ndarray:
    """Standardised, with a draw for each missing value, since its mean would lack the noise."""
    mean, space = imputer.fitted.mean, Subspace.of(imputer)
    cells = source.take(rows, mean)
    if np.isnan(cells.sum()):
        cells = imputer.factors.drawn(cells + mean) - mean
    return space.standardised(cells)


def _moments(cells: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of the rows outside each fold, and last those of all."""
    parts = [*(cells[fold] for fold in folds), cells[:0]]
    counts = len(cells) - np.array([[len(part)] for part in parts])
    sums, grams = np.array([p.sum(axis=0) for p in parts]), np.array([p.T @ p for p in parts])
    means = (sums.sum(axis=0) - sums) / counts
    scatters = grams.sum(axis=0) - grams - (counts * means)[:, None] * means[..., None]
    return means, scatters / (counts - 1)[:, None]


def _subspaces(cells: np.ndarray, folds: Folds, k: int, scale: bool) -> list[Subspace]:
    """The components of the rows outside each fold."""
    if cells.shape[1] <= _WIDEST_GRAM:
        means, covariances = _moments(cells, folds)
        variances = covariances.diagonal(0, 1, 2) if scale else np.ones(means.shape)
        factors = np.maximum(variances, _GRAM_RANGE) ** -0.5
        values, vectors = np.linalg.eigh(covariances * factors[:, None] * factors[..., None])
        if min(variances.min(), (values[:, -k] / (values[:, -1] + 1e-300)).min()) > _GRAM_RANGE:
            bases, deviations = vectors.mT[:, : -k - 1 : -1], np.sqrt(values[:, : -k - 1 : -1])
            return list(map(Subspace, means, factors, bases, deviations, strict=False))
    others = (np.concatenate([cells[: fold.start], cells[fold.stop :]]) for fold in folds)
    fits = (Scatter(MemorySource(rows)).components(min(k, len(rows) - 1), scale) for rows in others)
    return [replace(Subspace.of(Imputer(fitted)), centre=fitted.mean) for fitted in fits]


def _held_out(cells: np.ndarray, folds: Folds, k: int, scale: bool) -> _HeldOut:
    """Each fold's scores and residuals under the components of the other rows."""
    scores, residuals, q = np.zeros((len(cells), k)), np.empty(cells.shape), np.empty(len(cells))
    for fold, space in zip(folds, _subspaces(cells, folds, k, scale), strict=False):
        parts = space.split(space.standardised(cells[fold]))
        scores[fold, : len(space.basis)], residuals[fold] = parts
        q[fold] = _squares(residuals[fold])
        residuals[fold] /= space.factor
    return _HeldOut(scores, residuals, q)


def _mahalanobis(
    cells: np.ndarray, folds: Folds, spread: np.ndarray, least: np.ndarray
) -> tuple[Index, np.ndarray, np.ndarray]:
    """The index of the full covariance, and its values and gradients under the other folds'.

    The correlation matrix keeps its eigenvectors, and takes the variances that held-out rows have
    along them (Lam 2016), since its own small eigenvalues are too small.
    """
    factor = (spread > 0) / np.where(spread > 0, spread, 1)
    means, covariances = _moments(cells := cells * factor, folds)
    values, vectors = np.linalg.eigh(covariances)
    white = np.concatenate([(cells[fold] - means[i]) @ vectors[i] for i, fold in enumerate(folds)])
    floors = (least * factor**2) @ vectors[-1] ** 2 + _LEAST_VARIANCE
    weights = standardise_by_others(white, 0, 0, np.maximum(values[-1], floors))
    turns = vectors.mT * weights[:, None] * factor  # Back to the columns, which all folds share.
    gradients = np.concatenate([white[fold] @ turns[i] for i, fold in enumerate(folds)])
    index = MahalanobisIndex(turns[-1].T, int(np.count_nonzero(values[-1] > floors)))
    return index, _squares(white), gradients


def _weighted(
    space: Subspace, unseen: _HeldOut, spread: np.ndarray, least: np.ndarray
) -> tuple[Index, np.ndarray, np.ndarray]:
    """The same where that is out of reach: T², plus each residual over its column's variance."""
    residuals = unseen.residuals * (spread > 0)
    share = np.vdot(residuals, residuals) / len(residuals) / (spread @ spread)
    # One imagined row of the usual residual keeps a column that rarely varies from dominating.
    least = least + _LEAST_VARIANCE * spread**2
    weights = standardise_by_others(residuals, share * spread**2, 1, least)
    index, white = CombinedIndex(space, weights), np.hstack([unseen.scores, residuals])
    return index, _squares(white), index.gradient(white)


def _tails(imputer: Imputer, own: Projection) -> np.ndarray | None:
    """A drawn value may break a tight relation, which in a gradient would pass for a long tail."""
    if imputer.gaps is None:
        return None
    return np.hstack([own.scores, own.residuals / (own.cells.std(axis=0) + 1e-300)])


def _own_scorer(
    scorer: Scorer, rows: np.ndarray, floor: float, totals: np.ndarray, source: Source
) -> Scorer:
    index, cells = scorer.index, _complete_cells(source, scorer.imputer, rows)
    own = Projection(cells, None, *Subspace.of(scorer.imputer).split(cells))
    white = index.whitened(own)
    values = np.array([_squares(part) for part in (own.scores, own.residuals, white)])
    if not np.allclose(values[:2].sum(axis=1), totals, atol=0):
        raise InputError("the rows have changed since they were read; ask for training before that")
    parts = Parts.of(own.scores, index.gradient(white), index.steps, _tails(scorer.imputer, own))
    limits = ControlLimits.of(values, parts, floor, scorer.limits.alpha, scorer.limits.n, True)
    return Scorer(scorer.imputer, np.mean(own.residuals**2, axis=0), index, limits)


def calibrate(source: Source, imputer: Imputer, used: np.ndarray, alpha: float) -> Calibration:
    """For a fit to the `used` rows."""
    fitted, space, n = imputer.fitted, Subspace.of(imputer), int(np.count_nonzero(used))
    (k, width), rows = space.basis.shape, _sampled(used, source.width, alpha)
    cells, spread = _complete_cells(source, imputer, rows), fitted.column_std * space.factor
    spread[spread < _LEAST_SPREAD] = 0
    own = Projection(cells, None, *space.split(cells))
    folds = folds_of(len(rows))
    refits = folds if len(rows) < _MANY_ROWS else folds_of(len(rows), 2)
    # Fitting shifts Q by about this many of its standard deviations, at the very most.
    if k * (2 / n) ** 0.5 + k * (2 * width) ** 0.5 / n > _NEGLIGIBLE_SHIFT:
        unseen = _held_out(cells, refits, k, fitted.scaling == "standard")
    else:
        unseen = _HeldOut(own.scores, own.residuals, _squares(own.residuals))

    sizes = np.abs(fitted.mean) * space.factor + USUAL_REACH * spread
    least = (_ROUNDING_MARGIN * source.epsilon * sizes) ** 2 * (spread > 0)
    # Fitted rows seem better by some c/n and held-out ones worse by c/m. New ones are worse by c/n.
    m = len(rows) * (1 - 1 / len(refits))
    kept, seen = 2 * m / (n + m), np.array([_squares(own.scores), _squares(own.residuals)])
    t2, q = seen + ([_squares(unseen.scores), unseen.q] - seen) * kept
    if width <= _WIDEST_COVARIANCE and width < len(rows) - len(rows) // FOLDS - 2:
        index, distances, gradients = _mahalanobis(cells, folds, spread, least)
    else:
        index, distances, gradients = _weighted(space, unseen, spread, least)
        distances = distances * kept + _squares(index.whitened(own)) * (1 - kept)
    values = np.array([t2, q, distances])

    floor = (_ROUNDING_MARGIN * space.rounding(fitted, source.epsilon)) ** 2
    noise = np.einsum("ij,ij->j", own.residuals, own.residuals)
    noise *= q.sum() / len(rows) / (noise.sum() or 1)
    parts = Parts.of(unseen.scores, gradients, index.steps, _tails(imputer, own))
    limits = ControlLimits.of(values, parts, floor, alpha, n, False)
    # Drawn values lack the slow part of a column's own noise, which new rows have in full.
    factors = limits.memory_factors * np.append(np.ones(k), 1 - imputer.missing_shares)
    scorer = Scorer(imputer, noise, index, limits._replace(memory_factors=factors))
    return Calibration(scorer, partial(_own_scorer, scorer, rows, floor, seen.sum(axis=1)))
