"""Workbooks, CSV files and pages, as files."""

import re
import zipfile

import fastexcel
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from report_samples import AWKWARD, EXAMPLES, ODD_NAMES, arrests, oddly_named, planted

import eigenlens as el
from eigenlens.apps.analysis.figures import page as pca_page
from eigenlens.io import workbook


def test_the_workbook_holds_every_table_with_its_labels(tmp_path):
    a = el.analyze(EXAMPLES / "simulated_lab.xlsx", supplementary="Yield", rotate="promax")
    a.tables(tmp_path / "t.xlsx")
    sheets = pl.read_excel(tmp_path / "t.xlsx", sheet_id=0)
    assert sheets["scores"].columns[:3] == ["Sample", "Treatment", "PC1"]
    assert sheets.pop("about")[-1, 1] == a.methods
    assert sheets.pop("rules")[0].row(0) == ("recommended", a.recommendation.k)
    assert sheets.pop("adequacy")[0, 1] == pytest.approx(a.kmo)
    assert len(sheets) == 25
    for name, sheet in sheets.items():
        table = getattr(a, name)
        assert tuple(sheet[:, 0]) == table.rows
        assert_allclose(sheet.select(table.columns).to_numpy(), table, rtol=1e-14)


def test_csv_tables_lie_beside_the_named_file(tmp_path):
    a = arrests()
    assert sorted(a.tables(tmp_path / "t.csv")) == sorted(tmp_path.iterdir())
    assert_allclose(pl.read_csv(tmp_path / "t.csv")[:, 1:], a.eigenvalues)
    assert_allclose(pl.read_csv(tmp_path / "t-scores.csv").drop("label"), a.scores)


def test_odd_names_stay_text_in_sheets(tmp_path):
    a = oddly_named()
    a.tables(tmp_path / "t.xlsx")
    covariance = pl.read_excel(tmp_path / "t.xlsx", sheet_name="covariance")
    assert covariance.columns[1:] == covariance["variable"].to_list() == ODD_NAMES
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert not any(b"<f>" in book.read(name) for name in book.namelist())
    a.tables(tmp_path / "t.csv")
    assert "\n'=1+1," in (tmp_path / "t-loadings.csv").read_text(encoding="utf-8")


def test_too_many_rows_for_a_sheet_are_refused_not_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 50)
    with pytest.raises(el.InputError, match=r"\.csv"):
        arrests().tables(tmp_path / "t.xlsx")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["report", "tables", "figures"])
@pytest.mark.parametrize(
    ("name", "cause"), [("t.doc", "end the name"), ("no/t", "create the folder")]
)
def test_a_destination_that_cannot_work_is_refused(tmp_path, method, name, cause):
    with pytest.raises(el.InputError, match=cause):
        getattr(arrests(), method)(tmp_path / name)


def test_a_failure_leaves_the_old_report(tmp_path, monkeypatch):
    (tmp_path / "r.html").write_text("old")
    monkeypatch.setattr(pca_page, "full_page", lambda study: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        arrests().report(tmp_path / "r.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("method", "name"), [("report", "r.html"), ("tables", "t.xlsx")])
def test_every_run_writes_the_same_bytes(tmp_path, method, name):
    for run in "ab":
        getattr(el.analyze(planted(12, 2)), method)(tmp_path / (run + name))
    assert (tmp_path / f"a{name}").read_bytes() == (tmp_path / f"b{name}").read_bytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gives_a_whole_report_and_workbook(tmp_path, case):
    a = AWKWARD[case]()
    page = a.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(f"<h3>{title}</h3>" in page for title in ("Scores", "Loadings", "Scree plot"))
    assert not re.search(r"\b(nan|inf)\b", page.partition("<script")[0], re.IGNORECASE)
    a.figures(tmp_path / "f.svg") if case in ("one column", "huge values") else a.plot("scores")
    a.tables(tmp_path / "t.xlsx")
    assert fastexcel.read_excel(tmp_path / "t.xlsx").load_sheet("scores").height == a.model.n_rows


def test_a_notebook_gets_findings_and_figures_without_scripts():
    fragment = oddly_named()._repr_html_()
    assert "components hold" in fragment
    assert fragment.count('<img src="data:image/svg+xml') == 3
    assert "<script" not in fragment
    assert "<style" not in fragment


def test_results_do_not_replace_the_file_that_was_read(tmp_path):
    np.savetxt(path := tmp_path / "x.csv", np.random.default_rng(0).random((20, 3)), delimiter=",")
    before = path.read_bytes()
    for write in (el.analyze(path).tables, el.monitor(path, 1).check(path).write):
        with pytest.raises(el.InputError, match="also an input"):
            write(tmp_path / "." / "x.csv")
    assert path.read_bytes() == before
