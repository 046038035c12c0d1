"""One row that comes alone, to a model that knows how wide its rows are."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Method = TypeVar("Method", bound=Callable[..., Any])


def as_rows(data: Any) -> Any:
    """A vector, a flat list or a pandas Series as a matrix of one row. Anything else as it is."""
    if isinstance(data, list | tuple) and data and (data[0] is None or np.isscalar(data[0])):
        return [data]
    if getattr(data, "ndim", 0) != 1:
        return data
    return data.to_frame().T if hasattr(data, "iloc") else data[None, :]


def or_one_row(method: Method) -> Method:
    """Let a method from rows to rows take one row alone, and give one back."""

    @wraps(method)
    def either(self: Any, *rows: Any, **named: Any) -> Any:
        (data,) = (*rows, *named.values())
        result = method(self, matrix := as_rows(data))
        return result if matrix is data else getattr(result, "iloc", result)[0, :]

    return cast(Method, either)
