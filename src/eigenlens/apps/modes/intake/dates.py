"""Dates and times of day in text, parsed by polars from lists of formats."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eigenlens.errors import InputError, Parameter, quoted

# All times are counted in microseconds.
SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND

# Dates are matched as words and numbers with one space between them, and Y is also tried as y.
_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %b %y", "%b %d %y"),
    "mdy": ("%m %d %Y", "%d %b %y", "%b %d %y"),
    "ymd": ("%y %m %d", "%y %b %d"),
}
_IN_ANY_ORDER = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y")
# Periods, with a 1 added for their first day.
_PERIODS = ("%Y %m %d", "%m %Y %d", "%Y %b %d", "%b %Y %d", "%G W %V %u", "W %V %G %u")
_CLOCKS = ("%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S%.f %p", "%H:%M %p", "%H:%M:%S%.f %p")
_ISO = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d")
ORDERS = tuple(_BY_ORDER)

_MONTH_NAMES = (
    "JANUARY JANUAR JANVIER ENERO|FEBRUARY FEBRUAR FÉVRIER FEBRERO|MARCH MÄRZ MRZ MARS MARZO"
    "|APRIL AVRIL ABRIL|MAY MAI MAYO|JUNE JUNI JUIN JUNIO|JULY JULI JUILLET JULIO"
    "|AUGUST AOÛT AGOSTO|SEPTEMBER SEPTEMBRE SEPTIEMBRE|OCTOBER OKTOBER OCTOBRE OCTUBRE"
    "|NOVEMBER NOVEMBRE NOVIEMBRE|DECEMBER DEZEMBER DÉCEMBRE DICIEMBRE"
)
MONTHS = {  # As %b has them.
    name[:length]: names[:3]
    for names in _MONTH_NAMES.split("|")
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "JUI"
}
_QUARTERS = {"Q 1 ": "JAN ", "Q 2 ": "APR ", "Q 3 ": "JUL ", "Q 4 ": "OCT "}
_FILLER = (
    r"\b((MON|TUES?|WED(NES)?|THU(RS?)?|FRI|SAT(UR)?|SUN)(DAY)?"
    r"|ST|ND|RD|TH|OF|AT|DE|UHR|M|[年月日]) "
)
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
# Rarer spellings, as one that a format has.
_REWRITES = {
    r"(\d)T(\d)": "$1 $2",
    r"^(\d{8})[_ ]?(\d\d)(\d\d)(\d\d)(\D|$)": "$1 $2:$3:$4$5",
    r"^(\d{8})[_ ]?(\d\d)(\d\d)(\D|$)": "$1 $2:$3$4",
    r"^(\d{8}|\d{4}-\d\d-\d\d) ?(\d\d)$": "$1 $2:00",
    r"^(\d{4})(\d\d)(\d\d)?(\s|$)": "$1-$2-$3$4",
    r"(\d \d\d?)\.(\d\d)\.(\d\d)$": "$1:$2:$3",
    r"(\d \d\d?)\.(\d\d)$": "$1:$2",
    r"(\d)H(\d\d)\b": "$1:$2",
    r"(:\d\d:\d\d),(\d)": "$1.$2",
    r"(\d)\s*([AP])\.?M\b\.?": "$1 ${2}M",
    r"(^|\s)(\d\d?) ([AP]M)": "$1$2:00 $3",
    r"^1899-12-3[01]$": "0:00",  # Spreadsheets store a time of day on their day zero.
    r"^1899-12-3[01] ": "",
}
_PARTS = (
    r"^(?:(?<before>.*?)[\s,_:]+)??(?<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: [AP]M)?)"
    rf"\s*(?<zone>{'|'.join(_ZONE_HOURS)})?"
    r"\s*(?:(?<sign>[-+–])\s*(?<hours>\d\d?):?(?<minutes>\d\d)?)?(?<after>\s.*)?$"
)


class Written(NamedTuple):
    """What some cells say, before any zone is applied."""

    clock: np.ndarray  # Since 1970, or since midnight where there are no dates.
    offsets: np.ndarray | None = None  # Ahead of UTC.
    has_dates: bool = True
    notes: tuple[str, ...] = ()


def parse(text: pl.Series, order: str | None) -> Written:
    """Read cells that are dates, times of day or both. The column's name is for messages."""
    for form in _ISO if text.str.contains(r"^\d{4}-").all() else ():
        if text.head(1).str.to_datetime(form, strict=False, time_unit="us")[0] is not None:
            plain = text.str.to_datetime(form, strict=False, time_unit="us", cache=False)
            if not plain.has_nulls():
                return Written(plain.to_physical().to_numpy())
    parts = _split(text)
    clock = parts["clock"].fill_null(0).to_numpy()
    offsets = _offsets(text, parts["offset"], clock)
    if (parts["date"] == "").all() and not parts["clock"].has_nulls():
        return Written(clock, has_dates=False)
    spellings = parts["date"].unique(maintain_order=True)
    cells = text.gather(parts["date"].arg_unique())
    days = _in_one_order(_days(spellings), cells, order)
    notes = () if cells[0][:4].isdigit() else (f"read {quoted(cells[0])} as on {days[0]}",)
    midnights = days.cast(pl.Datetime("us")).to_physical()
    clock = clock + parts["date"].replace_strict(spellings, midnights).to_numpy()
    return Written(clock, offsets, True, notes)


def kinds(text: pl.Series) -> list[str | None]:
    """For each cell, whether it could be a "date", a "clock" time, a "stamp" of both, or None."""
    if not text.str.contains(r"\d\D+\d|\d{4}|-\d\d$|(?i)\d\s*[AP]\.?M").any():
        return [None] * len(text)
    parts = _split(text)
    is_dated, is_timed = pl.any_horizontal(pl.col(ORDERS).is_not_null()), pl.col("clock") >= 0
    kind = pl.when(is_dated & is_timed).then(pl.lit("stamp")).when(is_dated).then(pl.lit("date"))
    kind = kind.when(is_timed & (pl.col("date") == "")).then(pl.lit("clock"))
    return parts.hstack(_days(parts["date"])).select(kind).to_series().to_list()


def _split(text: pl.Series) -> pl.DataFrame:
    """Each cell's date as text, and its time of day and offset as numbers or null."""
    tidy = pl.col("text").str.to_uppercase()
    for rare, usual in _REWRITES.items():
        tidy = tidy.str.replace(rare, usual)
    clock = pl.coalesce(pl.col("clock").str.to_time(form, strict=False) for form in _CLOCKS)
    day_end = pl.when(pl.col("clock").is_in(["24:00", "24:00:00"])).then(pl.lit(DAY))
    hours, minutes = (pl.col(name).cast(pl.Int64, strict=False) for name in ("hours", "minutes"))
    shift = (hours * HOUR + minutes.fill_null(0) * MINUTE) * (2 * (pl.col("sign") == "+") - 1)
    named = pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int64) * HOUR
    around = pl.concat_str("before", "after", ignore_nulls=True)
    return (
        pl.LazyFrame({"text": text})
        .select(text=tidy)
        .with_columns(parts=pl.col("text").str.extract_groups(_PARTS))
        .unnest("parts")
        .with_columns(clock=pl.coalesce(clock.to_physical() // 1000, day_end))
        .select(
            "clock",
            date=pl.when(pl.col("clock").is_null()).then("text").otherwise(around),
            offset=shift.fill_null(named),
        )
        .collect()
    )


def _offsets(text: pl.Series, offsets: pl.Series, clock: np.ndarray) -> np.ndarray | None:
    if (lacking := offsets.is_null()).all():
        return None
    if lacking.any():
        raise InputError(
            f"column {quoted(text.name)} has {quoted(text.filter(~lacking)[0])} with a zone and "
            f"{quoted(text.filter(lacking)[0])} without; give every time a zone, or none"
        )
    # In "08:00-08:15", what looks like an offset is the end of an interval.
    is_interval = np.ptp(clock) > 0 and np.ptp((-offsets.to_numpy() - clock) % DAY) == 0
    return None if is_interval else offsets.to_numpy()


def _days(spellings: pl.Series) -> pl.DataFrame:
    """For each order, the first day of what each cell names, or null."""
    words = pl.col("text").str.extract_all(r"\d+|\p{L}+").list.eval(pl.element().replace(MONTHS))
    words = (words.list.join(" ") + " ").str.replace_all(_FILLER, "").str.replace_many(_QUARTERS)
    day, period = pl.col("words").str.strip_chars(), pl.col("words") + "1"

    def read(cells: pl.Expr, form: str) -> pl.Expr:
        date = cells.str.to_date(form, strict=False)
        if "%y" not in form:
            return pl.when(date.dt.year() >= 1000).then(date)  # %Y would take 24 for that year.
        # POSIX starts its century in 1969, a year before polars does, and wants both digits.
        date = pl.when(date.dt.year() == 2069).then(date.dt.offset_by("-100y")).otherwise(date)
        return pl.when(day.str.contains(r"^\d\d" if form[1] == "y" else r"\d\d$")).then(date)

    shared = [read(day, form) for form in _IN_ANY_ORDER] + [read(period, f) for f in _PERIODS]
    # Without its hyphen, "Jan-24" would be a day.
    shared.append(pl.when(pl.col("text").str.contains(r"-\d\d$|Q")).then(read(period, "%b %y %d")))
    own = {
        order: [read(day, f) for f in dict.fromkeys([*forms, forms[0].replace("Y", "y")])]
        for order, forms in _BY_ORDER.items()
    }
    table = pl.DataFrame({"text": spellings}).with_columns(words=words)
    table = table.with_columns(shared=pl.coalesce(shared))
    return table.select(**{order: pl.coalesce("shared", *own[order]) for order in ORDERS})


def _in_one_order(tried: pl.DataFrame, cells: pl.Series, order: str | None) -> pl.Series:
    """The dates in the one order that suits them all."""
    options = [tried[order]] if order else tried.get_columns()
    if not (fitting := [days for days in options if not days.has_nulls()]):
        nearest = min(options, key=pl.Series.null_count)
        bad = nearest.is_null().arg_true()[0]
        raise InputError(
            f"{quoted(cells[bad])} in column {quoted(cells.name)} is not a date"
            f"{f' in the order {nearest.name}' * any(tried.row(bad))}; write it as 2024-01-31 08:00"
        )
    spans = [np.ptp(days.to_numpy()) for days in fitting]
    if fitting[-1].name == "ymd" and spans[-1] > min(spans):
        fitting.pop()  # It would scatter 30/01/24 and 31/01/24 over the years.
    days = fitting[0]
    for rival in fitting[1:]:
        for at in (days != rival).arg_true().head(1):
            one, other = days[at], rival[at]
            raise InputError(
                f"{quoted(cells[at])} in column {quoted(cells.name)} is ambiguous; pass ",
                Parameter("date_order", days.name),
                f" if it is {one.day} {one:%B %Y}, or {rival.name} for {other.day} {other:%B %Y}",
            )
    return days
