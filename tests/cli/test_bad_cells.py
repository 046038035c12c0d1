"""A gap, an infinity or a bad weight is named as the file's owner would look for it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import eigenlens as el
from eigenlens.io import batches
from eigenlens.io.text import reader

PLACE = "bad.csv, data row 44 ('Utah'), column 'Assault': the value is"


def spoil(cell):
    text = Path("usarrests.csv").read_text().replace('"', "")
    Path("bad.csv").write_text(text.replace("Utah,3.2,120", f"Utah,3.2,{cell}"))


@pytest.mark.parametrize(
    ("verb", "cell", "problem"),
    [
        ("svd", "NA", "missing"),
        *((verb, "inf", "infinite") for verb in ("pca", "pca --report out.html", "svd")),
    ],
)
def test_the_cell_is_named_by_its_id(command, verb, cell, problem):
    spoil(cell)
    message = command.refusal(f"{verb} bad.csv")
    assert f"{PLACE} {problem}" in message
    assert "--exclude" in message


def test_analyze_names_it_alike(command):
    spoil("inf")
    with pytest.raises(el.InputError, match=r"data row 44 \('Utah'\)"):
        el.analyze("bad.csv")


@pytest.mark.parametrize(("cell", "said"), [("inf", PLACE), ("<5", "line 45, column 'Assault'")])
def test_apply_counts_across_batches_and_offers_no_exclude(command, monkeypatch, cell, said):
    command.text("pca usarrests.csv --save model.npz")
    monkeypatch.setattr(reader, "_SMALL_BYTES", 8)
    monkeypatch.setattr(batches, "BATCH_BYTES", 200)
    spoil(cell)
    message = command.refusal("apply model.npz bad.csv -o out.csv")
    assert said in message
    assert "--exclude" not in message


def test_arrays_and_transposed_tables(command):
    np.save("a.npy", [[1, 2], [3, 5], [4, np.inf]])
    assert "data row 3, column 2:" in command.refusal("pca a.npy")
    Path("t.csv").write_text("gene,a,b,c\ntp53,1.5,2,0\nmyc,7,inf,8\n")
    assert "sample 2 ('b'), variable 'myc'" in command.refusal("pca t.csv --transpose")


def test_gaps_are_filled_counted_and_told_apart(command):
    spoil("")
    said = command.text("pca bad.csv -k 2 --save m.npz --filled first.csv")
    assert "1 missing value (0.5%) was imputed" in said
    assert command.json("pca bad.csv")["gaps"]["by_column"] == [0, 1, 0, 0]
    assert command.json("apply m.npz bad.csv --fill -o second.csv")["n_missing"] == 1
    filled, given = pl.read_csv("first.csv"), pl.read_csv("bad.csv")
    assert filled.equals(pl.read_csv("second.csv"))
    assert filled["filled"].to_list() == [None] * 43 + ["Assault"] + [None] * 6
    assert 60 < filled[43, "Assault"] < 200
    assert filled.drop_nulls().height == 1
    assert (
        filled.filter(pl.col("filled").is_null()).drop("filled").rows() == given.drop_nulls().rows()
    )


def test_apply_refuses_compressed_factors(command):
    command.text("svd usarrests.csv -k 2 --save f.npz")
    assert "--reconstruct" in command.refusal("apply f.npz usarrests.csv -o out.csv")


@pytest.mark.parametrize("cell", ["", "-1"])
def test_a_bad_weight(command, cell):
    spoil(cell)
    assert "data row 44, column 'Assault'" in command.refusal("pca bad.csv --weights Assault")
