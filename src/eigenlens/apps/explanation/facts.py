"""The numbers of an explanation, which its sentences and its pictures are made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenlens.apps.explanation.svd_steps import SVDStep
from eigenlens.linalg import Eigenpairs
from eigenlens.model.result import PCAModel


class WhitenedSample(NamedTuple):
    """Two-column data: its PCA, and some of its rows as white data, to draw."""

    model: PCAModel
    white: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class MapFacts:
    """`Explanation` describes the fields."""

    matrix: np.ndarray
    kind: str
    description: str
    determinant: complex | None
    log_determinant: float | None
    orientation: str | None
    rank: int
    singular_values: np.ndarray
    null_space: np.ndarray | None
    inverse: np.ndarray | None
    eigenpairs: Eigenpairs | None
    steps: tuple[SVDStep, ...]
    sample: WhitenedSample | None = None
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()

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
