"""A gap, an infinity or a bad weight is named as the file's owner would look for it."""

from pathlib import Path

import numpy as np
import pytest

import eigenlens as el
from eigenlens.files import shard
from eigenlens.files.text import reader

PLACE = "bad.csv, data row 44 ('Utah'), column 'Assault': the value is"


def spoil(cell):
    text = Path("usarrests.csv").read_text().replace('"', "")
    Path("bad.csv").write_text(text.replace("Utah,3.2,120", f"Utah,3.2,{cell}"))


@pytest.mark.parametrize("verb", ["pca", "pca --report out.html", "svd"])
@pytest.mark.parametrize(("cell", "problem"), [("NA", "missing"), ("inf", "infinite")])
def test_the_cell_is_named_by_its_id(command, verb, cell, problem):
    spoil(cell)
    message = command.refusal(f"{verb} bad.csv")
    assert f"{PLACE} {problem}" in message
    assert "--exclude" in message


def test_analyze_names_it_alike(command):
    spoil("")
    with pytest.raises(el.InputError, match=r"data row 44 \('Utah'\)"):
        el.analyze("bad.csv")


@pytest.mark.parametrize(("cell", "said"), [("", PLACE), ("<5", "line 45, column 'Assault'")])
def test_apply_counts_across_batches_and_offers_no_exclude(command, monkeypatch, cell, said):
    command.text("pca usarrests.csv --save model.npz")
    monkeypatch.setattr(reader, "_SMALL_BYTES", 8)
    monkeypatch.setattr(shard, "BATCH_BYTES", 200)
    spoil(cell)
    message = command.refusal("apply model.npz bad.csv -o out.csv")
    assert said in message
    assert "--exclude" not in message


def test_arrays_and_transposed_tables(command):
    np.save("a.npy", [[1, 2], [3, 5], [4, np.nan]])
    assert "data row 3, column 2:" in command.refusal("pca a.npy")
    Path("t.csv").write_text("gene,a,b,c\ntp53,1.5,2,0\nmyc,7,,8\n")
    assert "sample 2 ('b'), variable 'myc'" in command.refusal("pca t.csv --transpose")


@pytest.mark.parametrize("cell", ["", "-1"])
def test_a_bad_weight(command, cell):
    spoil(cell)
    assert "data row 44, column 'Assault'" in command.refusal("pca bad.csv --weights Assault")
