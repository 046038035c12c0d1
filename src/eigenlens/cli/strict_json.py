"""Results as JSON that any parser accepts."""

import json
import math
import sys
from typing import Any

import numpy as np

from eigenlens.cli.terminal import worded
from eigenlens.tables.dataset import Dataset


def show_json(fields: dict[str, Any]) -> None:
    """Print one object. Infinity and NaN become null, and a complex array {"real", "imag"}."""
    sys.stdout.write(json.dumps(_plain(fields), allow_nan=False) + "\n")


def describe_input(dataset: Dataset, n_rows: int) -> dict[str, Any]:
    """The fields with which every verb's object starts."""
    return {
        "n_rows": n_rows,
        "n_columns": dataset.n_columns,
        "columns": dataset.columns,
        "set_aside": dataset.set_aside,
        "id_column": dataset.id_column,
    }


def describe_accuracy(accuracy: Any) -> dict[str, Any]:
    """The `accuracy` field."""
    return {"solver": accuracy.solver, "passes": accuracy.passes, "error": accuracy.error}


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return worded(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        if np.iscomplexobj(value):
            return {"real": _plain(np.real(value)), "imag": _plain(np.imag(value))}
        finite = np.isfinite(value)
        if finite.all():
            return value.tolist()
        return np.where(finite, np.asarray(value, object), np.array(None)).tolist()
    return None if isinstance(value, float) and not math.isfinite(value) else value
