"""Means and totals that people add to a table are skipped, or else pointed out."""

from pathlib import Path

import numpy as np
import pytest

import eigenlens as el
from eigenlens.io.text import reader

CLEAN = (Path(__file__).parents[2] / "examples" / "usarrests.csv").read_text()
X = np.array([row.split(",")[1:] for row in CLEAN.splitlines()[1:]], float)
SD, OTHER = X.std(0, ddof=1), [1, 2, 3, 4]


@pytest.fixture(params=[2**18, 8], ids=["small", "long"])
def with_rows(request, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_SMALL_BYTES", request.param)
    monkeypatch.setattr(reader, "_TAIL_LINES", 10)

    def save(rows):
        lines = (f"{name},{','.join(map(str, np.round(row, 2)))}\n" for name, row in rows.items())
        (tmp_path / "table.csv").write_text(CLEAN + "".join(lines))
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ({"Mean": X.mean(0), "SD": SD, "SEM": SD / 50**0.5, "CV (%)": OTHER, "n": [50] * 4}, 0),
        ({"Min.": X.min(0), "Max.": X.max(0)}, 0),
        ({"Median": np.median(X, 0), "Std. Dev.": SD}, 0),
        ({"平均值": X.mean(0), "标准差": SD}, 0),
        ({"Total": [*X.sum(0)[:2], *X.mean(0)[2:]]}, 0),
        ({"United States": X.sum(0)}, 0),
        ({"": X.sum(0)}, 0),
        ({"SD": OTHER, "Total": X.sum(0) + OTHER}, 1),
        ({"Total": OTHER}, 1),
        ({"Total": X.mean(0)}, 1),
        ({"Max": X.max(0)}, 1),
        ({"SE": OTHER, "Max": OTHER}, 2),
        ({"Centre point": X.mean(0)}, 1),
    ],
)
def test_a_row_is_a_statistic_only_if_its_numbers_are(with_rows, rows, kept):
    dataset = el.read(with_rows(rows))
    assert len(dataset.load()) == 50 + kept
    assert sum(note.startswith("skipped") for note in dataset.remarks) == len(rows) - kept
    assert kept or not any("read as data" in note for note in dataset.remarks)


@pytest.mark.parametrize("labels", ["Mean south,Guam", "South total", "Total", "Subtotal,Guam", ""])
def test_a_row_that_may_sum_up_others_is_pointed_out(with_rows, labels):
    analysis = el.analyze(with_rows(dict.fromkeys(labels.split(","), OTHER)), scale=True)
    (note,) = (note for note in analysis.notes if "read as data" in note)
    assert note.startswith("line 52 is")
    assert f"In the file, {note}." in analysis.findings
