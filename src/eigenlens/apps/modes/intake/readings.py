"""Any table, long or wide, as a list of readings with a time and a place each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenlens.apps.modes.intake.column_parts import END_WORDS, ColumnParts
from eigenlens.core.machine.pieces import in_pieces, joined
from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.io import roles
from eigenlens.io.numbers import MISSING
from eigenlens.tables.coded import Coded, combine, read_coded
from eigenlens.tables.dataset import Dataset
from eigenlens.wording import counted

# Shares of the readings. Fewer pass for slips, and more for a column that was misunderstood.
_MOST_UNLABELLED = _MOST_REPEATED = 0.1


class Readings(NamedTuple):
    values: np.ndarray
    times: Coded
    places: Coded
    points: pl.DataFrame | None  # The coordinates in each of the table's rows.
    notes: list[str]


def gather(dataset: Dataset, layout: ColumnParts, is_place_named: bool) -> Readings:
    """Read the columns, and give each cell of a wide table its row's and its header's labels."""
    axes = [name for name in layout.coordinates if name not in layout.place]
    numbers, coded = read_coded(dataset, [*layout.value, *axes], [*layout.time, *layout.place])
    height, width = numbers.height, len(layout.value)
    values = _by_rows(numbers[:, :width].cast(pl.Float64))
    if any(in_pieces(lambda some: np.isinf(values[some]).any(), values)):
        row, column = divmod(int(np.isinf(values).argmax()), width)
        raise InputError(
            f"{dataset.title}, data row {row + 1:,}, column {quoted(layout.value[column])}: "
            "the value is infinite; correct it or leave the cell empty"
        )
    time, place = ([coded[name] for name in names] for names in (layout.time, layout.place))
    if not is_place_named and not set(layout.place) & set(layout.coordinates):
        # In a long table, an id that differs in every row names the reading.
        shared = [part for part in place if len(part.levels) < height * width]
        place = _without_redundant(shared or place)
    points = _points(numbers, coded, layout.coordinates)
    if layout.headers is not None:
        rows = np.repeat(np.arange(height, dtype=np.uint32), width)
        columns = np.tile(np.arange(width, dtype=np.uint32), height)
        time, place = ([Coded(p.levels, p.codes[rows]) for p in some] for some in (time, place))
        points = None if points is None else points[rows]
        across = time if layout.headers == "time" else place
        name = "time of day" if across else layout.headers
        across.append(Coded(pl.DataFrame({name: layout.value}), columns))
        time = time or [Coded(pl.DataFrame({"time": np.arange(height)}), rows)]
        place = place or [Coded(pl.DataFrame({"place": np.arange(height)}), rows)]
    readings = Readings(values, combine(time), combine(place), points, [])
    return _labelled(readings, dataset.title, width)


def _by_rows(numbers: pl.DataFrame) -> np.ndarray:
    if numbers.width > 1:
        return numbers.to_numpy(order="c").ravel()
    # NumPy gets fresh memory several times as quickly as polars does.
    return joined(numbers.to_series().get_chunks(), pl.Series.to_numpy, float)


def require_told_apart(dataset: Dataset, layout: ColumnParts, readings: Readings) -> None:
    """Refuse to merge many readings that a column, which we passed over, may tell apart."""
    keys = combine([_bare(readings.times, "time"), _bare(readings.places, "place")])
    if len(keys.levels) > (1 - _MOST_REPEATED) * len(keys.codes):
        return
    if layout.headers == "place":
        if len(keys.levels) <= len(keys.codes) / 3 or unused(dataset, layout):
            raise InputError(
                f"{dataset.title} repeats its times, as a long table does; name its columns with "
                "the options ",
                Parameter("place"),
                " and ",
                Parameter("value"),
                ", or pass the latter alone if it is wide",
            )
        return
    others = [n for n in unused(dataset, layout) if not dataset.found[n].distinct]
    _, coded = read_coded(dataset, layout.value[:1], [*layout.time, *layout.place, *others])
    known = combine([coded[name] for name in (*layout.time, *layout.place)])
    for name in others:
        if len(combine([known, coded[name]]).levels) * (1 - _MOST_REPEATED) > len(known.levels):
            raise InputError(
                f"{dataset.title} has readings of one time and place that differ in "
                f"{quoted(name)}; say with the option ",
                Parameter("place"),
                f" whether it is part of the place, beside {listed(layout.place)}",
            )


def unused(dataset: Dataset, layout: ColumnParts) -> list[str]:
    used = {
        *layout.time,
        *layout.place,
        *layout.value,
        *layout.coordinates,
        *dataset.choice.exclude,
    }
    idle = (roles.INDEX, roles.NESTED)
    return [n for n, role in dataset.found.items() if n not in used and role.taken_for not in idle]


def _bare(coded: Coded, name: str) -> Coded:
    return Coded(pl.DataFrame({name: np.arange(len(coded.levels))}), coded.codes)


def _without_redundant(parts: list[Coded]) -> list[Coded]:
    """Leave out what the other parts imply, such as a sensor's district."""
    count = len(combine(parts).levels) if len(parts) > 1 else 0
    for part in parts[::-1]:
        rest = [other for other in parts if other is not part]
        if rest and END_WORDS.isdisjoint(roles.words_of(part.levels.columns[0])):
            levels = combine(rest).levels
            if len(levels) == count and not any(levels.null_count().row(0)):
                parts = rest
    return parts


def _points(numbers: pl.DataFrame, coded: dict[str, Coded], axes: Sequence[str]) -> Any:
    def axis(name: str) -> pl.Series:
        if name not in coded:
            return numbers[name]
        levels = coded[name].levels.to_series().cast(pl.String).str.replace(",", ".")
        return levels.cast(pl.Float64, strict=False).gather(coded[name].codes)

    return pl.DataFrame([axis(name) for name in axes]) if axes else None


def _labelled(readings: Readings, title: str, width: int) -> Readings:
    """Leave out the few readings that have no time or no place."""
    values, times, places, points, _ = readings
    no_time = np.any([_blank(column, list(MISSING)) for column in times.levels], axis=0)
    no_place = np.all([_blank(column, [""]) for column in places.levels], axis=0)
    if not (no_time.any() or no_place.any()):
        return readings
    kept = ~(no_time[times.codes] | no_place[places.codes])
    lost = np.flatnonzero(~kept & ~np.isnan(values))
    notes = []
    if len(lost):
        count, first = counted(len(lost), "reading"), f"data row {lost[0] // width + 1:,}"
        notes.append(f"left out {count} without a time or a place, the first in {first}")
        if len(lost) > _MOST_UNLABELLED * len(values):
            raise InputError(
                f"{title} has {count} without a time or a place, the first in {first}; "
                "give every row both"
            )
    points = None if points is None else points.filter(kept)
    return Readings(values[kept], times.where(kept), places.where(kept), points, notes)


def _blank(column: pl.Series, words: list[str]) -> np.ndarray:
    if column.dtype == pl.String:
        return column.str.strip_chars().str.to_lowercase().is_in(words).fill_null(True).to_numpy()
    return column.is_null().to_numpy()
