"""The matrix as the solver sees it: its products, scaled so that its norm is near 1.

A cost is counted in the multiply-adds that a dense product would do in the same time.
"""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from eigenlens import progress
from eigenlens.core import kernels
from eigenlens.core.blocks.adjustment import Adjustment, working_dtype
from eigenlens.core.blocks.arithmetic import dense_kernels
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.machine.devices import to_host
from eigenlens.core.solvers import passes
from eigenlens.core.solvers.probing import gain_for, probes, relative_error
from eigenlens.core.sources.base import Pass
from eigenlens.core.sources.in_memory import MemorySource

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEAST_COMPILED_DEGREE = 50  # A run then makes enough products to repay loading a kernel.


class Hermitian(ABC):
    """The user's matrix times `gain`.

    Attributes:
        width: How many vectors a block should start with.
        cost: Of the product with one vector.
        patience: For how many steps to do without a filter, which takes more products in all.
        norm: A lower estimate of the 2-norm, which solvers raise as they learn more.
    """

    width: int
    cost: float
    patience: float = math.inf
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

    def survey(self) -> float:
        """Set the gain, and estimate ‖A - Aᴴ‖/‖A‖ in the Frobenius norm from random vectors.

        A cell that is not finite makes that NaN.
        """
        vectors = probes(self.order, self.dtype)
        if not np.isfinite(images := self.times(vectors)).all():
            return math.nan
        self.gain = gain_for(images)
        images *= self.gain
        self.norm = float(np.linalg.norm(images, axis=0).max())
        inner = np.einsum("ij,ik->jk", vectors.conj(), images)  # BLAS would wake its threads.
        return relative_error(inner - inner.conj().T, images)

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


class Symmetric(Stored):
    """A real dense matrix, of which only half is read once the survey has seen all of it."""

    width = 4  # Half the reading takes as long as the arithmetic for so many.

    @staticmethod
    def suits(source: MemorySource) -> bool:
        cells = source.block
        if not isinstance(cells, np.ndarray) or cells.dtype not in ("f4", "f8"):
            return False
        return (
            cells.flags.aligned
            and cells.flags.forc
            and source.compiled
            and bool(dense_kernels(cells))
        )

    def _product(self, columns: np.ndarray) -> np.ndarray:
        if self.passes == 1:
            return super()._product(columns)
        from eigenlens.core.kernels.triangle import symmetric_product

        cells = self.cells()
        return symmetric_product(cells if cells.flags.c_contiguous else cells.T, columns)


class Sparse(Stored):
    """Products cost less than keeping the basis orthogonal, so filters and narrow blocks pay."""

    width, patience = 4, 0

    def __init__(self, source: MemorySource) -> None:
        super().__init__(source)
        assert isinstance(source.block, SparseRows)
        self.block, self.cost = source.block, 16.0 * (source.stored + 2 * self.order)

    @cached_property
    def scaled(self) -> csr_array:
        csr = self.block.to_scipy()  # SciPy may sort indices in place, and these are the user's.
        csr.data, csr.indices = (
            np.multiply(csr.data, self.gain, dtype=self.dtype),
            csr.indices.copy(),
        )
        return csr

    @cached_property
    def bounds(self) -> tuple[float, float]:  # type: ignore[override]
        """By Gershgorin's discs."""
        centres, sizes = self.scaled.diagonal().real, copy.copy(self.scaled)
        sizes.data = np.abs(sizes.data)  # Unlike abs of the matrix, this does not sort it.
        radii = sizes @ np.ones(self.order) - np.abs(centres)
        return float((centres - radii).min()), float((centres + radii).max())

    def chebyshev(self, block: np.ndarray, degree: int, centre: float, radius: float) -> np.ndarray:
        compiled = self.compiled or (degree >= _LEAST_COMPILED_DEGREE and kernels.usable())
        if not compiled or self.dtype.kind == "c":
            return super().chebyshev(block, degree, centre, radius)
        from eigenlens.core.kernels.chebyshev import filtered

        self.passes += degree
        progress.report(f"pass {self.passes}", None)
        return filtered(self.scaled, block, degree, centre, radius)


def stored(source: MemorySource) -> Stored:
    return (Sparse if source.sparse else Symmetric if Symmetric.suits(source) else Stored)(source)


class MatrixFree(Hermitian):
    """A function that multiplies. It may be slow, so it is asked for few products."""

    width = 2  # The fewest that can show a value to be repeated.
    patience = 150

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
