"""Means and totals that people add to a table are skipped, or else pointed out."""

from pathlib import Path

import pytest

import eigenlens as el
from eigenlens.tables.dataset import open_dataset

CLEAN = (Path(__file__).parents[2] / "examples" / "usarrests.csv").read_text()


@pytest.fixture
def with_rows(tmp_path):
    def save(labels):
        path = tmp_path / "table.csv"
        path.write_text(CLEAN + "".join(f"{label},1,2,3,4\n" for label in labels.split(",")))
        return path

    return save


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        ("Mean,SD,SEM,CV (%),n", 0),
        ("Min.,Max.,Average", 0),
        ("Median:,Std. Dev.", 0),
        ("平均值,标准差", 0),
        ("SD", 1),
        ("SE,Max", 2),
        ("SD,Total", 1),
        ("Sum-1", 1),
    ],
)
def test_statistics_under_the_table_are_skipped_but_ids_like_them_are_not(with_rows, labels, kept):
    dataset = open_dataset(with_rows(labels))
    assert len(dataset.load()) == 50 + kept
    assert len(dataset.notes) == len(labels.split(",")) - kept


@pytest.mark.parametrize("labels", ["Mean south,Guam", "South total", "Subtotal,Guam", ""])
def test_a_row_that_may_sum_up_others_is_pointed_out(with_rows, labels):
    analysis = el.analyze(with_rows(labels), scale=True)
    (note,) = analysis.notes
    assert note.startswith("line 52 is")
    assert f"In the file, {note}." in analysis.findings
