"""Rows to fit or check, with their time stamps and ids set aside."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.names import matched
from eigenlens.core.sources.streams import StreamSource
from eigenlens.errors import InputError
from eigenlens.io import roles
from eigenlens.io.shard import Hints, column_name, placeholder
from eigenlens.tables.dataset import Dataset, dataset_of_table, open_files
from eigenlens.tables.opening import open_source
from eigenlens.tables.single_row import as_rows

CLOCK = "clock"
_TIME_NAME = re.compile(r"time|zeit|epoch|时间|^(t|ts|(sec(ond)?|min(ute)?|hour|day)s?)\b")
_CALENDAR = re.compile(r"year|month|week|(week)?day|hour|minute|second", re.IGNORECASE)
_SHORTEST_CLOCK, _FIRST_ROWS = 10, 1000
_MOST_COPIED_CELLS = 1 << 20


@dataclass(frozen=True)
class Rows:
    """`origin` is the dataset or table, if any, that has the labels."""

    source: Source
    origin: Any = None

    def __post_init__(self) -> None:
        if self.source.dtype.kind == "c":
            raise InputError("a monitor needs real numbers; give each part its own column")

    @property
    def title(self) -> str:
        return self.origin.title if isinstance(self.origin, Dataset) else "the data"

    @cached_property
    def dataset(self) -> Dataset | None:
        if self.origin is None or isinstance(self.origin, Dataset):
            return self.origin
        whole = dataset_of_table(self.origin, columns=self.source.columns)
        return replace(whole, set_aside=_unchosen_as_labels(whole))

    @cached_property
    def label(self) -> str | None:
        """The column that says best which row is which: a time, or else an id."""
        if self.dataset is None:
            return None
        aside, found, named = self.dataset.set_aside, self.dataset.found, self.dataset.id_column
        if named and aside[named] == roles.ID:
            return named
        times = [name for name, role in aside.items() if role in (roles.DATE, CLOCK)]
        distinct = [name for name in times if found[name].distinct]
        return next(
            iter(distinct + [name for name in times if not _CALENDAR.fullmatch(name)]), named
        )

    def names(self, rows: Sequence[int]) -> dict[int, str]:
        """The labels of some rows, or else their numbers from 1."""
        from eigenlens.tables.parts import read_ids

        names = {row: f"row {row + 1:,}" for row in rows}
        if self.dataset is None or self.label is None or not names:
            return names
        narrow = self.dataset.choose(id=self.label, columns=(self.dataset.columns or ())[:1])
        for row, text in read_ids(narrow, np.unique(rows)).items():
            is_bare = text.replace(".", "").isdigit()
            names[row] = f"{self.label} {text}" if is_bare else text or names[row]
        return names

    def kept(self) -> "Rows":
        """A copy where that is cheap, since the caller may refill the array."""
        source = self.source
        if isinstance(source, MemorySource) and source.stored <= _MOST_COPIED_CELLS:
            return Rows(source.copied() or source, self.origin)
        return self


def _is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.search(name.lower()) or _CALENDAR.fullmatch(name))


def _unchosen_as_labels(dataset: Dataset) -> dict[str, str]:
    """A column of numbers that a monitor does not use is most often the time."""
    return {
        name: CLOCK if role == roles.NOT_CHOSEN and _is_time_name(name) else role
        for name, role in dataset.set_aside.items()
    }


def _as_table(data: Any) -> Any:
    """A pandas, polars or Arrow table, or None for anything else."""
    if isinstance(data, np.ndarray | list | Dataset):
        return None
    from eigenlens.tables.dataframes import is_table

    if type(data).__name__ == "LazyFrame":
        return data.collect()
    return data if is_table(data) else None


def _table_names(table: Any) -> list[str]:
    is_arrow = type(table).__module__.startswith("pyarrow")
    return [column_name(name) for name in (table.column_names if is_arrow else table.columns)]


def _taken(table: Any, names: Sequence[str], wanted: Sequence[str]) -> Rows:
    """The table's `wanted` columns. `names` may start with one for its index."""
    places = {name: place for place, name in enumerate(names[-table.shape[1] :])}
    if len(places) < table.shape[1]:
        raise InputError("the table has two columns of one name; rename them")
    chosen = [places[name] for name in wanted]
    if chosen == list(range(table.shape[1])):
        return Rows(open_source(table), table)
    import narwhals.stable.v2 as nw

    return Rows(open_source(nw.from_native(table, eager_only=True)[:, chosen].to_native()), table)


def _clocks(source: Source) -> list[str]:
    """Columns that rise in every row, evenly or under the name of a time, and parts of a date."""
    first = next(source.parts())[1] if isinstance(source, StreamSource) else source
    if not isinstance(first, MemorySource) or first.columns is None or first.rows < _SHORTEST_CLOCK:
        return []
    cells: Any = first.holding(first.block[:_FIRST_ROWS]).cells().astype(float)
    steps = np.diff(cells, axis=0)
    rising, fractions = (steps > 0).all(axis=0), np.nansum(cells - np.floor(cells), axis=0)
    return [
        name
        for j, name in enumerate(first.columns)
        if (rising[j] and (np.ptp(steps[:, j]) < 0.02 * steps[0, j] or _is_time_name(name)))
        or (not fractions[j] and _CALENDAR.fullmatch(name))
    ]


def normal_rows(data: Any, columns: Sequence[str] | None, exclude: Sequence[str]) -> Rows:
    """Unless `columns` are named, labels are recognised. New rows would outrun a clock."""
    table = _as_table(data)
    if table is not None:
        dataset = dataset_of_table(table[:_FIRST_ROWS], columns=columns, exclude=exclude)
    elif isinstance(data, str | os.PathLike):
        dataset = open_files(data, Hints()).choose(columns=columns, exclude=exclude)
    elif isinstance(data, Dataset):
        dataset = data
    elif columns is not None or exclude:
        raise InputError("only tables and files have columns to choose by name; slice the array")
    elif (source := open_source(data).replayed()) is None:
        raise InputError("a monitor reads the normal rows more than once; pass a list of blocks")
    else:
        return Rows(source)

    def opened(dataset: Dataset) -> Rows:
        if table is None:
            return Rows(open_source(dataset), dataset)
        return _taken(table, list(dataset.found), dataset.columns or ())

    rows = opened(dataset)
    if columns is not None or not (clocks := _clocks(rows.source)):
        return rows
    others = tuple(name for name in dataset.columns or () if name not in clocks)
    aside = dataset.set_aside | dict.fromkeys(clocks, CLOCK)
    return opened(replace(dataset, columns=others, set_aside=aside)) if others[1:] else rows


def new_rows(data: Any, columns: tuple[str, ...] | None, width: int, id: str | None = None) -> Rows:
    """The model's columns in its order. Any others are labels."""
    data = as_rows(data)
    if isinstance(data, str | os.PathLike):
        data = open_files(data, Hints())
    table = _as_table(data)
    if table is None and not isinstance(data, Dataset):
        return Rows(matched(open_source(data), columns, width, standard="the monitor"))
    if table is not None:
        if columns is not None and set(names := _table_names(table)).issuperset(columns):
            return _taken(table, names, columns)
        if table.shape[1] == width and (columns is None or "0" in (columns[0], names[0])):
            return Rows(matched(open_source(table), columns, width), table)
        data = dataset_of_table(table[:_FIRST_ROWS])
    from eigenlens.tables.matching import matched_columns

    needed = list(columns or map(placeholder, range(width)))
    dataset = matched_columns(data, needed, id, by_name=columns is not None)
    if table is not None:
        return _taken(table, list(dataset.found), dataset.columns or ())
    return Rows(open_source(dataset), replace(dataset, set_aside=_unchosen_as_labels(dataset)))
