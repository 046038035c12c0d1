"""One pass that counts a source's missing values, and draws the rows to learn their model from."""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.missing import dense_pieces, dense_rows, incomplete_rows, on_host
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Source

# More rows than this would change the model far less than its own uncertainty.
_MOST_CELLS, _MOST_COMPLETE_CELLS, _LEAST_ROWS = 1 << 23, 1 << 18, 2000
_GOLDEN = (5**0.5 - 1) / 2


class Survey(NamedTuple):
    n_rows: int
    by_column: np.ndarray
    weight_by_column: np.ndarray  # Of the rows, other than empty ones, that lack its value.
    empty_rows: list[np.ndarray]  # Their numbers.
    rows: list[np.ndarray]
    weights: list[np.ndarray]

    @property
    def n_empty_rows(self) -> int:
        return sum(map(len, self.empty_rows))

    def times(self, ratio: float) -> "Survey":
        """With every weight multiplied."""
        weights = [each * ratio for each in self.weights]
        return self._replace(weight_by_column=self.weight_by_column * ratio, weights=weights)


def even_shares(start: int, count: int) -> np.ndarray:
    """A number under 1 for each of some rows. They spread evenly, and fall in with no period."""
    return np.modf(np.arange(start, start + count) * _GOLDEN)[0]


def joined(first: Survey, second: Survey) -> Survey:
    return Survey._make(map(operator.add, first, second))


def _survey(block: Block, adjustment: Adjustment, *, share: float, complete_share: float) -> Survey:
    block, (height, width), start = on_host(block), block.shape, adjustment.first_row
    by_column, weight_by_column, empty = np.zeros(width, int), np.zeros(width), [np.zeros(0, int)]
    weights = np.ones(height) if adjustment.row_factor is None else adjustment.row_factor
    incomplete = incomplete_rows(block, start)
    chances = np.full(height, complete_share)
    chances[incomplete] = share
    drawn = even_shares(start, height) < chances
    for numbers, cells in dense_pieces(block, incomplete):
        missing = np.isnan(cells)
        by_column += missing.sum(axis=0)
        is_empty = missing.all(axis=1)
        empty.append(start + numbers[is_empty])
        weight_by_column += np.einsum("i,ij->j", weights[numbers] * ~is_empty, missing)
        if share < 1:  # A column with few values must not be missed.
            rare = missing[drawn[numbers]].all(axis=0) & ~missing.all(axis=0) & (by_column > 100)
            drawn[numbers[missing[:, rare].argmin(axis=0)]] = True
    (rows,) = np.nonzero(drawn)
    weights = weights[rows] * (share / chances[rows])
    whole = len(rows) == height and isinstance(block, np.ndarray)
    sample = block if whole else dense_rows(block, rows)
    return Survey(height, by_column, weight_by_column, empty, [sample], [weights])


def survey(source: Source, counts: np.ndarray | None, total: int | None = None) -> Survey:
    """`total` is the number of rows in all, if the source is only some of them."""
    total = total or source.estimated_rows
    useful = total * (1 if counts is None else np.count_nonzero(counts) / len(counts))
    wanted = (
        max(cells // source.width, _LEAST_ROWS) for cells in (_MOST_CELLS, _MOST_COMPLETE_CELLS)
    )
    share, complete_share = (0.5 ** int(np.log2(max(float(useful) / rows, 1))) for rows in wanted)
    memory.require(
        36 * share * total * source.width,
        f"imputing in {source.width:,} columns",
        "impute beforehand, or choose fewer columns",
    )
    work = Pass(
        partial(_survey, share=share, complete_share=complete_share),
        Adjustment(row_factor=counts),
        "finding missing values",
    )
    return source.reduce(work, joined)
