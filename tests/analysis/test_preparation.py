"""Preprocessing, every kind of scale and missing values, through the analysis."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import eigenlens as el

random = np.random.default_rng(0)
LOGS = random.normal(size=(60, 2)) @ random.normal(size=(2, 6)) + random.normal(size=(60, 6)) / 2
X = np.exp(LOGS / 2) * [1, 1, 2, 3, 5, 300]
GENOTYPES = random.binomial(2, random.uniform(0.2, 0.8, 6), (60, 6))

STEPS = {
    "log": (np.log(X), "natural logarithm"),
    "log1p": (np.log1p(X), "log(1 + x)"),
    "clr": (np.log(X) - np.log(X).mean(axis=1, keepdims=True), "centred log-ratio"),
    "hellinger": (np.sqrt(X / X.sum(axis=1, keepdims=True)), "Hellinger"),
    "snv": (((X.T - X.mean(axis=1)) / X.std(axis=1, ddof=1)).T, "standard normal variate"),
    "derivative": (np.gradient(X, axis=1), "first derivative"),
}
TABLES = ("scores", "correlations", "covariance", "row_cos2", "outliers", "loading_intervals")


@pytest.mark.parametrize("step", STEPS)
def test_a_step_gives_the_analysis_of_the_transformed_table(step):
    cells, name = STEPS[step]
    a, plain = el.analyze(X, 2, preprocess=step, bootstrap=20), el.analyze(cells, 2, bootstrap=20)
    for table in TABLES:
        assert_allclose(getattr(a, table), getattr(plain, table), rtol=1e-7, atol=1e-9)
    assert_allclose(a.model.transform(X), a.scores, atol=1e-9)
    assert name in a.methods
    assert step in repr(a)
    assert "exact combinations" not in " ".join(a.findings)
    assert "alone holds" not in " ".join(a.findings)


@pytest.mark.parametrize(
    ("cells", "scale", "divisors", "name"),
    [
        (X, "pareto", X.std(axis=0, ddof=1) ** 0.5, "Pareto-scaled"),
        (X, np.arange(1, 7), np.arange(1, 7), "given constants"),
        (GENOTYPES, "binomial", np.sqrt(1 - (GENOTYPES.mean(0) - 1) ** 2) / 2**0.5, "binomial"),
    ],
)
def test_a_scale_gives_the_analysis_of_the_divided_table(cells, scale, divisors, name):
    a, plain = el.analyze(cells, 2, scale=scale), el.analyze(cells / divisors, 2)
    for table in TABLES[:-1]:
        assert_allclose(getattr(a, table), getattr(plain, table), rtol=1e-7, atol=1e-9)
    assert a.rules == plain.rules
    assert name in a.methods
    assert "correlation matrix" not in a.methods
    if name != "binomial":
        matrix = el.analyze(np.cov(cells.T), 2, scale=scale, matrix="covariance")
        assert_allclose(matrix.loadings, a.loadings, atol=1e-9)
        assert name in matrix.methods


def test_a_robust_fit_judges_rows_after_the_steps():
    cells = X.copy()
    cells[7, 2] *= 1e-4  # Far only as a logarithm.
    a = el.analyze(cells, 2, preprocess="log", robust=True)
    assert (a.outliers["flagged"][7], a.outliers["trusted"][7]) == (1, 0)


def test_a_value_that_a_step_cannot_take_is_named():
    table = pd.DataFrame(X, columns=list("pqrstu"))
    table.loc[4, "r"] = 0
    with pytest.raises(el.InputError, match=r"row 4, column 'r'"):
        el.analyze(table, preprocess="log")


def test_with_missing_values_the_tables_estimate_the_complete_datas():
    draw = np.random.default_rng(1)
    factors = np.array([np.linspace(0.8, 1.5, 10), [0.7, -0.7] * 5])
    whole = draw.normal(size=(3000, 2)) @ factors + draw.normal(size=(3000, 10))
    holed = np.where(draw.random(whole.shape) < 0.35, np.nan, whole)
    a, truth = (el.analyze(each, 2, scale=True) for each in (holed, whole))
    for table in ("correlations", "covariance", "communalities"):
        assert_allclose(abs(getattr(a, table)), abs(getattr(truth, table)), atol=0.06)
    assert_allclose(a.eigenvalues["percent"], truth.eigenvalues["percent"], atol=1)
    assert_allclose(np.diag(a.covariance), 1)
    assert abs(a.kmo - truth.kmo) < 0.03
    assert "imputed from a factor model" in a.methods
    assert "conditional covariance" in a.methods


def test_empty_columns_are_not_values_missing_at_random():
    a = el.analyze(np.c_[X, np.full((60, 4), np.nan)], 2, scale=True, bootstrap=20)
    assert not any(word in " ".join(a.findings) + a.methods for word in ("at random", "imputed"))
    plain = el.analyze(X, 2, scale=True, bootstrap=20)
    assert_allclose(a.variance_intervals, plain.variance_intervals)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_snv_is_the_same_in_any_unit(unit):
    found, plain = (el.pca(each, 2, preprocess="snv").variances for each in (X * unit, X))
    np.testing.assert_allclose(found, plain, rtol=1e-10)
