"""Which columns hold the times, the places, the values and the coordinates."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from eigenlens.errors import InputError, quoted
from eigenlens.files import roles
from eigenlens.files.coded import read_head
from eigenlens.files.dataset import Dataset
from eigenlens.files.roles import words_of
from eigenlens.files.selection import check_known
from eigenlens.spacetime.intake import dates, question
from eigenlens.spacetime.intake.stamps import as_numbers, unit_of
from eigenlens.spacetime.intake.time_columns import find_time, time_headers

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


class Layout(NamedTuple):
    """Columns by name. Where there are several values, `headers` says what their names are."""

    time: Sequence[str]
    place: Sequence[str]
    value: Sequence[str]
    coordinates: Sequence[str]
    headers: str | None = None  # "place" or "time".


def find_layout(dataset: Dataset, given: Layout) -> Layout:
    """Complete what the user named, wherever the table leaves no doubt."""
    named = [*given.time, *given.place, *given.value]
    check_known(dataset.title, dataset.found, [*named, *given.coordinates])
    if twice := [name for name in named if named.count(name) > 1]:
        raise InputError(f"{quoted(twice[0])} is named twice; give each column one part")
    free = [name for name in dataset.found if name not in (*named, *given.coordinates)]
    headers = time_headers(given.value or free)
    time = given.time or find_time(dataset, [name for name in free if name not in headers])
    if time and headers and dates.kinds(pl.Series(headers[-1:])) != ["clock"]:
        headers = []  # The sensors are numbered like years.
    free = [name for name in free if name not in (*time, *headers)]
    taken_for = {name: _taken_for(dataset, name, bool(time or headers)) for name in free}

    def repeat(columns: Sequence[str]) -> bool:
        """Whether the table is long by these columns, sorted by time or by place."""
        heads = (read_head(dataset, some) for some in (columns, time) if some)
        return bool(headers) or any(head.n_unique() < 0.6 * head.height for head in heads)

    axes = given.coordinates or find_axes(free)
    if axes and not (given.coordinates or given.place or is_geographic(axes) or repeat(axes)):
        axes = []  # In a wide table, x and y are places like any other.
    free = [name for name in free if name not in axes]
    texts = [name for name in free if taken_for[name] not in (None, *_NO_LABELS)]
    known = [
        name
        for name in free
        if _says_place(name, is_text=name in texts) and taken_for[name] != roles.EMPTY
        if name in texts or repeat([name])
    ]
    values = headers or given.value or [n for n in free if taken_for[n] is None and n not in known]
    if not (headers or given.value):
        values = [name for name in values if name.lower() in _VALUE_WORDS] or values
    if not values and len(rest := [name for name in texts if name not in known]) == 1 and known:
        values = rest  # Such as counts that are stored as text.
    if not values:
        raise question(dataset.title, "which column holds the values", "value", free)
    if not (time or headers):
        if len(values) == 1 or (known and not (given.place or dataset.found[known[0]].distinct)):
            raise question(dataset.title, "which column holds the times", "time", free)
        if not (given.place or known):
            return Layout(_row_labels(dataset, free), (), values, (), "place")
        headers = list(values)

    if not (headers or (len(values) == 1 and (given.place or known or texts or axes))):
        if given.place or (known and not given.value):
            raise question(dataset.title, "which column holds the values", "value", values)
        return Layout(time, (), values, (), "place")
    if headers and not texts:
        texts = [name for name in free if taken_for[name] in (roles.INDEX, roles.ROW_NUMBER)]
    if len(texts) > 1 and not (given.place or known):
        raise question(dataset.title, "which columns make the place", "place", texts)
    return Layout(
        time, given.place or known or texts or axes, values, axes, "time" if headers else None
    )


def find_axes(names: Sequence[str]) -> list[str]:
    """The one pair of coordinates among the names, east first."""
    for pair in _AXES:
        east, north = ([name for name in names if _is_axis(name, words)] for words in pair)
        if len(east) == len(north) == 1:
            return east + north
    return []


def is_geographic(axes: Sequence[str]) -> bool:
    return bool(axes) and all(map(_is_axis, axes, _AXES[0]))


def _is_axis(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(words_of(name))


def _taken_for(dataset: Dataset, name: str, has_time: bool) -> str | None:
    """A part of the time is no place. A place may be called "ID 7", and read 1, 2, 3."""
    role = dataset.found[name].taken_for
    if has_time and (unit_of(name) or "".join(words_of(name)) in _WEEKDAY_WORDS):
        return roles.DATE
    is_numbered = dataset.has_header and any(map(str.isdigit, name))
    if role == roles.ROW_NUMBER and (is_numbered or has_time) and not roles.is_id_name(name):
        return None
    if role == roles.ID and is_numbered and has_time:
        return role if as_numbers(read_head(dataset, [name])[name].drop_nulls()) is None else None
    return role


def _says_place(name: str, is_text: bool) -> bool:
    """Numbers under "station" or "BikeID" name places. Those under "Kings Road" are readings."""
    words = words_of(name)
    core = [word for word in words if word not in _LABEL_WORDS]
    if not core:
        return "id" in words or words == ["name"]
    return core[-1] in _PLACE_WORDS and (is_text or words != core or _PLACE_WORDS.issuperset(core))


def _row_labels(dataset: Dataset, names: Sequence[str]) -> list[str]:
    """What names the rows of a matrix, if anything does."""
    unfit = (None, roles.EMPTY, roles.NESTED)
    labels = [name for name in names if dataset.found[name].taken_for not in unfit]
    if labels and not dataset.found[labels[0]].distinct:
        raise question(dataset.title, "which column holds the times", "time", names)
    return labels[:1]
