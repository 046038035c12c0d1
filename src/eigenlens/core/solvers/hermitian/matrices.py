"""The matrix as the solver sees it: its products, scaled so that its norm is near 1.

A cost is counted in the multiply-adds that a dense product would do in the same time.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from eigenlens import progress
from eigenlens.core.blocks.adjustment import Adjustment, working_dtype
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers import passes
from eigenlens.core.solvers.orthogonal import random_values
from eigenlens.core.sources.base import Pass
from eigenlens.core.sources.in_memory import MemorySource

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PROBES = 4  # Their six pairs understate an asymmetry tenfold with a chance of 4e-6.


class Hermitian(ABC):
    """The user's matrix times `gain`.

    Attributes:
        width: How many vectors a block should start with.
        cost: Of the product with one vector.
        least_degree: Of a polynomial filter that saves more than its extra products cost.
        norm: A lower estimate of the 2-norm, which solvers raise as they learn more.
    """

    width: int
    cost: float
    least_degree: float = math.inf
    compiled = False
    bounds = (-math.inf, math.inf)  # Of the eigenvalues.

    def __init__(self, order: int, dtype: np.dtype) -> None:
        self.order, self.dtype = order, working_dtype(dtype)
        self.gain, self.norm, self.passes = 1.0, 0.0, 0

    @abstractmethod
    def _product(self, columns: np.ndarray) -> np.ndarray:
        """With the user's matrix, in an array of its own."""

    @abstractmethod
    def cells(self) -> np.ndarray:
        """The user's matrix as a dense array, which must not be written to."""

    def times(self, columns: np.ndarray) -> np.ndarray:
        self.passes += 1
        progress.report(f"pass {self.passes}", None)
        product = self._product(columns)
        product *= self.gain
        return product

    def probes(self) -> np.ndarray:
        columns = random_values([self.order], (self.order, _PROBES), self.dtype)
        return columns / np.linalg.norm(columns, axis=0)

    def survey(self) -> float:
        """Set the gain, and estimate ‖A - Aᴴ‖/‖A‖ in the Frobenius norm from random vectors.

        A cell that is not finite makes that NaN.
        """
        probes = self.probes()
        images = self.times(probes)
        if not 0 < (peak := float(np.abs(images).max())) < math.inf:
            return 0 * peak
        self.gain = 2.0 ** min(-math.frexp(peak * self.order**0.5)[1], 1000)
        images *= self.gain
        self.norm = float(np.linalg.norm(images)) / _PROBES**0.5
        inner = probes.conj().T @ images
        spread = np.linalg.norm(inner - inner.conj().T) / math.sqrt(_PROBES * (_PROBES - 1))
        return float(spread) * self.order**0.5 / self.norm

    def chebyshev(self, block: np.ndarray, degree: int, centre: float, radius: float) -> np.ndarray:
        """T((A - centre)/radius)·block, by the three-term recurrence."""
        previous, current = block, (self.times(block) - centre * block) / radius
        for _ in range(degree - 1):
            following = self.times(current)
            following -= centre * current
            following *= 2 / radius
            following -= previous
            previous, current = current, following
        return current


class Stored(Hermitian):
    """A matrix in the memory of the host or of a device."""

    width = 8  # A pass waits for memory, so eight vectors cost little more than one.

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source.rows, source.dtype)
        self.source, self.cost, self.compiled = source, 2.0 * source.stored, source.compiled

    def _product(self, columns: np.ndarray) -> np.ndarray:
        count, source = columns.shape[1], self.source
        function = partial(passes.scores, factors=(columns, np.zeros(count), self.compiled))
        work = Pass(function, Adjustment(), "", 0, 1 + count / 32, compiled=self.compiled)
        return np.require(to_host(source.map(work, count, self.dtype)), None, "W")

    def cells(self) -> np.ndarray:
        return self.source.cells()


class Sparse(Stored):
    """Products cost less than keeping the basis orthogonal, so filters and narrow blocks pay."""

    width, least_degree = 4, 3

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source)
        assert isinstance(source.block, SparseRows)
        self.block, self.cost = source.block, 16.0 * (source.stored + 2 * self.order)

    @cached_property
    def scaled(self) -> "csr_array":
        return self.block.to_scipy().astype(self.dtype, copy=False) * self.gain

    @cached_property
    def bounds(self) -> tuple[float, float]:  # type: ignore[override]
        """By Gershgorin's discs."""
        centres = self.scaled.diagonal().real
        radii = abs(self.scaled).sum(axis=1) - abs(centres)
        return float((centres - radii).min()), float((centres + radii).max())


class MatrixFree(Hermitian):
    """A function that multiplies. It may be slow, so it is asked for few products."""

    width = 2  # The fewest that can show a value to be repeated.
    least_degree = 15

    def __init__(
        self, product: Callable[[np.ndarray], np.ndarray], order: int, dtype: np.dtype
    ) -> None:
        super().__init__(order, dtype)
        self._function, self.cost = product, order * order / 8  # Between sparse and dense.

    def _product(self, columns: np.ndarray) -> np.ndarray:
        return self._function(columns)

    def cells(self) -> np.ndarray:
        self.passes += 1
        return self._product(np.eye(self.order, dtype=self.dtype))
