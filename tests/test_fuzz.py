"""Damaged files, from fixed seeds, and awkward outputs: a result or one of our own errors."""

import io
import os
import random
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

import eigenlens as el
from eigenlens.cli import main

DATA = Path(__file__).parent / "data"
MATRIX = np.random.default_rng(0).standard_normal((12, 3))
CELLS = [
    *["", " ", "NA", "-", "inf", "1e400", "1,5", "1.234,5", "12%", "$3", "(4)", "<0.5", "007"],
    *['"', '"a\nb"', "\0", "\ufeff", ";", "é", "中", "²", "=1+1", "#DIV/0!", "9" * 25],
    *["id", "year", "group", "mg/L", "Total", "SD", "Source: x", "2024-01-02", "08:30"],
]
WRITERS = {
    "npy": lambda path: np.save(path, MATRIX),
    "npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(MATRIX)),
    "mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(MATRIX)),
    "parquet": lambda path: pl.DataFrame(MATRIX).write_parquet(path),
}


def untidy_rows(rng):
    rows = [["name", "a", "b", "c"], *([f"s{i}", *row] for i, row in enumerate(MATRIX.tolist()))]
    del rows[rng.choice([1, 2, 5, 13]) :]
    for _ in range(rng.randrange(4)):
        at = rng.choice([0, len(rows) - 1, rng.randrange(len(rows))])
        if rng.random() < 0.5:
            rows.insert(at + rng.randrange(2), rng.choices(CELLS, k=rng.choice([1, 4, 5])))
        else:
            rows[at][rng.randrange(len(rows[at]))] = rng.choice(CELLS)
    return rows


def damaged_bytes(content, rng):
    # Headers come first, and they are where damage is hardest to survive.
    at = rng.randrange(min(len(content), rng.choice([80, len(content)])))
    patch = rng.choice([b"", b"\0", b"\xff", b"(", b"-1", b"9" * 30, rng.randbytes(1)])
    return content[:at] + (patch + content[at + 1 :] if rng.random() < 0.9 else b"")


def damaged(content, rng):
    """An archive is mostly damaged within a member, so that its checksums still hold."""
    if rng.random() < 0.1:
        return content  # Shows that the reader does not refuse everything.
    if not content.startswith(b"PK") or rng.random() < 0.2:
        return damaged_bytes(content, rng)
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as whole, zipfile.ZipFile(result, "w") as broken:
        victim = rng.choice(whole.namelist())
        for name in whole.namelist():
            member = whole.read(name)
            broken.writestr(name, damaged_bytes(member, rng) if name == victim else member)
    return result.getvalue()


def assert_some_are_read(read, path, make, count):
    """Any other exception fails, and so does a reader that takes everything or nothing."""
    results = []
    for seed in range(count):
        path.write_bytes(make(random.Random(seed)))
        with suppress(el.EigenlensError):
            results.append(read(path))
    assert 0 < len(results) < count


def read_table(path):
    assert np.isfinite(el.svd(path).s).all()


def check_what_is_read(path, write, count):
    """Each intact row comes back exactly and in order, or the reader says why not."""
    compared = 0
    for seed in range(count):
        rows = untidy_rows(rng := random.Random(seed))
        path.write_bytes(write(rows, rng))
        with suppress(el.EigenlensError):
            data = el.read(path)
            cells = np.asarray(data.load(), float)
            intact = [row[1:] for row in rows if row[1:] in MATRIX.tolist()]
            places = [j for j in range(3) for column in cells.T if is_within(intact, j, column)]
            lost = [j for j in range(3) if j not in places]
            assert len(lost) <= len(data.set_aside) - 1 or data.remarks, (seed, rows, cells)
            # No number may come from nowhere, as it would from a wrong decimal mark.
            strays = cells[~np.isin(cells.round(12), MATRIX.round(12)) & ~np.isnan(cells)]
            assert len(strays) <= sum(cell in CELLS for row in rows for cell in row), (seed, rows)
            compared += not lost
    assert count / 4 < compared < count


def is_within(rows, place, column):
    rest = iter(column.round(12).tolist())
    return all(np.round(row[place], 12) in rest for row in rows)


def test_untidy_text(tmp_path):
    def write(rows, rng):
        separator, end = rng.choice(",;\t| "), rng.choice(["\n", "\r\n", "\r"])
        text = end.join(separator.join(map(str, row)) for row in rows)
        return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), "replace")

    check_what_is_read(tmp_path / "a.csv", write, 150)


def workbook(rows, rng):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        sheet, left = book.add_worksheet(), rng.randrange(3)
        for number, row in enumerate(rows, rng.randrange(3)):
            sheet.write_row(number, left, row)
    return content.getvalue()


def test_untidy_and_damaged_workbooks(tmp_path):
    def make(rng):
        return damaged(workbook(untidy_rows(rng), rng), rng)

    check_what_is_read(tmp_path / "a.xlsx", workbook, 30)
    assert_some_are_read(read_table, tmp_path / "a.xlsx", make, 30)


@pytest.mark.parametrize("ending", WRITERS)
def test_damaged_matrices(tmp_path, ending):
    WRITERS[ending](path := tmp_path / f"a.{ending}")
    content = path.read_bytes()
    assert_some_are_read(read_table, path, lambda rng: damaged(content, rng), 60)


@pytest.mark.parametrize("name", ["usarrests", "plant-monitor", "factors-table", "factors-image"])
def test_damaged_saved_results(tmp_path, name):
    content = (DATA / f"{name}-v1.npz").read_bytes()
    assert_some_are_read(el.load, tmp_path / "a.npz", lambda rng: damaged(content, rng), 40)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_stream_does_not_stop_the_job(tmp_path, monkeypatch, stream):
    (path := tmp_path / "a.csv").write_text("A title\n\na,b\n1,5\n9,3\n2,6\n")
    monkeypatch.setattr(sys, stream, None)
    assert main(["pca", str(path)]) == 0
    getattr(sys, stream).close()


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "a.npz").write_text("kept")
    monkeypatch.setattr(os, "access", lambda name, mode: name != path)  # Root may write anything.
    with pytest.raises(el.InputError, match="read-only"):
        el.pca(MATRIX).save(path)
    assert path.read_text() == "kept"
