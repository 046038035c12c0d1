"""Recognising the times in a table: down some columns, or along its header."""

import re
from collections.abc import Sequence

import polars as pl

from eigenlens.apps.modes.intake import dates
from eigenlens.apps.modes.intake.stamps import MIDNIGHT, UNITS, as_numbers, unit_of
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.io import roles
from eigenlens.io.roles import words_of
from eigenlens.tables.coded import read_head
from eigenlens.tables.dataset import Dataset

_TIME_WORDS = {"time", "times", "timestamp", "datetime", "date", "ts", "t", "step", "timestep"}
_TIME_WORDS |= {"period", "epoch", "frame", "tick", "zeit", "datum", "jahr", "时间", "日期"}


def question(title: str, doubt: str, name: str, choices: Sequence[str]) -> InputError:
    """A doubt about the columns, and the parameter that settles it."""
    among = f" among {listed(list(dict.fromkeys(choices)), 8)}" if choices else ""
    return InputError(
        f"{title}: cannot tell {doubt}{among}; say it with the option ", Parameter(name)
    )


def time_headers(names: Sequence[str]) -> list[str]:
    """The names that are dates, times of day, months or years, unless they number sensors."""
    if len(months := [name for name in names if name.upper() in dates.MONTHS]) > 2:
        return months
    dated = [name for name in names if any(map(str.isdigit, name))]
    if len(dated) < 2 or not any(re.search(r"\d\D+\d|\d{4}|[a-z]-\d\d$", n) for n in dated):
        return []
    found = [
        name
        for name, kind in zip(dated, dates.kinds(pl.Series(dated)), strict=True)
        if kind or (len(name) == 4 and name.isdecimal() and 1700 <= int(name) < 2200)
    ]
    are_numbered = any(name.isdecimal() for name in set(dated) - set(found))
    return found if len(found) > 1 and not are_numbered else []


def find_time(dataset: Dataset, names: Sequence[str]) -> list[str]:
    """The columns among `names` that make the time, by their cells or else by their names."""
    by_name = [name for name in names if _says_time(words_of(name))]
    units = {unit: name for name in names if (unit := unit_of(name))}
    unlikely = (None, roles.EMPTY, roles.NESTED)
    suspects = [n for n in names if dataset.found[n].taken_for not in unlikely or n in by_name]
    head = read_head(dataset, suspects) if suspects else ()
    kinds = {column.name: _kind(column, column.name in by_name) for column in head}
    stamps, days, clocks = (
        [name for name in kinds if kinds[name] == kind] for kind in ("stamp", "date", "clock")
    )

    def one(choices: list[str], likelier: Sequence[str] = by_name) -> list[str]:
        preferred = choices if len(choices) < 2 else [n for n in choices if n in likelier]
        if len(choices) > 1 and len(preferred) != 1:
            doubt = "which columns hold the times"
            raise question(dataset.title, doubt, "time", [*days, *choices])
        return preferred

    if stamps:
        return one(stamps)
    hours = one(clocks) or [units[unit] for unit in UNITS[5:] if {unit, "hour"} <= units.keys()]
    plain = [name for name in by_name if name.lower() == "time" and name not in days]
    if days:
        return one(days) + (hours or plain)
    if "year" in units and not plain:
        implied = {"quarter", "week"} if "month" in units else set()
        return [units[unit] for unit in UNITS[:5] if unit in units.keys() - implied] + hours
    exact = [name for name in by_name if _TIME_WORDS.issuperset(words_of(name))]
    return one(list(dict.fromkeys([*exact, *clocks, *units.values()])) or by_name, plain)


def _says_time(words: list[str]) -> bool:
    """Such as "time (s)" and "Reading date", but neither "Times Square" nor "travel time"."""
    is_first = bool(words) and words[0] in _TIME_WORDS and words[0] not in ("t", "times")
    return is_first or _TIME_WORDS.issuperset(words) or words[-1] in ("date", "timestamp")


def _kind(column: pl.Series, is_named: bool) -> str | None:
    """Whether most of a column's first cells are dates, times of day, or stamps of both."""
    if column.dtype in (pl.Time, pl.Duration):
        return "clock"
    cells = column.cast(pl.String).drop_nulls().unique(maintain_order=True).head(50)
    if len(cells) and cells.str.contains(r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d|$)").all():
        return "date" if (cells.str.replace(MIDNIGHT, "").str.len_bytes() == 10).all() else "stamp"
    if not is_named and as_numbers(cells) is not None:
        return None  # A sensor's number may look like 20240131.
    kinds = dates.kinds(cells.str.replace(MIDNIGHT, ""))
    if 2 * kinds.count(None) >= len(kinds):
        return None
    return next(kind for kind in ("stamp", "date", "clock") if kind in kinds)
