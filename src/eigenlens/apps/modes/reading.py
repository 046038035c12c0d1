"""Whatever an analyst has, as a grid of times by places."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.apps.modes.grid import Grid, Places
from eigenlens.apps.modes.intake import absence, arrays, pivot, place_names
from eigenlens.apps.modes.intake.column_parts import ColumnParts, find_axes, find_parts
from eigenlens.apps.modes.intake.dates import ORDERS
from eigenlens.apps.modes.intake.pivot import AGGREGATES, Index
from eigenlens.apps.modes.intake.readings import Readings, gather, require_told_apart, unused
from eigenlens.apps.modes.intake.stamps import read_stamps
from eigenlens.apps.modes.intake.timeline import Usage, lay_out
from eigenlens.errors import InputError, Message, Parameter, listed
from eigenlens.io import roles
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.field_opening import FieldShard
from eigenlens.tables.fields import Field
from eigenlens.tables.labelled import Framing
from eigenlens.tables.names import as_names
from eigenlens.tables.reading import Names, index_as_columns, read
from eigenlens.wording import counted

_GLANCE = 31  # A look at one reading in so many usually shows that no time or place is empty.
_SEARCHED_CELLS = 1 << 20  # Reading has searched all values for codes; this is a second look.


def read_grid(
    data: Any,
    *,
    time: Names | None = None,
    place: Names | None = None,
    value: Names | None = None,
    every: Any = None,
    aggregate: str = "mean",
    absent: str | None = None,
    date_order: str | None = None,
    time_zone: str | None = None,
    coordinates: Names | None = None,
    like: Field | None = None,
    **reading: Any,
) -> Grid:
    """Arrange what `read` takes as times by places. The options are those of `modes` and `read`.

    A field is taken to have the dimensions of one `like` it.
    """
    _require_among("aggregate", aggregate, AGGREGATES)
    _require_among("absent", absent or "gap", absence.MEANINGS)
    _require_among("date_order", date_order or ORDERS[0], ORDERS)
    if hasattr(data, "iloc") and data.ndim == 1:
        data = data.to_frame("value" if data.name is None else data.name)
    dataset = read(data, **reading)
    if dataset.is_array and dataset.n_rows is None and hasattr(data, "chunks"):
        # A matrix under Dask or on disk is a field of one dimension.
        dataset = replace(dataset, shards=[FieldShard(data, None, dataset.codes or ())])
    named = {"time": time, "place": place, "value": value, "coordinates": coordinates}
    given = ColumnParts._make([*(list(as_names(*each)) for each in named.items()), None])
    if not dataset.is_array:
        grid, may_omit_zeros = _of_table(dataset, given, every, aggregate, date_order, time_zone)
    else:
        options = named | {"every": every, "date_order": date_order, "time_zone": time_zone}
        grid, may_omit_zeros = _of_array(dataset, given, options, like), False
    notes = (*dataset.remarks, *grid.notes)
    grid = replace(grid, notes=notes, framing=Framing.of(dataset), paths=tuple(dataset.paths))
    return grid if grid.is_complete else absence.explained(grid, absent, may_omit_zeros)


def _of_array(
    dataset: Dataset, given: ColumnParts, options: dict[str, Any], like: Field | None
) -> Grid:
    shard = dataset.shards[0]
    for name, choice in options.items():
        if choice is not None and not (name == "time" and isinstance(shard, FieldShard)):
            raise InputError(
                "a matrix or a field is taken as it stands, and its rows are the times; "
                "leave out the option ",
                Parameter(name),
                *([", or choose a variable with ", Parameter("key")] * (name == "value")),
            )
    if not isinstance(shard, FieldShard):
        return arrays.of_matrix(dataset)
    matrix, field = shard.along(next(iter(given.time), None), like)
    grid = arrays.of_field(dataset.title, matrix, field)
    # A fill value marks land or ice at every time, so a lazy field's first chunk shows it.
    rows = getattr(grid.values, "chunks", [[None]])[0][0]
    dataset.refuse_codes(np.asarray(grid.values[:rows]), grid.places.labels)
    return grid


def _of_table(
    dataset: Dataset,
    given: ColumnParts,
    every: Any,
    aggregate: str,
    date_order: str | None,
    time_zone: str | None,
) -> tuple[Grid, bool]:
    """The grid, and whether the table is long and marks no missing value of its own."""
    if len(given.coordinates) not in (0, 2):
        raise InputError(Parameter("coordinates"), " names two columns, such as lat and lon")
    given = given._replace(coordinates=find_axes(given.coordinates) or given.coordinates)
    if hasattr(dataset.table, "index") and (levels := _level_names(dataset.table)):
        dataset = index_as_columns(dataset, levels)
    layout = find_parts(dataset, given)
    readings = gather(dataset, layout, bool(given.place))
    found, columns, remarks = _places(dataset.table, layout, readings, bool(given.coordinates))
    usage = _usage(dataset.title, readings, columns, layout.headers is not None)
    stamps = read_stamps(readings.times.levels, date_order, time_zone)
    rows = lay_out(stamps, usage, every)
    index = Index(readings.times.codes, rows.of_level, len(rows.timeline.times))
    values, n_merged = pivot.scatter(readings.values, index, columns, aggregate, stamps.values)
    if n_merged and not (given.place or (given.value and layout.headers == "place")):
        require_told_apart(dataset, layout, readings)
    if layout.headers != "place":  # A code may lie within the range of all places together.
        dataset.refuse_codes(values[:: values.size // _SEARCHED_CELLS + 1], found.labels)
    notes = [*_layout_notes(dataset, layout, given), *readings.notes]
    notes += [*stamps.notes, *rows.notes, *remarks]
    if n_merged:
        merged = f"merged {counted(n_merged, 'duplicate reading')} into others of the same time"
        how = f" and place, taking the {aggregate}; see the option "
        notes.append(Message(merged, how, Parameter("aggregate")))
    name = layout.value[0] if len(layout.value) == 1 else "value"
    is_empty = np.isnan(values[::_GLANCE]).all(axis=0)
    is_empty[is_empty] = np.isnan(values[:, is_empty]).all(axis=0)
    grid = Grid(dataset.title, values, rows.timeline, found, name, n_merged, tuple(notes))
    # Readings that are marked as missing would not have found a cell.
    is_unmarked = len(readings.values) - n_merged == pivot.count(values)
    return grid.without_empty_places(is_empty), layout.headers is None and is_unmarked


def _level_names(table: Any) -> list[str | None]:
    """What each level of a pandas index is called as a column, or None if it needs none."""
    from eigenlens.tables.in_memory import counts_rows

    index = table.index
    if counts_rows(index):
        return []
    kinds = [index.get_level_values(level).dtype.kind for level in range(index.nlevels)]
    when = kinds.index("M") if "M" in kinds else 0
    guesses = ["time" if level == when else "place" for level in range(index.nlevels)]
    guesses = [""] if kinds in (["i"], ["u"], ["O"]) else guesses
    return [
        guess if name is None else None if name in table.columns else str(name)
        for name, guess in zip(index.names, guesses, strict=True)
    ]


def _require_among(name: str, choice: Any, choices: tuple[str, ...]) -> None:
    if choice not in choices:
        raise InputError(Parameter(name), f" must be one of {', '.join(choices)}, not {choice!r}")


def _usage(title: str, readings: Readings, columns: Index, is_wide: bool) -> Usage:
    times, has_reading = readings.times.codes, np.zeros(len(readings.times.levels), bool)
    for some in (slice(None, None, _GLANCE), slice(None)):
        if not has_reading.all():
            has_reading[times[some][~np.isnan(readings.values[some])]] = True
    if not has_reading.any():
        raise InputError(
            f"{title} has no readings: every value is missing; check the option ",
            Parameter("value"),
        )

    def of_busiest() -> np.ndarray:
        owners = columns.take()
        return times[owners == np.bincount(owners).argmax()]

    return Usage(times, has_reading, is_wide, len(times) / columns.size, of_busiest)


def _places(
    data: Any, layout: ColumnParts, readings: Readings, is_named: bool
) -> tuple[Places, Index, list[str]]:
    if layout.headers == "place":
        found = place_names.of_headers(layout.value, getattr(data, "columns", None))
        of_level = np.arange(len(layout.value))
    else:
        found, of_level = place_names.name_places(readings.places.levels)
    columns = Index(readings.places.codes, of_level, len(found.labels))
    notes = place_names.twin_notes(found)
    if readings.points is None:
        return found, columns, notes
    found, remarks = place_names.located(found, columns.take(), readings.points, is_named)
    return found, columns, notes + remarks


def _layout_notes(dataset: Dataset, layout: ColumnParts, given: ColumnParts) -> list[str]:
    notes: list[str] = []
    if not layout.time and layout.headers == "place":
        remark = "found no column of times, and took the rows in order; see the option "
        notes.append(Message(remark, Parameter("time")))
    others = [] if given.value else unused(dataset, layout)
    if empty := [name for name in others if dataset.found[name].taken_for == roles.EMPTY]:
        notes.append(f"left out the empty {listed(empty)}")
    if others := [name for name in others if name not in empty]:
        notes.append(f"did not use {listed(others)}")
    return notes
