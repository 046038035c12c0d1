"""k="auto" finds a planted rank, says so when there is only noise, and works on every input."""

import os
from pathlib import Path

import array_api_strict
import numpy as np
import pytest
import scipy.sparse

import eigenlens as el
from benchmarks.choice import NOISES, SIGNALS, planted
from eigenlens.decomposition import principal
from eigenlens.decomposition.options import relative_weights
from eigenlens.decomposition.principal import Scatter
from eigenlens.statistics.selection import compare_rules, evidence
from eigenlens.statistics.selection.edge import Variances, noise_edge
from eigenlens.tables.opening import open_source

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def X(random):
    return planted(random, 400, 30, 3, "unequal", "graded")


@pytest.fixture(params=["all components", "leading components"])
def either_way(request, monkeypatch):
    if request.param == "leading components":
        monkeypatch.setattr(principal, "_MOST_COMPONENTS", 0)


def found(X, **options):
    return el.pca(X, "auto", **options).recommendation.k


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("shape", [(500, 20, 4), (60, 60, 4), (20, 300, 3)])
def test_a_planted_rank_is_found_in_95_percent_of_trials(random, shape, noise, signal):
    trials = [found(planted(random, *shape, noise, signal), scale=i % 2 == 0) for i in range(20)]
    assert trials.count(0 if signal == "none" else shape[2]) >= 19


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(2000, 200, 20), (150, 2000, 5)])
@pytest.mark.parametrize("signal", SIGNALS)
def test_larger_matrices(random, shape, scale, signal):
    X = planted(random, *shape, "unequal", signal)
    assert found(X, scale=scale) == (0 if signal == "none" else shape[2])


@pytest.mark.parametrize("width", [2, 3, 8])
def test_noise_alone_still_gives_one_component(random, width):
    model = el.pca(random.standard_normal((200, width)) * np.arange(1, width + 1), "auto")
    assert (model.recommendation.k, len(model.variances)) == (0, 1)
    assert model.recommendation.reason.startswith("No component stands out from noise")


@pytest.mark.usefixtures("either_way")
def test_the_model_is_that_of_the_count(X, tmp_path):
    model, plain = (el.pca(X, k, scale=True, whiten=True) for k in ("auto", 3))
    np.testing.assert_allclose(model.transform(X), plain.transform(X), atol=1e-7)
    np.testing.assert_allclose(model.variance_ratios, plain.variance_ratios, rtol=1e-9)
    model.save(tmp_path / "model.npz")
    assert el.load(tmp_path / "model.npz").recommendation == model.recommendation


FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "complex": lambda X: X * np.exp(1j * np.arange(X.shape[1])),
    "sparse": scipy.sparse.csr_array,
    "blocks": lambda X: np.array_split(X, 7),
    "generator": lambda X: iter(np.array_split(X, 7)),
    "device": array_api_strict.asarray,
    "tiny unit": lambda X: X * 1e-200,
    "huge unit": lambda X: X * 1e200,
    "constant columns": lambda X: np.c_[np.full((len(X), 9), 0.1), X],
}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_input_changes_nothing(X, form):
    model = el.pca(FORMS[form](X), "auto")
    assert model.recommendation == el.pca(X, "auto").recommendation
    assert model.components.shape[0] == 3


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(600, 300, 4), (30, 900, 7), (50, 4, 2), (80, 10, 6)])
def test_data_without_noise_gives_its_rank(random, shape, dtype):
    rows, width, rank = shape
    X = random.standard_normal((rows, rank)) @ random.standard_normal((rank, width)) + 5
    assert found(X.astype(dtype)) == rank
    assert "no noise" in el.pca(X, "auto").recommendation.reason


@pytest.mark.parametrize("level", [1e-3, 1e-7, 1e-10])
@pytest.mark.parametrize("shape", [(300, 20), (30, 400)])
def test_faint_noise_is_still_noise(random, shape, level):
    X = random.standard_normal((shape[0], 3)) @ random.standard_normal((3, shape[1]))
    assert found(X + level * random.standard_normal(shape)) == 3


@pytest.mark.parametrize(
    ("X", "k"), [(np.ones((5, 3)), 0), ([[1, 7], [2, 7], [4, 7]], 1), ([[1, 2, 3], [4, 6, 5]], 1)]
)
def test_tables_too_small_to_judge(X, k):
    assert found(X) == k
    assert compare_rules(Scatter(open_source(X)), False)["parallel analysis"] is None


def test_rows_that_sum_to_a_constant_are_not_taken_for_noiseless(random):
    X = planted(random, 400, 30, 3, "equal", "even")
    assert found(X - X.mean(axis=1, keepdims=True)) == 3


def test_patterns_in_some_columns_do_not_lift_the_noise_of_the_others(random):
    X = np.c_[planted(random, 200, 50, 20, "equal", "graded"), random.standard_normal((200, 60))]
    assert found(X) == 20


def test_patterns_under_a_column_in_large_units_need_scaling(X, random):
    X = np.c_[X, 1e9 * random.standard_normal(len(X))]
    advice = el.pca(X, "auto").recommendation
    assert (advice.k, "scaling would bring out" in advice.reason) == (1, True)
    assert found(X, scale=True) == 3


@pytest.mark.usefixtures("either_way")
def test_rows_without_weight_do_not_count(X, random):
    both = np.r_[X, planted(random, *X.shape, 5, "equal", "graded")]
    weights = np.repeat([0.5, 0], len(X))
    assert found(both, weights=weights) == found(iter([both]), weights=weights) == 3


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("shape", [(400, 30), (40, 900)])
def test_uneven_weights_make_no_patterns(random, shape):
    weights = random.lognormal(0, 1, shape[0])
    assert found(random.standard_normal(shape), weights=weights) == 0
    assert found(planted(random, *shape, 2, "equal", "even"), weights=1 + weights % 1) == 2


def test_a_large_sparse_matrix_is_not_decomposed_whole(random):
    noise = scipy.sparse.random_array((20_000, 5000), density=0.004, rng=random, format="csr")
    blocks = scipy.sparse.block_diag([scipy.sparse.coo_array(np.ones((100, 20)))] * 4, "csr")
    blocks.resize(noise.shape)
    assert (found(noise), found(noise + blocks)) == (0, 4)
    assert compare_rules(Scatter(open_source(noise)), False)["Gavish-Donoho"] is None


def test_the_search_of_a_large_matrix_says_where_it_stopped(random, monkeypatch):
    monkeypatch.setattr(principal, "_MOST_COMPONENTS", 0)
    monkeypatch.setattr(evidence, "_LONGEST_LOOK", 18)
    advice = el.pca(planted(random, 600, 200, 25, "equal", "graded"), "auto").recommendation
    assert (advice.k, "more may" in advice.reason) == (18, True)


def test_the_edge_is_the_norm_of_noise(random):
    equal = noise_edge(Variances.equal(900), Variances.equal(100))
    assert equal == pytest.approx((30 + 10) ** 2, rel=1e-3)
    rows, columns = random.uniform(1, 3, 900), random.uniform(0, 9, 300)
    noise = random.standard_normal((900, 300)) * np.sqrt(np.outer(rows, columns))
    edge = noise_edge(Variances(rows), Variances(columns))
    assert np.linalg.norm(noise, 2) ** 2 == pytest.approx(edge, rel=0.05)


@pytest.mark.parametrize("shape", [(500, 40), (60, 900)])
def test_the_other_rules_agree_where_they_were_made_to(random, shape):
    X = planted(random, *shape, 4, "equal", "even")
    rules = compare_rules(Scatter(open_source(X), relative_weights(np.ones(len(X)), len(X))), False)
    variances = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    assert rules == {
        "parallel analysis": 4,
        "Gavish-Donoho": 4,
        "cross-validation": 4,
        "Kaiser": np.count_nonzero(variances > variances.mean()),
        "90% of the variance": np.argmax(variances.cumsum() >= 0.9 * variances.sum()) + 1,
    }


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", ["iris.csv", "usarrests.csv"])
def test_small_real_tables(name, scale):
    assert found(EXAMPLES / name, scale=scale) in (1, 2)


@pytest.mark.skipif("EIGENLENS_REFERENCE_DIR" not in os.environ, reason="needs reference data")
def test_the_decathlon():
    path = Path(os.environ["EIGENLENS_REFERENCE_DIR"], "decathlon.csv")
    events = el.read(path, exclude=["Rank", "Points"])
    rules = compare_rules(Scatter(open_source(events)), True)
    assert (rules["parallel analysis"], rules["Kaiser"]) == (2, 4)
    assert found(events, scale=True) in (1, 2)


@pytest.mark.skipif("EIGENLENS_REFERENCE_DIR" not in os.environ, reason="needs reference data")
def test_the_octane_spectra():
    path = Path(os.environ["EIGENLENS_REFERENCE_DIR"], "octane.csv")
    assert (found(path), found(path, scale=True)) == (3, 6)


def test_a_faint_tail_is_left_out_unless_it_ends_in_a_step(random):
    left = np.linalg.qr(random.standard_normal((300, 60))).Q
    right = np.linalg.qr(random.standard_normal((200, 60))).Q
    noise, sizes = 1e-6 * random.standard_normal((300, 200)), 0.7 ** np.arange(60)
    advice = el.pca(left * sizes @ right.T + noise, "auto").recommendation
    assert (advice.k, "fade into the noise" in advice.reason) == (7, True)
    assert found(left * np.where(np.arange(60) < 20, sizes, 0) @ right.T + noise) == 20


CONSTRAINED = {
    "a total": lambda items: np.c_[items[:, :4], items[:, :4].sum(1)],
    "a total and a mean": lambda items: np.c_[
        items[:, :4], items[:, :4].sum(1), items[:, :4].mean(1)
    ],
    "subtotals": lambda items: np.c_[items, items.reshape(-1, 4, 3).sum(2), items.sum(1)],
    "three shares": lambda items: items[:, :3] / items[:, :3].sum(1, keepdims=True),
    "twelve shares": lambda items: items / items.sum(1, keepdims=True),
}


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("kind", CONSTRAINED)
def test_linear_constraints_make_no_patterns(random, kind, scale):
    X = CONSTRAINED[kind](random.integers(1, 6, (300, 12)))
    advice = el.pca(X, "auto", scale=scale).recommendation
    assert advice.k <= 1
    assert "no noise" not in advice.reason
    assert found(X[:, ::-1], scale=scale) == advice.k


def test_a_total_hides_no_pattern(random):
    X = random.standard_normal((400, 3)).repeat(6, axis=1) + random.standard_normal((400, 18))
    assert found(np.c_[X, X.sum(1)], scale=True) == 3


def test_the_reason_says_how_close_the_call_was(random):
    def reason(correlation):
        cells = random.standard_normal((20_000, 11))
        X = correlation**0.5 * cells[:, :1] + (1 - correlation) ** 0.5 * cells[:, 1:]
        return el.pca(X, "auto", scale=True).recommendation.reason

    assert "comes close" in reason(0.052)
    assert "only narrowly" in reason(0.08)
    assert reason(0.5).endswith("own noise. Weaker ones may still be real.")


def test_scaling_is_not_advised_for_spectra(random):
    axis = np.linspace(0, 1, 200)
    bands = np.exp(-(((axis - np.linspace(0.1, 0.9, 8)[:, None]) / 0.04) ** 2))
    X = random.standard_normal((60, 8)) * [100, *[0.1] * 7] @ bands
    X += random.standard_normal(X.shape) * (0.001 + 5 * bands[0])
    assert "scaling" not in el.pca(X, "auto").recommendation.reason
    assert "scaling" in el.pca(random.permutation(X, axis=1), "auto").recommendation.reason


def test_a_dominant_pattern_in_three_parts_is_not_called_weak():
    parts = np.random.default_rng(0).standard_normal((40, 2)) * [1, 0.1]
    reason = el.pca(np.column_stack([parts, -parts.sum(axis=1)]), "auto").recommendation.reason
    assert "weak" not in reason
    assert "cannot tell a pattern" in reason
