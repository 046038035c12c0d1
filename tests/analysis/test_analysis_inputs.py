"""What `analyze` takes, what it hands back, and what it refuses."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import eigenlens as el

EXAMPLES = Path(__file__).parents[2] / "examples"
ARRESTS = pd.read_csv(EXAMPLES / "usarrests.csv")
IRIS = pd.read_csv(EXAMPLES / "iris.csv")
NUMBERS = IRIS.iloc[:, :4].to_numpy()


def test_a_lab_sheet_needs_no_options():
    a = el.analyze(EXAMPLES / "simulated_lab.xlsx", scale=True)
    assert a.set_aside == {"Sample": "id", "Date": "date", "Treatment": "group"}
    assert (a.k, a.scores.rows[0], a.loadings.rows[0]) == (2, "S01", "pH")
    assert a.category_scores.rows[0] == "Treatment: Compost"
    assert "Simulated" in a.notes[0]
    assert repr(a).startswith("Analysis(48 x 9, scaled to unit variance, k=2")


def test_pandas_keeps_its_index_unless_an_id_is_named():
    table = ARRESTS.set_index(ARRESTS.index * 2)
    before = table.copy()
    assert el.analyze(table).scores.index.equals(table.index)
    a = el.analyze(table, id="label")
    assert list(a.row_cos2.index) == list(ARRESTS["label"])
    assert list(a.loadings.index) == list(a.covariance.columns) == list(ARRESTS.columns[1:])
    pd.testing.assert_frame_equal(table, before)


def test_a_pandas_table_without_names_works_with_its_model():
    table = pd.DataFrame(NUMBERS)
    a = el.analyze(table, supplementary=[3])
    assert_allclose(a.model.transform(table[[0, 1, 2]]), a.scores, atol=1e-12)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_other_tables_come_back_in_their_library_with_a_label_column(make):
    table = make(ARRESTS.to_dict("list"))
    a = el.analyze(table)
    assert type(a.scores) is type(a.eigenvalues) is type(table)
    scores = pl.DataFrame(a.scores)
    assert (scores.columns, scores[0, 0]) == (["label", "PC1", "PC2"], "Alabama")
    assert pl.DataFrame(a.loadings)["variable"].to_list() == list(ARRESTS.columns[1:])


def test_arrays_come_back_as_arrays_that_print_their_names():
    a = el.analyze(EXAMPLES / "iris.csv")
    assert repr(a.loadings).splitlines()[3].split() == ["Petal.Length", "0.85667", "-0.17337"]
    assert "150 x 2 in all" in repr(a.scores)
    assert type(a.scores["PC2"]) is type(a.scores[:3]) is type(a.scores * 2) is np.ndarray
    assert "Petal" not in repr(a.loadings.T)
    assert a.rotated_loadings is None
    a.scores[:] = 0
    assert_allclose(a.row_contributions.sum(axis=0), 100)


def test_names_and_values_give_the_same_analysis():
    table = IRIS.assign(w=np.arange(150) % 3 + 1.5, bed=["x", "y"] * 75)
    named = el.analyze(table, weights="w", group="Species", supplementary=["Petal.Width", "bed"])
    extra = {"Petal.Width": table["Petal.Width"], "bed": table["bed"]}
    loose = el.analyze(
        NUMBERS[:, :3].T,
        transpose=True,
        weights=table["w"],
        group=IRIS.Species,
        supplementary=extra,
    )
    for name in ("scores", "supplementary_correlations", "category_scores"):
        assert_allclose(getattr(named, name), getattr(loose, name), atol=1e-12)
    assert named.set_aside["w"] == "weights"


def test_columns_are_chosen_and_groups_can_be_numbers_or_none():
    table = IRIS.assign(dose=[10.0, 2.0, np.nan] * 50)
    a = el.analyze(table, group="dose", exclude="Sepal.Width")
    assert a.model.columns == ("Sepal.Length", "Petal.Length", "Petal.Width")
    assert list(a.category_scores.index) == ["dose: 2", "dose: 10"]
    a = el.analyze(table, columns=["Petal.Width"], group=False)
    assert (a.k, a.category_scores) == (1, None)


def test_rows_with_the_same_id_are_all_kept():
    a = el.analyze(IRIS, id="Species")
    assert a.scores.loc["setosa"].shape == (50, 2)
    assert any("repeated in 147 rows" in sentence for sentence in a.findings)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (IRIS, {"group": "species"}, "is it 'Species'"),
        (IRIS, {"rotate": "quartimax"}, "varimax"),
        (IRIS, {"group": ["a", "b"]}, "150 values"),
        (IRIS, {"weights": [1, 2]}, "150"),
        (IRIS, {"columns": ["Petal.Width"], "weights": "Petal.Width"}, "both"),
        (IRIS, {"supplementary": [NUMBERS[:, 0]]}, "name"),
        (IRIS, {"supplementary": {"y": [np.inf] * 150}}, "infinite in data row 1"),
        (IRIS, {"sheet": 1}, "sheet applies to files"),
        (IRIS, {"k": 5}, "from 1 to 4"),
        (NUMBERS, {"group": "Species"}, "values in place of names"),
        (NUMBERS * 1j, {}, "real numbers"),
        (np.ones((5, 3)), {}, "constant"),
        (iter([NUMBERS]), {}, "more than once"),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(el.InputError, match=cause):
        el.analyze(data, **options)


def test_groups_that_differ_only_in_spelling_are_pointed_out():
    analysis = el.analyze(IRIS, scale=True, group=["Setosa", *IRIS["Species"][1:]])
    assert "“Setosa” and “setosa” as separate groups" in analysis.findings[-1]
