"""Stacks of matrices: recognising them, checking their cells and sharing them among the workers."""

import numbers
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from eigenlens.core import kernels
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.machine import threads
from eigenlens.core.sources.arrays import as_array, objects_as_numbers, require_numbers
from eigenlens.errors import InputError

_PART_CELLS = 1 << 17  # A part and its results stay in cache.
_LEAST_SHARED_CELLS = 1 << 14
# Loading the kernels takes a few tenths of a second, once.
_LEAST_COMPILED_MATRICES, _LEAST_COMPILED_CELLS = 20_000, 1 << 18


def dimensions(data: Any) -> int:
    """How deeply the numbers are nested, going by the first of them."""
    if isinstance(data, list | tuple):
        return 1 + (dimensions(data[0]) if data else 0)
    return len(getattr(data, "shape", ()))


def as_numbers(data: Any) -> np.ndarray:
    """Nested lists or an array of any shape, with NaN where missing and large integers whole."""
    try:
        given = as_array(data)
    except ValueError as error:
        if dimensions(data) > 2:
            raise InputError("the stack is ragged; give every matrix the same shape") from None
        if not isinstance(error, InputError):
            raise InputError("the rows are ragged; put one number in each cell") from None
        raise
    array = np.asarray(given)
    if hasattr(given, "mask") and np.ma.is_masked(given):
        array = np.where(given.mask, np.nan, array)
    rounded = isinstance(data, list | tuple) and array.dtype.kind == "f" and (array >= 2**63).any()
    if array.dtype.kind == "O" or rounded:
        objects = np.array(data, object) if rounded else array
        if all(isinstance(cell, numbers.Integral) for cell in objects.flat):
            return objects
        array = objects_as_numbers(array)
    require_numbers(array.dtype)
    return array


def as_floats(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    try:
        return array.astype(dtype, copy=False)
    except OverflowError:
        raise InputError("the integers are too large for float64; rescale the data") from None


def named(index: int, stack: tuple[int, ...]) -> str:
    """What a message calls one matrix, counted through a stack of this shape."""
    if not stack:
        return "the matrix"
    return f"matrix {[int(at) for at in np.unravel_index(index, stack)]} of the stack"


def require_cells(array: np.ndarray) -> None:
    """Refuse an empty matrix or stack, and name the first cell that is not finite."""
    if not array.size:
        raise InputError(f"the data is empty (its shape is {array.shape}); pass some numbers")
    if array.dtype.kind in "fc" and not (finite := np.isfinite(array)).all():
        first = int(finite.argmin())
        index, cell = divmod(first, array.shape[-2] * array.shape[-1])
        row, column = divmod(cell, array.shape[-1])
        error = BadCellError(row, column, bool(np.isinf(array.flat[first])))
        if array.ndim == 2:
            raise error
        raise InputError(f"in {named(index, array.shape[:-2])}, {error}")


def narrowed(results: np.ndarray, dtype: np.dtype, what: str, stack: tuple[int, ...]) -> np.ndarray:
    """Each matrix's results as `dtype`, which must hold them."""
    if results.dtype != dtype:
        with np.errstate(over="ignore"):
            results = results.astype(dtype)
    if not (finite := np.isfinite(results)).all():
        matrix = named(int(finite.argmin()) // results[0].size, stack)
        raise InputError(f"{what} of {matrix} would be too large for {dtype}; rescale the data")
    return results


def repays_kernels(cells: np.ndarray) -> bool:
    large = len(cells) >= _LEAST_COMPILED_MATRICES or cells.size >= _LEAST_COMPILED_CELLS
    return large and kernels.usable()


def suits_jacobi(cells: np.ndarray) -> bool:
    tiny = 2 <= cells.shape[1] == cells.shape[2] <= 4
    return tiny and cells.dtype.kind != "c" and repays_kernels(cells)


def in_parts(function: Callable[[slice], Any], cells: np.ndarray) -> list[Any]:
    """Call `function` on the workers with ranges of a stack. Large matrices use BLAS's threads."""

    def run(part: slice) -> Any:
        with np.errstate(all="ignore"):
            return function(part)

    count = len(cells)
    if count == 1 or cells.size < _LEAST_SHARED_CELLS or cells[0].size > _PART_CELLS:
        return [run(slice(None))]
    parts = min(-(-cells.size // (_PART_CELLS * threads.cores())) * threads.cores(), count)
    edges = [count * part // parts for part in range(parts + 1)]
    return list(threads.run_in_order(run, [slice(*span) for span in pairwise(edges)]))


def mapped(function: Callable[..., tuple[Any, ...]], *stacks: np.ndarray) -> tuple[Any, ...]:
    """The arrays that `function` makes of some stacks, worked out part by part."""
    if len(stacks[0]) == 1:
        return function(*stacks)
    results = in_parts(lambda part: function(*(stack[part] for stack in stacks)), stacks[0])
    if len(results) == 1:
        return results[0]
    return tuple(np.concatenate(pieces) for pieces in zip(*results, strict=True))


def adjoint(cells: np.ndarray) -> np.ndarray:
    return cells.mT.conj() if cells.dtype.kind == "c" else cells.mT
