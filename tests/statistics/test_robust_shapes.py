"""Robust PCA of skewed rows, small tables and groups."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eigenlens as el
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.model.fitting import fit_pca
from eigenlens.statistics.robust import judge_rows
from eigenlens.statistics.robust.group import left_out_group


def latent(rng, rows):
    return rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 10))


SKEWED = {
    "log-normal": lambda rng, n: np.exp(0.4 * latent(rng, n) + 0.3 * rng.normal(size=(n, 10))),
    "left-skewed": lambda rng, n: -np.exp(0.6 * latent(rng, n) + 0.3 * rng.normal(size=(n, 10))),
    "counts": lambda rng, n: rng.poisson(np.exp(1 + 0.4 * latent(rng, n))).astype(float),
    "gamma factors": lambda rng, n: (
        rng.gamma(2, size=(n, 3)) @ rng.normal(size=(3, 10)) + 0.3 * rng.normal(size=(n, 10))
    ),
}


def classic(name):
    if "EIGENLENS_REFERENCE_DIR" not in os.environ:
        pytest.skip("needs reference data")
    return pd.read_csv(Path(os.environ["EIGENLENS_REFERENCE_DIR"], "classic", name))


def flagged(x, k=3, scale=True):
    return el.pca(x, k, scale=scale, robust=True).outliers(x).flagged


@pytest.mark.parametrize("rows", [80, 200, 1000])
@pytest.mark.parametrize("kind", SKEWED)
def test_a_skewed_population_is_kept_and_outliers_in_it_are_found(kind, rows):
    tables = [SKEWED[kind](np.random.default_rng(seed), rows) for seed in range(3)]
    assert np.mean([flagged(x) for x in tables]) <= 0.045
    x, bad = tables[0], rows // 20
    x[:bad] += 8 * x.std(axis=0) * (-1) ** np.arange(10)
    found = flagged(x)
    assert found[:bad].all()
    assert found[bad:].sum() <= max(0.06 * rows, 5)


def test_the_limits_of_skewed_rows_hold_for_new_rows_and_are_saved(tmp_path):
    x = SKEWED["log-normal"](np.random.default_rng(5), 9000)
    model = el.pca(x[:5000], 3, scale=True, robust=True)
    model.save(tmp_path / "m.npz")
    found = model.outliers(x[5000:])
    assert 0.01 < found.flagged.mean() < 0.04
    np.testing.assert_allclose(
        el.load(tmp_path / "m.npz").outliers(x[5000:]).severity, found.severity
    )


@pytest.mark.parametrize("k", [1, 2, 4, "auto", None])
def test_a_small_table_has_one_answer_for_any_k(k):
    x = np.random.default_rng(0).normal(size=(30, 5)) * [9, 6, 4, 2, 0.5]
    x[:5] = x[:5] / 3 + [0, 0, 0, 0, 6]
    assert np.flatnonzero(~fit_pca(x, k, robust=True).verdict.trusted).tolist() == [0, 1, 2, 3, 4]
    assert flagged(x, k, False)[:5].all()


@pytest.mark.parametrize("k", [1, 2, "auto", None])
def test_wood(k):
    assert np.flatnonzero(flagged(classic("wood.csv"), k, False)).tolist() == [3, 5, 7, 18]


def test_rows_left_out_are_a_group_only_if_they_lie_together():
    rng = np.random.default_rng(0)
    x, left_out = rng.normal(size=(400, 6)), np.arange(400) < 60
    scattered = x * np.where(left_out, 10, 1)[:, None]
    assert left_out_group(MemorySource(scattered), ~left_out, left_out) is None
    x[:50, [4, 1]] += 12, -7
    group = left_out_group(MemorySource(x), ~left_out, left_out)
    assert (group.rows.tolist(), group.columns) == (list(range(50)), (4, 1))
    np.testing.assert_allclose(group.inside, [12, -7], atol=0.5)


def test_the_boston_districts_that_are_left_out_are_named_as_a_group():
    findings = el.analyze(classic("boston.csv"), 2, scale=True, robust=True).findings
    assert any("form a group" in line and "rad" in line for line in map(str, findings))


@pytest.mark.parametrize("unit", [1e-3, 1e-6, 0])
def test_a_missing_value_in_a_narrow_column_makes_no_outlier(unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 6)) + 1e-4 * rng.normal(size=(300, 6))
    X = np.c_[X, unit * rng.normal(size=300) / 10]
    X[:20, -1] = np.nan
    assert judge_rows(MemorySource(X), 2, False).trusted[:20].sum() >= 19
