"""A matrix of correlations or distances, or a table of categories, is not taken for readings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenlens as el
from eigenlens.tables.layout_checks import require_observations, square_matrix
from eigenlens.tables.opening import open_observations

NAMES = ["1st try", "b", "c-d", "e"]
TABLE = pd.DataFrame(np.random.default_rng(0).lognormal(size=(30, 4)), columns=NAMES)
DISTANCES = pd.DataFrame(np.abs(np.subtract.outer(*[[1.0, 4, 9, 20]] * 2)), NAMES, NAMES)


@pytest.mark.parametrize(
    ("matrix", "kind"),
    [(TABLE.corr(), "correlation"), (TABLE.cov(), "covariance"), (DISTANCES, "distance")],
)
def test_each_way_of_saving_a_matrix_is_recognised(tmp_path, matrix, kind):
    as_r_names_them = matrix.set_axis(["X1st.try", "b", "c.d", "e"], axis=1)
    savings = [matrix, matrix[::-1], matrix.where(np.tri(4, dtype=bool)), as_r_names_them[::-1]]
    for number, saved in enumerate([*savings, matrix]):
        saved.round(6).to_csv(path := tmp_path / "m.csv", index=number < len(savings))
        with pytest.raises(el.InputError, match=f"a {kind} matrix.*matrix='data'"):
            open_observations(path)
        assert_allclose(square_matrix(el.read(path)), matrix, atol=1e-6)
    assert_allclose(el.svd(path).s, np.linalg.svd(matrix, compute_uv=False), atol=1e-5)
    with pytest.raises(el.InputError, match=kind):
        open_observations(matrix)
    assert open_observations(matrix.to_numpy()).rows == 4


@pytest.mark.parametrize("mean", [0, 1e9])
def test_square_readings_are_observations(mean):
    flows = pd.DataFrame(mean + TABLE.to_numpy()[:4], NAMES, NAMES)
    require_observations(el.read(flows))
    assert open_observations(flows).rows == 4


def test_a_table_of_categories_needs_its_one_number_named():
    rng = np.random.default_rng(0)
    answers = pl.DataFrame({name: rng.choice(["yes", "no"], 50) for name in "abcd"})
    answers = answers.with_columns(age=rng.integers(18, 80, 50))
    with pytest.raises(el.InputError, match=r"4 columns of categories.*columns=\['age'\]"):
        open_observations(el.read(answers))
    assert open_observations(el.read(answers, columns=["age"])).columns == ("age",)
