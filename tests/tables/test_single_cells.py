"""AnnData and 10x folders, against LAPACK on the dense matrix and against scanpy."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose

import eigenlens as el
from eigenlens.cli import main
from eigenlens.core.sources import streams
from eigenlens.io import batches
from eigenlens.tables import file_source

anndata = pytest.importorskip("anndata")

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.gamma(0.3, 1, (4, 40))[np.arange(300) % 4])
COUNTS[:, 7] = 0
LOGS = np.log1p(COUNTS)
VARIABLE = np.arange(40) % 3 > 0
GENES, CELLS = [f"gene{j}" for j in range(40)], [f"AC{i}-1" for i in range(300)]


def cells(make=scipy.sparse.csr_matrix):
    obs = pd.DataFrame({"type": pd.Categorical(list("BTNM") * 75), "depth": COUNTS.sum(1)}, CELLS)
    var = pd.DataFrame({"highly_variable": VARIABLE}, GENES)
    return anndata.AnnData(make(LOGS), obs, var, layers={"counts": make(COUNTS)})


def variances(matrix):
    return np.linalg.eigvalsh(np.cov(matrix.T))[::-1]


def check(adata, matrix, mask=VARIABLE):
    loadings = adata.varm["PCs"]
    assert_allclose(adata.uns["pca"]["variance"], variances(matrix[:, mask])[:3], 1e-6)
    assert_allclose(adata.obsm["X_pca"], (matrix - matrix.mean(0)) @ loadings, atol=1e-5)
    assert not loadings[~mask].any()


def clipped(limit):
    deviations = LOGS.std(0, ddof=1)
    return ((LOGS - LOGS.mean(0)) / np.where(deviations, deviations, 1)).clip(-limit, limit)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(file_source, "_LOADED_BYTES", 0)
    monkeypatch.setattr(batches, "BATCH_BYTES", 10_000)
    monkeypatch.setattr(streams, "_LEAST_PART_BYTES", 1)


KINDS = [scipy.sparse.csr_matrix, scipy.sparse.csc_array, np.array]


@pytest.mark.parametrize("make", KINDS)
def test_results_are_stored_where_scanpy_has_them(make):
    adata = cells(make)
    assert el.pp.pca(adata, 3) is None
    check(adata, LOGS)
    check(el.pp.pca(adata, 3, layer="counts", mask_var=None, copy=True), COUNTS, VARIABLE | True)
    check(adata, LOGS)
    for limit in (0.5, 3):  # The first clips zeros too.
        el.pp.pca(adata, 3, scale=True, max_value=limit)
        check(adata, clipped(limit))
    assert_allclose(scipy.sparse.csr_array(adata.X).toarray(), LOGS)
    adata.write_h5ad("saved.h5ad")


@pytest.mark.parametrize("make", KINDS)
@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_backed_file(make, is_streamed, request):
    if is_streamed:
        request.getfixturevalue("streamed")
    cells(make).write_h5ad("a.h5ad")
    adata = anndata.read_h5ad("a.h5ad", backed="r")
    el.pp.pca(adata, 3, scale=True, max_value=3)
    check(adata, clipped(3))
    model = el.pca(adata, 3)
    assert_allclose(model.variances, variances(LOGS)[:3])
    assert el.read("a.h5ad").source.in_memory == (not is_streamed or make is KINDS[1])
    with pytest.raises(el.InputError, match="also an input"):
        model.save("a.h5ad")


def test_dask():
    adata = cells(np.array)
    adata.X = pytest.importorskip("dask.array").from_array(LOGS, (100, 40))
    el.pp.pca(adata, 3, scale=True, max_value=3)
    check(adata, clipped(3))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"zero_center": False}, {"key_added": "mine"}])
def test_scanpy_gives_the_same(options):
    scanpy = pytest.importorskip("scanpy")
    ours, theirs = cells(np.array), cells(np.array)
    el.pp.pca(ours, 3, **options)
    scanpy.pp.pca(theirs, 3, svd_solver="arpack", **options)
    ((key, record),) = theirs.uns.items()
    assert ours.uns[key]["params"] == record["params"]
    for name in ("variance", "variance_ratio"):
        assert_allclose(ours.uns[key][name], record[name], 1e-6)
    for kind in ("obsm", "varm"):
        ((key, values),) = getattr(theirs, kind).items()
        assert getattr(ours, kind)[key].dtype == values.dtype
        assert_allclose(abs(getattr(ours, kind)[key]), abs(values), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_comps": 27}, "from 1 to 26"),
        ({"layer": "raw"}, "'counts'"),
        ({"mask_var": "chosen"}, "no column"),
        ({"mask_var": [1, 2]}, "40 booleans"),
        ({"max_value": 10}, "scale=True"),
    ],
)
def test_bad_options_change_nothing(options, cause):
    with pytest.raises(el.InputError, match=cause):
        el.pp.pca(adata := cells(), **options)
    assert not adata.obsm


def test_anndata_in_gives_anndata_out():
    adata = cells()
    model = el.pca(adata, 2)
    scores = model.transform(adata[:, ::-1])
    assert model.columns == tuple(GENES)
    assert scores.obs.equals(adata.obs)
    assert_allclose(scores.X, model.transform(LOGS), atol=1e-12)
    assert list(model.inverse_transform(scores).var_names) == GENES
    assert_allclose(model.impute(adata[:, ::-1]).X.toarray(), LOGS[:, ::-1])
    data = el.read(adata, key="counts", columns=GENES[:5])
    assert (data.id_column, data.group_columns) == ("cell", ("type",))
    assert_allclose(el.pca(data).variances, variances(COUNTS[:, :5]))


def test_key_names_an_embedding():
    adata = cells()
    adata.obsm["X_latent"] = LOGS[:, :4]
    adata.write_h5ad("a.h5ad")
    for data in (adata, "a.h5ad"):
        model = el.pca(el.read(data, key="obsm/X_latent"))
        assert_allclose(model.variances, variances(LOGS[:, :4]))


def write_10x(name, ending):
    Path(name).mkdir()
    symbols = ["gene0", *GENES[:1], *GENES[2:]]
    lines = [f"ENSG{j}\t{symbol}\tGene Expression" for j, symbol in enumerate(symbols)]
    texts = {"features": [*lines, "CD3\tCD3\tAntibody Capture"], "barcodes": CELLS}
    opened = gzip.open if ending else open
    for stem, text in texts.items():
        with opened(f"{name}/{stem}.tsv{ending}", "wt") as file:
            file.write("\n".join(text) + "\n")
    with opened(f"{name}/matrix.mtx{ending}", "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_array(np.c_[COUNTS, np.arange(300)].T))


@pytest.mark.parametrize("name", ["a.h5ad", "a.zarr", "10x", "packed"])
def test_the_command_keeps_genes_and_cells(name, streamed, capsys):
    key = ["--key", "counts"] * name.startswith("a.")
    if key:
        getattr(cells(), f"write_{name[2:]}")(name)
    else:
        write_10x(name, ".gz" * (name == "packed"))
    line = f"pca {name} -k 3 --json --scores s.csv --save m.npz".split()
    assert main(line + key) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["columns"] == ["gene0", "gene1" if key else "gene0-1", *GENES[2:]]
    assert_allclose(found["variances"], variances(COUNTS)[:3])
    assert main(["apply", "m.npz", name, "-o", "again.csv", *key]) == 0
    for scores in map(pl.read_csv, ("s.csv", "again.csv")):
        assert scores[:, 0].to_list() == CELLS
        assert_allclose(scores[:, -3:], el.load("m.npz").transform(COUNTS), atol=1e-9)


def test_damage_gets_one_line(capsys):
    cells().write_h5ad("a.h5ad")
    Path("cut.h5ad").write_bytes(Path("a.h5ad").read_bytes()[:5000])
    for name in ("short", "bare"):
        write_10x(name, "")
    Path("short/barcodes.tsv").write_text("A\nC\n")
    Path("bare/features.tsv").unlink()
    causes = {
        "cut.h5ad": "damaged",
        "absent.h5ad": "check the path",
        "a.h5ad --key raw": "'X', 'counts'",
        "a.h5ad --transpose": "--transpose does not apply",
        "short": "names 2 cells",
        "bare": "lacks features.tsv",
    }
    for arguments, cause in causes.items():
        assert main(f"pca {arguments} --scores out.csv".split()) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert not Path("out.csv").exists()
