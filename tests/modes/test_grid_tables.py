"""Long tables, wide tables and matrices, from every source, give the grid that pandas pivots."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens.apps.modes import outputs
from eigenlens.apps.modes.intake.pivot import AGGREGATES
from eigenlens.apps.modes.reading import read_grid
from eigenlens.errors import InputError
from eigenlens.io.writers import write_frames

EXAMPLE = Path(__file__).parents[2] / "examples" / "simulated_traffic.csv"
TIMES = pd.date_range("2024-01-13", periods=30, freq="h", name="time")
WIDE = pd.DataFrame(np.arange(90).reshape(30, 3) / 4, TIMES, ["A2", "A10", "NA"])
WIDE.iloc[4, 1] = np.nan
LONG = WIDE.reset_index().melt("time", var_name="sensor", value_name="flow")
LONG = LONG.sample(frac=1, random_state=0)


def assert_is_wide(grid):
    np.testing.assert_array_equal(grid.values, WIDE)
    assert np.array_equal(grid.timeline.times, TIMES)
    assert grid.places.labels == tuple(WIDE.columns)


TURNED = WIDE.set_axis(TIMES.astype(str)).T.rename_axis("sensor").reset_index()
BY_DAY = LONG.assign(date=LONG.time.dt.date, hour=LONG.time.dt.strftime("%H:%M"))
SHAPES = {"long": LONG.dropna(), "wide": WIDE.reset_index(), "places as rows": TURNED}


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        LONG.astype({"sensor": "category", "time": str}),
        LONG.astype(object),
        LONG.set_index("time"),
        LONG.set_index(["sensor", "time"]).rename_axis([None, None]),
        LONG.set_index(["sensor", "time"]).flow,
        LONG.assign(weekday=LONG.time.dt.day_name(), region="north"),
        LONG.rename(columns={"flow": "value"}).assign(speed=1.5),
        LONG.set_axis(["a", "b", "c"], axis=1),
        LONG.assign(id=range(90), hour=LONG.time.dt.hour),
        WIDE.tz_localize("dateutil/Europe/Paris"),
        pl.DataFrame(LONG).lazy(),
        pa.Table.from_pandas(LONG),
        WIDE,
        WIDE.rename_axis(None).iloc[::-1],
        WIDE.assign(weekday=TIMES.day_name()),
        WIDE.T,
        pl.DataFrame(TURNED),
    ],
)
def test_tables_in_memory(table):
    assert_is_wide(read_grid(table))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet", "t.xlsx"])
def test_files(shape, name, tmp_path):
    if name.endswith(".gz"):
        SHAPES[shape].to_csv(tmp_path / name, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    else:
        write_frames(tmp_path / name, [pl.DataFrame(SHAPES[shape])], spare=())
    assert_is_wide(read_grid(tmp_path / name))


def test_a_row_for_each_day_and_place_with_a_column_for_each_hour():
    table = BY_DAY.pivot(index=["date", "sensor"], columns="hour", values="flow").reset_index()
    np.testing.assert_array_equal(read_grid(table).values[:30], WIDE)


def test_numbered_places_keep_their_type_and_order(tmp_path):
    numbered = WIDE.set_axis([7, 2010, 305], axis=1)
    assert outputs.places_of(read_grid(numbered)).tolist() == [7, 2010, 305]
    numbered.round().to_csv(tmp_path / "t.csv")
    assert read_grid(tmp_path / "t.csv").places.labels == ("7", "2010", "305")
    long = LONG.assign(sensor=LONG.sensor.map({"A2": 7, "A10": 30, "NA": 100}))
    assert outputs.places_of(read_grid(long)).tolist() == [7, 30, 100]
    unnamed = read_grid(long.set_axis(list("tab"), axis=1), value="b")
    np.testing.assert_array_equal(unnamed.values, WIDE)


def test_matrices_are_taken_as_they_are(tmp_path):
    matrix = WIDE.to_numpy()
    np.save(tmp_path / "m.npy", matrix)
    np.savetxt(tmp_path / "m.csv", matrix, delimiter=",")
    masked = np.ma.masked_invalid(matrix)
    for data in (matrix.tolist(), masked, pd.DataFrame(matrix), *tmp_path.iterdir()):
        grid = read_grid(data)
        np.testing.assert_array_equal(grid.values, matrix)
        assert grid.timeline.times.tolist() == list(range(30))


def test_origin_and_destination_make_the_place():
    table = LONG.assign(origin=LONG.sensor.str[0], destination=LONG.sensor.str[1:]).drop(
        columns="sensor"
    )
    grid = read_grid(table)
    np.testing.assert_array_equal(grid.values, WIDE)
    assert outputs.places_of(grid).tolist() == [("A", "2"), ("A", "10"), ("N", "A")]


def test_a_published_table_with_places_as_rows(tmp_path):
    (tmp_path / "t.csv").write_text(
        "State,Country,Lat,Long,1/22/20,1/23/20\n"
        ",Chad,15,18,0,1\nHubei,China,30,112,444,445\nAnhui,China,31,117,1,9\n"
    )
    grid = read_grid(tmp_path / "t.csv")
    assert grid.values.tolist() == [[0, 1, 444], [1, 9, 445]]
    assert grid.places.coordinates.tolist() == [[18, 15], [117, 31], [112, 30]]


def test_labels_keep_the_order_of_a_wide_table():
    table = pd.DataFrame({"town": ["A", "B"], "Nov": [1, 2], "Dec": [3, 4], "Jan": [5, 6]})
    assert read_grid(table).values.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_unseen_characters_make_no_other_place():
    names = np.resize(["High St", " High\u00a0St", "High  St\0"], 30)
    grid = read_grid(pd.DataFrame({"time": TIMES, "site": names, "n": 1.5}))
    assert grid.places.labels == ("High St",)


@pytest.mark.parametrize("order", ["time", "sensor", "flow"])
def test_a_long_file_in_any_order(order, tmp_path):
    values = np.random.default_rng(0).random((1000, 210))
    when, where = np.indices(values.shape).reshape(2, -1)
    names = pl.Series([f"s{place}" for place in range(210)])
    table = pl.DataFrame({"time": when * 60, "sensor": names[where], "flow": values.ravel()})
    table.sort(order).write_parquet(tmp_path / "t.parquet", row_group_size=50_000)
    for data in (table.sort(order), tmp_path / "t.parquet"):
        assert np.array_equal(read_grid(data).values, values)


def test_unused_entries_of_a_parquet_dictionary_are_no_times(tmp_path):
    stamps = pd.Categorical(LONG.time.astype(str)).add_categories("2024-01-15 00:00:00")
    table = pa.Table.from_pandas(LONG.assign(time=stamps), preserve_index=False)
    pq.write_table(table, tmp_path / "t.parquet", store_schema=False)
    assert_is_wide(read_grid(tmp_path / "t.parquet"))


def test_shards_of_text_and_of_parquet(tmp_path):
    for ending in ("csv", "parquet"):
        for number, part in enumerate(pl.DataFrame(LONG).iter_slices(40)):
            write_frames(tmp_path / f"{number}.{ending}", [part], spare=())
        assert_is_wide(read_grid(tmp_path / f"*.{ending}"))


def test_coordinates_come_east_first():
    table = pd.read_csv(EXAMPLE)
    truth = table.groupby("sensor")[["lon", "lat"]].first()
    for places in (read_grid(EXAMPLE).places, read_grid(table, coordinates=["lat", "lon"]).places):
        assert places.is_geographic
        assert np.array_equal(places.coordinates, truth.loc[list(places.labels)])
    unnamed = read_grid(table.drop(columns="sensor")).places
    assert sorted(unnamed.coordinates.tolist()) == sorted(truth.to_numpy().tolist())


@pytest.mark.parametrize(
    "names", [tuple("xyz"), ("Station", "Kings Road", "Times Square"), ("ID 1", "ID 2", "ID 3")]
)
def test_a_wide_table_may_name_its_places_as_it_likes(names):
    assert read_grid((4 * WIDE).set_axis(names, axis=1)).places.labels == names


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.none() | st.integers(-9, 9))),
    st.sampled_from(AGGREGATES),
)
def test_duplicates_are_merged_as_pandas_would(rows, how):
    rows += [(time, place, 1) for time in range(3) for place in "ab"]
    table = pd.DataFrame(rows, columns=["time", "place", "value"])
    grid = read_grid(table, aggregate=how)
    np.testing.assert_allclose(grid.values, table.pivot_table("value", "time", "place", how))
    assert grid.n_merged == table.value.count() - 6
    assert any(how in note for note in grid.notes) == (grid.n_merged > 0)


def test_what_is_left_out_is_counted():
    table = LONG.reset_index(drop=True)
    table.loc[0, "time"], table.loc[1, "sensor"] = None, " "
    grid = read_grid(pd.concat([table, table[2:3].assign(sensor="idle", flow=np.nan)]))
    assert np.isnan(grid.values).sum() == 3
    assert "2 readings without a time or a place" in grid.notes[0]
    assert "'idle'" in grid.notes[1]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LONG.assign(speed=1.5), {}, "among 'flow', 'speed'.*option value"),
        (LONG.drop(columns="time"), {}, "option time"),
        (LONG.assign(end=LONG.time).rename(columns={"time": "start"}), {}, "option time"),
        (LONG.rename(columns={"sensor": "a"}).assign(b="x"), {}, "among 'a', 'b'.*option place"),
        (
            LONG.assign(sensor=LONG.sensor.factorize()[0]).set_axis(list("tab"), axis=1),
            {},
            "options? place",
        ),
        (pd.concat([LONG.assign(what="flow"), LONG.assign(what="speed")]), {}, "differ in 'what'"),
        (LONG, {"place": "sensr"}, "is it 'sensor'"),
        (LONG, {"aggregate": "avg"}, "one of mean"),
        (LONG.assign(flow=np.inf), {}, "row 1, column 'flow'.*infinite"),
        (LONG.assign(flow=np.nan), {"value": "flow"}, "no readings"),
        (LONG.assign(sensor=np.arange(90), time=np.arange(90)), {"place": "sensor"}, "too empty"),
        (np.ones((3, 3)), {"time": "t"}, "matrix"),
        ({"a": [1]}, {}, "cannot use dict"),
    ],
)
def test_doubts_name_the_option_that_settles_them(table, options, message):
    with pytest.raises(InputError, match=message):
        read_grid(table, **options)


def test_tables_come_back_in_the_library_that_they_came_in():
    def back(table):
        grid = read_grid(table)
        return outputs.cells(grid, grid.values)

    pd.testing.assert_frame_equal(back(WIDE), WIDE, check_names=False, check_freq=False)
    assert back(pl.DataFrame(LONG)).columns == ["time", *WIDE.columns]
    assert back(pa.Table.from_pandas(LONG)).column_names == ["time", *WIDE.columns]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_the_filled_table_reads_back_across_a_clock_change(name, tmp_path):
    times = pd.date_range("2024-10-26 12:00", periods=30, freq="h", tz="Europe/London")
    grid = read_grid(WIDE.set_axis(times))
    outputs.write_filled(tmp_path / name, grid, np.nan_to_num(grid.values, nan=-1))
    again = read_grid(tmp_path / name, value="value")
    assert np.array_equal(again.values, WIDE.fillna(-1))
    assert np.array_equal(again.timeline.times, times.tz_localize(None))
    read = {"out.csv": pl.read_csv, "out.parquet": pl.read_parquet, "out.xlsx": pl.read_excel}
    assert read[name](tmp_path / name).filter("filled")["value"].to_list() == [-1]


def _events(rates):
    """Hourly counts for four days with the third lost, and their table without the zeros."""
    times = pd.date_range("2024-01-15", periods=96, freq="h", name="time")
    wide = pd.DataFrame(
        np.random.default_rng(0).poisson(rates, (96, len(rates))), times, dtype=float
    )
    wide.loc["2024-01-17"] = np.nan
    long = wide.reset_index().melt("time", var_name="site", value_name="trips")
    return wide.to_numpy(), long[long["trips"] > 0]


def test_counts_of_events_are_zero_where_they_have_no_row():
    truth, long = _events([0.5, 1, 2, 20])
    np.testing.assert_array_equal(read_grid(long).values, truth)
    np.testing.assert_array_equal(read_grid(long, absent="zero").values, np.nan_to_num(truth))
    assert not (read_grid(long, absent="gap").values == 0).any()


def test_small_whole_numbers_may_be_ratings():
    with pytest.raises(InputError, match=r"absent=.zero"):
        read_grid(_events([0.5, 1, 1, 1.5])[1])


@pytest.mark.parametrize("shape", ["long", "wide", "matrix", "field"])
def test_a_code_for_missing_values_is_asked_about(shape):
    wide = (WIDE + 10).mask(np.arange(90).reshape(30, 3) % 10 == 3)
    coded = wide.fillna(-999)
    given = {
        "long": coded.reset_index().melt("time", var_name="sensor"),
        "wide": coded,
        "matrix": coded.to_numpy(),
        "field": coded.to_numpy()[:, None],
    }[shape]
    with pytest.raises(InputError, match=r"-999 repeats.*na="):
        read_grid(given)
    np.testing.assert_array_equal(read_grid(given, na=-999).values, wide)
    np.testing.assert_array_equal(read_grid(given, na=[]).values, coded)


def test_excluded_columns_play_no_part():
    assert_is_wide(read_grid(LONG.assign(speed=1.5), exclude="speed"))
    assert_is_wide(read_grid(WIDE.assign(total=1.5), columns=list(WIDE.columns)))


def test_month_names_and_a_typo_in_a_long_file(tmp_path):
    table = LONG.dropna().astype({"flow": object})
    table.to_csv(tmp_path / "t.csv", index=False, date_format="%d %b %Y %H:%M")
    assert_is_wide(read_grid(tmp_path / "t.csv"))
    table.iloc[0, 2] = "about 60"
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="about 60"):
        read_grid(tmp_path / "t.csv")
