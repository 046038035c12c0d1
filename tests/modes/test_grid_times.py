"""Times as people write them, and the rows that they make."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from eigenlens.apps.modes.intake import dates
from eigenlens.apps.modes.outputs import times_of
from eigenlens.apps.modes.reading import read_grid
from eigenlens.errors import InputError


def table_at(times):
    """Two places, whose values count the times, in no order."""
    rows = [(time, p, float(i + 1000 * (p == "b"))) for i, time in enumerate(times) for p in "ab"]
    return pd.DataFrame(rows, columns=["time", "place", "value"]).sample(frac=1, random_state=0)


def labels(times, **options):
    return read_grid(table_at(times), **options).timeline.labels()


HALF_DAYS = pd.date_range("2024-01-30 01:30", periods=8, freq="12h")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%dT%H:%M:%S-0500",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y %H.%M",
        "%d-%b-%y %H:%M",
        "%d%b%Y:%H:%M:%S",
        "%A, %B %d, %Y at %I:%M%p",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日 %H:%M",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M",
    ],
)
def test_spellings_give_the_same_grid(form):
    grid = read_grid(table_at([datetime.strftime(time, form) for time in HALF_DAYS]))
    assert np.array_equal(grid.timeline.times, HALF_DAYS)
    assert grid.values.tolist() == [[i, 1000 + i] for i in range(8)]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("1/31/69", "1969-01-31"),
        ("January 31st, 2024", "2024-01-31"),
        ("31. März 2024 8h30", "2024-03-31T08:30"),
        ("31 de enero de 2024", "2024-01-31"),
        ("31 déc. 2024 8 pm", "2024-12-31T20:00"),
        ("2024-01-31 24:00", "2024-02-01"),
        ("31.01.2024 8:30:15,5", "2024-01-31T08:30:15.5"),
        ("Q3 2024", "2024-07-01"),
        ("03/2024", "2024-03-01"),
    ],
)
def test_rarer_spellings(cell, meant):
    (read,) = dates.parse(pl.Series([cell]), None).clock
    assert read.astype("M8[us]") == np.datetime64(meant)


def test_names_of_places_are_no_dates():
    assert dates.kinds(pl.Series(["1.2.3", "Jan 24", "1234-15", "A-12", "25:00"])) == [None] * 5


@pytest.mark.parametrize("per_second", [1, 10**3, 10**9])
def test_unix_times(per_second):
    seconds = HALF_DAYS.to_numpy("M8[s]").astype(int)
    assert np.array_equal(read_grid(table_at(seconds * per_second)).timeline.times, HALF_DAYS)


def test_spreadsheet_days():
    days = (
        ((HALF_DAYS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1) + 1 / 24)
        .to_numpy()
        .round(6)
    )
    assert labels(days)[:2] == ["2024-01-30 02:30", "2024-01-30 14:30"]
    assert labels([45000.5, 45001.0]) == ["45000.5", "45001"]


def test_an_ambiguous_day_and_month_is_asked_about():
    written = ["01/02/2024", "01/03/2024", "01/04/2024"]
    with pytest.raises(InputError, match=r"date_order=.dmy.*1 February 2024.*2 January 2024"):
        labels(written)
    assert labels(written, date_order="dmy") == ["2024-02-01", "2024-03-01", "2024-04-01"]
    assert labels(written, date_order="mdy") == ["2024-01-02", "2024-01-03", "2024-01-04"]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["13/01/2024", "01/14/2024", "15/01/2024"], {}, "'01/14/2024'.*not a date in the order"),
        (["2024-02-28", "2024-02-30"], {}, "'2024-02-30'.*not a date"),
        (["2024-02-28", "2024-02-29", "soon"], {}, "'soon'"),
        (["24-01-13", "24-01-14", "24-01-15"], {}, "ambiguous"),
        (["2024-01-01 08:00Z", "2024-01-01 09:00"], {}, "with a zone"),
        (["2024-03-31 00:30", "2024-03-31 01:30"], {"time_zone": "Europe/London"}, "skip"),
        (HALF_DAYS, {"time_zone": "Mars"}, "no time zone"),
        (HALF_DAYS, {"every": "30"}, "cannot read the step"),
        (HALF_DAYS, {"every": "1ms"}, "too empty.*every=.12h"),
        ([*HALF_DAYS, pd.Timestamp("1970-01-01 01:30")], {}, "jump from 1970"),
        ([*HALF_DAYS, pd.Timestamp("2024-02-02 13:37")], {}, "every=.12h"),
        (HALF_DAYS[:1], {}, "only one time"),
    ],
)
def test_bad_times_name_the_cause(times, options, message):
    with pytest.raises(InputError, match=message):
        labels(times, **options)


@pytest.mark.parametrize(
    ("times", "step", "missing"),
    [
        (["2024-01-31", "2024-03-31", "2024-04-30"], "1 month", "2024-02-29"),
        (["2023-11", "2024-01", "2024-02"], "1 month", "2023-12-01"),
        ([202311, 202401, 202402], "1 month", "2023-12-01"),
        (["Nov-23", "Jan-24", "Feb-24"], "1 month", "2023-12-01"),
        (["2023Q3", "2024Q1", "2024Q2"], "1 quarter", "2023-10-01"),
        (["2019-07-01", "2021-07-01", "2022-07-01"], "1 year", "2020-07-01"),
        (["2023-W52", "2024-W02", "2024-W03"], "1 week", "2024-01-01"),
        ([20240228, 20240301, 20240302], "1 day", "2024-02-29"),
        ([1990, 2000, 2005], "5", "1995"),
        ([0.1, 0.3, 0.4], "0.1", "0.2"),
        (["08:00-08:30", "09:00-09:30", "09:30-10:00"], "30 minutes", "8.5"),
    ],
)
def test_a_missing_step_is_a_gap(times, step, missing):
    grid = read_grid(table_at(times))
    assert (grid.timeline.step, grid.timeline.labels()[1]) == (step, missing)
    np.testing.assert_array_equal(grid.values[:, 0], [0, np.nan, 1, 2])


def test_uneven_times_and_labels_keep_their_order():
    assert read_grid(table_at([0, 2, 5, 10, 30])).timeline.positions.tolist()[-1] == 30 / 4
    assert labels(["t2", "t9", "t10"]) == ["t2", "t9", "t10"]
    assert labels(["Jan", "Feb", "Mar", "Apr"]) == ["Jan", "Feb", "Mar", "Apr"]


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
@pytest.mark.parametrize("spelling", ["typed", "offsets", "utc"])
def test_a_clock_change_loses_and_invents_nothing(start, spelling):
    times = pd.date_range(start, periods=120, freq="h", tz="Europe/London")
    written = {"typed": times, "offsets": map(str, times), "utc": times.tz_convert("UTC")}
    zone = "Europe/London" if spelling == "utc" else None
    grid = read_grid(table_at(written[spelling]), time_zone=zone)
    assert grid.values[:, 0].tolist() == list(range(120))
    assert grid.timeline.calendar.slot.tolist() == times.hour.tolist()
    assert (times_of(grid) == times).all()


@pytest.mark.parametrize("step", ["6h", "D"])
def test_long_steps_follow_the_local_clock(step):
    times = pd.date_range("2024-10-25", periods=12, freq=step).tz_localize("Europe/Paris")
    grid = read_grid(table_at(times))
    assert grid.values[:, 0].tolist() == list(range(12))
    assert times_of(grid).equals(times)


def test_a_day_of_25_hours_is_summed_whole():
    times = pd.date_range("2024-10-26", periods=73, freq="h", tz="Europe/London")
    grid = read_grid(table_at(times).assign(value=1), every="1d", aggregate="sum")
    assert grid.values[:, 0].tolist() == [24, 25, 24]


def test_a_repeated_hour_without_offsets_is_merged_and_counted():
    times = pd.date_range("2024-10-26", periods=49, freq="h", tz="Europe/London")
    grid = read_grid(table_at(times.tz_localize(None)))
    assert (grid.n_merged, grid.values[25, 0]) == (2, 25.5)


def test_places_in_different_zones_meet_in_utc():
    table = table_at(HALF_DAYS.tz_localize("UTC"))
    zones = table.place.map({"a": "Asia/Tokyo", "b": "Europe/Paris"})
    table["time"] = [str(time.tz_convert(z)) for time, z in zip(table.time, zones, strict=True)]
    assert read_grid(table).values.tolist() == [[i, 1000 + i] for i in range(8)]


@pytest.mark.parametrize(("unit", "most"), [("s", 240), ("min", 2), ("min", 14)])
def test_jitter_is_refused_until_it_is_rounded(unit, most):
    clean = table_at(pd.date_range("2024-01-01", periods=200, freq="30min"))
    shifts = np.random.default_rng(0).integers(-most, most + 1, len(clean))
    jittered = clean.assign(time=clean.time + pd.to_timedelta(shifts, unit))
    with pytest.raises(InputError, match=r"every=.30min"):
        read_grid(jittered)
    for every in ("30min", timedelta(minutes=30)):
        grid = read_grid(jittered, every=every)
        assert np.array_equal(grid.values, read_grid(clean).values)
        assert grid.timeline.labels()[0] == "2024-01-01 00:00"


@pytest.mark.parametrize(
    ("given", "every", "rule"), [("15min", "1h", "h"), ("h", "1d", "D"), ("D", "1mo", "MS")]
)
def test_a_longer_step_gathers_whole_periods(given, every, rule):
    table = table_at(pd.date_range("2024-01-01", periods=100, freq=given, tz="Asia/Kolkata"))
    truth = table.pivot(index="time", columns="place", values="value").resample(rule).sum()
    grid = read_grid(table, every=every, aggregate="sum")
    assert np.array_equal(grid.values, truth)
    assert times_of(grid).equals(truth.index)


def test_closed_hours_have_no_rows_and_a_missing_day_is_a_gap():
    hours = pd.date_range("2024-01-01", "2024-01-28", freq="h")
    closing = np.where(hours.day_of_week == 5, 13, 18)
    opened = hours[(hours.hour >= 9) & (hours.hour < closing) & (hours.day_of_week < 6)]
    stray = pd.Timestamp("2024-01-03 08:00")
    grid = read_grid(table_at([*opened[opened.day != 10], stray]))
    assert np.array_equal(grid.timeline.times, opened.union([stray]))
    assert np.array_equal(np.isnan(grid.values[:, 0]), opened.union([stray]).day == 10)
    assert np.diff(grid.timeline.positions)[8] == 16
    assert "Sundays" in grid.notes[0]


def test_business_days_skip_weekends_but_not_holidays():
    days = pd.bdate_range("2024-01-01", periods=20)
    grid = read_grid(table_at(days.delete(7)))
    assert np.array_equal(grid.timeline.times, days)
    assert np.flatnonzero(np.isnan(grid.values[:, 0])).tolist() == [7]


def test_times_missing_by_chance_are_not_taken_for_closed():
    hours = pd.date_range("2024-01-01", periods=24 * 14, freq="h")
    is_read = np.r_[True, np.random.default_rng(0).random(len(hours) - 2) > 0.2, True]
    assert np.array_equal(read_grid(table_at(hours[is_read])).timeline.times, hours)


@pytest.mark.parametrize(
    "parts",
    [
        lambda t: {"date": t.dt.date(), "time": t.dt.time()},
        lambda t: {"Time": t.dt.to_string("%I:%M %p"), "Day": t.dt.to_string("%d/%m/%Y")},
        lambda t: {"date": t.dt.truncate("1d"), "hour": t.dt.hour()},
        lambda t: {"date": t.dt.to_string("%Y%m%d").cast(int), "time": t.dt.hour().cast(int) * 100},
        lambda t: {unit: getattr(t.dt, unit)() for unit in ("year", "month", "day", "hour")},
    ],
)
def test_a_time_in_several_columns(parts):
    table = pl.DataFrame(table_at(pd.date_range("2024-01-30", periods=72, freq="h")))
    grid = read_grid(table.drop("time").with_columns(**parts(table["time"])))
    assert np.array_equal(grid.timeline.times, table["time"].unique().sort())
    assert grid.values[:, 0].tolist() == list(range(72))
