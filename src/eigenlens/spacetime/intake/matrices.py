"""A bare matrix as a grid: its rows are the times, and its columns the places."""

from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.files.dataset import Dataset
from eigenlens.machine import memory
from eigenlens.sources.arrays import dense_block
from eigenlens.spacetime.grid import Grid, Places, Timeline


def of_matrix(data: Any, dataset: Dataset | None) -> Grid:
    """From `data`, or from the file of arrays that it names."""
    title, paths = ("the matrix", []) if dataset is None else (dataset.title, dataset.paths)
    matrix = data if dataset is None else dataset.load()
    if not (hasattr(matrix, "shape") or isinstance(matrix, list | tuple)):
        raise InputError(f"cannot use {type(data).__name__}; pass a table, a matrix or a path")
    size = np.prod(getattr(matrix, "shape", 0), dtype=float)
    memory.require(24 * size, f"a grid of {size:,.0f} cells", "take fewer times or places")
    block = dense_block(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    if block.dtype.kind == "c":
        raise InputError("modes need real numbers; use svd for complex ones")
    values = np.asarray(block if isinstance(block, np.ndarray) else matrix, np.float64)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{title} is infinite at row {row}, column {column}; correct it, or use NaN for a gap"
        )
    times, places = (np.arange(count) for count in values.shape)
    return Grid(
        title,
        values,
        Timeline("time", times, times.astype(float), "1"),
        Places(tuple(map(str, places)), {"place": places}),
        paths=tuple(paths),
    )
