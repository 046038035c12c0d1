"""Which columns hold the times, the places, the values and the coordinates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from eigenlens.apps.modes.intake import dates
from eigenlens.apps.modes.intake.stamps import as_numbers, unit_of
from eigenlens.apps.modes.intake.time_columns import find_time, question, time_headers
from eigenlens.errors import InputError, quoted
from eigenlens.io import roles
from eigenlens.io.column_names import placeholder
from eigenlens.io.roles import words_of
from eigenlens.tables.coded import read_head
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.selection import check_known

END_WORDS = {"origin", "destination", "dest", "from", "to", "source", "target"}
_PLACE_WORDS = END_WORDS | {
    *("place", "location", "loc", "site", "station", "sensor", "detector", "counter", "meter"),
    *("device", "node", "link", "segment", "road", "route", "stop", "zone", "area", "region"),
    *("city", "country", "state", "county", "district", "store", "junction", "carpark", "park"),
    *("direction", "lane", "id", "ort", "standort", "地点", "站点"),
}
_LABEL_WORDS = {"id", "name", "code", "no", "nr", "number"}
_WEEKDAY_WORDS = {"weekday", "dayofweek", "dow"}
_VALUE_WORDS = {"value", "values", "val", "reading"}
# East, then north. The first pair is geographic.
_AXES = (
    ({"lon", "lng", "long", "longitude"}, {"lat", "latitude"}),
    ({"x", "easting"}, {"y", "northing"}),
)
_NO_LABELS = (roles.EMPTY, roles.NESTED, roles.INDEX, roles.ROW_NUMBER, roles.DATE)


class ColumnParts(NamedTuple):
    """Columns by name. Where there are several values, `headers` says what their names are."""

    time: Sequence[str]
    place: Sequence[str]
    value: Sequence[str]
    coordinates: Sequence[str]
    headers: str | None = None  # "place" or "time".


class _Rest(NamedTuple):
    """The columns that are neither named by the user nor times, by what they may be."""

    axes: Sequence[str]
    places: list[str]  # By their names.
    texts: list[str]
    numbers: list[str]
    counters: list[str]


def find_parts(dataset: Dataset, given: ColumnParts) -> ColumnParts:
    """Complete what the user named, wherever the table leaves no doubt."""
    named = Counter([*given.time, *given.place, *given.value])
    check_known(dataset.title, dataset.found, [*named, *given.coordinates])
    if twice := [name for name, count in named.items() if count > 1]:
        raise InputError(f"{quoted(twice[0])} is named twice; give each column one part")
    free = _without(dataset.found, *named, *given.coordinates, *dataset.choice.exclude)
    if dataset.choice.columns is not None and not given.value:
        given = given._replace(value=_without(dataset.choice.columns, *named))
        free = _without(free, *given.value)
    headers = time_headers(given.value or free)
    time = given.time or find_time(dataset, _without(free, *headers))
    if time and headers and dates.kinds(pl.Series(headers[-1:])) != ["clock"]:
        headers = []  # The sensors are numbered like years.
    free = _without(free, *time, *headers)
    rest = _sort(dataset, free, given._replace(time=time), bool(headers))
    values = headers or given.value or _find_values(rest)
    place = given.place or rest.places
    if not values:
        raise question(dataset.title, "which column holds the values", "value", free)
    wide = given.value or _with_empty(dataset, values, free)

    if not (time or headers):
        labels = place or (rest.texts or rest.counters)[:1]
        names_rows = given.place or all(dataset.found[name].distinct for name in labels[:1])
        if len(values) == 1 or not names_rows:
            raise question(dataset.title, "which column holds the times", "time", free)
        if not place:
            return ColumnParts(labels, (), wide, (), "place")
        headers = list(values)
    if len(values) > 1 and not headers:
        if given.place or (place and not given.value):
            raise question(dataset.title, "which column holds the values", "value", values)
        return ColumnParts(time, (), wide, (), "place")

    if not place:
        place = _without(rest.texts, *values) or (rest.counters[:1] if headers else [])
    if not (place or rest.axes or headers):
        place = [name for name in _without(rest.numbers, *values) if _repeat(dataset, time, [name])]
    if len(place) > 1 and not (given.place or rest.places):
        raise question(dataset.title, "which columns make the place", "place", place)
    if not (place or rest.axes or headers):
        return ColumnParts(time, (), values, (), "place")
    return ColumnParts(time, place or rest.axes, values, rest.axes, "time" if headers else None)


def _with_empty(dataset: Dataset, values: Sequence[str], free: Sequence[str]) -> list[str]:
    """The places of a wide table. A column that has a name and no readings is one."""
    unnamed = {placeholder(position) for position in range(len(dataset.found))}
    empty = {name for name in free if dataset.found[name].taken_for == roles.EMPTY} - unnamed
    wanted = empty.union(values)
    return [name for name in dataset.found if name in wanted]


def _without(names: Iterable[str], *unwanted: str) -> list[str]:
    dropped = set(unwanted)
    return [name for name in names if name not in dropped]


def _sort(dataset: Dataset, free: list[str], given: ColumnParts, has_time_headers: bool) -> _Rest:
    def may_be_place(columns: Sequence[str]) -> bool:
        return has_time_headers or _repeat(dataset, given.time, columns)

    axes = given.coordinates or find_axes(free)
    if axes and not (given.coordinates or given.place or is_geographic(axes) or may_be_place(axes)):
        axes = []  # In a wide table, x and y are places like any other.
    rest = _Rest(axes, [], [], [], [])
    has_time = bool(given.time) or has_time_headers
    for name, role in _roles(dataset, _without(free, *axes), has_time).items():
        is_text = role not in (None, *_NO_LABELS)
        if role != roles.EMPTY and _says_place(name, is_text) and (is_text or may_be_place([name])):
            rest.places.append(name)
        elif role is None or is_text:
            (rest.texts if is_text else rest.numbers).append(name)
        elif role in (roles.INDEX, roles.ROW_NUMBER):
            rest.counters.append(name)
    return rest


def _find_values(rest: _Rest) -> list[str]:
    as_text = rest.texts if rest.places and len(rest.texts) == 1 else []  # Counts may be stored so.
    return [n for n in rest.numbers if n.lower() in _VALUE_WORDS] or rest.numbers or as_text


def _repeat(dataset: Dataset, time: Sequence[str], place: Sequence[str]) -> bool:
    """Whether the first rows repeat either, as those of a long table do however it is sorted."""
    heads = (read_head(dataset, columns) for columns in (place, time) if columns)
    # Two places repeat each time once, which leaves half of them distinct.
    return any(head.n_unique() < 0.6 * head.height for head in heads)


def find_axes(names: Sequence[str]) -> list[str]:
    """The one pair of coordinates among the names, east first."""
    for pair in _AXES:
        east, north = ([name for name in names if _is_axis(name, words)] for words in pair)
        if len(east) == len(north) == 1:
            return east + north
    return []


def is_geographic(axes: Sequence[str]) -> bool:
    return bool(axes) and all(map(_is_axis, axes, _AXES[0], strict=False))


def _is_axis(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(words_of(name))


def _roles(dataset: Dataset, names: list[str], has_time: bool) -> dict[str, str | None]:
    """The roles as a grid sees them: an hour is no place, and "ID 7" may well read 1, 2, 3."""
    found, numbered_ids = {}, []
    for name in names:
        role = found[name] = dataset.found[name].taken_for
        is_numbered = dataset.has_header and any(map(str.isdigit, name))
        if has_time and (unit_of(name) or "".join(words_of(name)) in _WEEKDAY_WORDS):
            found[name] = roles.DATE
        elif role == roles.ROW_NUMBER and (is_numbered or has_time) and not roles.is_id_name(name):
            found[name] = None
        elif role == roles.ID and is_numbered and has_time:
            numbered_ids.append(name)
    head = read_head(dataset, numbered_ids) if numbered_ids else ()
    return found | {each.name: None for each in head if as_numbers(each.drop_nulls()) is not None}


def _says_place(name: str, is_text: bool) -> bool:
    """Numbers under "station" or "BikeID" name places. Those under "Kings Road" are readings."""
    words = words_of(name)
    core = [word for word in words if word not in _LABEL_WORDS]
    if not core:
        return "id" in words or words == ["name"]
    return core[-1] in _PLACE_WORDS and (is_text or words != core or _PLACE_WORDS.issuperset(core))
