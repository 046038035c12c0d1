"""Naming a map: a rotation, a reflection, a projection, a shear, a stretch, or a mix of them."""

from typing import NamedTuple

import numpy as np

from eigenlens.apps.explanation import phrases
from eigenlens.apps.explanation.phrases import number
from eigenlens.apps.explanation.svd_steps import angle_and_axis, is_drawable
from eigenlens.wording import counted

Kind = tuple[str, str]  # A name, and a sentence.
_NEARLY = 2e-3  # What typing three decimals does to a rotation.


class LinearMap(NamedTuple):
    """A matrix with its thin SVD, whose values past the rank are zero."""

    cells: np.ndarray
    U: np.ndarray
    s: np.ndarray
    Vh: np.ndarray
    sign: int  # Of a real determinant, or 0.
    noise: float  # The relative rounding of its cells and of the SVD.

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.s))

    def agree(self, first: np.ndarray, second: np.ndarray | float, size: float = 1) -> bool:
        return bool(abs(first - second).max() <= self.noise * size)


def _rigid(map: LinearMap, turn: np.ndarray) -> Kind:
    """`turn` is the orthogonal or unitary part of the map."""
    order, identity = len(turn), np.eye(len(turn))
    if np.iscomplexobj(turn):
        return "unitary", "a unitary map, the complex counterpart of a rotation"
    is_mirror = map.agree(turn, turn.T) and round(np.trace(turn)) == order - 2
    if order not in (2, 3):
        name = (
            "rotation" if map.sign > 0 else "reflection" if is_mirror else "rotation and reflection"
        )
        return name, f"a {name}"
    if map.sign > 0:
        return "rotation", f"a rotation {phrases.turn(*angle_and_axis(turn))}"
    if is_mirror or order == 2:
        normal = (identity - turn)[turn.diagonal().argmin()]
        return "reflection", f"a reflection in {phrases.across(normal / np.linalg.norm(normal))}"
    if map.agree(turn, -identity):
        return "point reflection", "a reflection through the origin"
    angle, axis = angle_and_axis(-turn)
    assert axis is not None
    return "rotation and reflection", (
        f"a rotation {phrases.turn(180 - angle, -axis)}, with a reflection in "
        f"{phrases.across(axis)}"
    )


def _similarity(map: LinearMap) -> Kind | None:
    scale, is_even = map.s[0], map.agree(map.s / map.s[0], 1)
    if not (is_even or abs(map.s - 1).max() < _NEARLY):
        return None
    turn, keeps_lengths = map.cells / scale if is_even else map.U @ map.Vh, map.agree(map.s, 1)
    if map.agree(turn, np.eye(len(turn))):
        if not is_even:
            return None
        if keeps_lengths:
            return "identity", "The identity: every point stays where it is."
        return "uniform scaling", f"A uniform scaling by {number(scale)}: shapes stay the same."
    name, words = _rigid(map, turn)
    if keeps_lengths:
        return name, f"A{words[1:]}. Lengths and angles stay the same."
    if not is_even:
        return f"nearly {name}", f"Very nearly {words}."
    return f"scaled {name}", f"A{words[1:]}, and a uniform scaling by {number(scale)}."


def _projection(map: LinearMap) -> Kind | None:
    cells, rank, size = map.cells, map.rank, map.s[0]
    if rank == len(cells) or not 0.5 < size < map.noise**-0.25:
        return None
    if not map.agree(cells @ cells, cells, size * size):
        return None
    onto, again = phrases.span(map.U[:, :rank]), "Doing it twice changes nothing more."
    if map.agree(cells, cells.conj().T):
        return "projection", f"A perpendicular projection onto {onto}. {again}"
    along = phrases.span(map.Vh[rank:].conj().T)
    return "oblique projection", f"An oblique projection onto {onto}, along {along}. {again}"


def _shear(map: LinearMap) -> Kind | None:
    if not is_drawable(map.cells) or len(map.s) < 2 or map.sign <= 0:
        return None
    moved = map.cells - np.eye(len(map.s))
    left, sizes, right = np.linalg.svd(moved)
    diagonal = float(abs(map.cells.diagonal()).max())
    if not (map.agree(sizes[1:], 0, map.s[0]) and map.agree(np.trace(moved), 0, diagonal)):
        return None
    return "shear", (
        f"A shear: {phrases.across(right[0])} stays fixed, and each point slides parallel to "
        f"{phrases.line(left[:, 0])} by its distance from what is fixed, times {number(sizes[0])}."
    )


def _stretch(map: LinearMap) -> Kind | None:
    """Positive definite: its eigenvalues add up to as much as its singular values."""
    cells = map.cells / map.s[0]
    if map.rank < len(cells) or map.sign < 0 or not map.agree(cells, cells.conj().T):
        return None
    if np.trace(cells).real < (map.s / map.s[0]).sum() - map.noise:
        return None
    return "stretch", f"A pure stretch, by {phrases.numbers(map.s)}, along perpendicular axes."


def _mixture(map: LinearMap) -> Kind:
    cells, most, least = map.cells, number(map.s[0]), number(map.s[-1])
    if map.rank < len(cells):
        return "collapse", f"It flattens everything onto {phrases.span(map.U[:, : map.rank])}."
    sizes = f"Lengths are multiplied by between {least} and {most}."
    if is_drawable(map.cells) and np.tril(cells, -1).any() != np.triu(cells, 1).any():
        factors, mirror = phrases.numbers(cells.diagonal()), ", which reflects" * (map.sign < 0)
        if (cells.diagonal() == 1).all():
            return "shear", f"A sequence of shears. {sizes}"
        return "stretch and shear", f"A shear, and a stretch of the axes by {factors}{mirror}."
    name, words = _rigid(map, map.U @ map.Vh)
    return f"stretch and {name}", f"A stretch along perpendicular axes, then {words}. {sizes}"


def kind_of(map: LinearMap) -> Kind:
    rows, columns = map.cells.shape
    if not map.rank:
        return "zero", "The zero map: every point goes to the origin."
    if rows != columns:
        return "rectangular", (
            f"It takes points with {counted(columns, 'coordinate')} to points with "
            f"{rows:,}, and they fill {phrases.span(map.U[:, : map.rank])}."
        )
    named = (test(map) for test in (_similarity, _projection, _shear, _stretch))
    return next(filter(None, named), None) or _mixture(map)
