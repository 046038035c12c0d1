"""`eigenlens pca` and `eigenlens svd`."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from command_runner import EXAMPLES
from numpy.testing import assert_allclose

import eigenlens
from eigenlens.io import batches

IRIS_TABLE = pl.read_csv(EXAMPLES / "iris.csv")
IRIS = IRIS_TABLE.drop("Species").to_numpy()
IRIS_SQUARES = np.array([630.008014, 36.1579414, 11.6532155, 3.55142885])


def test_json_has_the_known_values(command):
    result = command.json("pca iris.csv")
    assert (result["n_rows"], result["set_aside"]) == (150, {"Species": "group"})
    assert result["columns"] == IRIS_TABLE.columns[:4]
    assert_allclose(result["variances"], IRIS_SQUARES / 149, rtol=1e-8)
    assert_allclose(result["variance_ratios"], IRIS_SQUARES / IRIS_SQUARES.sum(), rtol=1e-8)
    assert_allclose(result["components"][0], [0.361387, -0.084523, 0.856671, 0.358289], atol=1e-6)
    assert result["accuracy"]["error"] < 1e-10


@pytest.mark.parametrize(("k", "count"), [("1", 1), ("0.95", 2), ("99%", 3)])
def test_k_is_a_count_or_a_share(command, k, count):
    assert len(command.json(f"pca iris.csv -k {k}")["components"]) == count


def test_the_summary_tells_what_was_done(command):
    text = command.text("pca iris.csv")
    assert "150 rows x 4 columns, centred, not scaled" in text
    assert "Set aside (group): Species" in text
    assert re.search(r"PC1 +4\.22824 +92\.5% +92\.5% +█{22}", text)
    assert "PC1  +0.86 Petal.Length" in text
    assert re.search(r"Solver: .+ pass.* error", text)
    assert "--scale" not in text


def test_a_swamping_column_is_named_until_scaled(command):
    assert re.search(r"Assault alone holds 95\.6%.*--scale", command.text("pca usarrests.csv"))
    scaled = command.text("pca usarrests.csv --scale")
    assert "--scale" not in scaled
    assert re.search(r"scaled to unit variance(.|\n)*PC1 +2\.48024 +62\.0%", scaled)


def test_the_summary_stays_short_on_a_wide_table(command):
    values = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 600)))
    values.with_columns(**{f"note{i}": pl.lit("x") for i in range(50)}).write_csv("wide.csv")
    lines = command.text("pca wide.csv").splitlines()
    assert len(lines) < 30
    assert max(map(len, lines)) <= 100
    assert any(line.startswith("PC59 ") and "100.0%" in line for line in lines)


def test_a_guess_about_numbers_says_how_to_overrule_it(command):
    IRIS_TABLE.with_row_index("dose").write_csv("doses.csv")
    assert "(running number): dose (to analyse it, list it in" in command.text("pca doses.csv")
    assert "Set aside (group): Species\n" in command.text("pca iris.csv")


def test_names_cannot_drive_the_terminal(command):
    Path("odd.csv").write_text("[bold]x[/],\x1b[2Jy,[/no]\n1,5,a\n4,3,b\n2,9,c\n")
    text = command.text("pca odd.csv")
    assert "\x1b" not in text
    assert all(name in text for name in ("[bold]x[/]", "\\x1b[2Jy", "[/no]"))


def test_notes_go_to_standard_error(command):
    Path("titled.csv").write_text("Irises\n\n" + Path("iris.csv").read_text())
    clean, titled = command.json("pca iris.csv"), command.json("pca titled.csv")
    assert titled == clean
    assert "'Irises'" in command.notices


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.parquet", "shards"])
def test_every_format_gives_the_same_variances_and_scores(command, monkeypatch, name):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1000)
    np.save("x.npy", IRIS)
    scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(IRIS))
    IRIS_TABLE.write_parquet("x.parquet")
    Path("shards").mkdir()
    for index, piece in enumerate(IRIS_TABLE.iter_slices(60)):
        piece.write_csv(f"shards/{index}.csv")
    result = command.json(f"pca {name} -k 2 --scores scores.npy")
    assert_allclose(result["variances"], IRIS_SQUARES[:2] / 149, rtol=1e-8)
    expected = (IRIS - IRIS.mean(axis=0)) @ np.transpose(result["components"])
    assert_allclose(np.load("scores.npy"), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("flag", "names"),
    [("--whiten", ["PC1", "PC2", "PC3", "PC4"]), ("--zca", IRIS_TABLE.columns[:4])],
)
def test_whitened_scores_have_unit_covariance(command, flag, names):
    command.text(f"pca iris.csv {flag} --scores scores.csv")
    scores = pl.read_csv("scores.csv")
    assert scores.columns == ["Species", *names]
    assert_allclose(np.cov(scores.drop("Species").to_numpy().T), np.eye(4), atol=1e-10)


def test_weights_come_from_a_column_that_is_not_analysed(command):
    result = command.json("pca iris.csv --weights Petal.Width")
    covariance = np.cov(IRIS[:, :3].T, aweights=IRIS[:, 3])
    assert_allclose(result["variances"], np.linalg.eigvalsh(covariance)[::-1], rtol=1e-10)
    assert result["set_aside"]["Petal.Width"] == "weights"


def test_columns_are_listed_with_commas_or_one_by_one(command):
    Path("t.csv").write_text('a,b,"c, mm",d\n1,5,2,7\n4,3,8,1\n2,9,1,1\n')
    chosen = command.json(["pca", "t.csv", "--columns", "d, a", "--columns", "c, mm"])
    assert chosen["columns"] == ["d", "a", "c, mm"]
    assert command.json("pca t.csv --exclude a,d --id b")["columns"] == ["c, mm"]


def test_json_stays_strict_for_huge_and_complex_values(command):
    np.save("huge.npy", IRIS * 1e200)
    huge = command.json("pca huge.npy")
    assert huge["variances"] == [None] * 4
    assert_allclose(huge["singular_values"], np.sqrt(IRIS_SQUARES) * 1e200, rtol=1e-8)
    assert "92.5%" in command.text("pca huge.npy")

    values = IRIS + 1j * IRIS[::-1]
    np.save("complex.npy", values)
    parts = command.json("pca complex.npy")["components"]
    assert_allclose(parts["real"] + 1j * np.array(parts["imag"]), eigenlens.pca(values).components)
    assert "by magnitude" in command.text("pca complex.npy")


def test_svd_reports_energy_and_writes_u_times_s(command):
    result = command.json("svd iris.csv -k 2 --scores scores.csv")
    values = np.linalg.svd(IRIS, compute_uv=False)
    assert_allclose(result["singular_values"], values[:2])
    assert_allclose(result["energy"], values[:2] ** 2 / np.sum(IRIS**2))
    scores = pl.read_csv("scores.csv")
    assert scores["Species"].equals(IRIS_TABLE["Species"])
    assert_allclose(scores["SV1", "SV2"], IRIS @ np.transpose(result["components"]), atol=1e-10)
    text = command.text("svd iris.csv")
    assert "energy" in text
    assert "variance" not in text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pca absent.csv", "absent.csv"),
        ("pca iris.csv -k two", "-k must be a count"),
        ("pca iris.csv -k 9", "9"),
        ("pca iris.csv --scael", "--scale"),
        ("pca", "FILE"),
        ("pca iris.csv --weights Species", "'setosa' is not a number"),
        ("pca iris.csv --decimal x", "--decimal must be"),
        ("pca iris.csv --scores out.doc", ".parquet"),
        ("pca iris.csv --scores out.csv --save absent/model.npz", "create the folder"),
        ("pca iris.csv --scores ./iris.csv", "also an input"),
        ("pca iris.csv --save iris.csv", "also an input"),
        ("pca iris.csv --scores out.csv --save out.csv", "two outputs"),
        ("svd infinite.csv --scores out.csv", "'b'"),
        ("pca infinite.csv", "'b'"),
    ],
)
def test_bad_input_gets_one_line(command, line, cause):
    Path("infinite.csv").write_text("a,b\n1,2\n3,inf\n4,1\n")
    assert cause in command.refusal(line)
