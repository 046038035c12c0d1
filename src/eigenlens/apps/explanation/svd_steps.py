"""The SVD as motions: rotate, stretch, reflect if need be, and rotate."""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.apps.explanation import phrases
from eigenlens.core.solvers.signs import phases

_NO_TURN = 1e-13  # Radians.


def is_drawable(matrix: np.ndarray) -> bool:
    return np.isrealobj(matrix) and max(matrix.shape) <= 3


class SVDStep(NamedTuple):
    """One motion. Applied in order, the steps' matrices give A.

    Attributes:
        kind: "rotate", "stretch" or "reflect".
        angle: Of a rotation in two or three real dimensions, in degrees. It is anticlockwise, in
            three as seen from the tip of `axis`.
    """

    kind: str
    matrix: np.ndarray
    text: str
    angle: float | None = None
    axis: np.ndarray | None = None

    def partway(self, share: float) -> np.ndarray:
        """The matrix of a share of this motion, for square steps."""
        identity = np.eye(len(self.matrix))
        if self.angle is None:
            return identity + share * (self.matrix - identity)
        axis = np.array([0, 0, 1]) if self.axis is None else self.axis
        cross, angle = np.cross(np.eye(3), axis), math.radians(share * self.angle)
        turned = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
        return turned[: len(identity), : len(identity)]


def angle_and_axis(matrix: np.ndarray) -> tuple[float, np.ndarray | None]:
    """Of a rotation: degrees in (-180, 180], and in three dimensions a unit axis."""
    skew, axis = (matrix - matrix.T) / 2, None
    cosine = (np.trace(matrix) - (len(matrix) - 2)) / 2
    if len(matrix) == 2:
        sine = skew[1, 0]
    else:
        axis = np.array([skew[2, 1], skew[0, 2], skew[1, 0]])
        sine = float(np.linalg.norm(axis))
        if cosine < 0:  # Near a half turn the skew part fades, and the symmetric part has the axis.
            outer = matrix - skew - cosine * np.eye(3)
            column = outer[outer.diagonal().argmax()]
            axis = column * (
                np.sign(column @ axis) if sine > _NO_TURN else phases(column[None], False)
            )
        elif sine <= _NO_TURN:
            axis = np.array([0.0, 0, 1])
        axis = axis / np.linalg.norm(axis) + 0
    return math.degrees(math.atan2(sine if abs(sine) > _NO_TURN else 0, cosine)), axis


def rotation(matrix: np.ndarray) -> SVDStep:
    angle, axis = angle_and_axis(matrix)
    text = f"Rotate {phrases.turn(angle, axis)}" if angle else "No rotation"
    return SVDStep("rotate", matrix, text, angle, axis)


def stretch(values: np.ndarray, rows: int, columns: int) -> SVDStep:
    matrix = np.eye(rows, columns) * np.pad(values, (0, columns - len(values)))
    parts = [f"{axis} by {phrases.number(s)}" for axis, s in zip("xyz", values, strict=False)]
    text = f"Stretch {phrases.series(parts)}"
    if extra := phrases.series(list("xyz"[len(values) : max(rows, columns)]) or [""]):
        text += f", and drop {extra}" if rows < columns else f", and add {extra} = 0"
    return SVDStep("stretch", matrix, text)


def _nearest_turn(overlap: np.ndarray) -> np.ndarray:
    """The orthogonal Q that brings overlap·Q nearest to the identity."""
    left, _, right = np.linalg.svd(overlap)
    return (left @ right).T


def _turn_least(U: np.ndarray, s: np.ndarray, V: np.ndarray, noise: float) -> None:
    """Spend the freedom in signs and in equal values on making the first rotation small."""
    rank = np.count_nonzero(s)
    breaks = np.flatnonzero(s[1:rank] < s[:rank][:-1] - noise * s[0]) + 1
    for group in np.split(np.arange(rank), breaks) if rank else ():
        turn = _nearest_turn(V[np.ix_(group, group)])
        U[:, group], V[:, group] = U[:, group] @ turn, V[:, group] @ turn
    for basis in (U, V):
        if rank < len(basis):
            basis[:, rank:] = basis[:, rank:] @ _nearest_turn(basis[rank:, rank:])
    if np.linalg.det(V) < 0:
        weakest = V.diagonal().argmin()
        V[:, weakest] *= -1
        if weakest < rank:
            U[:, weakest] *= -1


def motions(U: np.ndarray, s: np.ndarray, Vh: np.ndarray, sign: int, noise: float) -> list[SVDStep]:
    """From the full SVD of a real matrix of up to 3 x 3. `sign` is its determinant's, or 0."""
    U, V, rank = np.array(U, float), np.array(Vh.T, float), np.count_nonzero(s)
    _turn_least(U, s, V, noise)
    if np.linalg.det(U) < 0:
        U[:, -1] *= -1  # Free if A does not reach that axis, and otherwise made up for below.
        if rank == len(U) < len(V):
            V[:, [len(U) - 1, -1]] *= -1
    steps = [rotation(V.T)] if len(V) > 1 else []
    steps.append(stretch(s, len(U), len(V)))
    if sign < 0:
        mirror = np.diag([*[1.0] * (len(U) - 1), -1])
        name = "xyz"[len(U) - 1]
        steps.append(SVDStep("reflect", mirror, f"Reflect: {name} becomes -{name}"))
    return steps + ([rotation(U)] if len(U) > 1 else [])


def factors(U: np.ndarray, s: np.ndarray, Vh: np.ndarray, sign: int) -> list[SVDStep]:
    """From the thin SVD of a larger or complex matrix, whose turns have no single angle."""
    mirror = ", with a reflection" if sign < 0 else ""
    return [
        SVDStep("rotate", Vh, "Turn the right singular vectors onto the axes"),
        SVDStep("stretch", np.diag(s), f"Stretch the axes by {phrases.numbers(s)}"),
        SVDStep("rotate", U, f"Turn the axes onto the left singular vectors{mirror}"),
    ]
