"""One pass that counts a source's missing values, and draws the rows to learn their model from."""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.missing import count_missing, dense_pieces, dense_rows, on_host
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Source

# More rows than this would change the model far less than its own uncertainty.
_MOST_CELLS, _MOST_COMPLETE_CELLS, _LEAST_ROWS = 1 << 23, 1 << 16, 2000
_GOLDEN = (5**0.5 - 1) / 2


class Survey(NamedTuple):
    n_rows: int
    by_column: np.ndarray
    weight_by_column: np.ndarray  # Of the rows, other than empty ones, that lack its value.
    empty_rows: list[np.ndarray]  # Their numbers.
    incomplete_rows: list[np.ndarray]  # Those too.
    rows: list[np.ndarray]  # The sample.
    weights: list[np.ndarray]

    @property
    def n_empty_rows(self) -> int:
        return sum(map(len, self.empty_rows))

    def times(self, ratio: float) -> Survey:
        """With every weight multiplied."""
        weights = [each * ratio for each in self.weights]
        return self._replace(weight_by_column=self.weight_by_column * ratio, weights=weights)


def _golden(numbers: np.ndarray) -> np.ndarray:
    return np.modf(numbers * _GOLDEN)[0]


def even_shares(start: int, count: int) -> np.ndarray:
    """A number under 1 for each of some rows. They spread evenly, and fall in with no period."""
    return _golden(np.arange(start, start + count))


def _stratified(start: int, height: int, share: float) -> np.ndarray:
    """One of every 1 / share rows of the whole matrix, as numbers in the block from `start`."""
    strata = np.arange(int(start * share), int((start + height) * share) + 1)
    rows = ((strata + _golden(strata)) / share).astype(int) - start
    return rows[(rows >= 0) & (rows < height)]


def joined(first: Survey, second: Survey) -> Survey:
    return Survey._make(map(operator.add, first, second, strict=True))


def _survey(
    block: Block, adjustment: Adjustment, *, share: float, complete_share: float, clear: int
) -> Survey:
    block, (height, width), start = on_host(block), block.shape, adjustment.first_row
    weights = adjustment.row_factor
    weights = np.broadcast_to(1.0, height) if weights is None else weights
    by_column, suspects = count_missing(block, start, clear)
    lost, is_absent = np.zeros(width), by_column == height
    if is_absent.any() and not (by_column[~is_absent].any() or is_absent.all()):
        # Without these columns every row is complete, and is sampled as such.
        lost, suspects = is_absent * weights.sum(), suspects[:0]
    empty, incomplete, drawn = ([suspects[:0]] for _ in range(3))
    for numbers, cells in dense_pieces(block, suspects):
        missing = np.isnan(cells)
        counts = missing.sum(axis=1)
        numbers, missing, counts = (each[counts > 0] for each in (numbers, missing, counts))
        is_empty = counts == width
        lost += np.einsum("i,ij->j", weights[numbers] * ~is_empty, missing)
        chosen = _golden(start + numbers) < share
        if share < 1 and len(numbers):  # A column with few values must not be missed.
            rare = missing[chosen].all(axis=0) & ~missing.all(axis=0) & (by_column > 100)
            chosen[missing[:, rare].argmin(axis=0)] = True
        empty.append(start + numbers[is_empty])
        incomplete.append(start + numbers)
        drawn.append(numbers[chosen])
    complete = _stratified(start, height, complete_share)
    complete = complete[~np.isin(start + complete, np.concatenate(incomplete))]
    rows = np.concatenate([complete, *drawn])
    order = rows.argsort(kind="stable")
    weights = weights[rows := rows[order]] * np.where(
        order < len(complete), share / complete_share, 1
    )
    sample = (
        block if len(rows) == height and isinstance(block, np.ndarray) else dense_rows(block, rows)
    )
    return Survey(height, by_column, lost, empty, incomplete, [sample], [weights])


def survey(
    source: Source, counts: np.ndarray | None, total: int | None = None, clear: int = 0
) -> Survey:
    """`total` counts all rows, if the source has only some. Those before `clear` are complete."""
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
        partial(_survey, share=share, complete_share=complete_share, clear=clear),
        Adjustment(row_factor=counts),
        "finding missing values",
    )
    return source.reduce(work, joined)
