"""Turning data that is taken as it is, and is no file, into a source."""

import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.machine import devices
from eigenlens.core.sources import arrays
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.streams import open_blocks
from eigenlens.errors import InputError
from eigenlens.tables import foreign_rows
from eigenlens.tables.file_source import LEAST_COMPILED_WORK
from eigenlens.tables.missing_codes import masked
from eigenlens.tables.names import is_table


def _library(data: object) -> set[str]:
    """The packages that define the object's type. Asking them instead would import them."""
    return {kind.__module__.partition(".")[0] for kind in type(data).__mro__}


def is_anndata(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("anndata"), "AnnData", ()))


def as_table(data: Any) -> Any | None:
    """The data as a pandas, polars or Arrow table in memory, or None if it is none of them."""
    kind = type(data).__name__
    if kind == "LazyFrame" and "polars" in _library(data):
        return data.collect()
    if kind == "RecordBatch" and "pyarrow" in _library(data):
        return sys.modules["pyarrow"].Table.from_batches([data])
    if kind == "Series" and len(data) and _library(data) & {"pandas", "polars"}:
        return data.to_frame() if np.ndim(next(iter(data))) == 1 else None  # Of lists.
    if hasattr(getattr(data, "type", None), "value_field") and "pyarrow" in _library(data):
        return sys.modules["pyarrow"].table({"lists": data})
    return data if is_table(data) else None


def open_in_memory(data: Any) -> MemorySource | None:
    """A source for a matrix that is whole in memory, or None for anything else."""
    if isinstance(data, np.ndarray):
        source = arrays.array_source(data)
        if isinstance(data, np.memmap) and data.filename is not None:
            source.paths = (Path(data.filename),)
        return source
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        return arrays.sparse_source(data)
    if (table := as_table(data)) is not None:
        from eigenlens.tables.dataframes import table_source

        return table_source(table)
    library = _library(data)
    if "dask" in library:
        return None
    if devices.is_foreign(data) and library.isdisjoint({"pandas", "polars", "pyarrow"}):
        return arrays.array_source(data)
    if isinstance(data, list | tuple) and not (data and len(getattr(data[0], "shape", ())) == 2):
        return arrays.array_source(data)
    return arrays.array_source(data) if hasattr(data, "__array__") else None


def block_source(values: Any, columns: tuple[str, ...] | None) -> MemorySource:
    """A reader's values, whose results are plain arrays whatever the reader gave."""
    opened = open_in_memory(values)
    assert opened is not None
    source = MemorySource(opened.block, least_compiled_work=LEAST_COMPILED_WORK)
    source.columns = columns
    return source


def _open_masked(data: Any, codes: Sequence[float]) -> MemorySource | None:
    source = data if isinstance(data, MemorySource) else open_in_memory(data)
    return source and source.holding(masked(source.block, codes))


def open_matrix(data: Any, codes: Sequence[float] = ()) -> Source:
    """A source for an array, a table of numbers, a Dask collection or an iterable of row blocks.

    Cells that hold one of the `codes` are missing.
    """
    if isinstance(data, Source) and not codes:
        return data
    if is_anndata(data):
        from eigenlens.tables.anndata_source import anndata_source

        return anndata_source(data, partial(open_matrix, codes=codes))
    opener = partial(_open_masked, codes=codes) if codes else open_in_memory
    if not isinstance(data, np.ndarray) and "dask" in _library(data):
        from eigenlens.core.sources.cluster import ClusterSource

        return ClusterSource(data, opener)
    if foreign_rows.is_sliceable(data):
        return foreign_rows.open_sliceable(data, opener)
    if (source := opener(data)) is not None:
        return source
    if foreign_rows.is_loader(data):
        return open_blocks(foreign_rows.loader_blocks(data), opener)
    if isinstance(data, Iterable) and not isinstance(data, bytes | dict | set):
        return open_blocks(data, opener)
    raise InputError(
        f"cannot use {type(data).__name__} as a matrix; "
        "pass an array, a table, a path or an iterable of row blocks"
    )


def open_columns(
    data: Any, places: np.ndarray | None, codes: Sequence[float] = (), title: str = "the array"
) -> Source:
    """As `open_matrix`, for the columns in these places. Of rows on disk, no others are kept."""
    if isinstance(data, np.ndarray) or "dask" in _library(data):
        return open_matrix(data if places is None else data[:, places], codes)
    if foreign_rows.is_sliceable(data):
        return foreign_rows.open_sliceable(data, partial(_open_masked, codes=codes), places, title)
    source = open_matrix(data, codes)  # This checks a sparse matrix's indices before their use.
    return source if places is None else source.select(places.tolist())
