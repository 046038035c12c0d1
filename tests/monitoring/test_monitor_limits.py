"""Limits mean what they say, and contributions name the faulty sensor."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plant import planted, with_gaps
from scipy import stats

import eigenlens as el


def false_alarms(rows, width, factors, fits, **options):
    rates = []
    for seed in range(fits):
        X = planted(rows + 400, width, factors, seed)
        rates.append(el.monitor(X[:rows], alpha=0.05, **options).check(X[rows:]).flagged.mean())
    return np.mean(rates)


@pytest.mark.parametrize(("rows", "width", "fits"), [(200, 10, 15), (30, 10, 50), (30, 50, 50)])
@pytest.mark.parametrize("factors", [0, 3])
@pytest.mark.parametrize("options", [{"k": 3}, {"scale": True}], ids=["k=3", "auto, scaled"])
def test_fresh_rows_are_flagged_at_alpha(rows, width, fits, factors, options):
    assert 0.03 <= false_alarms(rows, width, factors, fits, **options) <= 0.08


def test_many_rows_set_the_q_limit_whatever_their_tails():
    X = planted(40_000, 12, noise=0) + np.random.default_rng(1).standard_t(5, (40_000, 12)) / 4
    check = el.monitor(X[:20_000], 3).check(X[20_000:])
    assert np.mean(check.q > check.q_limit) == pytest.approx(check.limits.alone[1].rate, rel=0.3)
    assert check.flagged.mean() == pytest.approx(0.01, rel=0.3)


def test_statistics_are_the_textbooks():
    X, n, k = planted(80, 7), 60, 3
    monitor = el.monitor(X[:n], k, scale=True, alpha=0.05)
    Z = (X - X[:n].mean(axis=0)) / X[:n].std(axis=0, ddof=1)
    _, s, Vh = np.linalg.svd(Z[:n])
    t2 = np.sum((Z @ Vh[:k].T / s[:k]) ** 2, axis=1) * (n - 1)
    q = np.sum((Z @ Vh[k:].T) ** 2, axis=1)
    new, own = monitor.check(X[n:]), monitor.training
    np.testing.assert_allclose(np.r_[own.t2, new.t2], t2)
    np.testing.assert_allclose(np.r_[own.q, new.q], q)
    assert own.q_limit < new.q_limit


def test_many_normal_rows_give_the_textbook_limits_and_distance():
    X = planted(12_000, 7)
    check = el.monitor(X, 3).check(X[:50])
    for index, freedom in (0, 3), (2, 7):
        limit = check.limits.alone[index]
        assert limit.value == pytest.approx(stats.chi2.isf(limit.rate, freedom), rel=0.07)
    offsets = X[:50] - X.mean(axis=0)
    truth = np.vecdot(offsets @ np.linalg.inv(np.cov(X.T)), offsets)
    np.testing.assert_allclose(check.statistics[2].values, truth, rtol=0.01)


def test_loose_columns_do_not_drown_a_broken_tight_relation():
    X = planted(900, 20, noise=1)
    X[:, 1] = X[:, 0] + np.random.default_rng(1).normal(0, 0.01, 900)
    X[700:, 1] += 0.1
    check = el.monitor(X[:500], scale=True).check(X[500:])
    assert check.flagged[200:].mean() > 0.95
    assert np.mean(check.q[200:] > check.q_limit) < 0.03
    assert check.episodes[-1].suspects[0] in ("column_1", "column_2")


def test_contributions_name_the_sensor_where_residuals_do_not():
    X = planted(306, 6, seed=3, noise=0.1)
    monitor = el.monitor(X[:300], 3)
    faulty = X[300:] + 8 * np.eye(6)
    check = monitor.check(faulty)
    residuals = faulty - monitor.model.inverse_transform(monitor.model.transform(faulty))
    assert np.abs(residuals).argmax(axis=1).tolist() != list(range(6))
    assert check.contributions.argmax(axis=1).tolist() == list(range(6))
    assert check.suspects.tolist() == list(check.columns)
    np.testing.assert_allclose(check.contributions.sum(axis=1), check.q)


def test_a_row_far_along_a_pattern_has_no_suspect():
    monitor = el.monitor(planted(300, 12), 3)
    check = monitor.check(monitor.model.inverse_transform([[40, 0, 0]]))
    assert check.suspects.tolist() == ["(no single column)"]


@pytest.mark.parametrize("scale", [False, True])
def test_a_stuck_sensor_that_moves_is_an_alarm(scale):
    X = np.column_stack([planted(400, 6) * 1000, np.full(400, 0.1)])
    monitor = el.monitor(X[:200], scale=scale)
    assert not monitor.check(X[200:].astype("f4")).alarm
    X[205, 6] = 0.1001
    check = monitor.check(X[200:])
    assert check.alarm
    assert check.flagged[5]
    assert check.contributions[5].argmax() == 6


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("k", ["auto", 5, None])
def test_without_noise_rounding_is_no_fault_and_a_broken_tie_is(k, dtype):
    X = (planted(600, 8, noise=0) + 50).astype(dtype)
    monitor = el.monitor(X[:100], k)
    X[-1, 2] += 0.01
    check = monitor.check(X[100:])
    assert monitor.k == 3
    assert np.flatnonzero(check.q > check.q_limit).tolist() == [499]
    assert check.contributions[-1].argmax() == 2


def test_chance_is_no_alarm_but_one_far_row_or_many_near_ones_are():
    X = planted(3000, 10)
    monitor, new = el.monitor(X[:1000]), X[1000:]
    assert monitor.check(new).flagged.any()
    assert not monitor.check(new).alarm
    assert monitor.check(np.vstack([new, new[0] + 9 * np.eye(10)[4]])).alarm
    calm = monitor.check(new)
    near = new[calm.flagged & (calm.q < 1.2 * calm.q_limit) & (calm.t2 < calm.t2_limit)]
    assert monitor.check(np.vstack([new, *[near] * 20])).alarm


def test_a_robust_monitor_is_not_blunted_by_outliers():
    X = planted(2400, 10)
    X[:40, 3] += 25
    monitor = el.monitor(
        with_gaps(X[:400], 0.05 * (np.arange(10) != 3)), 3, robust=True, alpha=0.05
    )
    assert monitor.training.flagged[:40].all()
    assert 40 <= monitor.n_left_out <= 44
    assert 0.03 <= monitor.check(X[400:]).flagged.mean() <= 0.08
    assert monitor.check(X[400:] + 6 * np.eye(10)[3]).flagged.all()


@pytest.mark.parametrize(("old", "new"), [(0, 0.3), (0.15, 0), (0.15, 0.15)])
def test_gaps_leave_q_its_share_of_alpha(old, new):
    X = planted(8000, 12)
    monitor = el.monitor(with_gaps(X[:4000], old), 3, alpha=0.2)
    check = monitor.check(with_gaps(X[4000:], new, seed=2))
    assert np.mean(check.q > check.q_limit) == pytest.approx(check.limits.alone[1].rate, rel=0.3)
    assert check.flagged.mean() == pytest.approx(0.2, rel=0.25)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_fault_is_named_beside_gaps_and_a_gap_is_never_blamed(noise):
    X = planted(700, 12, noise=noise)
    monitor, new = el.monitor(X[:200]), with_gaps(X[200:], 0.4)
    new[0], new[1] = np.nan, np.r_[X[201, :10] + 9 * np.eye(10)[4], np.nan, np.nan]
    check = monitor.check(new)
    assert (check.t2[0], check.q[0]) == pytest.approx((0, 0))
    assert check.suspects[1] == "column_5"
    assert not check.contributions[np.isnan(new)].any()
    assert not monitor.check(new[2:]).alarm


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(5, 40), st.integers(2, 30), st.integers(-40, 40), st.booleans())
def test_units_and_offsets_change_no_verdict(rows, width, power, scale):
    X = planted(rows + 20, width, 1)
    X[-3:, 0] += 9
    first, second = (
        el.monitor(each[:rows], scale=scale).check(each[rows:])
        for each in (X, (X + 1000) * 10.0**power)
    )
    np.testing.assert_allclose(first.q / first.q_limit, second.q / second.q_limit, 1e-4, 1e-9)
    np.testing.assert_allclose(first.t2, second.t2, 1e-6, 1e-9)
