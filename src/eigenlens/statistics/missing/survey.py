"""One pass that counts a source's gaps and draws the rows to learn their filling from."""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.missing import dense_pieces, dense_rows, gappy_rows, on_host
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Source

# More rows than this would change the filling far less than its own uncertainty.
_MOST_CELLS, _MOST_COMPLETE_CELLS, _LEAST_ROWS = 1 << 23, 1 << 18, 2000
_GOLDEN = (5**0.5 - 1) / 2


class Survey(NamedTuple):
    n_rows: int
    by_column: np.ndarray
    empty_rows: list[np.ndarray]  # Their numbers.
    rows: list[np.ndarray]
    weights: list[np.ndarray]

    @property
    def n_empty_rows(self) -> int:
        return sum(map(len, self.empty_rows))


def even_shares(start: int, count: int) -> np.ndarray:
    """A number under 1 for each of some rows. They spread evenly, and fall in with no period."""
    return np.modf(np.arange(start, start + count) * _GOLDEN)[0]


def joined(first: Survey, second: Survey) -> Survey:
    return Survey._make(map(operator.add, first, second))


def _survey(block: Block, adjustment: Adjustment, *, share: float, complete_share: float) -> Survey:
    block, (height, width), start = on_host(block), block.shape, adjustment.first_row
    by_column, empty = np.zeros(width, int), []
    gappy = gappy_rows(block, start)
    chances = np.full(height, complete_share)
    chances[gappy] = share
    drawn = even_shares(start, height) < chances
    for numbers, cells in dense_pieces(block, gappy):
        gaps = np.isnan(cells)
        by_column += gaps.sum(axis=0)
        empty.append(start + numbers[gaps.all(axis=1)])
        if share < 1:  # A column with few values must not be missed.
            rare = gaps[drawn[numbers]].all(axis=0) & ~gaps.all(axis=0) & (by_column > 100)
            drawn[numbers[gaps[:, rare].argmin(axis=0)]] = True
    (rows,) = np.nonzero(drawn)
    weights = np.ones(len(rows)) if adjustment.row_factor is None else adjustment.row_factor[rows]
    weights = weights * (share / chances[rows])
    whole = len(rows) == height and isinstance(block, np.ndarray)
    return Survey(
        height, by_column, empty, [block if whole else dense_rows(block, rows)], [weights]
    )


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
        f"filling the gaps in {source.width:,} columns",
        "fill them beforehand, or choose fewer columns",
    )
    work = Pass(
        partial(_survey, share=share, complete_share=complete_share),
        Adjustment(row_factor=counts),
        "finding gaps",
    )
    return source.reduce(work, joined)
