"""Files appear whole or not at all, and text in them stays text."""

import csv
import errno
import os

import numpy as np
import polars as pl
import pytest

from eigenlens.errors import InputError
from eigenlens.files.dataset import open_dataset
from eigenlens.io.atomic import write_atomically
from eigenlens.io.batches import Batch
from eigenlens.io.writers import write_frames, write_table

X = np.random.default_rng(0).normal(size=(6, 2))
LABELS = pl.DataFrame({"name": list("uvwxyz")})
FORMATS = ["csv", "tsv", "parquet", "npy"]


def batches():
    return [Batch(X[:4], LABELS[:4]), Batch(X[4:], LABELS[4:])]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_table_reads_back_exactly(tmp_path, kind):
    path = tmp_path / f"out.{kind}"
    write_table(path, ["a", "b"], batches(), spare=())
    dataset = open_dataset(path)
    np.testing.assert_array_equal(np.asarray(dataset.load()), X)
    assert dataset.id_column == (None if kind == "npy" else "name")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", FORMATS)
def test_an_interruption_leaves_the_old_file(tmp_path, kind):
    def interrupted():
        yield from batches()
        raise KeyboardInterrupt

    path = tmp_path / f"out.{kind}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, ["a", "b"], interrupted(), spare=())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_workbook_keeps_text_as_text_and_long_ids_whole(tmp_path):
    labels = pl.DataFrame({"name": ["=1+1", "007"], "id": [2**60 + 1, 2**60 + 2]})
    write_table(
        tmp_path / "t.xlsx", ["v"], [Batch(np.array([[0.25], [np.nan]]), labels)] * 2, spare=()
    )
    rows = [("=1+1", str(2**60 + 1), 0.25), ("007", str(2**60 + 2), None)]
    assert pl.read_excel(tmp_path / "t.xlsx").rows() == rows * 2


def test_a_workbook_refuses_rows_past_its_last(tmp_path):
    with pytest.raises(InputError, match="a sheet holds 1,048,575 rows"):
        write_table(tmp_path / "t.xlsx", ["v"], [Batch(np.zeros((2**19, 1)), None)] * 2, spare=())
    assert not list(tmp_path.iterdir())


def test_text_without_a_header(tmp_path):
    write_table(tmp_path / "t.csv", ["a", "b"], [Batch(np.eye(2), None)], header=False, spare=())
    assert (tmp_path / "t.csv").read_text() == "1.0,0.0\n0.0,1.0\n"


def test_formulas_become_text_and_numbers_stay_numbers(tmp_path):
    ids = ["=1+1", "@cmd", "-2+3", " +A1", "-5", None]
    path = tmp_path / "out.csv"
    write_table(path, ["=SUM(A1)", "a,b"], [Batch(-abs(X), pl.DataFrame({"+id": ids}))], spare=())
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["'+id", "'=SUM(A1)", "a,b"]
    assert [row[0] for row in rows] == ["'=1+1", "'@cmd", "'-2+3", "' +A1", "-5", ""]
    assert [float(row[1]) for row in rows] == list(-abs(X[:, 0]))
    assert open_dataset(path).columns == ("=SUM(A1)", "a,b")


def test_a_label_gives_way_to_a_value_of_the_same_name(tmp_path):
    write_table(tmp_path / "out.csv", ["name", "b"], batches(), spare=())
    assert pl.read_csv(tmp_path / "out.csv").columns == ["name_input", "name", "b"]


def test_complex_values_go_to_npy_only(tmp_path):
    write_table(tmp_path / "out.npy", ["a", "b"], [Batch(X * 1j, None)], spare=())
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), X * 1j)
    with pytest.raises(InputError, match=r"complex .*\.npy"):
        write_table(tmp_path / "out.csv", ["a", "b"], [Batch(X * 1j, None)], spare=())


def test_permissions_are_the_usual_ones_or_those_of_the_replaced_file(tmp_path):
    usual, new, private = (tmp_path / name for name in ("usual", "new", "private"))
    usual.touch()
    private.touch(0o600)
    for path in (new, private):
        with write_atomically(path, spare=()) as handle:
            handle.write(b"x")
    assert new.stat().st_mode == usual.stat().st_mode
    assert private.stat().st_mode & 0o777 == 0o600


def test_a_missing_folder_and_a_full_disk_are_named(tmp_path):
    with (
        pytest.raises(InputError, match="create the folder"),
        write_atomically(tmp_path / "a/b", spare=()),
    ):
        pass
    with (
        pytest.raises(InputError, match="No space left"),
        write_atomically(tmp_path / "b", spare=()),
    ):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert not list(tmp_path.iterdir())


def test_a_column_named_like_a_pattern_is_written(tmp_path):
    write_frames(path := tmp_path / "x.csv", [pl.DataFrame({"^a$": ["x", "=1"]})], spare=())
    assert path.read_text() == "^a$\nx\n'=1\n"


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_replaced_under_another_name(tmp_path, link):
    (source := tmp_path / "in.csv").write_text("old")
    link(source, other := tmp_path / "out.csv")
    with pytest.raises(InputError, match="also an input"):
        write_table(other, ["a", "b"], batches(), spare=[source])
    assert source.read_text() == "old"


def test_a_file_that_another_program_holds_is_no_full_disk(tmp_path):
    with pytest.raises(InputError, match="close it"), write_atomically(tmp_path / "a", spare=()):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
