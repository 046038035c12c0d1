"""Rows that come alone or in a stack, to a model that knows how wide its rows are."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np

from eigenlens.core.machine.devices import is_foreign, namespace
from eigenlens.tables.matrices import as_table


def as_rows(data: Any) -> Any:
    """A vector, a flat list or a pandas Series as a matrix of one row. Anything else as it is."""
    if isinstance(data, list | tuple) and data and (data[0] is None or np.isscalar(data[0])):
        return [data]
    if getattr(data, "ndim", 0) != 1 or as_table(data) is not None:
        return data
    return data.to_frame().T if hasattr(data, "iloc") else data[None, :]


def or_one_row[Method: Callable[..., Any]](method: Method) -> Method:
    """Let a method from rows to rows take one row alone, or a stack, and give the like back.

    A stack has its rows along the last axis, as activations of shape (batch, tokens, d) have. The
    model of a field has its own reading of further axes.
    """

    @wraps(method)
    def either(self: Any, *rows: Any, **named: Any) -> Any:
        (data,) = (*rows, *named.values())
        if getattr(data, "ndim", 2) > 2 and not (hasattr(data, "dims") or _of_field(self)):
            *stack, width = data.shape
            result = method(self, _reshaped(data, (math.prod(stack), width)))
            return _reshaped(result, (*stack, result.shape[1]))
        result = method(self, matrix := as_rows(data))
        return result if matrix is data else getattr(result, "iloc", result)[0, :]

    return cast(Method, either)


def _of_field(model: object) -> bool:
    return getattr(model, "field", None) is not None


def _reshaped(array: Any, shape: tuple[int, ...]) -> Any:
    if hasattr(array, "reshape"):
        return array.reshape(shape)
    return namespace(array).reshape(array, shape) if is_foreign(array) else np.reshape(array, shape)
