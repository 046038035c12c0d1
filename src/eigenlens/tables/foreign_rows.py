"""Rows that another library hands out: slices of an array on disk, or a DataLoader's batches."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.core.machine import devices, memory
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource, Opener
from eigenlens.errors import InputError
from eigenlens.io import batches
from eigenlens.io.ahead import read_ahead
from eigenlens.io.damage import reading
from eigenlens.tables.file_source import FileSource, is_held, is_small

_MOST_CHUNK_BATCHES = 8  # A taller row of chunks is unpacked several times, to bound the memory.
_PROBED_ROWS = 1000
_GRAM_BYTES_A_CELL = 16


def is_sliceable(data: Any) -> bool:
    """Whether it is a matrix that reads its rows on demand, as in h5py, zarr and netCDF4."""
    if isinstance(data, np.ndarray) or devices.is_foreign(data) or hasattr(data, "tocsr"):
        return False
    has_type = isinstance(getattr(data, "dtype", None), np.dtype)
    return has_type and hasattr(data, "__getitem__") and len(getattr(data, "shape", ())) == 2


def open_sliceable(
    array: Any, opener: Opener, columns: np.ndarray | None = None, title: str = "the array"
) -> Source:
    """Small arrays are read whole, and others by rows, in whole chunks."""
    rows, width = array.shape

    def stored(cut: slice) -> MemorySource:
        with reading(title, "a matrix", RuntimeError, ValueError, IndexError):
            source = opener(array[cut])
        if source is None:
            raise InputError(f"the rows of this {type(array).__name__} are not an array")
        return source

    def chosen(part: MemorySource) -> MemorySource:
        if columns is None:
            return part
        if part.sparse:
            return part.select(columns.tolist())
        return part.holding(part.cells().take(columns, axis=1))

    row_bytes = width * array.dtype.itemsize
    kept_bytes = row_bytes if columns is None else len(columns) * array.dtype.itemsize
    if getattr(array, "format", None) == "csc":  # Its rows can be had only by reading all of it.
        size = 3 * array.group["data"].size * (array.dtype.itemsize + 4)
        memory.require(size, f"{title}, stored by columns,", "save it as CSR, which streams")
        return chosen(stored(slice(0, rows)))
    if not hasattr(array, "__array__"):  # Perhaps sparse, as the matrix of a backed AnnData.
        probe = stored(
            slice(0, min(rows, _PROBED_ROWS, 1 + batches.BATCH_BYTES // (row_bytes or 1)))
        )
        row_bytes, kept_bytes = (_row_bytes(each) for each in (probe, chosen(probe)))
    step = max(1, batches.BATCH_BYTES // (row_bytes or 1))
    chunk = (getattr(array, "chunks", None) or [1])[0]
    if isinstance(chunk, int) and chunk <= _MOST_CHUNK_BATCHES * step:
        step = max(1, step // chunk) * chunk

    def read() -> Iterator[MemorySource]:
        cuts = (slice(start, min(start + step, rows)) for start in range(0, rows, step))
        for number, batch in enumerate(read_ahead(map(chosen, map(stored, cuts)))):
            progress.report("reading", number * step / rows)
            yield batch

    size, width = rows * kept_bytes, width if columns is None else len(columns)
    source: Source
    # Streaming takes a few Gram matrices, or else many passes.
    if not (is_small(size) or (is_held(size, width) and size <= _GRAM_BYTES_A_CELL * width**2)):
        source = FileSource(read, rows, size)
    elif columns is None or rows <= step:
        source = chosen(stored(slice(0, rows)))
    else:
        (_, source), *_ = FileSource(read, rows, size).parts(sys.maxsize)
    if name := getattr(getattr(array, "file", None), "filename", None):
        source.paths = (Path(name).absolute(),)
    return source


def _row_bytes(part: MemorySource) -> int:
    return 1 + (part.nbytes + 4 * part.stored * part.sparse) // (part.rows or 1)  # With indices.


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
