"""Answers from R, mpmath and the definitions."""

import json
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from truth import assert_svd, noise, planted, with_variances

import eigenlens as el

TESTS = Path(__file__).parents[1]
EXAMPLES = TESTS.parent / "examples"


def example(name):
    return pd.read_csv(EXAMPLES / f"{name}.csv").select_dtypes("number").to_numpy()


def test_iris_scores_are_u_sigma_and_uncorrelated():
    x = example("iris")
    model = el.pca(x)
    assert_allclose(
        model.singular_values**2, [630.008014, 36.1579414, 11.6532155, 3.55142885], 2e-9
    )
    u, s, _ = el.svd(x - x.mean(0))
    scores = model.transform(x)
    assert_allclose(scores, u * s, atol=1e-12)
    assert_allclose(np.cov(scores.T), np.diag(model.variances), atol=1e-13)


@pytest.mark.parametrize("name", ["iris", "usarrests"])
@pytest.mark.parametrize("scale", [False, True])
def test_matches_r_prcomp(name, scale):
    answers = json.loads((TESTS / "data" / "prcomp.json").read_text())[name]
    r = answers["prcomp_scaled" if scale else "prcomp_unscaled"]
    path = EXAMPLES / f"{name}.csv"
    model = el.pca(path, scale=scale)
    signs = np.sign(np.sum(model.components.T * r["loadings"], axis=0))
    assert_allclose(model.variances, r["eigenvalues"], 1e-10)
    assert_allclose(model.variance_ratios, r["variance_ratio"], 1e-10)
    assert_allclose(model.mean, r["center"], 1e-10)
    assert_allclose(model.components.T * signs, r["loadings"], atol=1e-10)
    assert_allclose(model.transform(path) * signs, r["scores"], atol=1e-10)
    if scale:
        assert_allclose(model.scale, r["scale"], 1e-10)
    else:
        assert model.scale is None


def test_columns_in_very_different_units_match_mpmath():
    x = noise(0, 40, 4) @ noise(1, 4, 4) * [1e6, 1, 1e-3, 1e3]
    with mpmath.workdps(50):
        exact = [float(s) for s in mpmath.svd_r(mpmath.matrix(x.tolist()), compute_uv=False)]
    result = el.svd(x)
    assert_allclose(result.s, exact, rtol=1e-10, atol=1e-14 * exact[0])
    assert np.all(np.abs(result.s / exact - 1) <= result.accuracy.error)


@pytest.mark.parametrize("shape", [(7, 4), (4, 7), (300, 90), (1, 5), (5, 1)])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_full_svd_has_unitary_factors(shape, imaginary):
    a = noise(0, *shape) + imaginary * noise(1, *shape)
    result = el.svd(a, full=True)
    u, s, vh = result
    assert_allclose(u.conj().T @ u, np.eye(shape[0]), atol=1e-13)
    assert_allclose(vh @ vh.conj().T, np.eye(shape[1]), atol=1e-13)
    assert_allclose(result.reconstruct(), a, atol=1e-12)
    assert_allclose(s, np.linalg.svd(a, compute_uv=False), 1e-13)


def test_truncation_error_is_the_eckart_young_bound():
    values = 0.8 ** np.arange(60)
    a = planted(0, 900, 60, values)
    result = el.svd(a, 12)
    assert_svd(a, result)
    assert_allclose(result.energy, values[:12] ** 2 / (values @ values))
    assert_allclose(np.linalg.norm(a - result.reconstruct(5)), np.linalg.norm(values[5:]))


@pytest.mark.parametrize("shape", [(60, 40), (5000, 40), (2500, 2400), (41, 3000)])
@pytest.mark.parametrize("share", [0.3, 0.9, 0.999])
def test_a_fraction_keeps_the_fewest_components_that_reach_it(shape, share):
    values = 1 / np.arange(1, 41)
    a = planted(1, *shape, values)
    expected = np.argmax(np.cumsum(values**2) >= share * (values @ values)) + 1
    assert len(el.pca(a, share).variances) == len(el.svd(a, share).s) == expected


def test_a_share_that_is_met_exactly_needs_no_further_component():
    assert len(el.pca(with_variances(0, 50, [2, 1, 1]), 0.5).variances) == 1


@pytest.mark.parametrize("rows", [40, 30_000])
def test_weights_are_relative(rows):
    x, weights = noise(0, rows, 5) @ noise(1, 5, 5) + 9, np.abs(noise(2, rows))
    expected = np.linalg.eigvalsh(np.cov(x.T, aweights=weights))[::-1]
    for unit in (1, 1 / weights.sum(), 1e300, 1e-300):
        model = el.pca(x, weights=weights * unit)
        assert_allclose(model.variances, expected, 1e-10)
        assert_allclose(model.mean, np.average(x, 0, weights))
    assert_allclose(el.pca(x, scale=True, weights=weights).variances.sum(), 5)


def test_zero_weights_drop_their_rows():
    x = noise(0, 30, 4)
    x[20:] *= 1e9
    weighted, cut = el.pca(x, weights=np.arange(30) < 20), el.pca(x[:20])
    assert_allclose(weighted.singular_values, cut.singular_values)
    assert_allclose(weighted.components, cut.components, atol=1e-12)


@pytest.mark.parametrize("whiten", [False, True, "zca"])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("rows", [50, 120_000])
def test_transform_whitens_and_inverts(whiten, scale, imaginary, rows):
    x = (noise(0, rows, 5) + imaginary * noise(2, rows, 5)) @ noise(1, 5, 5) + 40
    model = el.pca(x, scale=scale, whiten=whiten)
    scores = model.transform(x)
    assert_allclose(np.cov(scores.T), np.eye(5) if whiten else np.diag(model.variances), atol=1e-9)
    assert_allclose(model.inverse_transform(scores), x, atol=1e-10)


def test_zca_is_the_symmetric_inverse_root_of_the_covariance():
    x = noise(0, 200, 4) @ noise(1, 4, 4)
    squares, vectors = np.linalg.eigh(np.cov(x.T))
    expected = (x - x.mean(0)) @ (vectors / np.sqrt(squares)) @ vectors.T
    assert_allclose(el.pca(x, whiten="zca").transform(x), expected, atol=1e-10)


@pytest.mark.parametrize("shape", [(30, 6), (6, 30), (3000, 80), (80, 3000)])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_the_largest_entry_of_each_component_is_positive(shape, imaginary):
    x = noise(3, *shape) + imaginary * noise(4, *shape)
    for rows in (el.pca(x, 4).components, el.svd(x, 4).Vh):
        assert_allclose(rows[range(4), np.abs(rows).argmax(1)], np.abs(rows).max(1))
