"""`eigenlens apply`."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_runner import EXAMPLES
from numpy.testing import assert_allclose

from eigenlens.io import batches

ARRESTS = pl.read_csv(EXAMPLES / "usarrests.csv")
VALUES = ARRESTS.drop("label").to_numpy()


@pytest.mark.parametrize("kind", ["csv", "parquet", "npy"])
@pytest.mark.parametrize("flags", ["", "--scale --whiten", "--zca"])
def test_scores_round_trip(command, kind, flags):
    command.text(f"pca usarrests.csv {flags} --save model.npz --scores scores.{kind}")
    command.text(f"apply model.npz scores.{kind} -o back.csv --inverse")
    back = pl.read_csv("back.csv")
    assert back.columns == ARRESTS.columns[kind == "npy" :]
    assert_allclose(back[:, -4:], VALUES, rtol=1e-10)


def test_columns_match_by_name_and_the_id_is_kept(command):
    command.text("pca usarrests.csv -k 2 --scale --save model.npz --scores fitted.csv")
    ARRESTS[:, ::-1].with_columns(area=1.5).write_parquet("new.parquet")
    result = command.json("apply model.npz new.parquet -o new.csv")
    assert (result["n_rows"], result["id_column"]) == (50, "label")
    new, fitted = pl.read_csv("new.csv"), pl.read_csv("fitted.csv")
    assert new.columns == ["label", "PC1", "PC2"]
    assert new["label"].equals(ARRESTS["label"])
    assert_allclose(new.drop("label"), fitted.drop("label"), atol=1e-12)


def test_an_id_of_plain_numbers_survives_both_ways(command):
    tags = [7 * i * i for i in range(50)]
    ARRESTS.drop("label").with_columns(tag=pl.Series(tags)).write_csv("tagged.csv")
    command.text("pca tagged.csv --id tag --save model.npz")
    command.text("apply model.npz tagged.csv -o scores.csv")
    command.text("apply model.npz scores.csv -o back.csv --inverse")
    assert pl.read_csv("back.csv")["tag"].to_list() == tags


@pytest.mark.parametrize("fitted", ["usarrests.csv", "bare.csv", "x.npy"])
@pytest.mark.parametrize("new", ["bare.csv", "x.npy"])
def test_columns_without_names_match_by_position(command, fitted, new):
    np.save("x.npy", VALUES)
    ARRESTS.write_csv("bare.csv", include_header=False)
    command.text(f"pca {fitted} --save model.npz --scores fitted.npy")
    command.text(f"apply model.npz {new} -o new.npy")
    assert_allclose(np.load("new.npy"), np.load("fitted.npy"), atol=1e-10)


def test_one_row_can_be_scored(command):
    command.text("pca usarrests.csv --save model.npz --scores fitted.npy")
    ARRESTS[:1].write_csv("one.csv")
    command.text("apply model.npz one.csv -o new.npy")
    assert_allclose(np.load("new.npy"), np.load("fitted.npy")[:1])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("model.npz iris.csv -o out.csv", "lacks 'Murder'"),
        ("model.npz scores.csv -o out.csv", "add --inverse"),
        ("model.npz usarrests.csv -o out.csv --inverse", "leave out --inverse"),
        ("model.npz narrow.npy -o out.csv", "narrow.npy has 3 columns and the model has 4"),
        ("model.npz late.parquet -o out.csv", "data row 48 ('West Virginia'), column 'Rape'"),
        ("model.npz usarrests.csv -o usarrests.csv", "also an input"),
        ("iris.csv usarrests.csv -o out.csv", "iris.csv"),
        ("absent.npz usarrests.csv -o out.csv", "absent.npz"),
    ],
)
def test_bad_input_gets_one_line(command, monkeypatch, line, cause):
    command.text("pca usarrests.csv --save model.npz --scores scores.csv")
    np.save("narrow.npy", VALUES[:, :3])
    late = ARRESTS.clone()
    late[47, "Rape"] = np.inf
    late.write_parquet("late.parquet")
    monkeypatch.setattr(batches, "BATCH_BYTES", 500)
    assert cause in command.refusal(f"apply {line}")
    assert not Path("out.csv").exists()


def test_names_may_differ_in_capitals_and_spaces_but_not_in_letters(command):
    command.text("pca usarrests.csv --save model.npz --scores scores.csv")
    ARRESTS.rename({"UrbanPop": "urban pop"}).write_csv("typed.csv")
    command.text("apply model.npz typed.csv -o out.csv")
    assert "took 'urban pop' for the model's 'UrbanPop'" in command.notices
    assert_allclose(pl.read_csv("out.csv")[:, 1:], pl.read_csv("scores.csv")[:, 1:], atol=1e-10)

    ARRESTS.rename({"UrbanPop": "UrbnPop"}).write_csv("typo.csv")
    assert "is 'UrbnPop' its 'UrbanPop'?" in command.refusal("apply model.npz typo.csv -o out.csv")
    ARRESTS.rename({"Rape": "RAPE"}).with_columns(rape=1.5).write_csv("both.csv")
    assert "lacks 'Rape'" in command.refusal("apply model.npz both.csv -o out.csv")
