"""Check the options that several public functions take."""

import numbers
from typing import Any

import numpy as np

from eigenlens.core.machine.devices import is_foreign, to_host
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.sources.arrays import as_array
from eigenlens.errors import InputError


def checked_tol(tol: Any) -> float | None:
    if tol is not None and not (isinstance(tol, numbers.Real) and 0 <= float(tol) < 1):
        raise InputError(f"tol must be a relative residual from 0 to under 1, or None; got {tol!r}")
    return None if tol is None else float(tol)


def checked_alpha(alpha: Any, most: float = 1) -> float:
    if not (isinstance(alpha, numbers.Real) and 1e-12 <= float(alpha) <= most and alpha != 1):
        raise InputError(
            f"alpha must be a share of normal rows to flag, from 1e-12 to {most}; got {alpha!r}"
        )
    return float(alpha)


def checked_flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise InputError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def checked_whiten(whiten: Any) -> bool | str:
    if isinstance(whiten, str) and whiten.lower() == "zca":
        return "zca"
    if not isinstance(whiten, (bool, np.bool_)):
        raise InputError(f"whiten must be False, True or 'zca'; got {whiten!r}")
    return bool(whiten)


def checked_weights(weights: Any, rows: int | None) -> np.ndarray:
    values = np.asarray(as_array(to_host(weights) if is_foreign(weights) else weights))
    if values.dtype.kind not in "biuf":
        raise InputError("weights must be real numbers, one for each row")
    if values.ndim != 1 or rows not in (None, len(values)):
        count = "" if rows is None else f"{rows:,} "
        raise InputError(
            f"weights must be {count}numbers, one for each row; got shape {values.shape}"
        )
    values = (
        np.ma.filled(weights.astype(float), np.nan) if np.ma.isMA(weights) else values.astype(float)
    )
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        row = int(bad.argmax())
        raise InputError(f"weights must be finite and not negative; row {row} has {values[row]}")
    return values


def relative_weights(weights: Any, rows: int | None) -> Weights:
    """Scaled to average 1 where positive, so that equal weights change nothing."""
    values = checked_weights(weights, rows)
    positive = np.count_nonzero(values)
    if positive < 2:
        raise InputError("PCA needs at least two rows with values and a weight above zero")
    values /= values.max()
    values *= positive / values.sum()
    # Σw - Σw²/Σw as a sum of positive terms, since one huge weight would cancel it.
    heaviest = values.argmax()
    others = positive - values
    others[heaviest] = np.delete(values, heaviest).sum()
    return Weights(values, float(values @ others) / positive, int(positive))


def frequency_weights(weights: Any, rows: int | None) -> Weights:
    """Counts of rows, as scikit-learn's `sample_weight` are: 2 is a repeated row."""
    counts = checked_weights(weights, rows)
    if counts.max(initial=0) > 1e100:
        raise InputError("sample_weight counts rows and must stay under 1e100; divide it down")
    return Weights(counts, float(counts.sum()) - 1, int(np.count_nonzero(counts)))
