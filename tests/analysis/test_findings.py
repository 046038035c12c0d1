"""What an analysis says, on data whose truth is planted."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import eigenlens as el
from eigenlens.statistics.associations import associate
from eigenlens.statistics.sphericity import tied_with_next
from eigenlens.statistics.supplementary import Categories


@pytest.fixture
def random():
    return np.random.default_rng(0)


def said(*arguments, **options):
    return "\n".join(el.analyze(*arguments, **options).findings)


def trial(random, rows=96):
    """Size dominates. Batch parts the rows on a weak component, Treatment less so, Sex not."""
    table = pd.DataFrame(
        {
            "Sex": random.choice(["F", "M"], rows),
            "Treatment": random.choice(["control", "low", "high"], rows),
            "Batch": random.choice(["a", "b", "c", "d"], rows),
        }
    )
    axes = np.linalg.qr(random.normal(size=(8, 8))).Q
    scores = random.normal(size=(rows, 8)) * [20, 4, *[0.3] * 6]
    scores[:, 1] += 8 * (table.Treatment == "high")
    scores[:, 2] += 3 * (table.Batch == "c")
    return table.join(pd.DataFrame(scores @ axes, columns=list("pqrstuvw")))


@pytest.mark.parametrize("group", [None, "Sex"])
def test_every_group_column_meets_every_component_the_strongest_first(random, group):
    a = el.analyze(trial(random), 2, group=group)
    batch, treatment, sex = (line for line in a.findings if line.startswith("Differences by"))
    assert re.search(r"Batch .* along PC3 .* PC3 holds .* not kept", batch)
    assert re.search(r"Treatment .* along PC2", treatment)
    assert re.search(r"Sex are no more than chance .* PC1 to PC8", sex)
    assert a.association_tests.shape == (3 * 8, 3)
    assert "Holm" in a.methods


def test_excluded_and_refused_groups_are_not_tested(random):
    table = trial(random)
    assert "Batch" not in said(table, exclude="Batch")
    assert "Differences" not in said(table, group=False)


def test_p_values_are_those_of_anova_and_pearson_with_holms_adjustment(random):
    X, labels = random.normal(size=(18, 2)) * [3, 1], np.repeat(list("abc"), 6)
    y = X[:, 0] + 4 * random.normal(size=18)
    X[:6, 1] += 1.5
    a = el.analyze(X, group=labels, supplementary={"y": y})
    plain = {
        "group": scipy.stats.f_oneway(*np.split(np.asarray(a.scores), 3)).pvalue,
        "y": [scipy.stats.pearsonr(y, a.scores[:, i]).pvalue for i in range(2)],
    }
    raw = np.concatenate([plain[name] for name in a.association_tests.rows[::2]])
    expected = np.minimum(np.maximum.accumulate(np.sort(raw) * [4, 3, 2, 1]), 1)
    assert_allclose(a.association_tests["adjusted p"][np.argsort(raw)], expected)


@pytest.mark.parametrize("tails", [30, 1.5])
def test_random_labels_are_seldom_a_finding_even_beside_far_rows(random, tails):
    def is_found():
        kinds = [random.choice(list("abc"), 60, p=[0.6, 0.35, 0.05]) for _ in range(3)]
        columns = [Categories.of("g", list(kind)) for kind in kinds]
        found = associate(columns, {}, random.standard_t(tails, (60, 8)), np.ones(60))
        return len(found[0].significant) > 0

    assert sum(is_found() for _ in range(300)) <= 0.08 * 300


def test_two_triplicates_far_apart_are_a_finding(random):
    X = random.normal(size=(6, 40)) + np.repeat([[0], [3]], 3, axis=0)
    assert "Differences by group make up 9" in said(X, group=list("aaabbb"))


@pytest.mark.parametrize("tails", [1000, 5])
def test_equal_variances_are_called_tied_in_nearly_all_samples(random, tails):
    rows = random.normal(size=(400, 200, 2)) / random.gamma(tails / 2, size=(400, 200, 1)) ** 0.5
    left, values, _ = np.linalg.svd(rows - rows.mean(axis=1, keepdims=True), full_matrices=False)
    tied = [tied_with_next(s, 200, scores)[0] for s, scores in zip(values, left, strict=True)]
    assert 0.95 <= np.mean(tied) < 1


def test_tied_components_are_named_and_others_are_not(random):
    X = random.normal(size=(400, 5)) * [9, 4, 4, 1, 0.3]
    assert re.search("^PC2 and PC3 cannot be told apart with confidence:", said(X, 4), re.M)
    assert "told apart" not in said(X, 1)
    assert "told apart" not in said(X, 3, rotate="varimax")


def test_the_count_comes_with_how_far_the_rules_differ(random):
    clear = random.normal(size=(500, 3)).repeat(5, axis=1) + random.normal(size=(500, 15))
    assert "well supported, as the other rules agree" in said(clear, scale=True)
    a = el.analyze(random.normal(size=(200, 12)), scale=True)
    assert f"uncertain, as the rules give from 0 to {a.rules['Kaiser']} (" in a.findings[0]


def test_a_sharp_peak_brings_no_advice_to_scale(random):
    axis = np.arange(1100, 1300, 2)
    peak = np.exp(-(((axis - 1200) / 3) ** 2))
    X = np.outer(random.normal(size=40), peak) + 0.005 * random.normal(size=(40, 100))
    assert "scal" not in said(pd.DataFrame(X, columns=axis))
    assert "scale them with scale=True" in said(random.permutation(X, axis=1))


def test_all_rotated_components_are_described(random):
    X = random.normal(size=(300, 6)).repeat(3, axis=1) + random.normal(size=(300, 18))
    assert re.findall(r"After varimax, RC(\d)", said(X, 6, rotate="varimax")) == list("123456")


def test_the_findings_and_methods_name_the_columns_and_no_rounding_error(random):
    a = el.analyze(trial(random))
    assert "(p, q, r, s, t, u, v and w)" in a.findings[0]
    assert "(p, q, r, s, t, u, v and w)" in a.methods
    assert not re.search(r"error|solver|\de-\d", a.methods)


def test_rows_left_out_together_are_a_group_with_its_columns_and_label(random):
    X = random.normal(size=(300, 2)) @ random.normal(size=(2, 6)) + random.normal(size=(300, 6))
    table = pd.DataFrame(X, columns=list("pqrstu")).assign(Site=["east"] * 45 + ["west"] * 255)
    table.loc[:44, "r"] += 25
    table.iloc[-1, :6] = np.nan
    a = el.analyze(table, 2, robust=True, weights=np.r_[np.ones(290), np.zeros(5), np.ones(5)])
    text = "\n".join(a.findings)
    assert re.search(r"form a group, set apart by r \(median 2.* and Site \(east in 100", text)
    used = int(a.outliers.trusted.sum())
    assert f"used {used} rows and left out {294 - used}." in text
    assert f"left out {294 - used}, and all estimates come from the other {used}." in a.methods
    stayed = len(a.outliers.query("flagged == 1 and trusted == 1"))
    assert f"Of the flagged rows, {stayed} stayed in the fit" in text


def test_scattered_outliers_are_no_group(random):
    X = random.normal(size=(300, 12))
    X[range(12), range(12)] = 30
    assert "form a group" not in said(X, 2, robust=True)


def test_a_weak_component_that_parts_groups_casts_doubt_on_the_count(random):
    kind = np.arange(200) % 2
    X = random.normal(size=(200, 1)) * 5 + random.normal(size=(200, 6))
    X[:, :2] += np.outer(kind, [1, -1]) * 0.8
    text = said(X, scale=True, group=kind)
    assert "More than the recommended 1 component may matter, given how PC2 goes" in text
    assert "may matter" not in said(X, scale=True, group=X[:, 0] > 0)


def test_one_giant_in_a_long_tail_is_said_to_steer(random):
    X = np.exp(3.5 * random.normal(size=(80, 1)).clip(max=2) + random.normal(size=(80, 3)) / 9)
    X[0] *= 10 * X.max() / X[0, 0]
    assert "PC1 is steered by 1 far row (row 1)" in said(X, scale=True)


def test_items_in_blocks_by_topic_are_no_spectrum(random):
    X = np.repeat(random.normal(size=(200, 3)) * [3, 2, 1], 12, 1) + random.normal(size=(200, 36))
    names = [f"{topic}{item}" for topic in ("mood", "sleep", "pain") for item in range(12)]
    assert "region" not in said(pd.DataFrame(X, columns=names))
    assert "region" not in said(pd.DataFrame(X, columns=[f"Q{item + 1}" for item in range(36)]))
    assert "region" in said(X)
