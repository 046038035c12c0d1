"""Samples in columns, and Matrix Market files."""

import gzip

import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse

from eigenlens.errors import InputError
from eigenlens.files.dataset import open_dataset

VALUES = np.array([[1.5, 7, 0], [2.25, 3, 0], [0, 8, 9.5], [4.5, 0, 1]])
GENES = "tp53,1.5,2.25,0,4.5\nmyc,7,3,8,0\negfr,0,0,9.5,1\n"
TEXT = "gene,a,b,c,d\ngroup,ill,ill,well,well\n" + GENES


@pytest.fixture
def transposed(tmp_path):
    def transposed(text, **options):
        (tmp_path / "genes.csv").write_text(text)
        return open_dataset(tmp_path / "genes.csv", transpose=True, **options)

    return transposed


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("gene,", ","),
        TEXT.replace("gene,", ""),
        TEXT.replace("a,b,c,d", "107,31,5,88"),
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace(",", "  "),
        TEXT.replace("\n", ",\n"),
        TEXT.replace("\n", ",kinase,checked\n"),
        "Expression levels,,,,\n\n" + TEXT + "Total,8.5,5.25,17.5,5.5\nSource: our lab\n",
    ],
)
def test_rows_become_variables_and_labels(transposed, text):
    dataset = transposed(text)
    assert (dataset.columns, dataset.group_columns) == (("tp53", "myc", "egfr"), ("group",))
    assert dataset.set_aside[dataset.id_column] == "id"
    np.testing.assert_array_equal(dataset.load(), VALUES)


def test_wavelengths_name_variables(transposed):
    dataset = transposed(TEXT.replace("tp53", "400").replace("myc", "410").replace("egfr", "420"))
    assert dataset.columns == ("400", "410", "420")


def test_a_first_column_of_measurements_is_kept(transposed):
    dataset = transposed("a,b,c,d\n1.5,2.25,0,4.5\n7,3,8,0\n0,0,9.5,1\n")
    np.testing.assert_array_equal(dataset.load(), VALUES)


def test_a_first_row_of_measurements_is_kept_unless_it_is_called_a_header(transposed):
    np.testing.assert_array_equal(transposed(GENES).load(), VALUES)
    assert "found no header: line 1 is data" in transposed(GENES).notes[0]
    assert transposed(GENES, header=True).columns == ("myc", "egfr")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("myc,7,3", "myc,7,<3", "line 4, column 3, variable 'myc': '<3'"),
        ("egfr", "tp53", "duplicate name 'tp53', in line 3 and line 5"),
        ("myc,7,3", "myc,7", "line 4: the row has 4 cells"),
    ],
)
def test_faults_are_located_in_the_file_as_it_is(transposed, old, new, message):
    with pytest.raises(InputError, match=message):
        transposed(TEXT.replace(old, new)).load()


def save_gzipped(path, matrix):
    with gzip.open(path, "wb") as handle:
        scipy.io.mmwrite(handle, scipy.sparse.coo_array(matrix))


SAVERS = {
    "x.npy": np.save,
    "x.npz": lambda path, matrix: scipy.sparse.save_npz(path, scipy.sparse.csr_array(matrix)),
    "dense.mtx": scipy.io.mmwrite,
    "x.mtx": lambda path, matrix: scipy.io.mmwrite(path, scipy.sparse.coo_array(matrix)),
    "x.mtx.gz": save_gzipped,
}


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("name", SAVERS)
def test_matrices_are_read_either_way_round(tmp_path, name, transpose):
    SAVERS[name](tmp_path / name, VALUES.T.copy() if transpose else VALUES)
    dataset = open_dataset(tmp_path / name, transpose=transpose)
    assert (dataset.n_rows, dataset.n_columns) == VALUES.shape
    for values in (dataset.load(), next(dataset.batches()).values):
        np.testing.assert_array_equal(scipy.sparse.csr_array(values).toarray(), VALUES)


def test_parquet_is_transposed(tmp_path):
    columns = {"gene": ["tp53", "myc", "egfr"]} | dict(zip("abcd", VALUES, strict=True))
    pl.DataFrame(columns).write_parquet(tmp_path / "x.parquet")
    dataset = open_dataset(tmp_path / "x.parquet", transpose=True)
    assert dataset.columns == ("tp53", "myc", "egfr")
    np.testing.assert_array_equal(dataset.load(), VALUES)


@pytest.mark.parametrize(
    "body", ["3 3 2\n1 1 1\n", "3 3 1\n4 1 1\n", "3 3 1\n1 1 x\n", "9 9 99999999999\n1 1 1\n", ""]
)
def test_a_damaged_matrix_market_file_is_refused(tmp_path, body):
    (tmp_path / "x.mtx").write_text("%%MatrixMarket matrix coordinate real general\n" + body)
    with pytest.raises(InputError, match="damaged or is not a Matrix Market file"):
        open_dataset(tmp_path / "x.mtx").load()
