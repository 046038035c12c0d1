"""Seeded fuzzing: what is read is what was written, or one of our own errors says why not."""

import csv
import io
import random
import zipfile
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

import eigenlens as el
from eigenlens.io import batches
from eigenlens.io.text import blocks, quick, reader

LABELS = ["s{}", "plot {}", "a,{}", "a;{}", 'say "{}"', "é{}", "two\nlines {}", "#{}", "{}' deep"]
ABOVE = [["Survey of soils"], ["Exported:", "2024-01-02"], ["Rows", "12"], [], ["# by us, 2024"]]
BELOW = [["Source: our lab"], [], ["* below 5 cm"], ["Checked:", "3"]]
STRAYS = ["<0.5", "1O.5", "ND", "#DIV/0!", "1.2.3", "12 mg", "oops"]


def draw_table(rng):
    """Rows of cells among titles and notes, with the names and the values that they hold."""
    count, width = rng.choice([3, 12, 40]), rng.choice([2, 3, 7])
    values = np.random.default_rng(rng.randrange(2**32)).normal(size=(count, width))
    values = (values * 10.0 ** rng.randrange(4)).round(rng.choice([1, 2, 6])) + 0.0
    for _ in range(rng.choice([0, 0, count // 3])):
        values[rng.randrange(count), rng.randrange(1, width)] = np.nan
    names, label = [f"v{j}" for j in range(width)], rng.choice(LABELS)
    marker = rng.choice(["NA", "n/a", "***"])
    body = [[marker if np.isnan(v) else v for v in row] for row in values.tolist()]
    body = [[label.format(i), *row] for i, row in enumerate(body)]
    units = [["", *["mg/L"] * width]] * rng.randrange(2)
    above, below = (rng.sample(pool, rng.randrange(3)) for pool in (ABOVE, BELOW))
    return [*above, ["name", *names], *units], body, below, tuple(names), values


def save_text(path, rows, rng):
    separator, mark = rng.choice([",.", ";.", ";,", "\t.", "\t,", "|.", " .", ",,"])
    if rng.random() < 0.3 and separator != " ":  # As a spreadsheet pads them.
        rows = [[*row, *[""] * (max(map(len, rows)) - len(row))] for row in rows]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if rng.random() < 0.2 or separator == " " else csv.QUOTE_MINIMAL
    end = rng.choice(["\n", "\r\n"])
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    for row in rows:
        writer.writerow([repr(c).replace(".", mark) if isinstance(c, float) else c for c in row])
    path.write_bytes(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))


def save_sheet(path, rows, rng):
    with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
        sheet, left = book.add_worksheet(), rng.randrange(3)
        for number, row in enumerate(rows, rng.randrange(3)):
            sheet.write_row(number, left, row)


@pytest.fixture(params=["small", "long", "wide", "sheet"])
def save(request, tmp_path, monkeypatch):
    if request.param in ("long", "wide"):
        monkeypatch.setattr(reader, "_SMALL_BYTES", 8)
        monkeypatch.setattr(reader, "_TAIL_LINES", 5)
        monkeypatch.setattr(batches, "BATCH_BYTES", 400)
        monkeypatch.setattr(blocks, "_LOOK_AHEAD_BYTES", 100)
    if request.param == "wide":
        for module in (reader, quick):
            monkeypatch.setattr(module, "WIDEST_FRAME", 1)

    def save(rows, rng):
        path = tmp_path / ("t.xlsx" if request.param == "sheet" else "t.csv")
        (save_sheet if request.param == "sheet" else save_text)(path, rows, rng)
        return path

    save.seeds = range(12 if request.param == "sheet" else 60)
    return save


def test_a_table_reads_back_as_it_was_written(save):
    for seed in save.seeds:
        top, body, below, names, values = draw_table(rng := random.Random(seed))
        data = el.read(save([*top, *body, *below], rng))
        assert data.columns == names, seed
        np.testing.assert_array_equal(np.asarray(data.load()), values, f"seed {seed}")
        labels = [name for batch in data.batches() for name in batch.labels["name"]]
        assert [name.split() for name in labels] == [row[0].split() for row in body], seed


def test_a_spoiled_cell_is_named_wherever_it_is(save):
    for seed in save.seeds:
        top, body, below, names, _ = draw_table(rng := random.Random(seed))
        row, stray = rng.choice([body[0], body[-1], rng.choice(body)]), rng.choice(STRAYS)
        row[1] = stray
        with pytest.raises(el.InputError) as refusal:
            el.read(save([*top, *body, *below], rng), columns=names).load()
        assert repr(stray) in str(refusal.value), seed


def damaged(content, rng):
    """An archive is mostly damaged within a member, so that its checksums still hold."""
    if not content.startswith(b"PK") or rng.random() < 0.2:
        # Headers come first, and they are where damage is hardest to survive.
        at = rng.randrange(min(len(content), rng.choice([80, len(content)])))
        patch = rng.choice([b"", b"\0", b"\xff", b"(", b"-1", b"9" * 30, rng.randbytes(1)])
        return content[:at] + (patch + content[at + 1 :] if rng.random() < 0.9 else b"")
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as whole, zipfile.ZipFile(result, "w") as broken:
        victim = rng.choice(whole.namelist())
        for name in whole.namelist():
            broken.writestr(
                name, damaged(whole.read(name), rng) if name == victim else whole.read(name)
            )
    return result.getvalue()


X = np.random.default_rng(0).standard_normal((12, 3)).round(6)
WRITERS = {
    "a.npy": lambda path: np.save(path, X),
    "sparse.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(X)),
    "dense.npz": lambda path: np.savez(path, X=X),
    "a.mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(X)),
    "a.parquet": lambda path: pl.DataFrame(X).write_parquet(path),
    "a.xlsx": lambda path: save_sheet(path, [["a", "b", "c"], *X.tolist()], random.Random(0)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_raises_only_our_errors(tmp_path, name):
    def read():
        values = el.read(path, na=[]).load()
        return values.toarray() if scipy.sparse.issparse(values) else np.array(values)

    WRITERS[name](path := tmp_path / name)
    np.testing.assert_array_equal(read(), X)
    content, n_read = path.read_bytes(), 0
    for seed in range(40):
        path.write_bytes(damaged(content, random.Random(seed)))
        with suppress(el.EigenlensError):  # Without checksums, a changed digit cannot be seen.
            n_read += read().ndim == 2
    assert n_read < 40
