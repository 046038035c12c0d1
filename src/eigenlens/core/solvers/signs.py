"""The one home of the sign rule."""

import numpy as np

from eigenlens.core.machine.pieces import in_pieces

_LEAST_SHARED_CELLS = 1 << 21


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


def phases(components: np.ndarray, single: bool) -> np.ndarray:
    """What to divide each row by so that its entry of largest magnitude is real and positive.

    Near-ties go to the first column, or rounding would decide the sign.
    """
    tie = near(single)
    if components.dtype.kind == "f" and components.size > 1 << 14 and components.flags.f_contiguous:
        # Unless the two signs nearly tie, the extremes decide, and they need no copy.
        columns = components.T
        highest, lowest = np.max(in_pieces(lambda span: _extremes(columns[span]), columns), 0)
        if (np.minimum(highest, lowest) < tie * np.maximum(highest, lowest)).all():
            return np.sign(highest - lowest)
    sizes = np.abs(components)
    leading = sizes >= np.maximum.reduce(sizes, 1, keepdims=True) * tie
    return np.sign(components[np.arange(len(components)), leading.argmax(1)])


def fix(components: np.ndarray, single: bool) -> np.ndarray:
    """Divide the rows by their `phases` in place, and return those."""
    turns = phases(components, single)
    columns, back = components.T, turns.conj()
    if components.size < _LEAST_SHARED_CELLS:
        columns *= back
    else:
        in_pieces(lambda span: np.multiply(columns[span], back, out=columns[span]), columns)
    return turns


def stack_phases(components: np.ndarray, single: bool) -> np.ndarray:
    """`phases` of the rows of each matrix in a stack."""
    rows = components.reshape(-1, components.shape[-1])
    return phases(rows, single).reshape(components.shape[:-1])
