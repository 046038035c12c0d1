"""`eigenlens pca` as a full analysis, and the options for workbooks and transposed files."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from command_runner import EXAMPLES
from numpy.testing import assert_allclose

import eigenlens
from eigenlens.apps.analysis import fitting


def test_one_command_takes_a_sheet_to_a_finished_analysis(command):
    shutil.copy(EXAMPLES / "simulated_lab.xlsx", "lab.xlsx")
    text = command.text(
        "pca lab.xlsx --scale --supplementary Yield --report lab.html --tables t.xlsx "
        "--figures f.svg --scores s.csv --save m.npz"
    )
    for part in ["(id): Sample", "(date): Date", "(group): Treatment", "(supplementary): Yield"]:
        assert part in text
    assert "Analysed: pH, Calcium" in text
    assert "Recommended number of components: 2" in text
    assert "Differences by Treatment" in Path("lab.html").read_text(encoding="utf-8")
    assert len(list(Path().glob("f-*.svg"))) == 6
    command.text("apply m.npz lab.xlsx -o again.csv")
    sheet = pl.read_excel("t.xlsx", sheet_name="scores")["PC1", "PC2"]
    for name in ("s.csv", "again.csv"):
        assert_allclose(pl.read_csv(name)["PC1", "PC2"], sheet, atol=1e-12)


def test_json_has_what_the_library_finds(command):
    result = command.json(
        "pca iris.csv --scale --rotate promax --group Species --supplementary Sepal.Width "
        "--weights Sepal.Length"
    )
    a = eigenlens.analyze(
        "iris.csv", scale=True, rotate="promax", supplementary="Sepal.Width", weights="Sepal.Length"
    )
    assert (result["group"], result["findings"], result["rules"]) == (
        "Species",
        a.findings,
        a.rules,
    )
    for name in ("rotated_loadings", "category_scores", "supplementary_correlations"):
        assert tuple(result[name]) == getattr(a, name).rows
        assert_allclose(list(result[name].values()), getattr(a, name))


def test_auto_gives_its_reason_and_the_other_rules(command):
    result = command.json("pca usarrests.csv --scale -k auto")
    advice = eigenlens.pca("usarrests.csv", "auto", scale=True).recommendation
    assert result["recommendation"] == {"k": advice.k, "reason": advice.reason}
    assert len(result["components"]) == max(advice.k, 1)
    text = command.text("pca usarrests.csv --scale -k auto")
    assert advice.reason in text
    assert "Kaiser 1" in text


def test_a_full_analysis_keeps_what_k_says_and_still_whitens_scores(command):
    assert len(command.json("pca iris.csv --group Species -k all")["components"]) == 4
    command.text("pca iris.csv --group Species -k 3 --whiten --scores s.npy")
    assert_allclose(np.cov(np.load("s.npy").T), np.eye(3), atol=1e-10)


@pytest.mark.parametrize("verb", ["pca {}", "svd {}", "apply m.npz {} -o s.npy"])
def test_every_verb_reads_a_chosen_sheet_with_samples_in_columns(command, verb):
    table = pl.read_csv("usarrests.csv")
    with xlsxwriter.Workbook("book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "See the next sheet")
        sheet = book.add_worksheet("Data")
        for row, column in enumerate(table.get_columns()):
            sheet.write_row(row, 0, [column.name, *column])
    command.text("pca usarrests.csv --save m.npz")
    clean = command.json(verb.format("usarrests.csv"))
    turned = command.json(verb.format("book.xlsx --sheet Data --transpose"))
    assert (turned["n_rows"], turned["columns"]) == (50, clean["columns"])
    assert_allclose(turned.get("components", 0), clean.get("components", 0), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--report r.pdf", ".html"),
        ("--report absent/r.html", "create the folder"),
        ("--report r.html --tables t.doc", ".xlsx"),
        ("--report r.html --figures f.gif", ".png"),
        ("--tables iris.csv", "also an input"),
        ("--tables t.csv --scores t-scores.csv", "two outputs"),
        ("--report r.html --rotate oblimin", "varimax"),
        ("--report r.html --group Kind", "no column 'Kind'"),
    ],
)
def test_what_cannot_work_is_refused_before_the_fit(command, monkeypatch, options, cause):
    monkeypatch.delattr(fitting, "study")
    assert cause in command.refusal(f"pca iris.csv {options}")


def test_rotated_scores_follow_the_others(command):
    command.text("pca iris.csv --scale -k 3 --rotate varimax --scores s.csv")
    a, written = (
        eigenlens.analyze("iris.csv", 3, scale=True, rotate="varimax"),
        pl.read_csv("s.csv"),
    )
    assert written.columns == ["Species", "PC1", "PC2", "PC3", "RC1", "RC2", "RC3"]
    assert_allclose(written[:, 1:], np.hstack([a.scores, a.rotated_scores]))


def test_matrices_and_intervals(command):
    table = pl.read_csv("usarrests.csv").drop("label")
    table.corr().write_csv("r.csv")
    result = command.json("pca r.csv --matrix covariance --n 50 -k 2 --bootstrap 100")
    assert_allclose(result["variances"], [2.4802416, 0.9897652], rtol=1e-7)
    assert (result["n_rows"], np.shape(result["loading_intervals"])) == (50, (2, 4, 2))
    assert "--scores does not" in command.refusal("pca r.csv --matrix covariance --scores s.csv")

    cells = table.to_numpy()
    np.save("d.npy", np.linalg.norm(cells[:, None] - cells, axis=2))
    assert "Principal coordinates" in command.text("pca d.npy --matrix distance --scores s.npy")
    assert_allclose(np.abs(np.load("s.npy")), np.abs(eigenlens.analyze(cells).scores), atol=1e-8)


def test_the_summary_shows_every_column_or_both_ends(command):
    for width, shown in ((40, "q20, "), (400, "q397, q398, q399 (400 in all)")):
        cells = np.random.default_rng(0).normal(size=(30, width))
        pl.DataFrame(cells, schema=[f"q{i}" for i in range(width)]).write_csv("t.csv")
        assert shown in command.text("pca t.csv").partition("\n\n")[0].replace("\n ", "")


@pytest.mark.parametrize(
    ("line", "scale"),
    [
        ("--scale iris.csv", True),
        ("iris.csv --scale", True),
        ("--scale pareto iris.csv", "pareto"),
        ("iris.csv --scale=Pareto --group Species", "pareto"),
    ],
)
def test_scale_stands_alone_or_takes_a_kind(command, line, scale):
    result = command.json(f"pca {line} -k 2")
    assert_allclose(result["variances"], eigenlens.analyze("iris.csv", scale=scale).model.variances)


@pytest.mark.parametrize("more", ["", "--rotate varimax"])
def test_a_saved_model_repeats_the_steps(command, more):
    steps = "--preprocess log1p,snv --scale pareto -k 2"
    text = command.text(f"pca usarrests.csv {steps} --scores s.csv --save m.npz {more}")
    assert "log1p, snv, centred, Pareto-scaled" in text
    command.text("apply m.npz usarrests.csv -o again.csv")
    a = eigenlens.analyze("usarrests.csv", 2, preprocess=["log1p", "snv"], scale="pareto")
    for name in ("s.csv", "again.csv"):
        assert_allclose(pl.read_csv(name)["PC1", "PC2"], a.scores, atol=1e-12)


def test_an_unknown_step_or_scale_is_refused(command):
    assert "--preprocess takes" in command.refusal("pca iris.csv --preprocess sqrt")
    assert "pareto or binomial" in command.refusal("pca iris.csv --scale=range")


@pytest.mark.parametrize("more", ["-k 3", "-k 0.5 --scale", "--whiten -k 3", "--robust -k 2", ""])
def test_the_scores_of_a_wide_table_are_those_of_its_model(command, more):
    cells = np.random.default_rng(0).normal(size=(20, 300)) + 5
    pl.DataFrame(cells).insert_column(0, pl.Series("id", list("abcdefghijklmnopqrst"))).write_csv(
        "wide.csv"
    )
    command.text(f"pca wide.csv {more} --scores s.csv --save m.npz")
    scores = pl.read_csv("s.csv")
    assert scores["id"][-1] == "t"
    assert_allclose(scores.drop("id"), eigenlens.load("m.npz").transform(cells), atol=1e-9)
