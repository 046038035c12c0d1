"""Turn whatever a user passes into a source."""

import os
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from eigenlens.core.sources import arrays
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError


def _library(data: Any) -> set[str]:
    """The packages that define the object's type. Asking them instead would import them."""
    return {kind.__module__.partition(".")[0] for kind in type(data).__mro__}


def open_in_memory(data: Any) -> MemorySource | None:
    """A source for a matrix that is whole in memory, or None for anything else."""
    if isinstance(data, np.ndarray):
        return MemorySource(arrays.dense_block(data))
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        return arrays.sparse_source(data)
    library = _library(data)
    if "dask" in library:
        return None
    if library & {"pandas", "polars", "pyarrow", "modin", "cudf"}:
        return _open_table(data)
    if hasattr(data, "__dlpack__"):
        return arrays.device_source(data)
    if isinstance(data, list | tuple) and not (data and len(getattr(data[0], "shape", ())) == 2):
        return MemorySource(arrays.dense_block(data))
    return MemorySource(arrays.dense_block(data)) if hasattr(data, "__array__") else None


def _open_table(data: Any) -> MemorySource | None:
    from eigenlens.tables import dataframes as tables

    if type(data).__name__ == "LazyFrame":
        data = data.collect()
    elif type(data).__name__ == "RecordBatch":
        data = sys.modules["pyarrow"].Table.from_batches([data])
    if tables.is_table(data):
        return tables.TableSource(data)
    return MemorySource(arrays.dense_block(data)) if hasattr(data, "__array__") else None


def open_source(data: Any) -> Source:
    source = data if isinstance(data, Source) else open_in_memory(data)
    if source is not None:
        return source
    if "dask" in _library(data):
        from eigenlens.core.sources.cluster import ClusterSource

        return ClusterSource(data, open_in_memory)
    from eigenlens.core.sources import streams
    from eigenlens.tables.dataset import Dataset, open_dataset

    if isinstance(data, str | os.PathLike):
        data = open_dataset(data)
    if isinstance(data, Dataset):
        return streams.open_files(data, open_in_memory)
    if isinstance(data, Iterable) and not isinstance(data, bytes | dict | set):
        return streams.open_blocks(data, open_in_memory)
    raise InputError(
        f"cannot use {type(data).__name__} as a matrix; "
        "pass an array, a table, a path or an iterable of row blocks"
    )
