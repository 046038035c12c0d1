"""The ways in which people spell dates and times of day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from eigenlens.apps.modes.intake import option
from eigenlens.errors import InputError, quoted

# All times are counted in microseconds.
SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
ORDERS = ("dmy", "mdy", "ymd")

_MONTH_NAMES = (
    "january januar janvier enero|february februar février febrero|march märz mrz mars marzo"
    "|april avril abril|may mai mayo|june juni juin junio|july juli juillet julio"
    "|august août agosto|september septembre septiembre|october oktober octobre octubre"
    "|november novembre noviembre|december dezember décembre diciembre"
)
MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES.split("|"), 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|of|at|de|uhr|m|[年月日]"
)
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_STAMP = (
    r"^(?:(?<before>.*?)[\s,_:]+)??"
    r"(?<hour>[01]?[0-9]|2[0-4])[:H](?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))?\s*(?:(?<half>[AP])\.?M\.?)?"
    rf"\s*(?<zone>{'|'.join(_ZONE_HOURS)})?"
    r"\s*(?:(?<sign>[-+–])\s*(?<hours>[0-9][0-9]?):?(?<minutes>[0-9][0-9])?)?(?<after>\s.*)?$"
)
# Rarer spellings of the time of day, as the usual one.
_REWRITES = {
    r"([0-9])T([0-9])": "$1 $2",
    r"^([0-9]{8})[_ ]?([0-9]{2})([0-9]{2})([0-9]{2})(\D|$)": "$1 $2:$3:$4$5",
    r"^([0-9]{8})[_ ]?([0-9]{2})([0-9]{2})(\D|$)": "$1 $2:$3$4",
    r"^([0-9]{8}|[0-9]{4}-[0-9]{2}-[0-9]{2}) ?([0-9]{2})$": "$1 $2:00",
    r"([0-9] [0-9]{1,2})\.([0-9]{2})\.([0-9]{2})$": "$1:$2:$3",
    r"([0-9] [0-9]{1,2})\.([0-9]{2})$": "$1:$2",
    r"(^|\s)([0-9]{1,2})\s*([AP]\.?M\b)": "$1$2:00 $3",
}
_PLAIN_FORMS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d")


class Written(NamedTuple):
    """What some cells say, before any zone is applied."""

    clock: np.ndarray  # Since 1970, or since midnight where there are no dates.
    offsets: np.ndarray | None = None  # Ahead of UTC.
    has_dates: bool = True
    notes: tuple[str, ...] = ()


def parse(text: pl.Series, order: str | None) -> Written:
    """Read cells that are dates, times of day or both. The column's name is for messages."""
    for form in _PLAIN_FORMS if text.str.contains(r"^[0-9]{4}-").all() else ():
        if text.head(1).str.to_datetime(form, strict=False, time_unit="us")[0] is not None:
            plain = text.str.to_datetime(form, strict=False, time_unit="us", cache=False)
            if not plain.has_nulls():
                return Written(plain.to_physical().to_numpy())
    parts = _split(text)
    clock = parts["clock"].fill_null(0).to_numpy()
    offsets = _offsets(text, parts, clock)
    if (parts["date"] == "").all() and not parts["clock"].has_nulls():
        return Written(clock, has_dates=False)
    spellings = parts["date"].unique(maintain_order=True)
    cells = text.gather(parts["date"].arg_unique())
    days = _days(spellings.to_list(), cells, order)
    notes = () if re.match(r"\d{4}", cells[0]) else (f"read {quoted(cells[0])} as on {days[0]}",)
    midnights = pl.Series(days).cast(pl.Datetime("us")).to_physical()
    clock = clock + parts["date"].replace_strict(spellings, midnights).to_numpy()
    return Written(clock, offsets, True, notes)


def kinds(text: pl.Series) -> list[str | None]:
    """For each cell, whether it could be a "date", a "clock" time, a "stamp" of both, or None."""
    found: list[str | None] = []
    for day, clock in _split(text).select("date", "clock").iter_rows():
        if any(_date(day, order) for order in ORDERS):
            found.append("date" if clock is None else "stamp")
        else:
            found.append(None if day or clock is None else "clock")
    return found


def _split(text: pl.Series) -> pl.DataFrame:
    """Each cell's date as text, and its time of day and offset as numbers or null."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64)

    tidy = pl.col("text").str.to_uppercase()
    for rare, usual in _REWRITES.items():
        tidy = tidy.str.replace(rare, usual)
    # Spreadsheets store a time of day on their day zero.
    tidy = tidy.str.replace(r"^1899-12-3[01]$", "0:00").str.replace(r"^1899-12-3[01] ", "")
    half, sign = pl.col("half"), pl.col("sign")
    hour = (number("hour") % 12 + 12 * (half == "P")).fill_null(number("hour"))
    clock = hour * HOUR + number("minute") * MINUTE + number("second").fill_null(0) * SECOND
    shift = number("hours") * HOUR + number("minutes").fill_null(0) * MINUTE
    named = pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int64) * HOUR
    around = pl.concat_str("before", "after", ignore_nulls=True)
    return (
        pl.LazyFrame({"text": text})
        .select(text=tidy)
        .with_columns(parts=pl.col("text").str.extract_groups(_STAMP))
        .unnest("parts")
        .select(
            date=pl.when(pl.col("hour").is_null()).then("text").otherwise(around),
            clock=clock.round().cast(pl.Int64),
            offset=(shift * (2 * (sign == "+") - 1)).cast(pl.Int64).fill_null(named),
        )
        .collect()
    )


def _offsets(text: pl.Series, parts: pl.DataFrame, clock: np.ndarray) -> np.ndarray | None:
    lacking = parts["offset"].is_null()
    if lacking.all():
        return None
    if lacking.any():
        raise InputError(
            f"column {quoted(text.name)} has {quoted(text.filter(~lacking)[0])} with a zone and "
            f"{quoted(text.filter(lacking)[0])} without; give every time a zone, or none"
        )
    offsets = parts["offset"].to_numpy()
    # In "08:00-08:15", what looks like an offset is the end of an interval.
    is_interval = np.ptp(clock) > 0 and np.ptp((-offsets - clock) % DAY) == 0
    return None if is_interval else offsets


def _days(spellings: Sequence[str], cells: pl.Series, order: str | None) -> list[date]:
    """The dates in the one order that suits them all."""
    tried = {each: [_date(s, each) for s in spellings] for each in ([order] if order else ORDERS)}
    fitting = {each: list(filter(None, days)) for each, days in tried.items() if all(days)}
    if not fitting:
        nearest = min(tried, key=lambda each: tried[each].count(None))
        bad = tried[nearest].index(None)
        is_misordered = any(_date(spellings[bad], each) for each in ORDERS)
        raise InputError(
            f"{quoted(cells[bad])} in column {quoted(cells.name)} is not a date"
            f"{f' in the order {nearest}' * is_misordered}; write it as 2024-01-31 08:00"
        )
    spans = {each: max(days) - min(days) for each, days in fitting.items()}
    if "ymd" in spans and spans["ymd"] > min(spans.values()):
        del fitting["ymd"]  # It would scatter 30/01/24 and 31/01/24 over the years.
    (first, days), *others = fitting.items()
    for second, rival in others:
        for cell, one, other in zip(cells, days, rival, strict=True):
            if one != other:
                raise InputError(
                    f"{quoted(cell)} in column {quoted(cells.name)} is ambiguous; pass "
                    f"{option('date_order', first)} if it is {one.day} {one:%B %Y}, "
                    f"or {second} for {other.day} {other:%B %Y}"
                )
    return days


def _date(text: str, order: str) -> date | None:
    """The first day of what `text` names. `order` settles only what the spelling leaves open."""
    tokens = re.findall(r"[0-9]+|[^\W\d_]+", text.lower())
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    words = [token for token in tokens if token not in numbers and not _FILLER.fullmatch(token)]
    if len(numbers) == 1 and len(numbers[0]) in (6, 8) and not words:
        numbers = [part for part in (numbers[0][:4], numbers[0][4:6], numbers[0][6:]) if part]
    has_year_first = bool(numbers) and len(numbers[0]) == 4
    with suppress(ValueError, OverflowError):
        match words, sorted(numbers, key=len):
            case [], [_, _, _]:
                parts = dict(zip("ymd" if has_year_first else order, numbers, strict=True))
                return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
            case [], [month, year] if len(year) == 4:
                return date(_year(year), int(month), 1)
            case ["q"], [quarter, year]:
                return date(_year(year), 3 * int(quarter) - 2, 1)
            case ["w"], [week, year] if len(year) == 4:
                return date.fromisocalendar(_year(year), int(week), 1)
            case [name], [_, _] if name in MONTHS:
                is_turned = has_year_first or (order == "ymd" and len(numbers[1]) < 4)
                day, year = numbers[::-1] if is_turned else numbers
                return date(_year(year), MONTHS[name], int(day))
            case [name], [year] if name in MONTHS and (has_year_first or text[-3] == "-"):
                return date(_year(year), MONTHS[name], 1)
    return None


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (2000 if int(digits) < 69 else 1900)  # As POSIX has it.
    if len(digits) != 4 or digits[0] == "0":
        raise ValueError(digits)
    return int(digits)
