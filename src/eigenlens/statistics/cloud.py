"""The rows as a cloud of points in all their columns, centred and scaled as a model has them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces, shift_sparse
from eigenlens.core.blocks.kinds import Block, SparseRows, beside, to_host
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Source
from eigenlens.decomposition.principal import PrincipalComponents
from eigenlens.statistics.diagnostics.outliers import unit

_PIECE_CELLS = 1 << 19
_FLOAT = np.dtype(np.float64)


def _cells(block: Block, adjustment: Adjustment, rest: np.ndarray) -> Iterator[tuple[slice, Any]]:
    """A block in pieces. Dense ones are centred; sparse ones are still too large by `rest`."""
    if isinstance(block, SparseRows):
        shifted = shift_sparse(block, adjustment.shift).to_scipy()
        yield slice(0, block.shape[0]), shifted.multiply(adjustment.factor).tocsr()
        return
    for span, piece, own in pieces(block, adjustment, max(256, _PIECE_CELLS // block.shape[1])):
        yield span, to_host(adjusted(piece, own, _FLOAT)) - rest


def _squared_lengths(block: Block, adjustment: Adjustment, out: Any, *, rest: np.ndarray) -> None:
    lengths = np.empty((block.shape[0], 1))
    for span, cells in _cells(block, adjustment, rest):
        if isinstance(cells, np.ndarray):
            lengths[span, 0] = np.einsum("ij,ij->i", cells, cells)
        else:
            lengths[span, 0] = np.ravel(cells.power(2).sum(1)) - 2 * (cells @ rest) + rest @ rest
    out[...] = beside(lengths, out)


def _mixtures(block: Block, adjustment: Adjustment, *, rest: np.ndarray, shares: Any) -> np.ndarray:
    total, start = np.zeros((shares.shape[0], block.shape[1])), adjustment.first_row
    for span, cells in _cells(block, adjustment, rest):
        own = shares[:, start + span.start : start + span.stop]
        if isinstance(cells, np.ndarray):
            total += own @ cells
        else:
            total += (own @ cells).toarray() - np.outer(own.sum(axis=1), rest)
    return total


def _products(
    block: Block, adjustment: Adjustment, *, rest: np.ndarray, roots: np.ndarray
) -> np.ndarray:
    total, start = np.zeros((block.shape[1],) * 2), adjustment.first_row
    for span, cells in _cells(block, adjustment, rest):
        own = roots[start + span.start : start + span.stop]
        if isinstance(cells, np.ndarray):
            weighted = cells * own[:, None]
            total += weighted.T @ weighted
        else:
            weighted = cells.multiply(own[:, None]).tocsr()
            cross = np.outer(weighted.T @ own - rest * (own @ own) / 2, rest)
            total += (weighted.T @ weighted).toarray() - cross - cross.T
    return total


class Cloud:
    """Lengths are in multiples of `unit`, so that their squares neither overflow nor vanish."""

    def __init__(self, source: Source, model: PrincipalComponents) -> None:
        self._source, self._divisor, spread = source, model.divisor, model.column_std
        self.unit = unit(model)
        factor = (spread > 0) / (self.unit if model.scale is None else model.scale)
        # A shift fills a sparse column, but one whose mean exceeds its spread is half full already.
        shift = np.where(np.abs(model.mean) > spread * source.sparse, model.mean, 0)
        rest = (model.mean - shift) + model.mean_remainder
        self._adjustment, self._rest = Adjustment(shift, factor), rest * factor

    def squared_distances(self) -> np.ndarray:
        """Of each row from the centre."""
        work = Pass(partial(_squared_lengths, rest=self._rest), self._adjustment, "distances")
        return to_host(self._source.map(work, 1, _FLOAT))[:, 0]

    def mixtures(self, shares: Any) -> np.ndarray:
        """`shares`, a sparse array with a column for each row, times the rows."""
        function = partial(_mixtures, rest=self._rest, shares=shares)
        cells = shares.shape[0] * self._source.width
        return self._source.reduce(Pass(function, self._adjustment, "group means", cells), np.add)

    def covariance(self, weights: np.ndarray) -> np.ndarray:
        """In the columns' own units, or of the scaled columns."""
        width = self._source.width
        purpose = f"the covariance of {width:,} columns"
        memory.require(3 * 8 * width**2, purpose, "use the loadings, or choose fewer columns")
        function = partial(_products, rest=self._rest, roots=np.sqrt(weights))
        work = Pass(function, self._adjustment, "covariance", 4 * width**2)
        total = self._source.reduce(work, np.add)
        with np.errstate(over="ignore"):
            total *= self.unit / self._divisor
            total *= self.unit
        return total
