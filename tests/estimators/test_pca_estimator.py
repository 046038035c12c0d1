"""PCA's answers: scikit-learn's where those are right, and the right ones where they are not."""

import numpy as np
import pytest
from estimator_data import assert_same_fit, noise, table
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn import decomposition

import eigenlens as el

SMALL = table(200, [9, 4, 1, 0.5, 0.25]) + np.arange(1, 6)
LARGE = table(3000, 0.8 ** np.arange(40)) + 3  # Too large to go straight to LAPACK.
SIZES = pytest.mark.parametrize("X", [SMALL, LARGE], ids=["small", "large"])


@SIZES
@pytest.mark.parametrize("k", [None, 0, 1, 3, 0.9, "mle"])
def test_it_agrees_with_the_full_solver(X, k):
    ours, theirs = el.PCA(k).fit(X), decomposition.PCA(k, svd_solver="full").fit(X)
    assert_same_fit(ours, theirs)
    scores = ours.transform(X)
    assert_allclose(scores, theirs.transform(X), atol=1e-8)
    assert_allclose(ours.inverse_transform(scores), scores @ theirs.components_ + theirs.mean_)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), rtol=1e-8, atol=1e-7)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision(), theirs.get_precision(), rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_mle_agrees_with_scikit_learn_in_any_unit(seed):
    X = noise(30 + 10 * seed, 12, seed) * (1 + 3 * 0.6 ** np.arange(12))
    expected = decomposition.PCA("mle").fit(X).n_components_
    assert [el.PCA("mle").fit(X * unit).n_components_ for unit in (1, 1e-12)] == [expected] * 2


def test_mle_takes_equal_variances():
    assert el.PCA("mle").fit(np.vstack([np.eye(4), -np.eye(4)]) * [9, 1, 1, 1]).n_components_ < 4


def test_solver_options_change_nothing():
    options = {"svd_solver": "randomized", "iterated_power": 0, "n_oversamples": 1, "tol": 0.5}
    X = LARGE.copy()
    loose = el.PCA(5, copy=False, random_state=1, batch_size=7, **options).fit(X)
    assert_array_equal(loose.components_, el.pca(LARGE, 5).components)
    assert_array_equal(X, LARGE)


@pytest.mark.parametrize("shape", [(40, 400), (100, 2000)])
def test_noise_of_wide_data_is_spread_over_every_other_column(shape):
    X = noise(*shape)
    fitted = el.PCA(2).fit(X)
    discarded = X.var(axis=0, ddof=1).sum() - fitted.explained_variance_.sum()
    assert fitted.noise_variance_ == pytest.approx(discarded / (shape[1] - 2))
    assert 0.9 < fitted.noise_variance_ < 1


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(("dtype", "tiny"), [("f8", 1e-18), ("f4", 1e-8)])
def test_noise_far_below_the_signal_is_not_lost_to_subtraction(method, dtype, tiny):
    X = table(3000, [9, 4] + [tiny] * 38).astype(dtype)
    assert getattr(el.PCA(2), method)(X).noise_variance_ == pytest.approx(tiny, rel=1e-3, abs=0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_components_beyond_the_rank_leave_no_more_noise_than_they_hold(dtype):
    fitted = el.PCA(4).fit(table(3000, [9, 4] + [0] * 38).astype(dtype))
    assert fitted.noise_variance_ <= fitted.explained_variance_[-1] < 1e-14


@SIZES
@pytest.mark.parametrize("scale", [False, True])
def test_the_density_does_not_depend_on_whitening(X, scale):
    plain = el.PCA(2, scale=scale).fit(X)
    covariance = plain.get_covariance()
    expected = multivariate_normal(plain.mean_, covariance).logpdf(X)
    for whiten in (False, True, "zca"):
        fitted = el.PCA(2, scale=scale, whiten=whiten).fit(X)
        assert_allclose(fitted.get_covariance(), covariance)
        assert_allclose(fitted.get_precision() @ covariance, np.eye(X.shape[1]), atol=1e-10)
        assert_allclose(fitted.score_samples(X), expected)


def test_scaling_keeps_the_covariance_in_the_units_of_the_data():
    X = SMALL * [1, 10, 100, 1e3, 1e4]
    fitted = el.PCA(scale=True).fit(X)
    assert_allclose(fitted.explained_variance_, np.linalg.eigvalsh(np.corrcoef(X.T))[::-1])
    assert_allclose(fitted.get_covariance(), np.cov(X.T))
    assert_allclose(fitted.scale_, X.std(axis=0, ddof=1))
    assert_allclose(fitted.var_, X.var(axis=0))


@pytest.mark.parametrize("rows", [500, 20_000])
def test_a_fraction_near_one_keeps_every_component_and_no_more(rows):
    fitted = el.PCA(0.99999999).fit(table(rows, np.linspace(5, 1, 10)).astype("f4"))
    assert fitted.n_components_ == len(fitted.components_) == 10
    assert fitted.components_.dtype == fitted.mean_.dtype == fitted.noise_variance_.dtype == "f4"


@pytest.mark.parametrize("shape", [(6, 10), (6, 6), (120, 900)])
def test_wide_data_has_as_many_components_as_rows(shape):
    X = noise(*shape)
    fitted = el.PCA(whiten=True).fit(X)
    assert_allclose(fitted.components_ @ fitted.components_.T, np.eye(len(X)), atol=1e-12)
    assert fitted.explained_variance_[-1] == 0
    assert not fitted.transform(X + 1)[:, -1].any()
    assert_allclose(fitted.inverse_transform(fitted.transform(X)), X, atol=1e-9)


def test_a_singular_model_is_finite_and_rejects_rows_outside_its_span():
    X = table(600, [70, 50, 25, 0, 0, 0]) + 5
    fitted = el.PCA(whiten=True).fit(X)
    assert_allclose(fitted.transform(X).var(axis=0, ddof=1), [1, 1, 1, 0, 0, 0], atol=1e-12)
    inverse = np.linalg.pinv(np.cov(X.T), rcond=1e-10)
    assert_allclose(fitted.get_precision(), inverse, atol=1e-12)
    assert -np.inf < fitted.score(X + noise(600, 6)) < -1e20 < 0 < fitted.score(X)


@pytest.mark.parametrize("k", [None, 2, 0.5, "mle"])
@pytest.mark.parametrize("rows", [50, 50_000])
def test_constant_data_has_no_variance(k, rows):
    X = np.full((rows, 4), 1234.567)
    fitted = el.PCA(k, whiten=True).fit(X)
    assert not fitted.explained_variance_.any()
    assert not fitted.transform(X).any()
    assert fitted.noise_variance_ == 0
    assert np.isfinite(fitted.score(X))


def test_large_offsets_and_units_lose_nothing():
    assert_allclose(el.PCA().fit(table(5000, [9, 4, 1]) + 1e8).explained_variance_, [9, 4, 1])
    steps = np.random.default_rng(0).integers(0, [100, 50, 10], (500, 3))
    times = steps + 1_700_000_000_000_000_000
    assert_allclose(el.PCA(2).fit_transform(times), el.PCA(2).fit_transform(steps), atol=1e-9)
    assert el.PCA(2).fit(times).score(times) == pytest.approx(el.PCA(2).fit(steps).score(steps))
    expected = el.PCA(2).fit(SMALL).score(SMALL) - 5 * np.log(1e200)
    assert el.PCA(2).fit(SMALL * 1e200).score(SMALL * 1e200) == pytest.approx(expected)


@pytest.mark.parametrize("X", [SMALL, LARGE, noise(12, 30)], ids=["small", "large", "wide"])
@pytest.mark.parametrize("k", [None, 2, 0.8])
@pytest.mark.parametrize("scale", [False, True])
def test_a_weight_repeats_a_row(X, k, scale):
    counts = np.arange(len(X)) % 4
    weighted = el.PCA(k, scale=scale).fit(X, sample_weight=counts)
    assert_same_fit(weighted, el.PCA(k, scale=scale).fit(X.repeat(counts, axis=0)))
    assert weighted.n_samples_seen_ == counts.sum()


@pytest.mark.parametrize(
    ("k", "weights", "message"),
    [
        (6, None, "between 0 and 5"),
        (-1, None, "must be a count"),
        (1.0, None, "must be a count"),
        ("auto", None, "must be a count"),
        (2, np.full(200, 1 / 400), "add up to more than 1"),
        (2, -np.ones(200), "not negative"),
        (2, np.ones(3), "one for each row"),
    ],
)
def test_a_refused_fit_leaves_the_last_one_standing(k, weights, message):
    fitted = el.PCA(2).fit(SMALL)
    before = fitted.transform(SMALL)
    with pytest.raises(ValueError, match=message):
        fitted.set_params(n_components=k).fit(SMALL, sample_weight=weights)
    assert_array_equal(fitted.transform(SMALL), before)


def test_wide_data_limits_the_count_and_has_no_mle():
    with pytest.raises(ValueError, match="between 0 and 5, the lesser of rows and columns"):
        el.PCA(6).fit(SMALL.T)
    with pytest.raises(ValueError, match="as many rows as columns"):
        el.PCA("mle").fit(SMALL.T)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_edits_of_the_components_and_the_mean_take_effect(dtype):
    X = SMALL.astype(dtype)
    fitted = el.PCA(2).fit(X)
    fitted.transform(X)
    fitted.components_[0] *= -1
    fitted.mean_ = np.zeros(5)
    assert_allclose(fitted.transform(X), X @ fitted.components_.T, atol=1e-5)
    fitted.components_ = fitted.components_[:1]
    with pytest.raises(ValueError, match="changed its shape"):
        fitted.transform(X)


@pytest.mark.parametrize("X", [SMALL, SMALL.T])
def test_the_model_can_be_saved(X, tmp_path):
    fitted = el.PCA(scale=True, whiten=True).fit(X)
    fitted.model_.save(tmp_path / "model.npz")
    assert_allclose(el.load(tmp_path / "model.npz").transform(X), fitted.transform(X))
    assert fitted.model_.accuracy.error < 1e-10
