"""A factor model of the observed cells alone, by variational Bayes (Ilin and Raiko 2010).

Scores and loadings are found in turn, as in alternating least squares. Each allows for how
uncertain the other is and has a prior, so a row or column with few cells stays near the mean.
"""

from typing import NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.statistics.missing import packed_cholesky as symmetric
from eigenlens.statistics.missing.cells import Cells
from eigenlens.statistics.missing.factor_model import LEAST_NOISE, piece_rows

_NOISE_PRIOR_ROWS = 40  # What the other columns' noise counts for in a column's own.
# Of a column's noise, added to the prior variance of its loadings. One prior for all columns would
# prune a factor that only a few noisy ones share, such as a band of a spectrum. From 0.02 to 0.1
# the errors on real spectra are alike, and up to four times lower than at 0.
_LOCAL_PRIOR = 0.03


class State(NamedTuple):
    offsets: np.ndarray
    loadings: np.ndarray  # The strongest factor first.
    noise: np.ndarray
    prior: np.ndarray  # The variance of each factor's loadings.
    covariances: np.ndarray  # Posterior and packed, of each column's offset and loadings.

    @classmethod
    def of(cls, offsets: np.ndarray, loadings: np.ndarray, noise: np.ndarray) -> State:
        rank, width = loadings.shape
        return cls(
            offsets, loadings, noise, np.ones(rank), np.zeros(((rank + 1) * (rank + 2) // 2, width))
        )


def converge(
    cells: Cells, state: State, tolerance: float, most_sweeps: int, least_sweeps: int = 1
) -> tuple[State, float]:
    """Sweep until the fitted cells' mean squared change is under `tolerance` of their noise.

    With the state comes the pace: the last change as a share of the one before, at most 1.
    """
    squares = np.einsum("i,ij,ij->j", cells.weights, cells.values, cells.values)
    change = before = 0.0
    for count in range(1, most_sweeps + 1):
        progress.report("imputing", None)
        before, (state, change) = change, _sweep(cells, squares, state)
        # Without noise, the error that is left is all the iteration's own.
        is_exact = state.noise.min() < 2 * LEAST_NOISE
        if count >= least_sweeps and change < tolerance * (1e-2 if is_exact else 1):
            break
    return state, change / before if change < before else 1.0


def _sums(table: np.ndarray, white: np.ndarray, cells: Cells) -> tuple[np.ndarray, ...]:
    """The moments of (1, z): over each column's observed rows, over all rows, and with cells."""
    rank, seen = len(white), cells.seen.astype(float)
    systems = table @ seen.T
    systems[rank + symmetric.diagonal(rank)] += 1
    precisions = symmetric.Cholesky(systems[rank:], np.ones(rank))
    scores = np.ones((rank + 1, len(seen)))
    scores[1:] = precisions.solve(white @ cells.values.T - systems[:rank])
    moments = symmetric.outer(scores)
    moments[rank + 1 :] += precisions.inverse()
    moments *= cells.weights
    return moments @ seen, moments.sum(axis=1), moments[: rank + 1] @ cells.values


def _sweep(cells: Cells, squares: np.ndarray, state: State) -> tuple[State, float]:
    offsets, loadings, noise, prior, covariances = state
    rank, width = loadings.shape
    coefficients = np.vstack([offsets, loadings])
    table = (symmetric.outer(coefficients) + covariances)[1:] / noise
    step, white = piece_rows(width, rank), loadings / noise
    pieces = (cells.take(slice(at, at + step)) for at in range(0, len(cells.values), step))
    sums = (_sums(table, white, piece) for piece in pieces)
    moments, overall, products = next(sums)
    for more in sums:
        moments, overall, products = moments + more[0], overall + more[1], products + more[2]

    counts, diagonal = moments[0] + 1e-9, symmetric.diagonal(rank + 1)
    ridge = np.vstack([counts * 1e-15, noise / (prior[:, None] + _LOCAL_PRIOR * noise)])
    moments[diagonal] += ridge
    systems = symmetric.Cholesky(moments, ridge)
    solution, inverse = systems.solve(products), systems.inverse()
    freedom = rank + 1 - (inverse[diagonal] * ridge).sum(axis=0)
    freedom *= 1 - (freedom - 1) / width  # Mixing the factors changes no cell, so it is free.
    errors = squares - (solution * (products + ridge * solution)).sum(axis=0)
    update = _pooled((errors + freedom * noise) / counts, counts, cells.units)

    overall = symmetric.unpacked(overall / overall[0], rank + 1)
    moved = solution - coefficients
    # A move within the loadings' span only mixes the factors, which changes no cell.
    span = np.linalg.qr((loadings / np.sqrt(noise)).T)[0]
    moved /= np.sqrt(update)
    moved -= moved @ span @ span.T
    change = (moved * (overall @ moved)).sum(axis=0) + np.log(update / noise) ** 2
    return _rebased(solution, inverse * noise, update, overall), float(change.mean())


def _pooled(own: np.ndarray, counts: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each column's noise, drawn towards what is usual for its size.

    That lies between one noise for all columns and one share of each column's variance.
    """
    own = np.clip(own, LEAST_NOISE, 2)
    logs, shares = np.log(own), counts / counts.sum()
    sizes = units - shares @ units
    slope = np.clip((shares * sizes) @ logs / (shares @ sizes**2 + 1e-9), -1, 0)
    usual = np.exp(np.clip(shares @ logs + slope * sizes, np.log(LEAST_NOISE), 0))
    return (own * counts + _NOISE_PRIOR_ROWS * usual) / (counts + _NOISE_PRIOR_ROWS)


def _rebased(
    solution: np.ndarray, covariances: np.ndarray, noise: np.ndarray, moments: np.ndarray
) -> State:
    """The same fit with standard scores and orthogonal loadings, which sweeps reach only slowly."""
    loadings, centre = solution[1:], moments[0, 1:]
    rank, width = loadings.shape
    root = np.linalg.cholesky(moments[1:, 1:] - np.outer(centre, centre) + 1e-12 * np.eye(rank))
    second = loadings @ loadings.T + symmetric.unpacked(covariances[rank + 1 :].sum(axis=1), rank)
    sizes, axes = np.linalg.eigh(root.T @ second @ root / width)
    turn = np.zeros((rank + 1, rank + 1))
    turn[0], turn[1:, 1:] = moments[0], (root @ axes)[:, ::-1].T
    solution, covariances = turn @ solution, symmetric.turned(covariances, turn)
    return State(solution[0], solution[1:], noise, np.maximum(sizes[::-1], 0), covariances)
