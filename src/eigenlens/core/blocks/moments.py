"""Means and centred sums of products in one pass, block by block, at any offset and magnitude."""

import math
from dataclasses import dataclass

import numpy as np

from eigenlens.core.blocks import arithmetic
from eigenlens.core.blocks.adjustment import Adjustment, adjusted, working_dtype
from eigenlens.core.blocks.cells import column_peaks, require_finite
from eigenlens.core.blocks.kinds import Block, take_rows
from eigenlens.core.blocks.results import Cross, Sums, add, chan_merge, coarser, squared
from eigenlens.core.machine.devices import host_dtype, to_host

# Sums of squares in this range can be multiplied and divided without overflow or underflow.
_SMALLEST, _LARGEST = 1e-140, 1e140
_CHEAPLY_REDONE = 4096  # Cells. Checking the first row as a shift costs less than a sample.
_FEW_ROWS = 256
_WORST_CANCELLATION = 32  # Of a sum of squares, when the mean's part is taken out.


@dataclass
class Moments:
    """Of some rows. The mean is shift + offset; all sums are of cells times 2**-exponents."""

    rows: int
    weight: float
    shift: np.ndarray
    offset: np.ndarray
    exponents: np.ndarray | None
    squares: np.ndarray  # About the mean.
    raw: Sums  # About the shift. Its rounding errors are relative to its own squares.
    # The centred Gram matrix is raw.gram + Σ sign·rowᴴ·row, put off since it touches every cell.
    corrections: list[tuple[float, np.ndarray]]

    def gram(self, factor: np.ndarray | None = None, compiled: bool = False) -> np.ndarray:
        """The whole centred Gram matrix of the columns times `factor`. It uses up `raw`."""
        assert self.raw.gram is not None
        signs = np.array([sign for sign, _ in self.corrections])[:, None]
        rows = np.array([row for _, row in self.corrections]).reshape(len(signs), len(self.shift))
        return arithmetic.completed(self.raw.gram, signs * rows.conj(), rows, factor, compiled)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """One value for each column, in the units of the sums."""
        return values if self.exponents is None else values * np.ldexp(1.0, -self.exponents)


def _sample_mean(block: Block, dtype: np.dtype, cross: Cross) -> np.ndarray:
    """A shift near the mean, and exactly the value of a constant column."""
    rows = block.shape[0]
    if isinstance(block, np.ndarray) and block.size <= _CHEAPLY_REDONE:
        return block[0].astype(dtype)
    count = max(8, math.isqrt(rows) // 2)  # One outlier then moves it by at most two spreads.
    if cross is Cross.EXACT:  # What the shift leaves of the means counts once for every column.
        count = max(count, min(block.shape[1] // 4, rows // 16))
    # In a short block, rows far apart would touch as much memory as a whole pass.
    sample = take_rows(block, slice(0, rows, rows // count) if rows > 256 else slice(count))
    cells = np.ascontiguousarray(to_host(adjusted(sample, Adjustment(), dtype)))
    step = np.add.reduce(cells - cells[0]) / len(cells)
    # A step of few bits keeps a common value's products exact. Rounded, they would all err one way.
    unit = np.ldexp(1.0, (np.frexp(np.abs(step))[1] - 8).clip(-1000, 1000))
    return _suited(cells[0] + np.round(step / unit) * unit, block)


def _suited(shift: np.ndarray, block: Block) -> np.ndarray:
    """Bytes stay whole numbers, which multiply exactly."""
    return np.rint(shift) if host_dtype(block).itemsize == 1 else shift


def _exponents(block: Block, adjustment: Adjustment) -> np.ndarray:
    peaks = column_peaks(block, adjustment)
    return np.where(peaks > 0, np.frexp(peaks)[1], -1000).clip(-1000, 1000)


def _in_range(block: Block, adjustment: Adjustment, sums: Sums, each_column: bool) -> bool:
    """Whether nothing overflowed and nothing that matters underflowed."""
    squares = sums.squares
    smallest, largest = squares.item(squares.argmin()), squares.item(squares.argmax())
    if not largest < _LARGEST or (sums.grid is not None and not np.isfinite(sums.grid.max())):
        return False
    if smallest > _SMALLEST or (
        host_dtype(block).char not in "dgDG" and adjustment.row_factor is None
    ):
        return True  # Squares of narrower types cannot underflow.
    tiny = squares <= _SMALLEST
    if (
        largest > _SMALLEST**0.5 and not each_column
    ):  # Sums of exactly 0 may be taken at their word.
        tiny &= (squares > 0) | (sums.totals != 0)
    return not (tiny.any() and column_peaks(block, adjustment, tiny).any())


@np.errstate(all="ignore")
def summarise(
    block: Block,
    adjustment: Adjustment,
    *,
    center: bool,
    each_column: bool,
    cross: Cross,
    compiled: bool,
    total_rows: int,
) -> Moments:
    """The moments of one block. With `each_column`, the tiniest column keeps all its digits too."""
    rows, width = block.shape
    dtype, roots = working_dtype(host_dtype(block)), adjustment.row_factor
    weight = float(np.sum(roots * roots) if center and roots is not None else rows)
    # A shift would fill a sparse column, so it gets one only if that proves necessary.
    sampled = center and not arithmetic.stays_sparse(block, cross)
    # A row's squared distance from the mean is under the column's sum, which few rows keep small.
    few = cross is Cross.NONE and rows <= _FEW_ROWS and isinstance(block, np.ndarray)
    worst = max(_WORST_CANCELLATION, (rows + 1) * few)
    if not sampled:
        shift = np.zeros(width, dtype)
    elif few and isinstance(block, np.ndarray):
        shift = block[0].astype(dtype)
    else:
        shift = _sample_mean(block, dtype, cross)
    for attempts_left in (2, 1, 0):
        own, exponents = Adjustment(shift if center else None, *adjustment[1:]), None
        raw = arithmetic.sums(block, own, cross, compiled, total_rows)
        if np.isnan(raw.squares).any():  # Name a missing value before any slower look.
            require_finite(block, adjustment.first_row)
        if not _in_range(block, own, raw, each_column):
            exponents = _exponents(block, own)
            own = own._replace(factor=np.ldexp(1.0, -exponents))
            raw = arithmetic.sums(block, own, cross, compiled, total_rows)
        if not (center and weight):
            return Moments(
                rows, weight, shift, np.zeros(width, dtype), exponents, raw.squares, raw, []
            )
        pull = raw.totals * weight**-0.5
        offset = raw.totals / weight if own.factor is None else raw.totals / weight / own.factor
        squares = raw.squares - squared(pull)
        cancelled = raw.squares > worst * squares
        if not (attempts_left and np.count_nonzero(cancelled)):
            break
        better = np.where(cancelled, _suited(shift + offset, block), shift)
        if np.array_equal(better, shift):
            break
        shift = better
    return Moments(rows, weight, shift, offset, exponents, squares, raw, [(-1.0, pull)])


def _rescale(moments: Moments, exponents: np.ndarray) -> None:
    old, raw = 0 if moments.exponents is None else moments.exponents, moments.raw
    # An all-zero column can be in any unit, and its ratio must not overflow.
    ratio = np.ldexp(1.0, np.where(raw.squares > 0, old - exponents, 0))
    moments.exponents, moments.squares = exponents, moments.squares * ratio * ratio
    moments.corrections = [(sign, row * ratio) for sign, row in moments.corrections]
    moments.raw = raw._replace(
        squares=raw.squares * ratio * ratio,
        gram=None if raw.gram is None else raw.gram * ratio * ratio[:, None],
        grid=None if raw.grid is None else raw.grid * ratio,
    )


def _common_exponents(first: Moments, second: Moments, gap: np.ndarray) -> np.ndarray:
    candidates = [np.where(gap != 0, np.frexp(np.abs(gap))[1], -1000)]
    for part in (first, second):
        own = np.frexp(part.raw.squares)[1] // 2 + (0 if part.exponents is None else part.exponents)
        candidates.append(np.where(part.raw.squares > 0, own, -1000))
    return np.max(candidates, axis=0).clip(-1000, 1000)


@np.errstate(all="ignore")
def merge(first: Moments, second: Moments) -> Moments:
    """The moments of both sets of rows, by Chan's formula. Both arguments are used up."""
    rows, weight = first.rows + second.rows, first.weight + second.weight
    if not (first.weight and second.weight):
        kept = first if first.weight else second
        kept.rows = rows
        return kept
    shift, offset, between = chan_merge(
        (first.weight, first.shift, first.offset), (second.weight, second.shift, second.offset)
    )
    size = np.abs(between)
    extreme = ((size > _LARGEST**0.5) | ((size > 0) & (size < _SMALLEST**0.5))).any()
    if extreme or first.exponents is not None or second.exponents is not None:
        exponents = _common_exponents(first, second, between)
        _rescale(first, exponents)
        _rescale(second, exponents)
        between = first.scaled(between)
    spread = squared(between)
    raw = Sums(
        first.raw.totals,
        first.raw.squares + second.raw.squares + spread,
        add(first.raw.gram, second.raw.gram),
        coarser(first.raw.grid, second.raw.grid),
        max(first.raw.rounding, second.raw.rounding),
        max(first.raw.product_rounding, second.raw.product_rounding),
    )
    corrections = [*first.corrections, *second.corrections, (1.0, between)]
    merged = Moments(
        rows,
        weight,
        shift,
        offset,
        first.exponents,
        first.squares + second.squares + spread,
        raw,
        corrections if raw.gram is not None else [],
    )
    if len(merged.corrections) > 64:
        merged.raw, merged.corrections = raw._replace(gram=merged.gram()), []
    return merged
