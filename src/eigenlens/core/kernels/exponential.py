"""exp(x) - 1 in SIMD lanes. NumPy has that only with AVX-512, and is many times slower without."""

import math
from typing import Any

from eigenlens.core.kernels.compile import Kernel, inner
from eigenlens.core.kernels.vector import (
    lanes_like,
    larger,
    load,
    load_cells,
    multiply_add,
    splat,
    store,
    store_cells,
    width,
)

_LEAST = -40.0  # Below this the result rounds to -1.
_HALVINGS = 8  # They leave at most 0.16, where these terms of the series reach float64's limit.
_TERMS = tuple(1 / math.factorial(power) for power in range(11, 0, -1))
_LANES = (0,) * 32  # Several registers at once hide the latency of the long chain.


@inner
def _by_scaling_and_squaring(cells: Any) -> Any:
    small, value = larger(splat(_LEAST, cells), cells) * 0.5**_HALVINGS, splat(0.0, cells)
    for term in _TERMS:
        value = multiply_add(value, small, splat(term, cells))
    value = value * small
    for _ in range(_HALVINGS):  # (1 + v)² - 1, which keeps the digits of a small v.
        value = multiply_add(value, value, value + value)
    return value


@Kernel
def expm1(x: Any, out: Any) -> None:
    """Of a matrix with contiguous rows and no cell much above 0."""
    zero = lanes_like(out, _LANES)
    whole = x.shape[1] // width(zero) * width(zero)  # A masked store is slow on some processors.
    for row in range(x.shape[0]):
        start, target = row * x.strides[0] // 8, row * out.strides[0] // 8
        for at in range(0, whole, width(zero)):
            store(out, target + at, _by_scaling_and_squaring(load(x, start + at, zero)))
        store_cells(out, row, whole, _by_scaling_and_squaring(load_cells(x, row, whole, zero)))
