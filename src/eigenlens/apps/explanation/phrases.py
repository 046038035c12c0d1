"""Numbers, vectors and angles as they read in a sentence."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.core.solvers.signs import phases

_ROUNDING = 1e-12
_MOST_LISTED = 6


def number(value: Any) -> str:
    """Four digits, or as many more as it takes to show that it is not 1."""
    if isinstance(value, complex | np.complexfloating):
        real, imaginary = cleaned(np.array([value.real, value.imag])).tolist()
        if not imaginary:
            return number(real)
        unit = "" if (size := number(abs(imaginary))) == "1" else size
        sign = "-" if imaginary < 0 else "+" if real else ""
        return f"{number(real) if real else ''}{sign}{unit}i"
    if abs(value) < 1e15 and value == round(value):
        return str(round(value))
    off = abs(abs(value) - 1)
    digits = 2 - math.floor(math.log10(off)) if _ROUNDING < off < 1e-3 else 4
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.{digits}g}"


def cleaned(values: np.ndarray) -> np.ndarray:
    """Without the specks that rounding leaves in place of zeros."""
    sizes = abs(values)
    return np.where(sizes > _ROUNDING * sizes.max(), values, 0)


def series(words: Sequence[str]) -> str:
    """Such as "a, b and c", or "a, b, c, ..., y, z"."""
    if len(words) > _MOST_LISTED:
        return ", ".join([*words[:3], "...", *words[-2:]])
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def numbers(values: np.ndarray) -> str:
    return series([number(value) for value in values.tolist()])


def vector(values: np.ndarray) -> str:
    return f"({', '.join(map(number, cleaned(values).tolist()))})"


def line(direction: np.ndarray) -> str:
    """A line through the origin, by its usual name if it has one."""
    (used,) = cleaned(direction).nonzero()
    if len(used) == 1 and len(direction) <= 3:
        return f"the {'xyz'[used[0]]} axis"
    return f"the line through {vector(direction / phases(direction[None], False))}"


def across(normal: np.ndarray) -> str:
    """The line or plane that is perpendicular to a real vector."""
    if len(normal) == 2:
        return line(np.array([-normal[1], normal[0]]))
    (used,) = cleaned(normal).nonzero()
    if len(used) == 1:
        return f"the {'xyz'.replace('xyz'[used[0]], '')} plane"
    return f"the plane perpendicular to {vector(normal / phases(normal[None], False))}"


def span(basis: np.ndarray) -> str:
    """The space that independent columns span."""
    size, count = basis.shape
    if count == size:
        return {1: "the whole line", 2: "the whole plane"}.get(size, "the whole space")
    if count == 1 and size <= _MOST_LISTED:
        return line(basis[:, 0])
    if (size, count) == (3, 2) and np.isrealobj(basis):
        return across((normal := np.cross(*basis.T)) / np.linalg.norm(normal))
    return space(count)


def space(dimensions: int) -> str:
    names = {0: "the origin", 1: "a line", 2: "a plane"}
    return names.get(dimensions, f"a space of {dimensions:,} dimensions")


def degrees(angle: float) -> str:
    return f"{number(abs(angle))}°"


def turn(angle: float, axis: np.ndarray | None) -> str:
    """Such as "by 30° clockwise". About an axis, the sense follows the right hand."""
    if axis is not None:
        return f"by {degrees(angle)} about the axis {vector(axis)}"
    sense = "" if angle in (0, 180) else " anticlockwise" if angle > 0 else " clockwise"
    return f"by {degrees(angle)}{sense}"


def wrapped(text: str, width: int) -> list[str]:
    """Lines that break neither inside a vector nor in "x by 2"."""
    glued = re.sub(r"\([-\d][^()]*\)|\b[xyz] by ", lambda part: part[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(glued, width, break_on_hyphens=False, break_long_words=False)
    return [each.replace("\0", " ") for each in lines]


def matrix_lines(matrix: np.ndarray) -> list[str]:
    """Aligned rows in brackets, or nothing if there would be too many."""
    if max(matrix.shape) > _MOST_LISTED:
        return []
    cells = [[number(value) for value in row] for row in matrix.tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [f"[ {'  '.join(map(str.rjust, row, widths, strict=True))} ]" for row in cells]
