"""Fitting a factor model to the observed cells alone, by variational Bayes.

Scores and loadings are found in turn, as in alternating least squares. Each allows for how
uncertain the other is and has a prior, so a row or column with few cells stays near the mean.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.core.machine import threads
from eigenlens.statistics.missing import packed_cholesky as symmetric
from eigenlens.statistics.missing.cells import Cells
from eigenlens.statistics.missing.factor_model import LEAST_NOISE, piece_rows

_NOISE_PRIOR_ROWS = 40  # What the other columns' noise counts for in a column's own.
_LEAST_PRIOR = 1e-6  # Of the noise. A factor that the data does not support fades to this.


class State(NamedTuple):
    offsets: np.ndarray
    loadings: np.ndarray  # The strongest factor first.
    noise: np.ndarray
    prior: np.ndarray  # The variance of each factor's loadings.
    doubt: np.ndarray  # The packed covariance of each column's loadings.

    @classmethod
    def of(cls, offsets: np.ndarray, loadings: np.ndarray, noise: np.ndarray) -> "State":
        rank, width = loadings.shape
        return cls(
            offsets, loadings, noise, np.ones(rank), np.zeros((rank * (rank + 1) // 2, width))
        )


def first_state(cells: Cells, rank: int) -> State:
    """From the leading directions of the rows, with their gaps at the mean."""
    rows = cells.values * np.sqrt(cells.weights / cells.weights.sum())[:, None]
    sketch = np.random.default_rng(0).standard_normal((rank + 8, rows.shape[1]))
    for _ in range(3):
        sketch = np.linalg.qr(rows @ sketch.T)[0].T @ rows
    loadings = (np.linalg.eigh(sketch @ sketch.T)[1].T[::-1] @ sketch)[:rank]
    loadings = np.pad(loadings, ((0, rank - len(loadings)), (0, 0)))
    return State.of(np.zeros(rows.shape[1]), loadings, np.full(rows.shape[1], 0.1))


def settle(cells: Cells, state: State, tolerance: float, most_sweeps: int) -> tuple[State, float]:
    """Sweep until the fitted cells' mean squared change is under `tolerance` of their noise.

    With the state comes the pace: the last change as a share of the one before, at most 1.
    """
    squares = np.einsum("i,ij,ij->j", cells.weights, cells.values, cells.values)
    change = before = 0.0
    for _ in range(most_sweeps):
        progress.report("filling gaps", None)
        before, (state, change) = change, _sweep(cells, squares, state)
        # Without noise, the error that is left is all the iteration's own.
        if change < tolerance * (1e-2 if state.noise.min() < 2 * LEAST_NOISE else 1):
            break
    return state, change / before if change < before else 1.0


def _sums(table: np.ndarray, white: np.ndarray, cells: Cells) -> tuple[np.ndarray, ...]:
    """The moments of (1, z): over each column's observed rows, over all rows, and with cells."""
    rank, seen = len(white), cells.seen.astype(float)
    systems = table @ seen.T
    systems[symmetric.diagonal(rank)] += 1
    precisions = symmetric.Cholesky(systems[:-rank], np.ones(rank))
    scores = np.ones((rank + 1, len(seen)))
    scores[1:] = precisions.solve(white @ cells.values.T - systems[-rank:])
    moments = symmetric.outer(scores)
    moments[rank + 1 :] += precisions.inverse()
    moments *= cells.weights
    return moments @ seen, moments.sum(axis=1), moments[: rank + 1] @ cells.values


def _sweep(cells: Cells, squares: np.ndarray, state: State) -> tuple[State, float]:
    offsets, loadings, noise, prior, doubt = state
    rank, width = loadings.shape
    table = np.vstack([symmetric.outer(loadings) + doubt, loadings * offsets]) / noise
    # Equal pieces in pairs, so that no worker idles through most of a short sweep.
    count = -(-len(cells.values) // piece_rows(width, rank))
    step = -(-len(cells.values) // (count + count % 2 * (count > 1)))
    pieces = [cells.take(slice(at, at + step)) for at in range(0, len(cells.values), step)]
    sums = threads.run_in_order(partial(_sums, table, loadings / noise), pieces)
    moments, overall, products = next(sums)
    for more in sums:
        moments, overall, products = moments + more[0], overall + more[1], products + more[2]

    counts, diagonal = moments[0] + 1e-9, symmetric.diagonal(rank + 1)
    ridge = np.vstack([counts * 1e-15, noise / prior[:, None]])
    moments[diagonal] += ridge
    systems = symmetric.Cholesky(moments, ridge)
    solution, inverse = systems.solve(products), systems.inverse()
    freedom = rank + 1 - (inverse[diagonal] * ridge).sum(axis=0)
    freedom *= 1 - (freedom - 1) / width  # Mixing the factors changes no cell, so it is free.
    errors = squares - (solution * (products + ridge * solution)).sum(axis=0)
    update = _pooled((errors + freedom * noise) / counts, counts, cells.units)

    overall = symmetric.unpacked(overall / overall[0], rank + 1)
    moved = solution - np.vstack([offsets, loadings])
    change = (moved * (overall @ moved)).sum(axis=0) / update + np.log(update / noise) ** 2
    return _rebased(solution, inverse[rank + 1 :] * noise, update, overall), float(change.mean())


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
    solution: np.ndarray, doubt: np.ndarray, noise: np.ndarray, moments: np.ndarray
) -> State:
    """The same fit with standard scores and orthogonal loadings, which sweeps reach only slowly."""
    loadings, centre = solution[1:], moments[0, 1:]
    rank, width = loadings.shape
    root = np.linalg.cholesky(moments[1:, 1:] - np.outer(centre, centre) + 1e-12 * np.eye(rank))
    doubts = symmetric.unpacked(doubt, rank)
    sizes, axes = np.linalg.eigh(root.T @ (loadings @ loadings.T + doubts.sum(0)) @ root / width)
    turn = (root @ axes)[:, ::-1].T
    prior = np.maximum(sizes[::-1], _LEAST_PRIOR * np.median(noise))
    doubt = (turn @ doubts @ turn.T).T[symmetric.triangle(rank)]
    return State(solution[0] + centre @ loadings, turn @ loadings, noise, prior, doubt)
