"""Labels are set aside and named; measurements are not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from eigenlens.errors import InputError
from eigenlens.files.dataset import open_dataset

N = 12
MASS = [1.5 + i * i % 7 for i in range(N)]
SCATTERED = [100 + i * 37 % 101 for i in range(N)]


@pytest.fixture(params=["csv", "parquet"])
def save(request, tmp_path):
    def save(columns):
        path = tmp_path / f"table.{request.param}"
        getattr(pl.DataFrame(columns), f"write_{request.param}")(path)
        return path

    return save


@pytest.mark.parametrize(
    ("name", "values", "taken_for"),
    [
        ("SampleID", SCATTERED, "id"),
        ("patient_id", [1, 1, 2] * 4, "id"),
        ("Sample no.", SCATTERED, "id"),
        ("n", list(range(1, N + 1)), "running number"),
        ("Unnamed: 0", SCATTERED, "unnamed index"),
        ("taken", ["2024-03-01"] * N, "date"),
        ("date", [20240301 + 2 * i for i in range(N)], "date"),
        ("Year", [1999, 2004] * 6, "date"),
        ("class", [0, 1, 2] * 4, "group"),
        ("site", ["north", "south"] * 6, "group"),
        ("colour", ["red", "blue", None] * 4, "group"),
        ("remark", [f"seen {i}" for i in range(N)], "text"),
        ("batch_id", [1, 2] * 6, "group"),
        ("Age group", [1, 2, 3] * 4, "group"),
        ("treatment", [0.0, 1.0, None] * 4, "group"),
        ("sample_id", [float(value) for value in SCATTERED], "id"),
        ("Subject", [1, 1, 2] * 4, "id"),
        ("Plot no.", SCATTERED, "id"),
        ("sample size", [10, 10, 20] * 4, None),
        ("n_species", [1, 2, 3] * 4, None),
        ("target", SCATTERED, None),
        ("legs", [2, 4, 6] * 4, None),
        ("NO", [4, 9, 4] * 4, None),
        ("uv index", SCATTERED, None),
        ("lipid", SCATTERED, None),
        ("time", SCATTERED, None),
        ("days_to_date", SCATTERED, None),
        ("pipe ID", MASS, None),
        ("^a.*$", MASS, None),
    ],
)
def test_what_a_column_is_taken_for(save, name, values, taken_for):
    path = save({name: values, "mass": MASS})
    dataset = open_dataset(path)
    assert dataset.set_aside == ({} if taken_for is None else {name: taken_for})
    assert dataset.load().shape == (N, 1 if taken_for else 2)
    if isinstance(values[0], int):
        assert next(open_dataset(path, columns=[name]).batches()).values[name].to_list() == values


def test_a_short_count_is_a_measurement(save):
    assert open_dataset(save({"x": [1, 2, 3, 4], "y": [2, 4, 5, 4]})).columns == ("x", "y")


def test_codes_and_columns_of_mostly_text_say_so(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("plot,lead,mass\n007,ND,1\n012,ND,5\n130,0.7,2\n")
    dataset = open_dataset(path)
    assert dataset.set_aside == {
        "plot": "code with leading zeros",
        "lead": "more text than numbers",
    }
    assert next(dataset.batches()).labels["plot"].to_list() == ["007", "012", "130"]


def test_choices_override_and_the_id_leads_the_labels(save):
    path = save({"site": ["a"] * N, "x": MASS, "y": MASS, "z": MASS, "tag": SCATTERED})
    dataset = open_dataset(path, id="tag", columns=["z", "x"])
    assert dataset.columns == ("z", "x")
    assert dataset.set_aside == {"site": "group", "y": "not chosen", "tag": "id"}
    assert next(dataset.batches()).labels.columns == ["tag", "site"]
    assert open_dataset(path, exclude=["y"]).columns == ("x", "z", "tag")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"columns": ["Mas"]}, "no column 'Mas'; is it 'mass'"),
        ({"id": "nope"}, "no column 'nope'; it has 'site', 'mass'"),
        ({"columns": ["mass", "mass"]}, "more than once"),
        ({"columns": ["mass"], "id": "mass"}, "both the id and a measurement"),
        ({"exclude": ["mass"]}, "no columns of measurements"),
        ({"columns": ["site"]}, "column 'site'.* not (a )?number"),
    ],
)
def test_impossible_choices_are_refused(save, choice, message):
    with pytest.raises(InputError, match=message):
        open_dataset(save({"site": ["a"] * N, "mass": MASS}), **choice).load()


def test_numbers_saved_as_text_with_a_stray_are_not_dropped(save):
    lead = [*map(str, MASS[1:]), "<0.5"]
    with pytest.raises(InputError, match=r"(line 13|row 12), column 'lead': '<0.5'"):
        open_dataset(save({"lead": lead, "mass": MASS})).load()


def test_groups_are_listed_with_the_likeliest_first(save):
    path = save(
        {
            "batch": [1, 2] * 6,
            "colour": ["red", "green", "blue"] * 4,
            "treatment": [1, 2, 3, 4] * 3,
            "unit": ["mg"] * N,
            "name": [f"s{i}" for i in range(N)],
            "mass": MASS,
        }
    )
    assert open_dataset(path).group_columns == ("treatment", "colour", "batch")
    assert open_dataset(path, exclude=["treatment"], id="colour").group_columns == ("batch",)


def test_a_group_is_found_in_a_table_that_is_sorted_by_it(save):
    path = save({"diet": ["lean"] * 1500 + ["rich"] * 1500, "mass": MASS * 250})
    assert open_dataset(path).group_columns == ("diet",)


def test_columns_without_a_name_are_named_by_their_place(save):
    dataset = open_dataset(save({"": SCATTERED, "mass": MASS}))
    assert dataset.set_aside == {"column_1": "unnamed index"}
    (batch,) = open_dataset(save({"mass": MASS, "": SCATTERED})).batches()
    assert batch.values["column_2"].to_list() == SCATTERED


HOLES = np.cumsum(np.random.default_rng(0).integers(1, 9, 80))


@pytest.mark.parametrize(
    ("name", "values", "is_set_aside"),
    [
        ("fish", [*range(1, 21), *range(1, 31)], True),
        ("trial", [0, 1, 2] * 8, True),
        ("person", 93_700 + HOLES, True),
        ("person", 5_000_000 + 300 * HOLES, True),
        ("person", HOLES, True),
        ("height", range(58, 73), False),
        ("age", range(18, 66), False),
        ("dose", [1, 2, 3] * 8, False),
        ("income", 9_000 + 311 * HOLES, False),
        ("height", 140 + HOLES[:20], False),
    ],
)
def test_counters_are_told_from_sorted_measurements(save, name, values, is_set_aside):
    dataset = open_dataset(save({name: list(values), "mass": np.resize(MASS, len(values))}))
    assert dataset.set_aside == ({name: "running number"} if is_set_aside else {})


@pytest.mark.parametrize("name", [None, "depth", "__null_dask_index__"])
def test_an_index_that_pandas_stored_is_no_measurement(tmp_path, name):
    table = pd.DataFrame({"a": MASS, "b": SCATTERED}, pd.Index(np.sqrt(SCATTERED), name=name))
    table.to_parquet(tmp_path / "t.parquet")
    assert open_dataset(tmp_path / "t.parquet").columns == ("a", "b")
