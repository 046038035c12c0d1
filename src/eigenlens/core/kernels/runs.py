"""Level-1 operations on runs that start at an index of an array, in whole registers."""

from typing import Any

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.vector import load, multiply_add, register, splat, store, total, width


@inner
def dot(x: Any, first: int, y: Any, second: int, length: int) -> float:
    even = odd = zero = register(x)
    for at in range(0, length, width(zero)):  # Two sums hide the multiply-add's latency.
        even, odd = odd, multiply_add(load(x, first + at, zero), load(y, second + at, zero), even)
    return total(even + odd)


@inner
def add_multiple(y: Any, target: int, factor: float, x: Any, start: int, length: int) -> None:
    times = splat(factor, register(y))
    for at in range(0, length, width(times)):
        cells = multiply_add(load(x, start + at, times), times, load(y, target + at, times))
        store(y, target + at, cells)


@inner
def set_multiple(y: Any, target: int, factor: float, x: Any, start: int, length: int) -> None:
    zero = register(y)
    for at in range(0, length, width(zero)):
        store(y, target + at, load(x, start + at, zero) * factor)


@inner
def rescale(x: Any, start: int, factor: float, length: int) -> None:
    set_multiple(x, start, factor, x, start, length)


@inner
def clear(x: Any, start: int, length: int) -> None:
    zero = register(x)
    for at in range(0, length, width(zero)):
        store(x, start + at, zero)
