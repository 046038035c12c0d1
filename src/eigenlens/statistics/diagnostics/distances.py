"""How far rows lie along some components and from them."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces, working_dtype
from eigenlens.core.blocks.cells import BadCellError, require_finite
from eigenlens.core.blocks.kinds import Block, computable, host_dtype, to_host
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.blocks.results import squared
from eigenlens.core.sources.base import Pass, Source

RowFunction = Callable[[np.ndarray, int], np.ndarray]


@np.errstate(all="ignore")
def _on_block(block: Block, adjustment: Adjustment, *, function: RowFunction) -> list[np.ndarray]:
    results, dtype = [], working_dtype(host_dtype(block))
    for _, piece, own in pieces(block, adjustment, piece_rows(block, 16)):
        cells = to_host(adjusted(computable(piece), own, dtype))
        result = function(cells, own.first_row)
        if not np.isfinite(result).all() and np.isinf(cells).any():
            require_finite(piece, own.first_row, gaps=True)
        results.append(result)
    return results


def over_rows(
    source: Source, function: RowFunction, shift: np.ndarray | None, label: str
) -> np.ndarray:
    """Join `function(rows less shift, number of the first)` over dense pieces of any source."""
    if source.in_memory and not source.rows:
        return function(np.empty((0, source.width)), 0)
    work = Pass(partial(_on_block, function=function), Adjustment(shift), label, effort=4)
    try:
        return np.concatenate(source.reduce(work, operator.add))
    except BadCellError as error:
        raise error.named(source.columns) from None


def lengths(rows: np.ndarray) -> np.ndarray:
    """Infinite where the arithmetic has overflowed."""
    return np.fmin(np.sqrt(np.vecdot(rows, rows).real), np.inf)


def outside_shares(basis: np.ndarray) -> np.ndarray:
    """The share of a change in each column that goes to the residual, and not the scores."""
    rank, width = basis.shape
    return np.maximum(1 - squared(basis).sum(axis=0), 0) * (rank < width)


class Subspace(NamedTuple):
    """Orthonormal rows through `centre`, with the standard deviation along each."""

    centre: np.ndarray
    factor: np.ndarray | float
    basis: np.ndarray
    deviations: np.ndarray

    @property
    def outside(self) -> np.ndarray:
        return outside_shares(self.basis)

    def distances(self, cells: np.ndarray) -> np.ndarray:
        """Each row's score distance and orthogonal distance."""
        rows = cells - self.centre
        rows *= self.factor
        scores, found = rows @ self.basis.conj().T, np.zeros((len(rows), 2))
        found[:, 0] = lengths(scores / self.deviations)
        if len(self.basis) < rows.shape[1]:
            rows -= scores @ self.basis
            found[:, 1] = lengths(rows)
        return found
