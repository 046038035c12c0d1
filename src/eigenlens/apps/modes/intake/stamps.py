"""From the distinct cells of the time columns to dates, numbers or mere labels."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from eigenlens.apps.modes.intake import dates
from eigenlens.apps.modes.intake.clocks import Clock
from eigenlens.apps.modes.intake.dates import DAY, HOUR, MINUTE, SECOND, Written
from eigenlens.errors import InputError, Message, Parameter, listed, quoted
from eigenlens.io import numbers
from eigenlens.io.roles import words_of

# The parts of a time that may each have a column, largest first.
UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute")
_UNIX_WORDS = {"time", "timestamp", "ts", "epoch", "unix", "unixtime", "date", "datetime"}
_SHAPE_OF_A_DATE = r"\d[-/.:]\d+[-/.:]\d|\d\D+\d{4}|\d{4}\D+\d"
MIDNIGHT = r"[ T]00:00(:00(\.0+)?)?(Z|[-+][0-9:]+)?$"  # Dates may be stored with one.
_SPREADSHEET_1970 = 25_569


class Stamps(NamedTuple):
    """One time for each level of the time columns. Two levels may mean the same time."""

    name: str
    kind: Literal["dates", "hours", "numbers", "labels"]
    values: np.ndarray  # Dates and hours are microseconds; dates are in UTC if there is a clock.
    clock: Clock | None = None
    notes: tuple[str, ...] = ()


def read_stamps(levels: pl.DataFrame, order: str | None, zone: str | None) -> Stamps:
    column = levels.to_series() if levels.width == 1 else _joined(levels)
    name, clock = column.name, None if zone is None else Clock.named(zone)
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone is not None:
        instants = column.dt.cast_time_unit("us").to_physical().to_numpy()
        return Stamps(name, "dates", instants, clock or Clock(column.dtype.time_zone))
    found = _read(column, order)
    if isinstance(found, Written) and found.has_dates:
        return _on_clock(name, found, clock)
    if zone is not None:
        raise InputError(
            f"column {quoted(name)} holds no dates; leave out ", Parameter("time_zone")
        )
    if isinstance(found, Written):
        return Stamps(name, "hours", found.clock, notes=("counted the times in hours",))
    return Stamps(name, "labels" if found.dtype == object else "numbers", found)


def unit_of(name: str) -> str | None:
    """The part of a time that a column of that name holds."""
    words = [{"hr": "hour", "yr": "year"}.get(word, word) for word in words_of(name)]
    return words[0] if words and words[0] in UNITS and words[1:] in ([], ["of", "day"]) else None


def _read(column: pl.Series, order: str | None) -> Written | np.ndarray:
    if column.dtype in (pl.Date, pl.Datetime):
        return Written(column.cast(pl.Datetime("us")).to_physical().to_numpy())
    if column.dtype in (pl.Time, pl.Duration):
        elapsed = column.cast(pl.Duration("us")).to_physical().to_numpy()
        return Written(elapsed, has_dates=False)
    values = as_numbers(column)
    if values is not None:
        if np.isinf(values).any():
            raise InputError(f"column {quoted(column.name)} has an infinite time; correct it")
        return _encoded_dates(column.name, values) or values
    text = column.cast(pl.String).str.strip_chars()
    if text.str.contains(_SHAPE_OF_A_DATE).any() or any(dates.kinds(text.head(100))):
        return dates.parse(text, order)
    if 2 * sum(map(numbers.is_number, text)) > len(text):
        stray = next(cell for cell in text if not numbers.is_number(cell))
        raise InputError(f"{quoted(stray)} in column {quoted(text.name)} is no time; correct it")
    return np.array(text.to_list(), object)


def as_numbers(column: pl.Series) -> np.ndarray | None:
    """The cells as integers or floats, if all are numbers."""
    if column.dtype == pl.String:
        text = column.str.strip_chars()
        column = text.cast(pl.Int64, strict=False)
        if column.has_nulls():
            column = text.cast(pl.Float64, strict=False)
        if column.has_nulls() and all(map(numbers.is_number, text)):
            mark = numbers.find_mark(text) or "."
            column = pl.Series([numbers.parse(cell, mark) for cell in text], dtype=pl.Float64)
    if column.has_nulls() or not column.dtype.is_numeric():
        return None
    whole = column.cast(pl.Int64, strict=False)
    return (whole if whole.eq_missing(column).all() else column.cast(pl.Float64)).to_numpy()


def _encoded_dates(name: str, values: np.ndarray) -> Written | None:
    """Dates such as 20240131, Unix times and spreadsheet days."""
    low, high, words = values.min(), values.max(), set(words_of(name))
    for digits in (6, 8, 10, 12, 14) if values.dtype.kind == "i" else ():
        if 1800 <= low // 10 ** (digits - 4) <= high // 10 ** (digits - 4) < 2200:
            text = pl.Series(name, values).cast(pl.String)
            if all(dates.kinds(text.gather_every(len(text) // 1000 + 1))):
                return dates.parse(text, None)
    for per_second in (1, 10**3, 10**6, 10**9) if words & _UNIX_WORDS else ():
        if 3e8 < low / per_second <= high / per_second < 5e9:  # From 1979 to 2128.
            clock = values // 1000 if per_second > SECOND else values * (SECOND // per_second)
            clock = clock.round().astype(np.int64)
            return Written(
                clock, np.zeros_like(clock), notes=(f"read {quoted(name)} as Unix time",)
            )
    if 20_000 < low <= high < 60_000 and _are_days(words, values):  # From 1954 to 2064.
        seconds = np.round((values - _SPREADSHEET_1970) * (DAY / SECOND)).astype(np.int64)
        return Written(seconds * SECOND, notes=(f"read {quoted(name)} as spreadsheet days",))
    return None


def _are_days(words: set[str], values: np.ndarray) -> bool:
    """A bare "time" may count seconds, unless its long fractions all make whole minutes."""
    minutes = values * (DAY / MINUTE)
    is_clock = (values.round(4) != values).any() and np.abs(minutes - minutes.round()).max() < 0.01
    return bool(words & {"date", "datetime", "timestamp"} or (words == {"time"} and is_clock))


def _on_clock(name: str, written: Written, clock: Clock | None) -> Stamps:
    local, notes = written.clock, written.notes
    if written.offsets is not None:
        instants = local - written.offsets
        clock = clock or Clock.of_offsets(instants, written.offsets)
        if clock is None:
            remark = "the times are in several zones, and shown in UTC; see "
            notes += (Message(remark, Parameter("time_zone")),)
        return Stamps(name, "dates", instants, clock or Clock("UTC"), notes)
    if clock is None:
        return Stamps(name, "dates", local, None, notes)
    instants = clock.instants(local)
    if (skipped := local[(clock.local(instants) != local) & (local % DAY != 0)]).size:
        raise InputError(
            f"the clocks of {clock.zone} skip {skipped[0].astype('M8[us]').item()}, which is in "
            f"column {quoted(name)}; if the times are in UTC, end them in Z"
        )
    return Stamps(name, "dates", instants, clock, notes)


def _joined(levels: pl.DataFrame) -> pl.Series:
    """Several columns as the text of one: a date or its parts, and a time of day or its parts."""
    parts = {unit_of(column.name): column for column in levels}
    if "year" in parts and len(parts) > 1:
        day = _whole(parts["year"])
        for unit, mark in (("quarter", "-Q"), ("month", "-"), ("week", "-W"), ("day", "-")):
            if unit in parts:
                day = day + mark + _whole(parts[unit]).str.replace(r"^[QW](\d)", "$1")
        rest = [column for column in levels if unit_of(column.name) not in UNITS[:5]]
    else:
        first, *rest = sorted(levels, key=lambda column: not _has_dates(column))
        day = _whole(first).str.replace(MIDNIGHT, "")
        if day.str.contains(r"\d:\d\d").any() and _has_dates(first):
            return first  # It has the time of day already.
    if not _has_dates(day) or len(rest) > 1 + ("minute" in parts):
        raise InputError(
            f"cannot make one time of {listed(levels.columns)}; name a date and a time of day, "
            f"or columns called {', '.join(UNITS)}"
        )
    if rest:
        rest.sort(key=lambda column: unit_of(column.name) == "minute")
        day = day + " " + _time_of_day(*rest)
    return day.alias(" ".join(levels.columns))


def _has_dates(column: pl.Series) -> bool:
    return not {"date", "stamp"}.isdisjoint(dates.kinds(_whole(column.head(5))))


def _whole(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().str.strip_suffix(".0")


def _time_of_day(column: pl.Series, minutes: pl.Series | None = None) -> pl.Series:
    is_elapsed = column.dtype == pl.Duration
    hours = column.dt.total_microseconds().to_numpy() / HOUR if is_elapsed else as_numbers(column)
    if hours is None:
        return _whole(column).str.replace(r"^1899-12-3[01] ?", "").replace("", "0:00")
    if hours.max() >= 100 and (hours % 100 < 60).all():  # Such as 830 for 08:30.
        hours = hours // 100 + hours % 100 / 60
    elif 0 < hours.max() < 1 and unit_of(column.name) is None:  # A spreadsheet's part of a day.
        hours = hours * 24
    extra = 0 if minutes is None else as_numbers(minutes)
    if extra is None or hours.min() < 0 or hours.max() > 24:
        raise InputError(
            f"column {quoted(column.name)} holds no hours of the day; write them as 8 or 08:30"
        )
    seconds = np.round((hours * HOUR + extra * MINUTE) / SECOND).astype(int).tolist()
    return pl.Series([f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds])
