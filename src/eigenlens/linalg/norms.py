"""The sizes of the columns of each matrix in a stack."""

import numpy as np

SAFE_SQUARES = (1e-280, 1e280)
_LEAST_UNIT = 2.0**-1022  # Complex division takes the reciprocal.


def column_squares(cells: np.ndarray) -> np.ndarray:
    """Squared lengths, in one pass. They overflow and underflow for extreme cells."""
    if cells.dtype.kind == "c":
        return column_squares(cells.real) + column_squares(cells.imag)
    return np.einsum("kij,kij->kj", cells, cells)


def column_sizes(cells: np.ndarray) -> np.ndarray:
    """Root mean squares, whatever the magnitude of the cells."""
    squares = column_squares(cells)
    if SAFE_SQUARES[0] < squares.min(initial=1) and squares.max(initial=1) < SAFE_SQUARES[1]:
        return np.sqrt(squares / cells.shape[1])
    magnitudes = np.abs(cells)
    peaks = magnitudes.max(axis=1)
    magnitudes /= np.where(peaks > 0, peaks, 1)[:, None]
    return peaks * np.sqrt(column_squares(magnitudes) / cells.shape[1])


def column_lengths(cells: np.ndarray) -> np.ndarray:
    return column_sizes(cells) * cells.shape[1] ** 0.5


def units(cells: np.ndarray) -> np.ndarray:
    """What to divide each column by. A column of zeros takes the largest unit of its matrix."""
    sizes = column_sizes(cells)
    if not sizes.all():
        largest = sizes.max(axis=1, keepdims=True)
        sizes = np.where(sizes > 0, sizes, np.where(largest > 0, largest, 1))
    return np.maximum(sizes, _LEAST_UNIT)


def spread(sizes: np.ndarray) -> np.ndarray:
    """The largest over the smallest, for each matrix."""
    across = np.ascontiguousarray(sizes.T)  # One matrix a column makes NumPy's loops long.
    return across.max(axis=0) / across.min(axis=0)


def times_power_of_two(cells: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    if cells.dtype.kind == "c":
        return np.ldexp(cells.real, exponents) + 1j * np.ldexp(cells.imag, exponents)
    return np.ldexp(cells, exponents)
