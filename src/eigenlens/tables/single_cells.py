"""Cells x genes: AnnData in memory, in .h5ad or in zarr, and a 10x Genomics folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.io.damage import reading
from eigenlens.io.extras import import_extra
from eigenlens.io.options import ReadOptions
from eigenlens.tables.annotated import AnnotatedShard
from eigenlens.tables.matrices import open_columns
from eigenlens.tables.names import made_unique

_DAMAGE = (ValueError, LookupError, RuntimeError, TypeError, AttributeError)
_GENES = "Gene Expression"


class CellShard(AnnotatedShard):
    """A matrix of any kind, held or on disk, with NaN for each of the `codes`."""

    def __init__(self, matrix: Any, codes: Sequence[float], *described: Any) -> None:
        super().__init__(*described)
        self._matrix, self._codes = matrix, codes
        if tuple(matrix.shape) != (shape := (self.n_rows, len(self.variables))):
            raise InputError(
                f"{self.title} names {shape[0]:,} cells and {shape[1]:,} genes, but its matrix has "
                f"{matrix.shape[0]:,} and {matrix.shape[1]:,}; use files that were saved together"
            )

    def open(self, places: np.ndarray | None) -> Source:
        return open_columns(self._matrix, places, self._codes, self.title)


def _key(title: str, key: str | None, layers: Any, obsm: Any, has_x: bool) -> str:
    """Where the matrix that `key` names is stored: X, layers/NAME or obsm/NAME."""
    layers = [name for name in layers if name is not None]
    places = {"X": "X"} if has_x else {}
    places |= {name: f"layers/{name}" for name in layers} | {f"obsm/{n}": f"obsm/{n}" for n in obsm}
    if (name := (key or "X").strip("/").removeprefix("layers/")) in places:
        return places[name]
    problem = f"{title} has no matrix {quoted(key or 'X')}"
    if not places:
        raise InputError(f"{problem}, nor any other; check that it was saved completely")
    raise InputError(
        f"{problem}; give ", Parameter("key", of_read=True), f" one of {listed(list(places), 8)}"
    )


def _of_parts(matrix: Any, key: str, obs: Any, var: Any, *rest: Any) -> CellShard:
    """`rest` is the missing-value codes, the path and the title."""
    id, (kind, _, name) = str(obs.index.name or "cell"), key.partition("/")
    labels = {id: list(map(str, obs.index))} | {str(n): c for n, c in obs.items() if n != id}
    if kind == "obsm":
        return CellShard(matrix, *rest, labels, [f"{name}[{j}]" for j in range(matrix.shape[1])])
    return CellShard(matrix, *rest, labels, made_unique(list(map(str, var.index))))


def of_anndata(adata: Any, key: str | None, codes: Sequence[float]) -> CellShard:
    title, path = "the AnnData", adata.filename and Path(adata.filename)
    key = _key(title, key, adata.layers, adata.obsm, adata.X is not None)
    kind, _, name = key.partition("/")
    matrix = getattr(adata, kind)[name] if name else adata.X
    return _of_parts(matrix, key, adata.obs, adata.var, codes, path, title)


def open_anndata(path: Path, title: str, key: str | None, codes: Sequence[float]) -> CellShard:
    """The names and one matrix. `read_h5ad` would load every layer and embedding, even backed."""
    anndata = import_extra("anndata", "anndata", title)
    with reading(title, "an AnnData file", *_DAMAGE):
        if path.is_dir():
            root = import_extra("zarr", "zarr", title).open_group(path, mode="r")
        else:
            path.open("rb").close()  # h5py words the system's errors as its own.
            root = import_extra("h5py", "anndata", title).File(path, "r")
        key = _key(title, key, root.get("layers", ()), root.get("obsm", ()), "X" in root)
        matrix = root[key]
        matrix = matrix if hasattr(matrix, "shape") else anndata.io.sparse_dataset(matrix)
        obs, var = anndata.io.read_elem(root["obs"]), anndata.io.read_elem(root["var"])
        return _of_parts(matrix, key, obs, var, codes, path, title)


def open_10x(matrix: Path, title: str, codes: Sequence[float]) -> CellShard:
    """Genes go by their symbols, and other features count only if chosen, as in scanpy."""
    from eigenlens.io.market import MarketFile

    prefix = matrix.name.rpartition("matrix.mtx")[0]
    genes = _beside(matrix, title, f"{prefix}features", f"{prefix}genes")
    barcodes = _beside(matrix, title, f"{prefix}barcodes")
    columns = _columns(genes, title)
    names = made_unique(columns[min(1, len(columns) - 1)])
    kinds = columns[2] if len(columns) > 2 and _GENES in columns[2] else [_GENES] * len(names)
    unused = [name for name, kind in zip(names, kinds, strict=True) if kind != _GENES]
    counts = MarketFile(matrix, str(Path(title, matrix.name)), ReadOptions(transpose=True)).load(())
    labels = {"barcode": _columns(barcodes, title)[0]}
    shard = CellShard(counts, codes, matrix, title, labels, names, unused)
    shard.paths += [genes, barcodes]
    return shard


def _beside(matrix: Path, title: str, *stems: str) -> Path:
    names = [stem + ending for stem in stems for ending in (".tsv.gz", ".tsv")]
    for file in map(matrix.with_name, names):
        if file.is_file():
            return file
    raise InputError(f"{title} lacks {names[0]}; add it, or name the file {matrix.name} itself")


def _columns(file: Path, title: str) -> list[list[str]]:
    import polars as pl

    with reading(str(Path(title, file.name)), "a list of names", pl.exceptions.PolarsError):
        table = pl.read_csv(
            file.read_bytes(), has_header=False, separator="\t", quote_char=None, infer_schema=False
        )
    return [column.fill_null("").to_list() for column in table]
