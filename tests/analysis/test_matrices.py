"""Covariance and distance matrices give what the measurements behind them would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import eigenlens as el

RANDOM = np.random.default_rng(0)
CELLS = RANDOM.normal(size=(60, 2)) @ RANDOM.normal(size=(2, 6)) + RANDOM.normal(size=(60, 6))
TABLE = pd.DataFrame(CELLS * [1, 2, 5, 1, 30, 1], columns=list("abcdef"))
DISTANCES = squareform(pdist(CELLS))


@pytest.mark.parametrize(("kind", "scale"), [("cov", False), ("cov", True), ("corr", False)])
def test_a_covariance_matrix_gives_the_tables_of_its_rows(kind, scale):
    given = getattr(TABLE, kind)()
    a = el.analyze(given, scale=scale, matrix="covariance", n=60, rotate="promax")
    rows = el.analyze(TABLE, scale=scale or kind == "corr", rotate="promax")
    for name in ("eigenvalues", "correlations", "covariance", "rotated_loadings", "communalities"):
        pd.testing.assert_frame_equal(getattr(a, name), getattr(rows, name), atol=1e-9)
    assert_allclose(a.reconstruction_error, rows.reconstruction_error, atol=1e-9)
    assert_allclose([a.kmo, *a.bartlett], [rows.kmo, *rows.bartlett])
    assert (a.recommendation, a.rules) == (rows.recommendation, rows.rules)
    assert a.scores is a.outliers is a.rotated_scores is a.row_cos2 is None


def test_without_n_nothing_is_claimed_of_noise():
    a = el.analyze(TABLE.corr(), matrix="correlation", rotate="varimax")
    assert a.recommendation.k == a.rules["Kaiser"] == 2
    assert a.rules["parallel analysis"] is None
    assert "Bartlett" not in " ".join(a.findings)
    with pytest.raises(el.InputError, match="pass n"):
        _ = a.variance_intervals


def test_a_printed_triangle_and_a_choice_of_variables(tmp_path):
    TABLE.corr().where(np.tri(6, dtype=bool)).to_csv(tmp_path / "r.csv")
    a = el.analyze(tmp_path / "r.csv", None, matrix="covariance", exclude="c")
    assert_allclose(a.model.variances, np.linalg.eigvalsh(TABLE.drop(columns="c").corr())[::-1])


def test_correlations_that_no_rows_could_have_are_smoothed_and_reported():
    given = np.array([[1, 0.9, 0.9], [0.9, 1, 0.5], [0.9, 0.5, 1]])
    a = el.analyze(given, matrix="covariance", n=50)
    assert "1 negative eigenvalue" in a.findings[-1]
    assert_allclose(a.covariance.diagonal(), 1)
    assert_allclose(a.covariance, given, atol=0.04)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_euclidean_distances_give_the_scores(unit):
    labels = np.repeat(["x", "y"], 30)
    a = el.analyze(DISTANCES * unit, 3, matrix="distance", group=labels)
    rows = el.analyze(CELLS, 3, group=labels)
    assert_allclose(np.abs(a.scores / unit), np.abs(rows.scores), atol=1e-10)
    assert_allclose(a.eigenvalues["percent"], rows.eigenvalues["percent"])
    assert_allclose(a.category_eta2, rows.category_eta2)
    assert "negative" not in " ".join(a.findings) + a.methods
    assert a.loadings is a.covariance is a.variance_intervals is a.outliers is None


def test_other_distances_report_their_negative_eigenvalues():
    given = squareform(pdist(CELLS[:12], "cityblock"))
    centring = np.eye(12) - 1 / 12
    values = np.linalg.eigvalsh(-0.5 * centring @ given**2 @ centring)[::-1]
    a = el.analyze(given, matrix="distance")
    assert_allclose(a.eigenvalues["eigenvalue"], values[np.abs(values) > 1e-9])
    assert f"{np.sum(values < -1e-9)} negative eigenvalues" in a.findings[-1]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (TABLE, {"matrix": "covariance"}, "60 rows and 6 columns"),
        (TABLE, {"matrix": "kernel"}, "matrix must be"),
        (TABLE.corr(), {}, "correlation matrix.*matrix='covariance'"),
        (TABLE, {"n": 60}, "matrix='covariance'"),
        (TABLE[:6], {"matrix": "covariance"}, "data row \\d, column 'e'.*symmetric"),
        (TABLE.cov(), {"matrix": "covariance", "n": 1.5}, "n must be a count"),
        (TABLE.cov(), {"matrix": "covariance", "robust": True}, "robust does not apply"),
        (TABLE.cov(), {"matrix": "covariance", "weights": np.ones(6)}, "weights does not apply"),
        (TABLE.cov(), {"matrix": "covariance", "bootstrap": 100}, "pass n"),
        (TABLE.cov(), {"matrix": "distance"}, "not a distance matrix"),
        (DISTANCES, {"matrix": "covariance"}, "matrix='distance'"),
        (DISTANCES, {"matrix": "distance", "scale": True}, "scale does not apply"),
        (DISTANCES, {"matrix": "distance", "k": 7}, "from 1 to 6"),
        (1.9 * np.eye(3) - 0.9, {"matrix": "covariance"}, "eigenvalue of -0.8"),
        (np.where(np.eye(3), 1, np.nan), {"matrix": "covariance"}, "empty"),
    ],
)
def test_what_is_no_such_matrix_is_refused(data, options, cause):
    with pytest.raises(el.InputError, match=cause):
        el.analyze(data, **options)
