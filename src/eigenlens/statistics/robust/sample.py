"""The rows in which outliers are looked for, on a footing that ties and units cannot upset."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.errors import InputError
from eigenlens.statistics.missing.factor_model import as_real
from eigenlens.statistics.robust.spread import observed_medians, observed_spreads

_ROWS, _ROWS_A_COMPONENT = 2500, 10  # A cluster of 1% of the rows still has 25 in the sample.
_MOST_CELLS, _FEWEST_ROWS = 1 << 24, 300  # 128 MB, unless that is too few rows to judge by.
_FINEST = 1e-12  # Of the widest column: what is left of a residual that should be 0.
_FURTHEST = 1e50  # So that sums of squares do not overflow.
_FEWEST_VALUES = 4  # A column with fewer has no spread to judge by.


class Sample(NamedTuple):
    """`cells` are (rows - shift) · factor, real, with any NaN, and in an order of their own."""

    cells: np.ndarray
    shift: np.ndarray
    factor: np.ndarray
    spreads: np.ndarray  # Of the columns in their own units.
    counted: np.ndarray  # Which of all the rows have a weight and a value.
    rows: np.ndarray  # The number of each row of `cells`.


def _keys(cells: np.ndarray, _first_row: int) -> np.ndarray:
    """A number for each row that does not depend on its place, and NaN for an empty row."""
    cells = as_real(cells)
    mix = (np.sqrt(np.arange(2, cells.shape[1] + 2)) % 1 + 1) / (2 * cells.shape[1])
    keys = np.vecdot(cells, mix)
    if (incomplete := np.isnan(keys)).any():
        cells = cells[incomplete]
        missing = np.isnan(cells)
        keys[incomplete] = np.where(missing.all(axis=1), np.nan, np.where(missing, 0, cells) @ mix)
    return keys


def _spaced_rows(source: Source, keys: np.ndarray, counted: np.ndarray, rank: int) -> np.ndarray:
    """Evenly spaced in the order of their keys, so that every cluster gets its share."""
    wanted = max(min(_ROWS, _MOST_CELLS // source.width), _FEWEST_ROWS, _ROWS_A_COMPONENT * rank)
    (rows,) = counted.nonzero()
    if not len(rows):
        raise InputError("every cell is missing; pass rows and columns of numbers")
    wanted = min(wanted, len(rows))
    memory.require(
        5 * 8 * wanted * source.width,
        f"a robust fit of {source.width:,} columns",
        "use fewer columns, or an ordinary fit",
    )
    rows = rows[np.argsort(keys[rows])]
    return rows[(2 * np.arange(wanted) + 1) * len(rows) // (2 * wanted)]


def draw_sample(source: Source, counted: np.ndarray, rank: int, scale: bool | np.ndarray) -> Sample:
    """All `counted` rows, or enough of them to find `rank` components."""
    keys = np.concatenate(source.scan(RowPass(_keys, "sorting")))
    counted = counted & ~np.isnan(keys)
    rows = _spaced_rows(source, keys, counted, rank)
    chosen = np.sort(rows)
    cells = source.take(chosen)
    columns = np.ascontiguousarray(as_real(cells).T)
    counts = np.count_nonzero(~np.isnan(columns), axis=1)
    centre = observed_medians(columns, counts)
    shift = centre.view(cells.dtype)
    if np.abs(centre).max() > 2**52:  # Integers this large are exact only once they are shifted.
        columns = np.ascontiguousarray(as_real(source.take(chosen, shift)).T)
    else:
        columns -= centre[:, None]
    spreads, tied = observed_spreads(columns, counts)
    spreads[spreads < 1e-300] = 0  # It has no reciprocal.
    varies, parts = spreads > 0, len(centre) // len(shift)
    divisors = np.repeat(scale, parts) if np.ndim(scale) else np.ones(len(spreads))
    units = spreads if scale is True else divisors * (spreads / divisors).max()
    factor = 1 / np.where(units > 0, units, np.maximum(np.abs(centre), 1e-100) * _FINEST)
    factor *= counts >= _FEWEST_VALUES

    # Rows that share a value lie exactly in a plane, beside which all others would be infinitely
    # far out. Noise as large as the step between values, or as their rounding, prevents that.
    usual = spreads * factor
    untied = usual[~tied] if not tied.all() else usual[varies]
    blur = np.minimum(usual, np.median(untied) if len(untied) else 0) * tied
    epsilon = np.repeat(np.broadcast_to(source.epsilon, len(shift)), parts)
    blur = np.maximum(blur + varies * epsilon * (np.abs(centre) * factor + 2 * usual), _FINEST)
    with np.errstate(over="ignore"):
        cells = columns.T[np.searchsorted(chosen, rows)] * factor
    np.clip(cells, -_FURTHEST, _FURTHEST, out=cells)
    cells += (np.random.default_rng(0).random(cells.shape) - 0.5) * (blur * 12**0.5)
    return Sample(
        cells, shift, factor, np.hypot.reduce(spreads.reshape(-1, parts), axis=1), counted, rows
    )
