"""Opening a field: a NetCDF file, an xarray object or a (time, ...) array."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Source
from eigenlens.errors import InputError
from eigenlens.io.batches import BATCH_BYTES, Batch, row_slices
from eigenlens.io.damage import reading
from eigenlens.tables.field_flattening import flattened, variable
from eigenlens.tables.field_sources import FieldCells
from eigenlens.tables.fields import (
    EXTRA,
    Field,
    is_field,
    is_labelled,
    is_lazy,
    require_xarray,
)
from eigenlens.tables.matrix_shard import MatrixShard
from eigenlens.tables.missing_codes import masked

_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
_CLASSIC = (b"CDF\x01", b"CDF\x02")
_COPIES = 4  # Of a file's values, between decoding them and centring them in float64.


def is_netcdf(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and str(os.fspath(data)).lower().endswith(_SUFFIXES)


def opened(data: Any, like: Field | None = None) -> Any:
    """A source for a field in memory or under Dask, and anything else as it is.

    For the model of a field `like` it, an array counts only if it has that field's shape.
    """
    if not is_field(data):
        return data
    if like is not None and not is_labelled(data):
        shape, wanted = tuple(data.shape[1:]), tuple(like.sizes.values())
        if shape != wanted:
            raise InputError(f"the data has maps of shape {shape} and the model has {wanted}")
    return field_source(*flattened(data, like=like))


def field_source(matrix: Any, field: Field) -> Source:
    if not is_lazy(matrix):
        return FieldCells(matrix, field)
    from eigenlens.tables.field_chunks import FieldChunks

    return FieldChunks(matrix, field)


class FieldShard(MatrixShard):
    """A field, with NaN for each of the `codes`."""

    def __init__(self, data: Any, key: str | None = None, codes: Sequence[float] = ()) -> None:
        if is_netcdf(data):
            self.title, self.path = os.fspath(data), Path(data).expanduser().absolute()  # type: ignore[assignment]
            data = _read_netcdf(Path(data).expanduser(), self.title, key)
        self._array, self._codes = variable(data, key, self.title), codes
        self._matrix, self.field = self.along(None)
        self.n_rows, self.width = self._matrix.shape
        self.has_header, self.notes = self.field.coords is not None, []
        if self.field.coords and self.field.time in self.field.coords:
            self.id_column, times = self.field.time, self.field.coords[self.field.time].values
            # Other calendars have dates of their own type.
            self._times = times.astype(str) if times.dtype.kind == "O" else times

    def along(self, time: str | None, like: Field | None = None) -> tuple[Any, Field]:
        """What `flattened` gives."""
        if time is None and like is None and hasattr(self, "field"):
            return self._matrix, self.field
        matrix, field = flattened(self._array, time, like)
        if self._codes and is_lazy(matrix):
            dtype = np.result_type(matrix.dtype, np.nan)
            return matrix.astype(dtype).map_blocks(masked, self._codes, dtype=dtype), field
        return masked(matrix, self._codes), field

    @cached_property
    def source(self) -> Source:  # type: ignore[override]
        return field_source(self._matrix, self.field)

    def load(self, columns: Sequence[str]) -> np.ndarray:
        memory.require(self._matrix.nbytes, f"holding {self.title}", "choose a part of it")
        return np.asarray(self._matrix)

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        import polars as pl

        rows, frame = len(self._matrix), pl.DataFrame(dict.fromkeys(labels, self._times))
        for cut in row_slices(rows, self._matrix.nbytes / rows, BATCH_BYTES):
            yield (
                Batch(np.asarray(self._matrix[cut]), frame[cut] if labels else None),
                cut.stop / rows,
            )


def _read_netcdf(path: Path, title: str, key: str | None) -> Any:
    """One variable, with its fill values as NaN. It is held if it fits, and else left to Dask."""
    xarray = require_xarray()
    damage = (ValueError, RuntimeError, IndexError, KeyError, TypeError, OverflowError)
    with reading(title, "NetCDF", *damage), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of metadata that breaks the conventions.
        with path.open("rb") as handle:
            is_classic = handle.read(4) in _CLASSIC
        # The C library reads the lost end of a classic file as zeros, where SciPy raises.
        engine = "scipy" if is_classic else "netcdf4"
        if not (is_classic or find_spec("netCDF4")):
            raise InputError(f"{title} needs netCDF4: {EXTRA}")
        try:
            stored = xarray.open_dataset(
                path, engine=engine, decode_times=False, decode_coords="all"
            )
        except OSError as error:  # netCDF4 gives its own complaints as those of the system.
            raise ValueError(error.strerror or error) from error
        array = variable(stored, key, title)
        with suppress(ValueError):  # Times such as "months since 1960" stay numbers.
            array = array.assign_coords(xarray.decode_cf(array.coords.to_dataset()).coords)
        if find_spec("dask") and not memory.fits(_COPIES * array.nbytes):
            return array.chunk({dim: -1 if at else "auto" for at, dim in enumerate(array.dims)})
        with stored:
            memory.require(array.nbytes, f"reading {title}", "pip install 'eigenlens[dask]'")
            return array.load()
