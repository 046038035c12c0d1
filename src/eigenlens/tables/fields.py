"""Where the cells of a gridded field lie: an xarray DataArray, or a (time, ...) array."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.machine.pieces import in_pieces
from eigenlens.errors import InputError

EXTRA = "pip install 'eigenlens[xarray]'"
# What marks an axis: its name, or the units that the CF conventions give it.
_MARKS = {
    "latitude": r"(nav_|[xtug]|geo)?lat(itude)?(_\w+)?|degrees?_?n(orth)?",
    "longitude": r"(nav_|[xtug]|geo)?lon(g|gitude)?(_\w+)?|degrees?_?e(ast)?",
    "time": r"t|(\w+_)?(time|date|year|month|day)s?(_counter|\d)?|\w+ since .*",
}


class Coordinate(NamedTuple):
    """Labels along some dimensions, in the form that xarray takes."""

    dims: tuple[str, ...]
    values: np.ndarray
    attrs: Mapping[str, Any] = {}

    def is_axis(self, name: str, kind: str) -> bool:
        marks = (name, self.attrs.get("standard_name"), self.attrs.get("units"))
        return any(re.fullmatch(_MARKS[kind], str(mark).lower()) for mark in marks)


@dataclass(frozen=True, eq=False)
class Field:
    """Where the rows and columns of a matrix lie in the array that it was flattened from.

    Attributes:
        order: The array's dimensions, as it came.
        time: The one along which the rows lie.
        sizes: Those of the others, over which the columns run in C order.
        coords: None for a bare array, whose results are bare too.
    """

    order: tuple[str, ...]
    time: str
    sizes: Mapping[str, int]
    coords: Mapping[str, Coordinate] | None = field(default=None, repr=False)
    name: str | None = None
    attrs: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def _along(self, *dims: str) -> dict[str, Coordinate]:
        return {name: c for name, c in (self.coords or {}).items() if set(c.dims) <= set(dims)}

    def without_times(self) -> Field:
        return self if self.coords is None else replace(self, coords=self._along(*self.sizes))

    def axis(self, kind: str) -> str | None:
        """The name of the coordinate that holds the "latitude" or the "longitude"."""
        spatial = self._along(*self.sizes).items()
        found = [
            name for name, c in spatial if c.is_axis(name, kind) and c.values.dtype.kind in "iuf"
        ]
        return min(found, key=lambda name: name not in self.sizes, default=None)

    def spread(self, dims: Sequence[str], values: np.ndarray) -> np.ndarray:
        """Values along some dimensions, with an axis of length 1 for each of the others."""
        values = values.transpose([dims.index(dim) for dim in self.sizes if dim in dims])
        return values.reshape([size if dim in dims else 1 for dim, size in self.sizes.items()])

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        """What tells the cells apart, each `spread`: coordinates, or else positions."""
        coords = self.coords or {}
        names = [dim for dim in self.sizes if dim in coords]
        if len(names) < len(self.sizes):  # Stations, a stacked dimension or a curvilinear grid.
            names += [name for name in map(self.axis, ("latitude", "longitude")) if name]
        keys = {name: self.spread(*coords[name][:2]) for name in sorted(set(names))}
        covered = {dim for name in keys for dim in coords[name].dims}
        bare = sorted(self.sizes.keys() - covered)
        return keys | {dim: self.spread([dim], np.arange(self.sizes[dim])) for dim in bare}

    @property
    def has_labels(self) -> bool:
        """Whether there is more than position to match another's columns by."""
        coords = self.coords
        return coords is not None and (len(self.sizes) > 1 or bool(coords.keys() & self.keys))

    def of_cells(self, values: np.ndarray) -> np.ndarray:
        """What has been `spread`, with an entry for each column."""
        return np.broadcast_to(values, tuple(self.sizes.values())).ravel()

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """A name for each column, such as "lat=10 lon=20", whatever the order of the axes."""
        parts = [_texts(values) for values in self.keys.values()]
        if len(parts) > 1:
            parts = [f"{name}=" + texts for name, texts in zip(self.keys, parts, strict=True)]
        names = self.of_cells(reduce(lambda left, right: left + " " + right, parts)).tolist()
        if len(set(names)) < len(names):  # Cells that share their coordinates go by position.
            names = [f"{name} #{place}" for place, name in enumerate(names)]
        return tuple(names)

    def series(self, values: Any, dim: str, labels: Sequence[Any]) -> Any:
        """Times x something, with the times' coordinates."""
        return self._labelled(values, (self.time, dim), {dim: np.asarray(labels)})

    def patterns(self, values: np.ndarray, dim: str, labels: Sequence[Any]) -> Any:
        """Columns x something, as a map for each."""
        maps = values.reshape(*self.sizes.values(), -1)
        return self._labelled(maps, (*self.sizes, dim), {dim: np.asarray(labels)})

    def map(self, values: np.ndarray) -> Any:
        """A value for each column, as a map."""
        return self._labelled(values.reshape(*self.sizes.values()), tuple(self.sizes), {})

    def unflattened(self, matrix: Any, times: Field | None = None) -> Any:
        """Times x columns, like the array itself. The rows may be those of another field."""
        rows, dims = times or self, (self.time, *self.sizes)
        cube = matrix.reshape(-1, *self.sizes.values())
        if self.coords is None:
            return cube
        stamps = {
            n: c._replace(dims=(self.time,)) for n, c in rows._along(rows.time).items() if c.dims
        }
        array = self.without_times()._labelled(cube, dims, stamps).transpose(*self.order)
        return array.rename(self.name).assign_attrs(self.attrs)

    def _labelled(self, values: Any, dims: tuple[str, ...], extra: Mapping[str, Any]) -> Any:
        if self.coords is None:
            return values
        coords: dict[str, Any]
        coords = {n: (c.dims, c.values, dict(c.attrs)) for n, c in self._along(*dims).items()}
        coords |= {n: tuple(c) if isinstance(c, Coordinate) else c for n, c in extra.items()}
        return require_xarray().DataArray(values, coords, dims)

    def described(self) -> dict[str, Any]:
        """Its places, for JSON."""
        plain = {n: c for n, c in self._along(*self.sizes).items() if c.values.dtype.kind != "M"}
        coords = {
            name: [dims, values.astype(str).tolist(), values.dtype.str]
            for name, (dims, values, _) in plain.items()
        }
        start = {"order": self.order, "time": self.time, "sizes": [*self.sizes.items()]}
        return start | {"name": self.name, "coords": None if self.coords is None else coords}

    @classmethod
    def from_description(cls, said: Any, width: int) -> Field:
        """The reverse, for a matrix of this width. Raises ValueError if they do not fit."""
        try:
            sizes = {str(dim): int(size) for dim, size in said["sizes"]}
            coords = said["coords"] and {
                name: Coordinate(
                    tuple(dims), np.array(values, kind).reshape([sizes[d] for d in dims])
                )
                for name, (dims, values, kind) in said["coords"].items()
            }
            found = cls(tuple(said["order"]), said["time"], sizes, coords, said["name"])
            is_whole = sorted(found.order) == sorted([found.time, *sizes])
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("its field is incomplete") from error
        if not is_whole or np.prod([*sizes.values()]) != width:
            raise ValueError("its field does not fit its columns")
        return found


def require_xarray() -> Any:
    try:
        import xarray
    except ImportError as error:
        raise InputError(f"NetCDF files and labelled fields need xarray: {EXTRA}") from error
    return xarray


def is_labelled(data: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray | xarray.Dataset)


def is_lazy(array: object) -> bool:
    """Whether it is a Dask array."""
    return hasattr(array, "rechunk")


def take_columns(values: Any, chosen: np.ndarray) -> Any:
    """`values[..., chosen]`. Dask's own indexing would cut the rows of each chunk apart."""
    if is_lazy(values):
        take = partial(np.take, indices=chosen, axis=1)
        chunks = (values.chunks[0], (len(chosen),))
        return values.map_blocks(take, chunks=chunks, meta=np.empty((0, 0), values.dtype))
    if values.ndim == 1 or not values.flags.c_contiguous:
        return values[..., chosen]
    out = np.empty((len(values), len(chosen)), values.dtype)
    in_pieces(lambda rows: values[rows].take(chosen, 1, out[rows], "clip"), values)
    return out


def is_field(data: object) -> bool:
    return is_labelled(data) or len(getattr(data, "shape", ())) > 2


def _texts(values: np.ndarray) -> np.ndarray:
    """Labels as text. Floats are alike in either precision, unless float32 would merge some."""
    distinct, back = np.unique(
        values.astype(str) if values.dtype == object else values, return_inverse=True
    )
    if distinct.dtype.kind == "f":
        single = (distinct.astype(float).round(12) + 0.0).astype(np.float32)
        distinct = single if len(np.unique(single)) == len(distinct) else distinct
        texts = [str(number).removesuffix(".0") for number in distinct]
    else:
        texts = list(map(str, distinct))
    return np.array(texts, object)[back].reshape(values.shape)
