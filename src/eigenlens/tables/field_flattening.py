"""From a field to its matrix: which variable is meant, and which dimension holds the times."""

from typing import Any

import numpy as np

from eigenlens.core.machine import devices, memory
from eigenlens.errors import InputError, Parameter, listed, quoted
from eigenlens.tables.fields import Coordinate, Field, is_labelled, is_lazy


def variable(data: Any, key: str | None, title: str) -> Any:
    """The named variable of an xarray Dataset, or else the only one with the most dimensions."""
    if not hasattr(data, "data_vars"):
        return data
    ranks = {
        str(name): each.ndim for name, each in data.data_vars.items() if each.dtype.kind in "biuf"
    }
    if not ranks:
        raise InputError(f"{title} has no variable of numbers; check that it was saved completely")
    found = [name for name in ranks if ranks[name] == max(ranks.values())] if key is None else [key]
    if len(found) > 1 or found[0] not in ranks:
        problem = "has several variables" if key is None else f"has no variable {quoted(key)}"
        choices = found if key is None else list(ranks)
        raise InputError(
            f"{title} {problem}; choose among {listed(choices, 8)} with ",
            Parameter("key", choices[0], of_read=True),
        )
    return data[found[0]]


def flattened(data: Any, time: str | None = None, like: Field | None = None) -> tuple[Any, Field]:
    """The times x cells of a field, which stay lazy under Dask, and where they lie.

    The times are along `time`, or the dimension that a field `like` it lacks, or else the one
    that looks like time, or the first.
    """
    if is_labelled(data):
        array = variable(data, None, "the dataset")
        if like is not None and set(array.dims) == set(like.sizes):  # One time alone.
            array = array.expand_dims(like.time)
        found = _field_of(array, time, like)
        cube = array.transpose(found.time, *found.sizes).data
    elif time is not None:
        raise InputError("a bare array has its times first; leave out ", Parameter("time"))
    else:
        cube = devices.to_host(data) if devices.is_foreign(data) else data
        if not hasattr(cube, "reshape"):  # It is on disk, as with h5py and zarr.
            remedy = "wrap it in dask.array.from_array"
            memory.require(cube.size * cube.dtype.itemsize, "holding the field", remedy)
            cube = np.asarray(cube)
        sizes = {f"axis{axis}": size for axis, size in enumerate(cube.shape[1:], 1)}
        found = Field(("time", *sizes), "time", sizes)
    if 0 in cube.shape:
        raise InputError(f"the field is empty (its shape is {cube.shape}); check the selection")
    if is_lazy(cube) and max(cube.numblocks[1:], default=1) > 1:
        cube = cube.rechunk({0: "auto"} | dict.fromkeys(range(1, cube.ndim), -1))
    return cube.reshape(len(cube), -1), found


def _field_of(array: Any, time: str | None, like: Field | None) -> Field:
    dims = tuple(array.dims)
    coords = {
        str(name): Coordinate(each.dims, each.to_numpy(), each.attrs)
        for name, each in array.coords.items()
        if getattr(array.indexes.get(name), "nlevels", 1) == 1 or name not in dims
    }
    if time is not None and time not in dims:
        raise InputError(f"the field has no dimension {quoted(time)}; it has {listed(dims)}")
    if len(dims) < 2:
        raise InputError(f"a field needs a dimension of times and one of places; it has {dims}")

    def likeness(dim: str) -> tuple[bool, ...]:
        own = coords.get(dim, Coordinate((), np.empty(0)))
        is_spatial = own.is_axis(dim, "latitude") or own.is_axis(dim, "longitude")
        is_new = like is not None and dim not in like.sizes
        is_dated = own.values.dtype.kind == "M"
        return (
            is_new,
            array.sizes[dim] > 1 or dim == "time",
            is_dated,
            own.is_axis(dim, "time"),
            not is_spatial,
        )

    time = time or max(dims, key=likeness)
    sizes = {dim: array.sizes[dim] for dim in dims if dim != time}
    name = None if array.name is None else str(array.name)
    return Field(dims, time, sizes, coords, name, array.attrs)
