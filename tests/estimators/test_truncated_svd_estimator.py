"""TruncatedSVD against LAPACK."""

import numpy as np
import pytest
from estimator_data import noise, table
from numpy.testing import assert_allclose
from scipy import sparse

import eigenlens as el

COUNTS = np.random.default_rng(45).poisson(np.linspace(3, 0.2, 30), (500, 30)).astype(float)
FORMS = {"dense": np.asarray, "sparse": sparse.csr_array, "stream": lambda X: iter([X[:9], X[9:]])}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    "X",
    [COUNTS, COUNTS.T, np.tile(COUNTS, (8, 2)), np.tile(COUNTS.T, (2, 8))],
    ids=["tall", "wide", "large tall", "large wide"],
)
def test_values_are_sorted_and_variances_are_those_of_the_scores(X, form):
    fitted, values = el.TruncatedSVD(5, n_iter=0).fit(form(X)), np.linalg.svdvals(X)
    scores = fitted.transform(form(X))
    assert_allclose(fitted.singular_values_, values[:5], rtol=1e-10)
    assert_allclose(np.linalg.norm(scores, axis=0), values[:5])
    assert_allclose(fitted.energy_ratio_, values[:5] ** 2 / (values @ values))
    assert_allclose(fitted.explained_variance_, scores.var(axis=0))
    assert_allclose(fitted.explained_variance_ratio_, scores.var(axis=0) / X.var(axis=0).sum())
    assert_allclose(fitted.inverse_transform(scores), scores @ fitted.components_, atol=1e-12)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_large_mean_does_not_swamp_the_variances(form):
    X = table(400, [9, 4, 1]) + 1e8
    fitted = el.TruncatedSVD(3).fit(form(X))
    assert_allclose(fitted.explained_variance_, ((X - 1e8) @ fitted.components_.T).var(axis=0))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("X", [noise(2, 8), noise(1, 8), np.zeros((50, 8))])
def test_components_beyond_the_rank_are_orthonormal_and_empty(X, form):
    fitted = el.TruncatedSVD(4).fit(form(X))
    assert_allclose(fitted.components_ @ fitted.components_.T, np.eye(4), atol=1e-14)
    assert_allclose(fitted.singular_values_[2:], 0, atol=1e-14)
    assert_allclose(fitted.explained_variance_ratio_[2:], 0, atol=1e-14)


@pytest.mark.parametrize("k", [0, 31, 0.5, None])
def test_a_bad_count_is_refused(k):
    with pytest.raises(ValueError, match="from 1 to n_features=30"):
        el.TruncatedSVD(k).fit(COUNTS)


def test_the_model_can_be_saved(tmp_path):
    fitted = el.TruncatedSVD(3).fit(COUNTS)
    fitted.model_.save(tmp_path / "model.npz")
    assert_allclose(el.load(tmp_path / "model.npz").transform(COUNTS), fitted.transform(COUNTS))
