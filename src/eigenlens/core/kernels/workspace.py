"""Work arrays for the kernels, which allocate nothing themselves."""

import ctypes
import math

import numpy as np
from numpy.typing import DTypeLike

from eigenlens.core.kernels.tile import TILE_REGISTERS, TILE_ROWS
from eigenlens.core.kernels.vector import CACHE_LINE, REGISTER_BYTES


def _aligned(raw: np.ndarray, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Starting on a cache line; a vector that straddles two lines costs double."""
    address = ctypes.addressof(ctypes.c_byte.from_buffer(raw))  # `raw.ctypes` is far slower.
    return np.ndarray(shape, dtype, raw, -address % CACHE_LINE)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    return _aligned(np.empty(math.prod(shape) + CACHE_LINE, dtype), shape, dtype)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    return _aligned(np.zeros(math.prod(shape) + CACHE_LINE, dtype), shape, dtype)


def rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def padded(count: int, itemsize: int = 8) -> int:
    """Rounded up to whole registers."""
    return rounded_up(count, REGISTER_BYTES // itemsize)


def row_length(count: int, itemsize: int = 8) -> int:
    """Whole cache lines, and an odd number of them, so that rows share no cache sets."""
    return (-(-count * itemsize // CACHE_LINE) | 1) * CACHE_LINE // itemsize


def tiles(tasks: int, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Room for each task's tile."""
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    return aligned_empty((tasks, TILE_ROWS * TILE_REGISTERS * lanes), dtype)


def summed(parts: np.ndarray) -> np.ndarray:
    """The tasks' parts, added up in the first."""
    total = parts[0]
    for index in range(1, len(parts)):
        total += parts[index]
    return total
