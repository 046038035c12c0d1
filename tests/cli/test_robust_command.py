"""Outliers in the command, the analysis and the report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_runner import EXAMPLES
from matplotlib.text import Text

import eigenlens as el

HBK = pd.read_csv(EXAMPLES / "hbk.csv")
NAMED = HBK.set_axis(pd.Index([f"s{row + 1}" for row in range(75)], name="sample"))


@pytest.mark.parametrize("more", ["", "--tables t.csv"])
def test_flagged_rows_are_named_and_new_rows_meet_the_same_limits(command, more):
    NAMED.to_csv("in.csv")
    fitted = command.json(f"pca in.csv --robust -k 2 --save m.npz --outliers o.csv {more}")
    flagged = fitted["outliers"]["flagged"]
    assert fitted["n_trusted"] == 61
    assert {(each["row"], each["id"]) for each in flagged} == {(n, f"s{n}") for n in range(1, 15)}
    np.testing.assert_allclose(fitted["variances"], np.linalg.eigvalsh(HBK[14:].cov())[:0:-1])
    written = pd.read_csv("o.csv", index_col=0)
    assert written.index[written["flagged"] == 1].tolist() == NAMED.index[:14].tolist()

    NAMED.iloc[[40, 13], ::-1].to_csv("new.csv")
    applied = command.json("apply m.npz new.csv -o s.csv")["outliers"]
    assert applied["score_limit"] == fitted["outliers"]["score_limit"]
    assert applied["flagged"] == [pytest.approx(flagged[0] | {"row": 2})]
    assert "outliers: s14." in command.text("apply m.npz new.csv -o s.csv")


def test_the_summary_and_refusals(command):
    HBK.to_csv("in.csv", index=False)
    text = command.text("pca in.csv --robust -k 2")
    assert "used 61 rows and left out 14" in text
    assert "first: rows 14, 13, 12, 11," in text
    assert len(command.json("pca in.csv --robust --alpha 0.5")["outliers"]["flagged"]) > 30
    assert "--robust" in command.refusal("pca in.csv --outliers o.csv")
    assert "alpha" in command.refusal("pca in.csv --robust --alpha 5")
    assert "also an input" in command.refusal("pca in.csv --robust --outliers in.csv")


def test_a_robust_analysis_describes_the_trusted_rows_and_scores_all(tmp_path):
    analysis, clean = el.analyze(NAMED, 2, robust=True), el.analyze(NAMED[14:], 2)
    for name in ("covariance", "correlations", "eigenvalues", "reconstruction_error"):
        np.testing.assert_allclose(getattr(analysis, name), getattr(clean, name), atol=1e-10)
    assert len(analysis.scores) == 75
    assert analysis.outliers.query("flagged == 1 and trusted == 0").index.equals(NAMED.index[:14])
    assert "weights" not in analysis.methods
    assert "s14" in [text.get_text() for text in analysis.plot("outliers").findobj(Text)]
    page = Path(analysis.report(tmp_path / "r.html")).read_text()
    assert "Robust fit: 14 rows flagged" in page
    assert "steered" not in page


def test_an_ordinary_analysis_says_when_a_few_rows_steer_it():
    analysis = el.analyze(NAMED, 2)
    assert "PC1 is steered by 14 far rows (s14, " in " ".join(analysis.findings)
    assert analysis.outliers.query("flagged == 1").index.tolist() == ["s12", "s14"]
    for name in ("iris.csv", "usarrests.csv"):
        assert "steered" not in " ".join(el.analyze(EXAMPLES / name).findings)
