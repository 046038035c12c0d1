"""What `explain` returns."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eigenlens.apps.explanation import words
from eigenlens.apps.explanation.steps import Step
from eigenlens.linalg import Eigenpairs
from eigenlens.model.result import PCAModel


class Sample(NamedTuple):
    """Two-column data: its PCA, and some of its rows as white data, to draw."""

    model: PCAModel
    white: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What a matrix does to the column vectors that it multiplies. It prints as plain words.

    Attributes:
        matrix: A. For data, the map that takes white data to the centred sample.
        kind, description: Its name, such as "rotation" or "shear", and a sentence.
        determinant: None unless A is square and it fits in float64.
        log_determinant: The natural logarithm of its magnitude; None unless A is square.
        orientation: "preserved", "reversed" or "collapsed"; None where there is none to keep.
        singular_values: Those past the rank are exactly zero.
        null_space: Orthonormal columns that span what is sent to zero; None past 1,000 columns.
        inverse: None unless there is one and it has at most 1,000 rows.
        eigenpairs: As `eig` gives them; None unless A is square.
        steps: The SVD as motions, in the order in which they act.
        sample: Only for two-column data.
    """

    matrix: np.ndarray
    kind: str
    description: str
    determinant: Any
    log_determinant: float | None
    orientation: str | None
    rank: int
    singular_values: np.ndarray
    null_space: np.ndarray | None
    inverse: np.ndarray | None
    eigenpairs: Eigenpairs | None
    steps: tuple[Step, ...]
    sample: Sample | None = None

    @property
    def invertible(self) -> bool:
        return self.matrix.shape == (self.rank, self.rank)

    @property
    def condition(self) -> float:
        """The largest singular value over the smallest, which may be infinite."""
        largest, smallest = self.singular_values[[0, -1]].tolist()
        return largest / smallest if smallest else np.inf

    @property
    def eigenvalues(self) -> np.ndarray | None:
        return None if self.eigenpairs is None else self.eigenpairs.values

    @property
    def eigenvectors(self) -> np.ndarray | None:
        return None if self.eigenpairs is None else self.eigenpairs.vectors

    def plot(self, *, steps: bool = True) -> Any:
        """A matplotlib figure of each step, or of the outcome alone.

        A matrix that is complex or larger than 3 x 3 gets its singular values and eigenvalues.
        """
        from eigenlens.apps.explanation import pictures

        return pictures.plot(self, steps)

    def animate(self, path: str | os.PathLike[str]) -> None:
        """Write the steps as a looping GIF, for data or a real matrix of up to 3 x 3."""
        from eigenlens.apps.explanation import pictures

        pictures.animate(self, path)

    def __repr__(self) -> str:
        return "\n".join(words.lines(self))
