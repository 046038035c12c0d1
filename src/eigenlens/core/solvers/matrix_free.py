"""An `Operator` that is known only by its products: a SciPy LinearOperator, or its adjoint."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from eigenlens import progress
from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers.probing import gain_for, probes, relative_error
from eigenlens.core.solvers.protocol import Gram, Storage
from eigenlens.core.sources import linear_operator

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


class MatrixFreeOperator:
    """M is the user's operator times `gain`, or its adjoint where that is the taller.

    Attributes:
        noise: By what share of their size the two products fail to be each other's adjoint.
    """

    total, fits_single, wants_long_vectors = math.nan, False, True

    def __init__(self, given: LinearOperator) -> None:
        self._given, self.adjoint = given, given.shape[0] < given.shape[1]
        self.dtype = working_dtype(linear_operator.stated_dtype(given))
        self.short, self.long = sorted(map(int, given.shape))
        # Planned for as dense, which gives the narrowest blocks and so the fewest products.
        self.storage = Storage(self.long * self.short, in_memory=True, has_rows=False)
        self.full_rank, self.passes, self.gain = self.short, 0, 1.0
        left, right = probes(self.long, self.dtype), probes(self.short, self.dtype)
        self.gain = gain_for(images := self._times(right))
        images *= self.gain
        difference = left.conj().T @ images - self._back(left).conj().T @ right
        self.noise = relative_error(difference, images)

    def _times(self, vectors: np.ndarray) -> np.ndarray:
        self.passes += 1
        progress.report(f"pass {self.passes}", None)
        return self.gain * linear_operator.multiply(self._given, vectors, self.adjoint)

    def _back(self, vectors: np.ndarray) -> np.ndarray:
        return self.gain * linear_operator.multiply(self._given, vectors, not self.adjoint)

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        return vectors

    def normal(self, vectors: np.ndarray, single: bool = False) -> np.ndarray:
        return self._back(self._times(vectors))

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        images = self._times(vectors)
        return self._back(images), images.conj().T @ images

    def times(self, vectors: np.ndarray, dtype: np.dtype, single: bool = False) -> np.ndarray:
        return self._times(vectors).astype(dtype, copy=False)

    def gram(self, cross: Cross) -> Gram:
        raise NotImplementedError("it has no rows")

    def deflated_gram(self, vectors: np.ndarray) -> np.ndarray:
        raise NotImplementedError("it has no rows")

    def dense(self) -> np.ndarray:
        """At the price of a product for each column."""
        return self._times(np.eye(self.short, dtype=self.dtype))
