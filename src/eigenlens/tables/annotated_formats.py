"""Telling single cells and genotypes from other inputs, without importing their libraries."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from eigenlens.io.damage import reading
from eigenlens.io.paths import is_zarr
from eigenlens.io.shard import Shard
from eigenlens.tables.matrices import is_anndata

# From `key` and the missing-value codes to a shard.
Opener = Callable[[str | None, Sequence[float]], Shard]


def find_opener(data: Any) -> tuple[Opener, tuple[str, ...]] | None:
    """What opens the data, if it is one of these, and the options of `read` that apply to it."""
    if is_anndata(data):
        return lambda key, codes: _cells().of_anndata(data, key, codes), ("key", "na")
    if not isinstance(data, str | os.PathLike) or not (title := os.fspath(data)):
        return None
    path = Path(os.path.expanduser(title)).absolute()
    with reading(title, "a table"):
        is_folder = path.is_dir()
        if path.suffix.lower() == ".bed" and not is_folder and _is_plink(path):
            from eigenlens.tables.genotypes import PlinkShard

            return lambda key, codes: PlinkShard(path, title), ()
        is_store = is_folder and is_zarr(path) and all(is_zarr(path / n) for n in ("obs", "var"))
        if is_store or (path.suffix.lower() == ".h5ad" and not is_folder):
            return lambda key, codes: _cells().open_anndata(path, title, key, codes), ("key", "na")
        if is_folder and (matrix := _10x_matrix(path)) is not None:
            return lambda key, codes: _cells().open_10x(matrix, title, codes), ("na",)
    return None


def _cells() -> Any:
    return import_module("eigenlens.tables.single_cells")


def _is_plink(path: Path) -> bool:
    """Genomic intervals, which are text, have the same ending."""
    with path.open("rb") as handle:
        return handle.read(2) == b"l\x1b" or path.with_suffix(".bim").exists()


def _10x_matrix(folder: Path) -> Path | None:
    """GEO puts a sample's name before each of the three files' own."""
    matrices = [*folder.glob("*matrix.mtx.gz")] or [*folder.glob("*matrix.mtx")]
    is_named = len(matrices) == 1 and any(folder.glob("*.tsv*"))
    return matrices[0] if is_named else None
