"""Balancing: the diagonal similarity D⁻¹·A·D that evens out a matrix's rows and columns.

D holds powers of two, so no digit changes. The balanced norm is a fair measure of the rounding,
and tests against it do not depend on the units of the coordinates.
"""

import numpy as np

from eigenlens.linalg.full_rank import by_lu
from eigenlens.linalg.norms import column_lengths, column_sizes, times_power_of_two


def balance(cells: np.ndarray, ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """The stack and D's exponents. Only a matrix whose row and column differ by `ratio` changes."""
    exponents, ratios = np.zeros(cells.shape[:2], int), column_sizes(cells) / column_sizes(cells.mT)
    if not (uneven := (ratios > ratio) | (ratios < 1 / ratio)).any():
        return cells, exponents
    uneven &= cells.any(axis=1) & cells.any(axis=2)
    cells = cells.copy()
    for at in np.flatnonzero(uneven.any(axis=1)):
        from scipy.linalg import get_lapack_funcs

        cells[at], _, _, scales, _ = get_lapack_funcs("gebal", (cells,))(cells[at], scale=1)
        exponents[at] = np.frexp(scales)[1] - 1
    return cells, exponents


def _scaled_rows(vectors: np.ndarray, exponents: np.ndarray) -> tuple[np.ndarray, ...]:
    """D·vectors as unit columns, their lengths' mantissas and their lengths' exponents."""
    own = np.where(vectors == 0, -9999, np.frexp(abs(vectors))[1] + exponents[:, :, None])
    largest = own.max(axis=1)
    vectors = times_power_of_two(vectors, exponents[:, :, None] - largest[:, None])
    lengths = column_lengths(vectors)
    return vectors / lengths[:, None], lengths, largest


def unbalance(vectors: np.ndarray, exponents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A's unit eigenvectors from the balanced ones, and its eigenvalues' worst condition number."""
    right, right_lengths, right_exponents = _scaled_rows(vectors, exponents)
    _, left_lengths, left_exponents = _scaled_rows(by_lu(vectors).mT, -exponents)
    conditions = np.ldexp(right_lengths * left_lengths, right_exponents + left_exponents)
    return right, np.fmin(conditions.max(axis=1), np.inf)
