"""Robust PCA against planted outliers, the clean rows' own PCA, and R's results."""

import os
from pathlib import Path

import array_api_strict as xp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.linalg import subspace_angles
from truth import assert_pca, basis, noise, with_variances

import eigenlens as el

HBK = np.loadtxt(Path(__file__).parents[2] / "examples/hbk.csv", delimiter=",", skiprows=1)

# Each takes normal rows whose first k columns are the components, and a unit step off them.
OUTLIERS = {
    "shifted": lambda rng, rows, off: rows + 12 * off,
    "tight": lambda rng, rows, off: rows / 10 + 12 * off,
    "one point": lambda rng, rows, off: 0 * rows + 12 * off,
    "oblique": lambda rng, rows, off: rows + 10 * off + 20 * np.roll(off, -1),
    "both sides": lambda rng, rows, off: rows + 12 * off * rng.choice([-1, 1], (len(rows), 1)),
    "five clusters": lambda rng, rows, off: rows + rng.choice(rng.normal(0, 9, (5, len(off))), 200),
    "scattered": lambda rng, rows, off: rng.normal(0, 10, rows.shape),
    "along the components": lambda rng, rows, off: rows + 40 * np.roll(off, -1),
}


def normal(seed, rows, width, k):
    """With a tenfold variance gap after k."""
    return noise(seed, rows, width) * np.r_[np.linspace(30, 10, k), np.ones(width - k)] ** 0.5


def dirty(seed=0, rows=400, width=8, bad=40):
    x = normal(seed, rows, width, 2)
    x[:bad, 2] += 60
    return x @ basis(np.random.default_rng(seed), width, width)


def degrees(model, clean):
    k = len(model.components)
    truth = np.linalg.svd(clean - clean.mean(0), full_matrices=False)[2][:k]
    return np.degrees(subspace_angles(np.asarray(model.components).T, truth.T).max())


def assert_finds(x, known):
    found = el.pca(x, 2, robust=True).outliers(x, alpha=0.025)
    assert sorted(found.rows[: len(known)] + 1) == known
    assert len(found.rows) <= len(known) + 2


def test_hbk():
    assert_finds(HBK, list(range(1, 15)))
    model = el.pca(HBK, 2, robust=True)  # The centre and loadings of rrcov's PcaHubert.
    np.testing.assert_allclose(model.mean, [1.537704918, 1.780327869, 1.686885246])
    np.testing.assert_allclose(model.components[0], [0.518053887, 0.625774013, 0.583118388])
    assert_pca(HBK[14:], model)


@pytest.mark.skipif("EIGENLENS_REFERENCE_DIR" not in os.environ, reason="needs reference data")
def test_octane():
    table = pd.read_csv(Path(os.environ["EIGENLENS_REFERENCE_DIR"], "octane.csv"))
    assert_finds(table, [25, 26, 36, 37, 38, 39])


@pytest.mark.parametrize("kind", OUTLIERS)
def test_a_fifth_of_outliers_leaves_the_subspace(kind):
    angles = []
    for seed in range(8):
        rng, (width, k) = np.random.default_rng(seed), [(5, 2), (10, 1), (20, 3), (50, 5)][seed % 4]
        x = normal(seed, 1000, width, k)
        x[:200] = OUTLIERS[kind](rng, x[:200], np.eye(width)[k])
        x = x @ basis(rng, width, width)
        angles.append(degrees(el.pca(x, k, robust=True), x[200:]))
    assert max(angles) < 3


def test_a_far_cluster_along_the_last_component():
    x = with_variances(47, 1000, [9, 4, 1])
    first, _, last = np.linalg.svd(x, full_matrices=False)[2]
    x[:50] = 0.1 * x[:50] + 40 * last
    for k in (1, 2, None, "auto", 0.9):
        assert abs(el.pca(x, k, robust=True).components[0] @ first) > np.cos(np.radians(3))


def test_nearly_half_may_be_far_out():
    x = dirty(bad=180)
    x[:180] *= 10
    assert degrees(el.pca(x, 2, robust=True), x[180:]) < 1


def test_groups_are_not_outliers():
    for count in (2, 3, 6):
        x = noise(0, 600, 12) + 4 * noise(count, count, 12)[np.arange(600) % count]
        assert el.pca(x, 2, robust=True).limits.n_trusted > 590


def test_rows_outside_the_sample_are_judged_and_fitted():
    x = dirty(rows=20_000, bad=2000)
    x[[5000, 12_345], 0] = 1e300, -1e5
    model = el.pca(x, 2, robust=True)
    assert 17_900 < model.limits.n_trusted <= 17_998
    assert degrees(model, np.delete(x, [5000, 12_345], 0)[2000:]) < 0.2
    assert model.outliers(x).rows[:2].tolist() == [5000, 12_345]
    shuffled = el.pca(np.random.default_rng(0).permutation(x), 2, robust=True)
    np.testing.assert_allclose(shuffled.variances, model.variances, rtol=1e-10)


def test_components_of_noise_do_not_count_against_rows_outside_the_sample():
    assert el.pca(noise(0, 4000, 200), 50, robust=True).limits.n_trusted > 0.996 * 4000


@pytest.mark.parametrize(
    ("rows", "width", "k", "fits"), [(30, 10, 2, 150), (40, 300, 2, 30), (2000, 6, None, 4)]
)
def test_normal_rows_keep_their_variances_and_alpha_are_flagged(rows, width, k, fits):
    rates, ratios, fresh = [], [], normal(99, 1500, width, 2)
    for seed in range(fits):
        x = normal(seed, rows, width, 2)
        model = el.pca(x, k, robust=True)
        rates.append(model.outliers(fresh, alpha=0.05).flagged.mean())
        ratios.append(model.variances[:2] / np.linalg.svd(x - x.mean(0))[1][:2] ** 2 * (rows - 1))
    assert 0.03 < np.mean(rates) < 0.07
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.02)


def test_distances_and_the_score_limit_follow_their_definitions():
    model, clean = el.pca(HBK, 2, scale=True, whiten="zca", robust=True), HBK[14:]
    z = (HBK - clean.mean(0)) / clean.std(0, ddof=1)
    values, vectors = np.linalg.eigh(np.corrcoef(clean.T))
    found, rate = model.outliers(HBK, alpha=0.1), 1 - 0.9**0.5
    np.testing.assert_allclose(
        found.score_distance**2, (z @ vectors[:, 1:]) ** 2 @ values[1:] ** -1
    )
    np.testing.assert_allclose(found.orthogonal_distance, np.abs(z @ vectors[:, 0]))
    assert found.score_limit**2 == pytest.approx(2 * 3720 / 61 / 59 * stats.f.isf(rate, 2, 59))


ALTERED = {
    "offset": lambda x: x + 1e9,
    "huge": lambda x: x * 1e200,
    "tiny": lambda x: x * 1e-200,
    "long integers": lambda x: (10 * x).astype(int) + 1_700_000_000_000_000_000,
    "units": lambda x: x * 10.0 ** np.arange(-4, 4),
    "float32": lambda x: (x + 1000).astype("f4"),
    "complex": lambda x: x[:, :4] + 1j * x[:, 4:],
    "binary columns": lambda x: np.c_[x, noise(1, 400, 3) > [0, 0.5, 1.2]],
    "constant column": lambda x: np.c_[x, np.full(400, 0.1)],
    "repeated rows": lambda x: np.repeat(x[::4], 4, axis=0),
    "rounded": lambda x: np.round(x / 4),
    "gaps": lambda x: np.where(noise(1, 400, 8) > 1.5, np.nan, x),
    "sparse": sp.csr_array,
    "table": pd.DataFrame,
    "blocks": lambda x: [x[:150], x[150:]],
    "dask": lambda x: da.from_array(x, (150, 8)),
    "device": lambda x: xp.asarray(x, device=xp.Device("device1")),
}


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("kind", ALTERED)
def test_the_outliers_are_found_in_any_form(kind, scale):
    x = ALTERED[kind](dirty())
    model = el.pca(x, 2, scale=scale, robust=True)
    found = model.outliers(x)
    assert 345 <= model.limits.n_trusted <= 360
    assert sorted(found.rows[:40]) == list(range(40))
    assert len(found.rows) < 65


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_an_exact_fit_flags_only_the_rows_off_it(dtype):
    x = noise(0, 300, 2) @ noise(1, 2, 6) + 5
    x[:60] += noise(2, 60, 6) / 100
    x = x.astype(dtype)
    found = el.pca(x, 2, robust=True).outliers(x)
    assert np.array_equal(found.orthogonal_distance > found.orthogonal_limit, np.arange(300) < 60)


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("lost", ["a column's cells", "cells anywhere"])
def test_many_gaps_in_the_fit_do_not_make_outliers_of_complete_rows(lost, k):
    x = dirty(rows=2400, bad=0)
    fitted, new = x[:400].copy(), x[400:]
    fitted[np.s_[:320, 0] if lost == "a column's cells" else noise(1, 400, 8) > 0.6] = np.nan
    model = el.pca(fitted, k, scale=True, robust=True)
    assert model.limits.n_trusted >= 396
    assert 0.025 < model.outliers(new, alpha=0.05).flagged.mean() < 0.08


def test_gaps_neither_hide_outliers_nor_make_them():
    x = dirty(rows=3000, width=20, bad=100)
    holed = np.where(noise(1, 3000, 20) > 1.2, np.nan, x)
    holed[500:1000] = np.nan
    with pytest.warns(UserWarning, match="empty rows"):
        model = el.pca(holed[:1000], 2, robust=True)
    assert degrees(model, x[100:500]) < 3
    np.testing.assert_allclose(model.variances, el.pca(x[100:500], 2).variances, rtol=0.05)
    for rows in (x, holed):
        flagged = model.outliers(rows).flagged
        assert flagged[:100].all()
        assert 0.01 < flagged[1000:].mean() < 0.05
    exact = noise(0, 3000, 2) @ noise(1, 2, 20)
    found = el.pca(exact, 2, robust=True).outliers(exact + 0 * holed)
    assert not found.orthogonal_distance.any()


def test_columns_that_never_or_only_rarely_vary():
    model = el.pca(np.full((20, 3), 2.5), robust=True)
    assert model.outliers([[2.5, 2.5, 2.5], [2.5, 2.5, 2.6]]).flagged.tolist() == [False, True]
    x = np.c_[noise(0, 400, 3), 1e-6 * (np.arange(400) < 3)]
    assert sorted(el.pca(x, 2, scale=True, robust=True).outliers(x).rows[:3]) == [0, 1, 2]


def test_weights_count_in_the_fit_but_cannot_outvote():
    weights = np.r_[np.full(14, 100), 0, 1 + np.arange(60) % 3]
    model = el.pca(HBK, 2, weights=weights, robust=True)
    assert model.limits.n_trusted == 60
    assert_pca(HBK[15:], model, weights=weights[15:])


def test_limits_are_saved_and_match_columns_by_name(tmp_path):
    table = pd.DataFrame(HBK, columns=list("abc"))
    model = el.pca(table, 2, robust=True)
    model.save(tmp_path / "m.npz")
    before, after = model.outliers(table), el.load(tmp_path / "m.npz").outliers(table[list("cab")])
    np.testing.assert_allclose(after.severity, before.severity, rtol=1e-12)
    entries = dict(np.load(tmp_path / "m.npz"))
    assert all(75 not in value.shape for value in entries.values())
    np.savez(tmp_path / "m.npz", **entries | {"limit_rank": 3})
    with pytest.raises(el.InputError, match="damaged"):
        el.load(tmp_path / "m.npz")


def test_refusals():
    model, spoilt = el.pca(HBK, 2, robust=True), HBK.copy()
    spoilt[30, :2] = np.nan, np.inf
    for message, call in [
        ("row 30, column 1 .* infinite", lambda: el.pca(spoilt, robust=True)),
        ("row 30, column 1 .* infinite", lambda: model.outliers(spoilt)),
        ("read only once", lambda: el.pca(iter([HBK]), robust=True)),
        ("k must be", lambda: el.pca(HBK, 4, robust=True)),
        ("robust must be", lambda: el.pca(HBK, robust="yes")),
        ("alpha must be", lambda: model.outliers(HBK, 5)),
        ("robust=True", lambda: el.pca(HBK).outliers(HBK)),
        ("robust=True", lambda: model.leading(1).outliers(HBK)),
        ("zeros too", lambda: el.pca(sp.eye_array(50_000), 2, robust=True)),
        ("list of the batches", lambda: el.PCA(robust=True).partial_fit(HBK)),
    ]:
        with pytest.raises(el.InputError, match=message):
            call()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 40), st.integers(1, 30), st.integers(0, 99), st.booleans(), st.data())
def test_any_table_keeps_a_majority_whatever_its_order(rows, width, seed, scale, data):
    rng = np.random.default_rng(seed)
    x = np.round(rng.standard_cauchy((rows, width)), data.draw(st.integers(-1, 3)))
    k, kept = data.draw(st.integers(1, min(rows - 1, width))), x.copy()
    model, other = (el.pca(each, k, scale=scale, robust=True) for each in (x, rng.permutation(x)))
    assert np.array_equal(x, kept)
    assert len(model.variances) == k
    assert other.limits.n_trusted == model.limits.n_trusted > rows / 2
    np.testing.assert_allclose(other.mean, model.mean, atol=1e-9)
    assert not np.isnan(model.outliers(x).severity).any()


@pytest.mark.parametrize("wanted", [2, None, 0.7, "mle"])
def test_the_estimator_is_the_ordinary_one_of_the_trusted_rows(wanted):
    robust, clean = el.PCA(wanted, robust=True).fit(HBK), el.PCA(wanted).fit(HBK[14:])
    np.testing.assert_allclose(robust.transform(HBK), clean.transform(HBK), atol=1e-10)
    np.testing.assert_allclose(robust.score_samples(HBK), clean.score_samples(HBK))
    assert robust.model_.outliers(HBK).flagged[:14].all()
