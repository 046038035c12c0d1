"""A file that is no table, or is past a limit, is refused quickly and for its true cause."""

import gzip
import zipfile

import numpy as np
import pytest
import scipy.sparse

import eigenlens as el
from eigenlens.io.text import blocks, quick

MARKET = b"%%MatrixMarket matrix coordinate real general\n"
REFUSED = {
    "rows.mtx": (MARKET + b"300000000 4 3\n1 1 1\n2 2 2\n3 3 3\n", "300,000,000 rows .* empty"),
    "spaces.mtx.gz": (MARKET + b"2 2 1\n1 1 1" + b" " * 2**21, "line of more than 1,024"),
    "lines.mtx.gz": (MARKET + b"2 2 1\n" + b"\n" * 2**21 + b"1 1 1\n", "little but blanks"),
    "header.mtx.gz": (MARKET + b"\n" * 2**20, "header runs on"),
    "blank.csv.gz": (b"a,b\n1,2\n3,5\n" + b" ,\n" * 2**22 + b"4,4\n", "empty lines"),
    "table.zst": (b"\x28\xb5\x2f\xfd\x00\x58" + bytes(range(256)), "binary file"),
    "packed.csv.gz": (b"PAR1\x15\x00" + bytes(range(256)), "binary file"),
    "survey.xpt": (b"HEADER RECORD*******LIBRARY HEADER", ".xpt files cannot be read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_cause_is_named(tmp_path, monkeypatch, name):
    monkeypatch.setattr(blocks, "MAX_BLANK_BYTES", 2**20)
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(gzip.compress(content, 1) if name.endswith("gz") else content)
    with pytest.raises(el.InputError, match=cause):
        el.read(tmp_path / name).load()


def test_a_sparse_file_of_nearly_all_empty_columns_is_refused(tmp_path):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.eye_array(3, 3 * 10**8, format="csr"))
    with pytest.raises(el.InputError, match="300,000,000 columns"):
        el.read(tmp_path / "a.npz")


def test_a_zipped_table_is_no_damaged_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "a,b\n1,2\n")
    with pytest.raises(el.InputError, match="zip archive; unpack it"):
        el.read(tmp_path / "a.zip")


def test_an_analysis_parses_a_long_file_once(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(8000, 4)).tolist()
    lines = (f"s{i},{'ab'[i % 2]},{','.join(map(str, row))}\n" for i, row in enumerate(values))
    (path := tmp_path / "a.csv").write_text("name,site,a,b,c,d\n" + "".join(lines))
    sizes, parse = [], quick.parse_block
    monkeypatch.setattr(quick, "parse_block", lambda d, w: sizes.append(len(d)) or parse(d, w))
    assert el.analyze(path, 2).model.n_rows == 8000
    assert 0 < sum(sizes) < path.stat().st_size


def test_a_stray_cell_far_down_an_ods_sheet_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        gap = '<table:table-row table:number-rows-repeated="999000"/>'
        archive.writestr("content.xml", gap + '<table:table-cell office:value-type="float"/>')
    with pytest.raises(el.InputError, match="beyond 999,000 empty rows"):
        el.read(tmp_path / "a.ods")


def test_wide_rows_with_missing_values_are_never_parsed_column_by_column(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((60, 2500)) < 0.2, np.nan, rng.normal(size=(60, 2500)).round(3))
    lines = [["name", *(f"v{j}" for j in range(2500))]]
    lines += [[f"s{i}", *map(str, row)] for i, row in enumerate(values.tolist())]
    (path := tmp_path / "a.csv").write_text("\n".join(map(",".join, lines)).replace("nan", ""))
    monkeypatch.delattr(quick, "_as_table")
    data = el.read(path)
    np.testing.assert_array_equal(data.load(), values)
    np.testing.assert_array_equal(el.read(path, columns=["v7", "v3"]).load(), values[:, [7, 3]])
    labels = [name for batch in data.label_batches(["name"]) for name in batch["name"]]
    assert labels == [line[0] for line in lines[1:]]
