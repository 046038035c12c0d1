"""The rows as a cloud of points in all their columns, centred and scaled as a fit has them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.statistics.diagnostics.distances import unit

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

# Each function below gets rows that are still too large by `rest`, which would fill sparse ones.


def _squared_lengths(cells: np.ndarray | csr_array, _: int, rest: np.ndarray) -> np.ndarray:
    if isinstance(cells, np.ndarray):
        cells -= rest
        return np.einsum("ij,ij->i", cells, cells)
    return np.ravel(cells.power(2).sum(1)) - 2 * (cells @ rest) + rest @ rest


def _mixtures(
    cells: np.ndarray | csr_array, first: int, rest: np.ndarray, shares: csc_array
) -> np.ndarray:
    own = shares[:, first : first + cells.shape[0]]
    mixed = own @ cells if isinstance(cells, np.ndarray) else (own @ cells).toarray()
    return mixed - np.outer(own.sum(axis=1), rest)


def _products(
    cells: np.ndarray | csr_array, first: int, rest: np.ndarray, roots: np.ndarray
) -> np.ndarray:
    own = roots[first : first + cells.shape[0]]
    if isinstance(cells, np.ndarray):
        weighted = (cells - rest) * own[:, None]
        return weighted.T @ weighted
    weighted = cells.multiply(own[:, None]).tocsr()
    cross = np.outer(weighted.T @ own - rest * (own @ own) / 2, rest)
    return (weighted.T @ weighted).toarray() - cross - cross.T


class Cloud:
    """Lengths are in multiples of `unit`, so that their squares neither overflow nor vanish."""

    def __init__(self, source: Source, fitted: PrincipalComponents) -> None:
        self._source, self._divisor, spread = source, fitted.divisor, fitted.column_std
        self.unit = unit(fitted)
        self._factor = (spread > 0) / (self.unit * (1 if fitted.scale is None else fitted.scale))
        # A shift fills a sparse column, but one whose mean exceeds its spread is half full already.
        self._shift = np.where(np.abs(fitted.mean) > spread * source.sparse, fitted.mean, 0)
        self._rest = ((fitted.mean - self._shift) + fitted.mean_remainder) * self._factor

    def squared_distances(self) -> np.ndarray:
        """Of each row from the centre."""
        return np.concatenate(self._source.scan(self._pass(_squared_lengths, "distances")))

    def mixtures(self, shares: csc_array) -> np.ndarray:
        """`shares`, which has a column for each row, times the rows."""
        function, count = partial(_mixtures, shares=shares), shares.shape[0]
        return self._source.reduce_rows(self._pass(function, "group means", count), np.add)

    def covariance(self, weights: np.ndarray) -> np.ndarray:
        """In the columns' own units, or of the scaled columns."""
        require_room_for_covariance(self._source.width)
        function = partial(_products, roots=np.sqrt(weights))
        work = self._pass(function, "covariance", 4 * self._source.width)
        total = self._source.reduce_rows(work, np.add)
        with np.errstate(over="ignore"):
            total *= self.unit / self._divisor
            total *= self.unit
        return total

    def _pass(
        self, function: Callable[..., np.ndarray], label: str, result_rows: int = 0
    ) -> RowPass:
        width = self._source.width
        return RowPass(
            partial(function, rest=self._rest),
            label,
            self._shift,
            self._factor,
            least_rows=max(256, (1 << 19) // width),  # A sparse product or a square result is dear.
            result_cells=result_rows * width,
            keeps_sparse=True,
        )


def require_room_for_covariance(width: int) -> None:
    purpose = f"the covariance of {width:,} columns"
    memory.require(3 * 8 * width**2, purpose, "use the loadings, or choose fewer columns")
