"""The one home of the sign rule."""

import numpy as np

from eigenlens.core.machine.pieces import in_pieces

_LEAST_SHARED_CELLS = 1 << 21
_CACHED_CELLS = 1 << 15


def _extremes(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maximum of each column and of its negation. Folding the rows makes NumPy's loops long."""
    rows, width = columns.shape
    fold = max(min(4096 // width, rows), 1)
    folded, rest = columns[: rows // fold * fold].reshape(-1, fold * width), columns[-fold:]
    # Unlike max and min, these spend no time on passing NaN along.
    highest = np.maximum(np.fmax.reduce(folded).reshape(fold, width), rest).max(axis=0)
    return highest, -np.minimum(np.fmin.reduce(folded).reshape(fold, width), rest).min(axis=0)


def near(single: bool) -> float:
    """The share of the largest magnitude from which an entry ties with it."""
    return 1 - (1e-4 if single else 1e-6)


def _row_extremes(rows: np.ndarray) -> np.ndarray:
    """The maximum of each row and of its negation, a few rows at a time while they are cached."""

    def extremes(span: slice) -> np.ndarray:
        pieces = (rows[span][at : at + step] for at in range(0, len(rows[span]), step))
        return np.hstack([[np.fmax.reduce(each, 1), -np.fmin.reduce(each, 1)] for each in pieces])

    step = _CACHED_CELLS // rows.shape[1] + 1
    shared = rows.size >= _LEAST_SHARED_CELLS
    return np.hstack(in_pieces(extremes, rows)) if shared else extremes(slice(None))


def phases(components: np.ndarray, single: bool) -> np.ndarray:
    """What to divide each row by so that its entry of largest magnitude is real and positive.

    Near-ties go to the first column, or rounding would decide the sign.
    """
    tie, columns = near(single), components.T
    if components.dtype.kind == "f" and components.size > 1 << 14 and len(columns) > 64:
        # Unless the two signs nearly tie, the extremes decide, and they need no copy.
        if components.flags.f_contiguous:
            highest, lowest = np.max(in_pieces(lambda span: _extremes(columns[span]), columns), 0)
        else:
            highest, lowest = _row_extremes(components)
        turns = np.sign(highest - lowest)
        (tied,) = np.nonzero(np.minimum(highest, lowest) >= tie * np.maximum(highest, lowest))
        turns[tied] = _leading_phases(components[tied], tie)
        return turns
    return _leading_phases(components, tie)


def _leading_phases(components: np.ndarray, tie: float) -> np.ndarray:
    sizes = np.abs(components)
    leading = sizes >= np.maximum.reduce(sizes, 1, keepdims=True) * tie
    return np.sign(components[np.arange(len(components)), leading.argmax(1)])


def fix(components: np.ndarray, single: bool) -> np.ndarray:
    """Divide the rows by their `phases` in place, and return those."""
    turns = phases(components, single)
    columns, back = components.T, turns.conj()

    def turn_rows(span: slice) -> None:
        for row, factor in zip(components[span], back[span], strict=True):
            if factor != 1:
                row *= factor

    def turn_columns(span: slice) -> None:
        columns[span] *= back

    long_rows = len(columns) > 2000 and components.flags.c_contiguous
    turn, array = (turn_rows, components) if long_rows else (turn_columns, columns)
    if components.size < _LEAST_SHARED_CELLS:
        turn(slice(None))
    else:
        in_pieces(turn, array)
    return turns


def stack_phases(components: np.ndarray, single: bool) -> np.ndarray:
    """`phases` of the rows of each matrix in a stack."""
    rows = components.reshape(-1, components.shape[-1])
    return phases(rows, single).reshape(components.shape[:-1])
