"""Rows to fit or check, with their times and ids set aside."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.streams import StreamSource
from eigenlens.errors import InputError
from eigenlens.io import roles
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import read_ids
from eigenlens.tables.matching import match
from eigenlens.tables.matrices import open_matrix
from eigenlens.tables.reading import read

CLOCK = "clock"
_TIME_NAME = re.compile(r"time|zeit|epoch|时间|^(t|ts|(sec(ond)?|min(ute)?|hour|day)s?)\b")
_CALENDAR = re.compile(r"year|month|week|(week)?day|hour|minute|second", re.IGNORECASE)
_SHORTEST_CLOCK, _FIRST_ROWS = 10, 1000  # Ten values rise by chance once in 3.6 million.
_MOST_JITTER = 0.02  # Of a step, in a column that counts time.
_MOST_COPIED_CELLS = 1 << 20  # A millisecond's work.


class Rows:
    """A dataset's measurements, copied where that is cheap, since the caller may refill them."""

    def __init__(self, data: Dataset | Source, is_copy: bool = False) -> None:
        self._data, source = data, data if isinstance(data, Source) else data.source
        if source.dtype.kind == "c":
            raise InputError("a monitor needs real numbers; give each part its own column")
        if not is_copy and isinstance(source, MemorySource) and source.stored <= _MOST_COPIED_CELLS:
            source = source.copied() or source
        self.source = source

    @classmethod
    def matching(cls, data: object, columns: tuple[str, ...] | None, width: int) -> Self:
        """With a monitor's columns. A plain array skips the reader, which one row would notice."""
        if type(data) is np.ndarray and data.ndim <= 2 and data.shape[-1:] == (width,):
            rows = data.copy() if (is_copy := data.size <= _MOST_COPIED_CELLS) else data
            return cls(open_matrix(rows if rows.ndim == 2 else rows[None]), is_copy)
        return cls(match(data, columns, width, "the monitor"))

    @cached_property
    def dataset(self) -> Dataset:
        """A column of numbers that a monitor does not use is most often the time."""
        dataset = read(self._data)
        aside = dataset.set_aside.items()
        clocks = [name for name, role in aside if role == roles.NOT_CHOSEN and _is_time_name(name)]
        return dataset.assign(aside=dict.fromkeys(clocks, CLOCK)) if clocks else dataset

    @cached_property
    def label(self) -> str | None:
        """The column that says best which row is which: a time, or else an id."""
        aside, found, named = self.dataset.set_aside, self.dataset.found, self.dataset.id_column
        if named and self.dataset.choice.id:
            return named
        times = [name for name, role in aside.items() if role in (roles.DATE, CLOCK)]
        distinct = [name for name in times if found[name].distinct]
        return next(iter(distinct + [n for n in times if not _CALENDAR.fullmatch(n)]), named)

    def labels(self, rows: Sequence[int]) -> dict[int, str]:
        """Of some rows, if they have any."""
        if self.label is None or not rows:
            return {}
        return read_ids(self.dataset.assign(id=self.label), np.unique(rows))


def _is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.search(name.lower()) or _CALENDAR.fullmatch(name))


def _clocks(source: Source) -> list[str]:
    """Columns that rise in every row, evenly or under the name of a time, and parts of a date."""
    first = next(source.parts())[1] if isinstance(source, StreamSource) else source
    if not isinstance(first, MemorySource) or first.columns is None or first.rows < _SHORTEST_CLOCK:
        return []
    cells = first.take(np.arange(_FIRST_ROWS)).real
    steps = np.diff(cells, axis=0)
    rising, fractions = (steps > 0).all(axis=0), np.nansum(cells - np.floor(cells), axis=0)
    return [
        name
        for j, name in enumerate(first.columns)
        if (rising[j] and (np.ptp(steps[:, j]) < _MOST_JITTER * steps[0, j] or _is_time_name(name)))
        or (not fractions[j] and _CALENDAR.fullmatch(name))
    ]


def without_clocks(dataset: Dataset) -> Dataset:
    """New rows would outrun a clock, so it is a label unless the user has named the columns."""
    if dataset.is_array or dataset.choice.columns is not None:
        return dataset
    clocks = _clocks(dataset.source)
    is_enough = clocks and dataset.n_columns - len(clocks) > 1
    return dataset.assign(aside=dict.fromkeys(clocks, CLOCK)) if is_enough else dataset
