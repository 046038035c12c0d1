"""A summary of a table's tails, of bounded size, that shows whether an extreme value repeats."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.core.blocks.kinds import Columns, PackedRows
from eigenlens.core.machine.devices import is_foreign, to_host

# The rows are dealt into this many classes in turn, so that neighbours are counted apart. Both are
# primes, which no round period of rows keeps in one class.
_CLASSES, _CLASSES_IF_WIDE, _WIDE = 61, 7, 4096
_SAMPLE_ROWS_A_CLASS = 2
_RUN = 2048
_PANEL_CELLS = 1 << 16  # Fits the cache.


@dataclass(frozen=True)
class Extremes:
    """The least and greatest cells of each column in each class of rows, and some whole rows.

    A table with no more rows than these would have is simply its own `low` and `high`.
    """

    low: np.ndarray
    high: np.ndarray
    sample: np.ndarray

    @classmethod
    def of(cls, values: Any) -> Extremes | None:
        """Of a block or a reader's values. Sparse and complex ones are not looked at."""
        if hasattr(values, "lazy") or isinstance(values, Columns):
            return cls._of_columns(values)
        if isinstance(values, PackedRows) or hasattr(values, "tocsr"):
            return None
        cells = np.asarray(to_host(values) if is_foreign(values) else values)
        if cells.dtype.kind not in "iuf" or not cells.size:
            return None
        return cls._of_array(cells, _classes(cells.shape[1]))

    @classmethod
    def _of_columns(cls, table: Any) -> Extremes | None:
        (rows, width), is_ours = table.shape, isinstance(table, Columns)
        if rows < _WIDE or not width:  # Quicker than several calls for each column.
            return cls.of(table.toarray() if is_ours else table.to_numpy())
        arrays = table.arrays if is_ours else (column.to_numpy() for column in table)
        if is_ours and table.dtype.kind == "c":
            return None
        parts = [cls._of_array(array[:, None], _classes(width)) for array in arrays]
        fields = zip(*((each.low, each.high, each.sample) for each in parts), strict=True)
        return cls(*map(np.hstack, fields))

    @classmethod
    def _of_array(cls, cells: np.ndarray, classes: int) -> Extremes:
        if len(cells) <= (2 + _SAMPLE_ROWS_A_CLASS) * classes:
            return cls(cells, cells, cells[:0])
        low, high = (_dealt(pick, cells, classes) for pick in (np.fmin, np.fmax))
        return cls(low, high, _thinned(cells, _SAMPLE_ROWS_A_CLASS * classes))

    @staticmethod
    def merge(first: Extremes | None, second: Extremes | None) -> Extremes | None:
        if first is None or second is None:
            return first or second
        classes = _classes(first.low.shape[1])
        low, high = np.vstack([first.low, second.low]), np.vstack([first.high, second.high])
        sample = np.vstack([each.low if each.is_whole else each.sample for each in (first, second)])
        low, high = Extremes._of_array(low, classes).low, Extremes._of_array(high, classes).high
        return Extremes(low, high, _thinned(sample, _SAMPLE_ROWS_A_CLASS * classes))

    @property
    def is_whole(self) -> bool:
        return self.low is self.high

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's least and greatest value."""
        return np.fmin.reduce(self.low).astype(float), np.fmax.reduce(self.high).astype(float)

    def any_repeats(self) -> bool:
        """Whether an end other than 0 occurs twice. In continuous data none does."""
        for cells, end in zip((self.low, self.high), self.ends, strict=True):
            kept = (end != 0) & (end == end)
            if np.count_nonzero((cells == end) & kept) > len(set(end[kept].tolist())):
                return True
        return False

    def count(self, values: Any, columns: np.ndarray, sign: int) -> np.ndarray:
        """A lower bound on how often each column has its least (-1) or greatest (1) value."""
        cells = self.high if sign > 0 else self.low
        return np.count_nonzero(cells[:, columns] == values, axis=0)

    def cells(self, columns: Any) -> np.ndarray:
        """A copy of all that is kept of these columns."""
        parts = [self.low] if self.is_whole else [self.low, self.high, self.sample]
        return np.concatenate([part[:, columns] for part in parts], dtype=float)

    def panels(self) -> Iterator[tuple[int, np.ndarray]]:
        """The `cells` of each run of columns, with the number of its first."""
        step = max(1, _PANEL_CELLS // len(self.low))
        for first in range(0, self.low.shape[1], step):
            yield first, self.cells(slice(first, first + step))


def _classes(width: int) -> int:
    return _CLASSES if width <= _WIDE else _CLASSES_IF_WIDE


def _dealt(pick: np.ufunc, cells: np.ndarray, classes: int) -> np.ndarray:
    """The least or greatest cells of each class of rows."""
    rows, width = cells.shape
    # NumPy is quick only on long runs of cells, so narrow rows are first dealt to more classes.
    many = classes * (_RUN // (classes * (width if cells.flags.c_contiguous else 1)))
    if classes < many < rows:
        cells, rows = _dealt(pick, cells, many), many
    whole = rows - rows % classes
    best = pick.reduce(cells[:whole].reshape(-1, classes, width))
    pick(best[: rows - whole], cells[whole:], out=best[: rows - whole])
    return best


def _thinned(cells: np.ndarray, count: int) -> np.ndarray:
    return cells if len(cells) <= count else cells[np.arange(count) * len(cells) // count]
