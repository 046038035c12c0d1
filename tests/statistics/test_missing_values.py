"""Missing values, against planted truth, R's figures and the textbook conditional mean."""

import os
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import eigenlens as el
from eigenlens.core.machine import memory
from eigenlens.decomposition import converted, principal
from eigenlens.statistics.missing import survey


def planted(rows=120, width=12, rank=3, noise=0.0, share=0.15, seed=0):
    """Rows with missing values, and their signal."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, width)) + 5 * np.arange(width)
    cells = signal + noise * rng.normal(size=signal.shape)
    return np.where(rng.random(signal.shape) < share, np.nan, cells), signal


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def reference(name):
    if not (folder := os.environ.get("EIGENLENS_REFERENCE_DIR")):
        pytest.skip("EIGENLENS_REFERENCE_DIR is not set")
    return pd.read_csv(Path(folder, name), index_col=0)


def holed(whole, share, seed=1):
    return np.where(np.random.default_rng(seed).random(whole.shape) < share, np.nan, whole)


def factored(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    signal = 0.6 * rng.normal(size=(rows, 3)) @ rng.normal(size=(3, width))
    return signal + rng.normal(size=signal.shape)


def eigenvalues(whole, scale=False):
    centred = (whole - whole.mean(axis=0)) / (whole.std(axis=0, ddof=1) if scale else 1)
    return np.linalg.svd(centred, compute_uv=False) ** 2 / (len(whole) - 1)


def test_metabolite_is_imputed_as_well_as_by_r():
    X, whole = reference("metabolite.csv").values, reference("metabolite_complete.csv").values
    model, missing = el.pca(X, 5), np.isnan(X)
    assert model.n_missing == 419
    assert rms((model.impute(X) - whole)[missing]) / whole[missing].std(ddof=1) <= 0.31


def test_a_real_questionnaire_keeps_its_eigenvalues_and_its_scale():
    whole = reference("classic/bfi.csv").iloc[:, :25].dropna().to_numpy(float)
    model = el.pca(X := holed(whole, 0.4), 4, scale=True)
    assert_allclose(model.variances, eigenvalues(whole, True)[:4], rtol=0.04)
    assert (model.impute(X).min(), model.impute(X).max()) == (1, 6)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(1500, 20), (200, 200), (60, 800)])
def test_variances_and_scales_are_those_of_the_complete_data(shape, scale):
    whole = factored(*shape)
    model, expected = el.pca(holed(whole, 0.3), scale=scale), eigenvalues(whole, scale)
    assert_allclose(model.variances[:3], expected[:3], rtol=0.06)
    assert_allclose(model.variances.sum(), expected.sum(), rtol=0.02)
    assert_allclose(model.variance_ratios.sum(), 1)
    assert_allclose(np.mean(model.column_std / whole.std(axis=0, ddof=1)), 1, rtol=0.02)
    assert_allclose(model.components @ model.components.T, np.eye(len(model.is_null)), atol=1e-9)
    assert el.pca(holed(whole, 0.3), "auto", scale=scale).recommendation.k == 3


def test_an_exact_constraint_does_not_hide_the_uncertainty():
    shares = np.random.default_rng(0).dirichlet([1, 2, 3, 4], 600)
    model = el.pca(X := holed(shares, 0.2)[np.any(holed(shares, 0.2) > 0, axis=1)])
    assert_allclose(model.variances.sum(), eigenvalues(shares).sum(), rtol=0.03)
    assert_allclose(model.impute(X).sum(axis=1), 1, atol=0.02)


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_a_few_missing_values_are_patched_without_a_copy(kind, monkeypatch):
    X = (whole := factored(40_000, 20)).copy()
    X[[17, 39_999], [3, 0]] = np.nan
    weights = np.arange(len(X)) % 3 + 1
    monkeypatch.setattr(converted, "converted_copy", None)
    model = el.pca(kind(X), 5, scale=True, weights=weights)
    monkeypatch.undo()
    imputed = el.pca(model.impute(X), 5, scale=True, weights=weights)
    assert model.n_missing == 2
    assert_allclose(model.mean, imputed.mean, atol=1e-13)
    assert_allclose(model.variances, imputed.variances, rtol=2e-5)
    slopes = np.linalg.lstsq(whole[:, 1:], whole[:, 0])[0]
    assert model.impute(X[-1])[0] == pytest.approx(whole[-1, 1:] @ slopes, abs=0.3)


@pytest.mark.parametrize("shape", [(2000, 30), (60, 300)])
def test_a_swamping_column_keeps_its_variance_to_itself(shape):
    whole = factored(*shape)
    whole[:, 0] = 1e6 * np.random.default_rng(5).choice([-1, 1], len(whole))
    assert_allclose(el.pca(holed(whole, 0.3), 3).variances, eigenvalues(whole)[:3], rtol=0.1)


@pytest.mark.parametrize("shape", [(2000, 60), (80, 500)])
def test_only_leading_components_need_be_found(shape, monkeypatch):
    X = holed(factored(*shape), 0.3)
    expected = el.pca(X, 0.9, scale=True).variances
    monkeypatch.setattr(principal, "_MOST_COMPONENTS", 0)
    assert_allclose(el.pca(X, 3, scale=True).variances, expected[:3], rtol=2e-3)
    assert len(el.pca(X, 0.9, scale=True).variances) == len(expected)


def test_the_covariance_is_the_textbook_expectation():
    X = holed(factored(300, 6), 0.3)
    X = X[~np.isnan(X).all(axis=1)]
    model = el.pca(X)
    factors = model.gaps.factors
    loadings = factors.loadings * factors.spread
    joint = loadings.T @ loadings + np.diag(factors.noise * factors.spread**2)
    expected = np.cov(model.impute(X).T)
    for missing in np.isnan(X):
        block = np.ix_(missing, missing)
        expected[block] += np.linalg.inv(np.linalg.inv(joint)[block]) / (len(X) - 1)
    assert_allclose(model.components.T * model.variances @ model.components, expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(43, 12), (400, 40), (30, 700)])
def test_neither_k_nor_the_order_of_the_columns_matters(shape):
    X = holed(factored(*shape), 0.2)
    order = np.random.default_rng(0).permutation(shape[1])
    model, other = el.pca(X, 2, scale=True), el.pca(X[:, order], 8, scale=True)
    assert_allclose(model.variances, other.variances[:2], rtol=1e-9)
    assert_allclose(model.impute(X)[:, order], other.impute(X[:, order]), atol=1e-8)


def test_ratings_stay_on_their_scale(tmp_path):
    rng = np.random.default_rng(0)
    liking = 3 + 2 * rng.normal(size=(300, 1)) * rng.uniform(0.3, 1, 10)
    X = holed(np.clip(np.round(liking + 0.4 * rng.normal(size=liking.shape)), 1, 5), 0.3)
    el.pca(X, 1).save(tmp_path / "model.npz")
    imputed = el.load(tmp_path / "model.npz").impute(X)[np.isnan(X)]
    assert (imputed.min(), imputed.max()) == (1, 5)


def test_spectra_are_imputed_better_than_by_iterative_svd():
    """Broad peaks, and a last band whose large noise is shared by neighbours."""
    rng, axis = np.random.default_rng(0), np.arange(200)
    peaks = np.exp(
        -(
            (
                (axis - np.array([[30], [80], [130], [192], [198]]))
                / 4
                / np.array([[5], [5], [5], [1], [1]])
            )
            ** 2
        )
    )
    whole = rng.normal(size=(50, 5)) @ peaks + 0.01 * rng.normal(size=(50, 200))
    missing = np.isnan(X := holed(whole, 0.15))
    plain = np.where(missing, np.nanmean(X, axis=0), X)
    for _ in range(50):
        left, values, right = np.linalg.svd(plain - plain.mean(axis=0), full_matrices=False)
        plain[missing] = (plain.mean(axis=0) + left[:, :5] * values[:5] @ right[:5])[missing]
    assert rms(el.pca(X, 5).impute(X) - whole) <= 1.02 * rms(plain - whole)


@pytest.mark.parametrize("k", [2, 5, 19, None, "auto", 0.9])
def test_missing_low_rank_is_recovered(k):
    X, whole = planted(300, 20, 2, share=0.3)
    assert_allclose(el.pca(X, k).impute(X), whole, rtol=0, atol=1e-6)


def test_blocks_that_barely_overlap_are_recovered():
    X, whole = planted(200, 40, share=0)
    X[:90, :17] = X[110:, 23:] = np.nan
    assert_allclose(el.pca(X, 3).impute(X), whole, rtol=0, atol=1e-6)


def test_a_tiny_exact_table_is_recovered():
    X = [[1, 2], [2, None], [3, 6], [4, 8], [5, 10]]
    assert el.pca(X, 1).impute(X)[1, 1] == pytest.approx(4, abs=1e-6)


@pytest.mark.parametrize("units", [1e-150, 1e150, 10.0 ** np.arange(-6, 6)])
def test_units_and_offsets_do_not_matter(units):
    X, whole = planted()
    filled = el.pca((X + 1e7) * units, 3).impute((X + 1e7) * units)
    assert_allclose(filled / units - 1e7, whole, rtol=0, atol=1e-5)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(3, 30), st.integers(1, 10), st.floats(0.1, 0.9), st.integers(0, 99))
@pytest.mark.filterwarnings("ignore:empty")
def test_filling_keeps_observed_cells_and_cannot_run_away(rows, width, share, seed):
    X, _ = planted(rows, width, noise=1, share=share, seed=seed)
    X[0, 0], X[1, 0], X[2, 0] = 1, 2, np.nan
    model, seen = el.pca(X, None if seed % 2 else 1), ~np.isnan(X)
    filled = model.impute(X)
    assert_array_equal(filled[seen], X[seen])
    assert np.abs(filled - model.mean)[:, seen.any(axis=0)].max() < 25
    scores = model.transform(X[seen.any(axis=1)])
    assert (scores.var(axis=0, ddof=1) <= model.variances + 1e-8).all()


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": "zca"}, {"whiten": True}])
def test_the_scores_are_those_of_the_imputed_rows_also_when_saved(options, tmp_path):
    X, _ = planted(noise=0.3)
    el.pca(X, 3, **options).save(tmp_path / "m.npz")
    model = el.load(tmp_path / "m.npz")
    filled = model.impute(X)
    assert model.n_missing == np.isnan(X).sum()
    assert_allclose(model.transform(X), el.pca(X, 3, **options).transform(filled), atol=1e-9)
    assert_allclose(model.transform(X[7:8]), model.transform(X)[7:8], atol=1e-12)


KINDS = {
    "masked": lambda X: np.ma.array(np.nan_to_num(X, nan=9e9), mask=np.isnan(X)),
    "sparse": sparse.csr_array,
    "pandas": lambda X: pd.DataFrame(X).astype("Float64"),
    "polars": lambda X: pl.DataFrame(X).fill_nan(None),
    "arrow": lambda X: pa.Table.from_pandas(pd.DataFrame(X)),
    "blocks": lambda X: [X[:50], X[50:]],
    "stream": lambda X: iter([X[:50], X[50:]]),
    "dask": lambda X: da.from_array(X, (50, -1)),
    "dask of unknown length": lambda X: (a := da.from_array(X, (50, -1)))[a[:, 0] != 9e9],
    "device": lambda X: (xp := pytest.importorskip("array_api_strict")).asarray(
        X, device=xp.Device("device1")
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_input_gives_the_same(kind):
    (X, _), wrap = planted(noise=0.3), KINDS[kind]
    weights = np.arange(len(X)) % 4
    model, expected = el.pca(wrap(X), 3, weights=weights), el.pca(X, 3, weights=weights)
    assert model.n_missing == expected.n_missing
    assert_allclose(model.variances, expected.variances, rtol=1e-8)
    for method in ("impute", "transform"):
        result = getattr(model, method)(wrap(X))
        if kind == "device":
            result = np.from_dlpack(result, device="cpu")
        result = result.toarray() if sparse.issparse(result) else np.asarray(result, float)
        assert_allclose(result, getattr(expected, method)(X), atol=1e-7)


def test_rows_of_no_weight_do_not_shape_the_filling():
    X, whole = planted()
    X[:20] *= np.arange(12)
    model = el.pca(X, 3, weights=np.arange(len(X)) >= 20)
    assert_allclose(model.impute(X)[20:], whole[20:], atol=1e-6)


def test_float32_and_complex_keep_their_types():
    X, whole = planted()
    single = el.pca(X.astype("f4"), 3).impute(X.astype("f4"))
    assert single.dtype == np.float32
    assert_allclose(single, whole, atol=1e-3)
    phases = np.exp(1j * np.arange(12))
    for model in (el.pca(X * phases), el.pca(whole * phases)):
        assert_allclose(model.impute(X * phases), whole * phases, atol=1e-6)


def test_too_large_to_copy_it_learns_from_a_sample_and_fills_in_each_pass(monkeypatch):
    X, whole = planted(3000)
    monkeypatch.setattr(survey, "_MOST_CELLS", 1)
    monkeypatch.setattr(survey, "_MOST_COMPLETE_CELLS", 1)
    monkeypatch.setattr(survey, "_LEAST_ROWS", 100)
    monkeypatch.setattr(memory, "fits", lambda size: size != 3 * X.nbytes)
    assert_allclose(el.pca(X, 3).variances, el.pca(whole, 3).variances, rtol=1e-6)


def test_a_table_keeps_its_order_index_and_complete_columns():
    X, whole = planted(share=0)
    X[3, 1] = np.nan
    table = pd.DataFrame(X, np.arange(120) * 2, list("abcdefghijkl"))
    table["time"] = 2**60 + np.arange(120)
    turned = table.iloc[:, ::-1]
    filled = el.pca(table, 4).impute(turned)
    assert filled.loc[6, "b"] == pytest.approx(whole[3, 1], abs=1e-5)
    pd.testing.assert_frame_equal(filled.drop(columns="b"), turned.drop(columns="b"))
    assert np.isnan(table.loc[6, "b"])


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("rows", "width", "k"), [(300, 40, 3), (40, 40, None), (30, 90, None)])
def test_a_model_of_complete_rows_fills_new_ones(rows, width, k, scale):
    noisy, whole = planted(rows + 50, width, noise=0.3, share=0)
    gaps = np.random.default_rng(1).random((50, width)) < 0.2
    filled = el.pca(noisy[:rows], k, scale=scale).impute(np.where(gaps, np.nan, noisy[rows:]))
    assert rms((filled - whole[rows:])[gaps]) < 0.2


def test_all_components_of_many_rows_give_the_conditional_mean():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(4000, 30)) * 0.8 ** np.arange(30) @ stats.ortho_group.rvs(30, 1, rng)
    covariance, mean, row = np.cov(X.T), X.mean(axis=0), X[:1].copy()
    row[0, :4] = np.nan
    expected = covariance[:4, 4:] @ np.linalg.solve(covariance[4:, 4:], X[0, 4:] - mean[4:])
    assert_allclose(el.pca(X).impute(row)[0, :4], mean[:4] + expected, atol=1e-7)


def test_empty_rows_and_columns_are_reported():
    X, whole = planted()
    X[4], X[:, 2] = np.nan, np.nan
    with pytest.warns(UserWarning, match="empty (columns.*'x2'|rows)"):
        model = el.pca(X, 3)
    assert (model.gaps.n_empty_rows, model.gaps.empty_columns) == (1, (2,))
    assert_allclose(model.impute(X)[5:, 3:], whole[5:, 3:], atol=1e-6)
    assert_allclose(model.transform(X)[4], 0, atol=1e-2)
    with pytest.raises(el.InputError, match="every cell is missing"):
        el.pca(X * np.nan)


@pytest.mark.filterwarnings("ignore:empty")
@pytest.mark.parametrize("share", [0, 0.15])
def test_empty_rows_change_nothing_that_a_model_gives(share):
    X, _ = planted(noise=0.3, share=share)
    padded, new = np.insert(X, [0] * 60, np.nan, axis=0), planted(noise=0.3, seed=1)[0]
    model, expected = (el.pca(each, "auto", scale=True) for each in (padded, X))
    assert (model.n_rows, model.n_present, model.gaps.n_filled) == (180, 120, np.isnan(X).sum())
    assert model.recommendation == expected.recommendation
    assert_allclose(model.scale, expected.scale)
    assert_allclose(model.transform(new), expected.transform(new), atol=1e-8)
    assert el.PCA(3).partial_fit(padded).n_samples_seen_ == 120
    analysis = el.analyze(padded)
    assert "120 observations" in analysis.methods
    assert any("60 rows have no values and are left out" in line for line in analysis.findings)


def test_an_infinity_after_a_gap_is_named():
    X, whole = planted()
    X[100, 11] = np.inf
    model = el.pca(whole)
    for call in (el.pca, model.transform, model.impute, lambda X: el.pca(iter([X]))):
        with pytest.raises(el.InputError, match=r"row 100, column 11 .* infinite"):
            call(X)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="it is float64 here")
def test_long_doubles_past_float64_are_refused():
    X = planted()[0].astype(np.longdouble)
    X[-1, 0] = np.longdouble("1e400")
    with pytest.raises(el.InputError, match=r"beyond float64|infinite"):
        el.pca(X)


def test_the_estimator_scores_the_observed_cells():
    X, _ = planted(noise=0.3)
    estimator = el.PCA(3, scale=True)
    assert_allclose(estimator.fit_transform(X), el.pca(X, 3, scale=True).transform(X), atol=1e-9)
    covariance = estimator.get_covariance()
    expected = [
        stats.multivariate_normal(estimator.mean_[seen], covariance[seen][:, seen]).logpdf(x[seen])
        for x, seen in zip(X[:9], ~np.isnan(X), strict=False)
    ]
    assert_allclose(estimator.score_samples(X[:9]), expected, rtol=1e-9)


def test_partial_fit_mixes_complete_batches_and_ones_with_gaps():
    X, whole = planted()
    X[:100] = whole[:100]
    estimator = el.PCA(3).partial_fit(X[118:]).partial_fit(X[:100]).partial_fit(X[100:118])
    assert (estimator.n_samples_seen_, estimator.model_.n_missing) == (120, np.isnan(X).sum())
    assert_allclose(estimator.explained_variance_, el.pca(whole, 3).variances, rtol=1e-6)
    assert_allclose(estimator.impute(X), whole, atol=1e-6)


def test_an_analysis_describes_the_complete_data():
    whole = factored(2000, 10)
    analysis = el.analyze(X := holed(whole, 0.3))
    assert_allclose(np.diag(analysis.covariance), whole.var(axis=0), rtol=0.08)
    assert f"{np.isnan(X).sum():,} missing" in analysis.methods


@pytest.mark.parametrize("seed", [0, 1])
def test_counts_of_very_different_sizes_are_imputed_within_their_noise(seed):
    rng = np.random.default_rng(seed)
    means = rng.gamma(1, size=(600, 3)) @ rng.uniform(0.2, 1, (3, 20)) * np.geomspace(3, 3000, 20)
    cells = np.where(rng.random(means.shape) < 0.1, np.nan, rng.poisson(means))
    errors = (el.pca(cells).impute(cells) - means) / np.sqrt(means)
    assert np.median(np.abs(errors[np.isnan(cells)])) < 0.25


@pytest.mark.parametrize("kind", ["masked", "pandas", "blocks", "stream", "dask", "device"])
@pytest.mark.filterwarnings("ignore:empty")
def test_an_empty_column_plays_no_part_and_comes_back_as_nan(kind, tmp_path):
    whole, wrap = 288 + factored(120, 8), KINDS[kind]
    X = np.insert(whole, [0, 3], np.nan, axis=1)
    el.pca(wrap(X), 3, scale=True).save(tmp_path / "model.npz")
    model, expected = el.load(tmp_path / "model.npz"), el.pca(whole, 3, scale=True)
    assert_allclose(model.variances, expected.variances)
    assert_allclose(scores := model.transform(X), expected.transform(whole), atol=1e-9)
    back = np.insert(expected.inverse_transform(scores), [0, 3], np.nan, axis=1)
    assert_allclose(model.inverse_transform(scores), back)
    assert_array_equal(model.impute(X), X)
    assert np.isnan(model.patterns[[0, 4]]).all()


def test_concentrations_are_not_filled_below_zero(tmp_path):
    rng = np.random.default_rng(0)
    cause = rng.standard_normal((400, 1))
    whole = cause + 0.3 * rng.standard_normal((400, 6))
    whole[:, 0] = np.exp(whole[:, 0])
    x = np.where(rng.random(whole.shape) < 0.15, np.nan, whole)
    el.pca(x).save(tmp_path / "model.npz")
    model = el.load(tmp_path / "model.npz")
    filled = model.impute(x)
    assert filled[:, 0].min() == 0 > filled[np.isnan(x[:, 1]), 1].min()
    np.testing.assert_allclose(model.mean, filled.mean(axis=0), atol=1e-12)
    # Far outside what it has seen, the model is believed.
    assert model.impute([[np.nan, *[-30] * 5]])[0, 0] < -10


def test_a_very_wide_table_is_imputed_whatever_the_order_of_its_columns():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(16, 2)) @ rng.normal(size=(2, 9000))
    hidden = rng.random(signal.shape) < 0.1
    cells = np.where(hidden, np.nan, signal + 0.2 * rng.normal(size=signal.shape))
    filled, mirrored = (el.pca(each, 2).impute(each) for each in (cells, cells[:, ::-1]))
    assert np.std((filled - signal)[hidden]) < 0.13
    np.testing.assert_allclose(mirrored[:, ::-1], filled, atol=1e-6)
