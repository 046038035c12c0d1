"""Rows that another library hands out: slices of an array on disk, or a DataLoader's batches."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.core.machine import devices
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource, Opener
from eigenlens.errors import InputError
from eigenlens.io import batches
from eigenlens.io.ahead import read_ahead
from eigenlens.io.damage import reading
from eigenlens.tables.file_source import FileSource, is_held

_MOST_CHUNK_BATCHES = 8  # A taller row of chunks is unpacked several times, to bound the memory.
_PROBED_ROWS = 1000


def is_sliceable(data: Any) -> bool:
    """Whether it is a matrix that reads its rows on demand, as in h5py, zarr and netCDF4."""
    if isinstance(data, np.ndarray) or devices.is_foreign(data) or hasattr(data, "tocsr"):
        return False
    has_type = isinstance(getattr(data, "dtype", None), np.dtype)
    return has_type and hasattr(data, "__getitem__") and len(getattr(data, "shape", ())) == 2


def open_sliceable(array: Any, opener: Opener) -> Source:
    """Small arrays are read whole, and others by rows, in whole chunks."""

    def part(rows: slice) -> MemorySource:
        with reading("the array", "a matrix", RuntimeError):
            source = opener(array[rows])
        if source is None:
            raise InputError(f"the rows of this {type(array).__name__} are not an array")
        return source

    rows, width = array.shape
    row_bytes = width * array.dtype.itemsize
    if not hasattr(array, "__array__"):  # Perhaps sparse, as the matrix of a backed AnnData.
        probe = part(slice(0, min(rows, _PROBED_ROWS, 1 + batches.BATCH_BYTES // (row_bytes or 1))))
        row_bytes = 1 + probe.nbytes // (probe.rows or 1)
    step = max(1, batches.BATCH_BYTES // (row_bytes or 1))
    chunk = (getattr(array, "chunks", None) or [1])[0]
    if isinstance(chunk, int) and chunk <= _MOST_CHUNK_BATCHES * step:
        step = max(1, step // chunk) * chunk

    def read() -> Iterator[MemorySource]:
        cuts = (slice(start, min(start + step, rows)) for start in range(0, rows, step))
        for number, batch in enumerate(read_ahead(map(part, cuts))):
            progress.report("reading", number * step / rows)
            yield batch

    size = rows * row_bytes
    source = part(slice(0, rows)) if is_held(size, width) else FileSource(read, rows, size)
    if name := getattr(getattr(array, "file", None), "filename", None):
        source.paths = (Path(name).absolute(),)
    return source


def is_loader(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("torch.utils.data"), "DataLoader", ()))


class _Inputs:
    """The inputs of a DataLoader's batches, which by PyTorch's custom come before the targets."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __iter__(self) -> Iterator[Any]:
        for batch in self._loader:
            if isinstance(batch, Mapping):
                names = [name for name, item in batch.items() if getattr(item, "ndim", 0) >= 2]
                if len(names) != 1:
                    raise InputError(
                        f"the DataLoader's batches hold {', '.join(map(repr, batch))}; "
                        "pass one of them, as in (batch[name] for batch in loader)"
                    )
                yield batch[names[0]]
            elif isinstance(batch, list | tuple) and getattr(batch[0], "ndim", 1) == 1:
                raise InputError(
                    "the DataLoader's batches start with one value for each row; "
                    "make each sample's first item a tensor of its measurements"
                )
            else:
                yield batch[0] if isinstance(batch, list | tuple) else batch


def loader_blocks(loader: Any) -> Any:
    """Its blocks of rows. They can be read again only if they come in the same order each time."""
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    keeps_order = isinstance(sampler, sys.modules["torch.utils.data"].SequentialSampler)
    if loader.batch_size is None and loader.batch_sampler is None:  # Samples come one by one.
        blocks: Any = (each[0] if isinstance(each, list | tuple) else each for each in loader)
        return blocks
    return _Inputs(loader) if keeps_order else iter(_Inputs(loader))
