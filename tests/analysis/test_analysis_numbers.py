"""The tables of `analyze` against their definitions, on ordinary and on awkward data."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import eigenlens as el
from eigenlens.statistics.rotation import rotate

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 3)) @ RANDOM.normal(size=(3, 7)) + RANDOM.normal(size=(300, 7))
WEIGHTS = RANDOM.integers(0, 4, 300)
GROUPS = RANDOM.choice(["a", "b", "c"], 300)
SHAPE_FREE = ["correlations", "contributions", "cos2", "row_contributions", "row_cos2"]
SHAPE_FREE += ["category_cos2", "category_v_tests", "category_eta2"]


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_tables_follow_their_definitions(scale, weights):
    a = el.analyze(X, 3, scale=scale, weights=weights, group=GROUPS, supplementary={"y": X[:, 0]})
    w = np.ones(300) if weights is None else weights
    Z = X - np.average(X, 0, w)
    Z = Z / np.sqrt(np.cov(X.T, aweights=w).diagonal()) if scale else Z
    joint = np.cov(Z.T, a.scores.T, aweights=w)
    spread = np.sqrt(joint.diagonal())

    close(a.covariance, joint[:7, :7])
    close(a.eigenvalues["eigenvalue"], np.linalg.eigvalsh(joint[:7, :7])[::-1])
    close(a.scores, Z @ a.loadings)
    close(a.correlations, (joint / np.outer(spread, spread))[:7, 7:])
    close(a.supplementary_correlations[0], a.correlations[0])
    close(a.contributions.sum(axis=0), 100)
    close(a.row_contributions, 100 * w[:, None] * a.scores**2 / (w @ a.scores**2))
    close(a.row_cos2, a.scores**2 / np.sum(Z**2, axis=1, keepdims=True))
    centres = np.array([np.average(Z, 0, w * (level == GROUPS)) for level in "abc"])
    close(a.category_scores, centres @ a.loadings)
    close(a.category_cos2, a.category_scores**2 / np.sum(centres**2, axis=1, keepdims=True))
    missed = np.average((Z - a.scores @ a.loadings.T) ** 2, 0, w).mean()
    close(a.reconstruction_error[2], np.sqrt([missed / np.average(Z**2, 0, w).mean(), missed]))
    assert a.reconstruction_error[-1, 0] == 0


@pytest.mark.parametrize("form", ["sparse", "blocks", "dask", "offset integers", "huge", "tiny"])
def test_every_form_of_a_matrix_gives_the_same_tables(form):
    cells = np.rint(X * 10) * (np.abs(X) > 1) + [0, 0, 0, 0, 0, 0, 1e6]
    data, unit = {
        "sparse": lambda: (scipy.sparse.csr_array(cells), 1),
        "blocks": lambda: (np.array_split(cells, 4), 1),
        "dask": lambda: (pytest.importorskip("dask.array").from_array(cells, (70, 7)), 1),
        "offset integers": lambda: (cells.astype(np.int64) + 2**60, 1),
        "huge": lambda: (cells * 2.0**600, None),
        "tiny": lambda: (cells * 2.0**-600, None),
    }[form]()
    options = {"k": 3, "group": GROUPS, "weights": WEIGHTS, "rotate": "promax"}
    ours, plain = el.analyze(data, **options), el.analyze(cells, **options)
    for name in [*SHAPE_FREE, "rotated_scores", *(["covariance", "scores"] if unit else [])]:
        close(getattr(ours, name), getattr(plain, name))


def test_two_components_are_kept_even_of_noise():
    a = el.analyze(np.random.default_rng(1).normal(size=(200, 8)))
    assert (a.recommendation.k, a.k, a.model.recommendation.k) == (0, 2, 0)
    assert "noise" in a.findings[0]


def test_the_advice_is_given_beside_a_chosen_k():
    a = el.analyze(X, 1)
    assert (a.k, a.recommendation) == (1, el.pca(X, "auto").recommendation)
    assert a.rules["90% of the variance"] == el.analyze(X, 0.9).k


def test_a_constant_column_is_named_and_changes_nothing():
    a, plain = (el.analyze(M, 3, scale=True) for M in (np.column_stack([X, np.full(300, 0.1)]), X))
    close(a.correlations, np.vstack([plain.correlations, np.zeros(3)]))
    close(a.row_cos2, plain.row_cos2)
    assert any("column_8 is constant" in sentence for sentence in a.findings)


def test_components_beyond_the_rank_are_zero_and_not_rotated():
    a = el.analyze(X[:, :2] @ X[:2, :4], None, rotate="promax", group=GROUPS)
    for table in (a.scores, a.correlations, a.row_contributions, a.category_v_tests):
        assert not table[:, 2:].any()
    assert a.rotated_loadings.shape == (4, 2)
    close(a.row_cos2.sum(axis=1), 1)
    assert any("only 2 dimensions" in sentence for sentence in a.findings)


def test_gaps_in_labels_and_supplementary_numbers_are_left_out():
    gaps = np.arange(300) % 5 == 0
    labels = [None if gap else label for gap, label in zip(gaps, GROUPS, strict=True)]
    a = el.analyze(X, 2, group=labels, supplementary={"y": np.ma.array(X[:, 0], mask=gaps)})
    scores = a.scores[~gaps]
    close(a.supplementary_correlations[0], np.corrcoef(X[~gaps, 0], scores.T)[0, 1:])
    means = np.array([scores[GROUPS[~gaps] == label].mean(axis=0) for label in GROUPS[~gaps]])
    close(a.category_eta2[0], means.var(axis=0) / scores.var(axis=0))
    assert a.category_scores.rows == ("group: a", "group: b", "group: c")


def test_nothing_square_is_built_for_wide_data(tmp_path):
    wide = np.random.default_rng(0).normal(size=(20, 6000))
    tracemalloc.start()
    el.analyze(wide).tables(tmp_path / "t.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000**2 / 3
    assert not (tmp_path / "t-covariance.csv").exists()


@pytest.mark.parametrize("count", [2, 3, 8])
def test_varimax_finds_a_planted_simple_structure(count):
    simple = np.kron(np.diag(np.arange(count, 0.0, -1)), [[0.9], [0.7], [0.5]])
    turn = np.linalg.qr(np.random.default_rng(count).normal(size=(count, count)))[0]
    close(rotate(simple @ turn, "varimax").loadings, simple)


def test_varimax_leaves_the_saddle_on_which_two_scaled_columns_start():
    a = el.analyze(X[:, :2], scale=True, rotate="varimax")
    assert np.abs(a.rotated_loadings).max(axis=1).min() > np.abs(a.correlations).max() - 1e-9
    close(a.rotation_matrix.T @ a.rotation_matrix, np.eye(2))


def test_the_measures_of_a_rotation_follow_their_definitions():
    a = el.analyze(X, 3, rotate="promax")
    R, pattern, phi = np.corrcoef(X.T), a.rotated_loadings, a.rotated_correlations
    inverse = np.linalg.inv(R)
    partial = np.triu(inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal())), 1)
    close(a.kmo, 1 / (1 + np.sum(partial**2) / np.sum(np.triu(R, 1) ** 2)))
    close(a.bartlett.chi_squared, -(299 - 19 / 6) * np.log(np.linalg.det(R)))
    close(a.communalities["communality"], np.diag(pattern @ phi @ pattern.T) / X.var(0, ddof=1))
    close(a.rotated_variances["variance"], np.diag(phi @ pattern.T @ pattern))
    assert (np.diff(np.abs(a.sorted_loadings).argmax(axis=1)) >= 0).all()
    assert el.analyze(np.c_[X, X.sum(axis=1)], rotate="varimax").kmo is None
