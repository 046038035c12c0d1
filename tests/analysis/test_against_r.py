"""`analyze` against FactoMineR and R's own rotations."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import eigenlens as el


def reference(name):
    folder = os.environ.get("EIGENLENS_REFERENCE_DIR")
    if not folder:
        pytest.skip("set EIGENLENS_REFERENCE_DIR to the folder of R's results")
    return Path(folder, f"{name}.csv"), json.loads(Path(folder, f"{name}.json").read_text())


def close(ours, theirs, atol=1e-10):
    assert_allclose(ours, theirs, rtol=0, atol=atol)


@pytest.mark.parametrize("case", ["factominer", "factominer_weighted"])
def test_decathlon_matches_factominer(case):
    path, answers = reference("decathlon")
    r = answers[case]
    w = np.array(r["row_weights"], float) if "weighted" in case else np.ones(41)
    extra = ["Rank", "Points", "Competition"]
    a = el.analyze(path, 5, scale=True, supplementary=extra, weights=w if w.std() else None)
    signs = np.sign(np.sum(a.correlations * np.array(r["var"]["coord"]), axis=0))
    # FactoMineR divides by the sum of the weights, and so its standardised cells are larger.
    stretch = signs / np.sqrt(1 - (w @ w) / w.sum() ** 2)

    close(
        a.eigenvalues.T, [r["eig"][key] for key in ("eigenvalue", "percent", "cumulative_percent")]
    )
    close(a.model.mean, r["center"])
    close(a.correlations * signs, r["var"]["coord"])
    close(a.cos2, r["var"]["cos2"])
    close(a.contributions, r["var"]["contrib"])
    assert list(a.scores.rows) == r["ind"]["names"]
    close(a.scores * stretch, r["ind"]["coord"])
    close(a.row_cos2, r["ind"]["cos2"])
    close(a.row_contributions, r["ind"]["contrib"])
    close(a.supplementary_correlations * signs, r["quanti_sup"]["coord"])
    close(a.category_scores * stretch, r["quali_sup"]["coord"])
    close(a.category_cos2, r["quali_sup"]["cos2"])
    close(a.category_eta2, r["quali_sup"]["eta2"])
    # Its v-test takes weights for counts of rows; here they are relative.
    close(a.category_v_tests * signs * np.sqrt((w.sum() - 1) / 40), r["quali_sup"]["v.test"])


@pytest.mark.parametrize(("method", "case"), [("varimax", "varimax"), ("promax", "promax_tight")])
def test_usarrests_rotations_match_r(method, case):
    path, answers = reference("usarrests")
    a, r = el.analyze(path, 2, scale=True, rotate=method), answers[case]
    signs = np.sign(np.sum(a.rotated_loadings * np.array(r["loadings"]), axis=0))
    close(a.rotated_loadings * signs, r["loadings"], 1e-7)
    expected = r.get("factor_correlation", np.eye(2))
    close(a.rotated_correlations * np.outer(signs, signs), expected, 1e-7)
    close(np.cov(a.rotated_scores.T), a.rotated_correlations)
    close(np.abs(a.scores), np.abs(answers["prcomp_scaled"]["scores"])[:, :2])


def classic(name):
    return reference("iris")[0].parent / "classic" / f"{name}.csv"


def test_bfi_matches_psych():
    items = pd.read_csv(classic("bfi"), index_col=0).iloc[:, :25].dropna()
    a = el.analyze(items, 5, scale=True, rotate="varimax")
    close([a.kmo, *a.communalities["communality"][:2]], [0.8486452, 0.4667863, 0.5818399], 1e-7)
    close(a.bartlett[:2], [18146.07, 300], 0.01)
    # R's varimax stops sooner.
    close(a.rotated_variances["percent"], [12.73872, 12.41082, 10.47665, 9.50134, 8.590034], 0.02)
    assert "".join(name[0] for name in a.sorted_loadings.index[::5]) == "NECAO"


def test_matrices_match_eigen_and_cmdscale():
    a = el.analyze(classic("harman74"), 4, matrix="covariance", n=145)
    close(a.model.variances, [8.135444, 2.096041, 1.692605, 1.501834], 1e-6)
    a = el.analyze(classic("eurodist"), matrix="distance")
    assert_allclose(a.eigenvalues["eigenvalue"][[0, 1, -1]], [19538377, 11856555, -2251844], 1e-6)
    close(np.abs(a.scores[0]), [2290.27468, 1798.80293], 1e-5)


def test_the_known_groups_of_wines_and_crabs_are_found():
    said = " ".join(el.analyze(classic("wine"), scale=True).findings)
    assert "Soil make up 80.9% of the variance along PC2" in said
    said = " ".join(el.analyze(classic("crabs"), scale=True, exclude="index").findings)
    assert re.search(r"by sex [^(]* along PC2", said)
    assert re.search(r"by sp [^(]* along PC3", said)


def test_varespec_matches_vegan():
    a = el.analyze(classic("varespec"), 3, preprocess="hellinger")
    close(a.model.variances, [0.1458563, 0.07907581, 0.0286633], 1e-7)
