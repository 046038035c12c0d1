"""Bootstrap intervals cover the population's values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens as el

X = np.random.default_rng(0).normal(size=(80, 5)) * [6, 3, 1, 1, 1]


def coverage(rows, width, scale, trials, make=lambda X, random: (X, {})):
    """Of variances, shares and loadings, for two planted components."""
    random = np.random.default_rng(width)
    factors = np.linalg.qr(random.normal(size=(width, 2))).Q * np.sqrt([3 * width, 0.8 * width])
    covariance = factors @ factors.T + np.eye(width)
    spread = np.sqrt(covariance.diagonal()) ** {False: 0, True: 1, "pareto": 0.5}[scale]
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    variances, axes, hits = values[:-3:-1], vectors[:, :-3:-1], []
    for _ in range(trials):
        cells = random.normal(size=(rows, 2)) @ factors.T + random.normal(size=(rows, width))
        data, options = make(cells, random)
        a = el.analyze(data, 2, scale=scale, bootstrap=60, **options)
        loadings = (axes * np.sign(np.sum(axes * a.loadings, axis=0))).T.ravel()
        truths = variances, 100 * variances / values.sum(), loadings
        tables = a.variance_intervals, a.share_intervals, a.loading_intervals
        pairs = zip(tables, truths, strict=True)
        hits.append([np.mean((each[:, -2] <= x) & (x <= each[:, -1])) for each, x in pairs])
    return np.mean(hits, axis=0)


KINDS = {
    "tall": (100, 8, False),
    "tall and scaled": (100, 8, True),
    "wide": (30, 60, False),
    "wide and scaled": (30, 60, True),
    "incomplete": (150, 8, True, lambda X, r: (np.where(r.random(X.shape) < 0.2, np.nan, X), {})),
    "Pareto": (100, 8, "pareto"),
    "weighted": (150, 8, False, lambda X, random: (X, {"weights": random.uniform(0, 1, 150)})),
    "covariances": (100, 8, True, lambda X, _: (np.cov(X.T), {"matrix": "covariance", "n": 100})),
}


@pytest.mark.parametrize("kind", KINDS)
def test_95_percent_intervals_cover_90_to_98_percent(kind):
    rows, width, scale, *make = KINDS[kind]
    rates = coverage(rows, width, scale, 150, *make)
    assert ((rates >= 0.9) & (rates <= 0.98)).all(), rates


def test_intervals_hold_their_estimates_and_are_the_same_on_every_run():
    a, again = el.analyze(X, 2), el.analyze(X * 2.0**300, 2)
    for table in (a.variance_intervals, a.share_intervals, a.loading_intervals):
        assert table.columns[-2:] == ("lower", "upper")
        assert (np.diff(table[:, [-2, -3, -1]]) >= 0).all()
    assert_array_equal(a.loading_intervals["loading"], a.loadings.T.ravel())
    assert_allclose(a.loading_intervals, again.loading_intervals)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    "data", [X[:2], X[:3], X[:, :1], X[:, :2] @ X[:2], np.c_[X[:4], np.ones(4)], np.eye(6)]
)
def test_degenerate_tables_give_finite_intervals(data, scale):
    a = el.analyze(data, None, scale=scale)
    for table in (a.variance_intervals, a.share_intervals, a.loading_intervals):
        assert np.isfinite(table).all()
        assert (table[:, -2] <= table[:, -1]).all()


def test_a_report_has_them_where_they_are_cheap_and_tables_when_asked(tmp_path):
    long = np.random.default_rng(0).normal(size=(20_000, 60))
    assert "500 bootstrap resamples" in el.analyze(X).methods
    assert "bootstrap" not in el.analyze(long).methods + el.analyze(X, bootstrap=0).methods
    assert el.analyze(X, bootstrap=False).variance_intervals is None
    assert "95% interval" in " ".join(el.analyze(X, bootstrap=50).findings)
    for count in (None, 50):
        files = el.analyze(X, bootstrap=count).tables(tmp_path / "t.csv")
        assert (tmp_path / "t-loading_intervals.csv" in files) == bool(count)


@pytest.mark.parametrize("count", [-1, 3, 2.5, "many", 10**9])
def test_a_bad_count_is_refused(count):
    with pytest.raises(el.InputError, match="bootstrap must be a number of resamples"):
        el.analyze(X, bootstrap=count)
