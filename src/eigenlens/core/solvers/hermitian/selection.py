"""Runs of block Lanczos, each checked against the matrix, and LAPACK where that is quicker.

A run sees no more copies of a value than its block has vectors. So it locks the pairs that it is
sure of, and the next starts afresh, orthogonal to them and with a wider block.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.machine import memory
from eigenlens.core.solvers.accuracy import Tolerance
from eigenlens.core.solvers.hermitian import transforms
from eigenlens.core.solvers.hermitian.convergence import Convergence, judge, limits, outline
from eigenlens.core.solvers.hermitian.matrices import Hermitian, MatrixFree
from eigenlens.core.solvers.hermitian.transforms import Transform
from eigenlens.core.solvers.lanczos import Lanczos, RitzPairs
from eigenlens.core.solvers.locking import Schedule, checks
from eigenlens.core.solvers.symmetric import leading_pairs
from eigenlens.errors import AccuracyError, InputError

_MARGINS = (0.5, 1e-2, 1e-4)  # How far inside the promise to aim, each time that a check fails.
_OUTLINE_STEPS = 14  # Enough to place the ends of the spectrum within a few percent.
_PYTHON_COST = 2e7  # Of one step.
_MOST_WIDTH = 64
_MOST_STEPS = 3000  # Of one run, beyond those that fill its basis.
_MOST_FALLBACK_ORDER = 20_000  # LAPACK takes many minutes above this.
_MOST_FORMED_ORDER = 5000  # Of an operator that is multiplied out only to be factored.


class Selection(NamedTuple):
    """Eigenpairs, best first, of the matrix with its gain."""

    values: np.ndarray
    vectors: np.ndarray
    errors: np.ndarray
    solver: str


def _capacity(wanted: int, width: int) -> int:
    return (2 * wanted // width + _OUTLINE_STEPS + 6) * width


def _step_cost(product: float, order: int, capacity: int, width: int) -> float:
    return _PYTHON_COST + width * (product + 6 * order * capacity)


class _Search:
    def __init__(self, transform: Transform, count: int, tolerance: Tolerance) -> None:
        self.transform, self.matrix, self.count = transform, transform.matrix, count
        self.tolerance, self.width = tolerance, self.matrix.width
        self.budget = float(self.matrix.order) ** 3  # About half of what LAPACK would take.
        self._forget()

    def _forget(self) -> None:
        self.values = self.errors = np.zeros(0)
        self.vectors = self.images = np.zeros((self.matrix.order, 0), self.matrix.dtype)

    def _run(self, margin: float) -> tuple[np.ndarray, RitzPairs, Convergence] | Transform | None:
        """New vectors that look converged, or a better transform, or None if time has run out."""
        matrix, transform, width = self.matrix, self.transform, self.width
        wanted = self.count - len(self.values)
        if (capacity := _capacity(wanted, width)) + width + len(self.values) > matrix.order:
            return None
        cost = _step_cost(transform.cost, matrix.order, capacity, width)
        budget = min(self.budget / cost, _MOST_STEPS + capacity)
        schedule = Schedule(width, capacity, budget / 2, 1 + int(10 * capacity**3 / cost))
        lanczos = Lanczos(
            transform.product, self.vectors, width, capacity, matrix.compiled, transform.extremity
        )
        judged = partial(judge, transform, wanted, width, self.tolerance, margin)
        whole, last_steps, last_excess, sketch = self.budget, 0, math.inf, None
        patience = matrix.patience if transform.is_identity else 0
        for pairs, state in checks(lanczos, wanted, schedule, judged):
            self.budget = whole - lanczos.steps * cost
            if state.excess <= 1:
                return lanczos.vectors(pairs.coordinates[:, : state.pairs]), pairs, state
            # At its latest rate, the run may end before another would get as far.
            rate = (state.excess / last_excess) ** (1 / (lanczos.steps - last_steps)) or 1
            slow = not state.excess * min(rate, 1) ** last_steps < 1
            if last_steps < _OUTLINE_STEPS <= lanczos.steps:
                sketch = outline(pairs, transform, wanted, width, self.values)
            if sketch and slow and lanczos.steps >= patience:
                if better := transform.sharpened(sketch, self.tolerance.floor * matrix.norm):
                    return better
                sketch = None
            last_steps, last_excess = lanczos.steps, state.excess
        return None

    def _errors(self, values: np.ndarray, residuals: np.ndarray, beyond: float) -> np.ndarray:
        """Those of the leading pairs that keep the promise."""
        norm, gaps = self.matrix.norm, np.maximum(self.transform.merit(values) - beyond, 1e-300)
        errors = residuals * np.minimum(1.5, 2 * residuals / gaps) + self.tolerance.rounding * norm
        allowed, promised = limits(values, norm, self.tolerance)
        return errors[: np.append((errors <= allowed) & (residuals <= promised), False).argmin()]

    def _unchecked(self, vectors: np.ndarray, pairs: RitzPairs, beyond: float) -> Selection | None:
        """One run on A itself already knows its residuals, but for the rounding of its products."""
        if not self.transform.is_identity or vectors.shape[1] < self.count:
            return None
        # The noise was seen along the basis only, and is as large in every other direction.
        noise = pairs.noise * math.sqrt(self.matrix.order / len(pairs.values))
        values = pairs.values[: self.count]
        errors = self._errors(values, pairs.residuals[: self.count] + noise, beyond)
        return Selection(values, vectors, errors, "lanczos") if len(errors) == self.count else None

    def _lock(self, vectors: np.ndarray, beyond: float) -> None:
        """Rayleigh-Ritz with A itself. Keep the best pairs, as far as they keep the promise."""
        compiled = self.matrix.compiled
        if (purified := self.transform.purified(vectors)) is not None:
            vectors = purified
            for _ in range(2):  # Twice is enough (Kahan).
                vectors = np.linalg.qr(vectors - self.vectors @ (self.vectors.conj().T @ vectors)).Q
        images = self.matrix.times(vectors)
        if len(self.values):
            vectors, images = np.hstack([self.vectors, vectors]), np.hstack([self.images, images])
        inner = dense.adjoint_product(vectors, images, compiled)
        values, turn = leading_pairs((inner + inner.conj().T) / 2, len(inner), compiled)
        order = np.argsort(-self.transform.merit(values), kind="stable")
        values, turn = values[order], turn[:, order]
        vectors, images = (dense.product(each, turn, compiled) for each in (vectors, images))
        rest = vectors * values
        rest -= images
        residuals = np.sqrt(np.einsum("ij,ij->j", rest.conj(), rest).real)
        self.errors = self._errors(values, residuals, beyond)
        kept = slice(len(self.errors))
        self.values, self.vectors, self.images = values[kept], vectors[:, kept], images[:, kept]

    def finish(self) -> Selection | None:
        for margin in _MARGINS:
            known = -1
            while len(self.values) > known:
                if (known := len(self.values)) == self.count:
                    return Selection(self.values, self.vectors, self.errors, self.transform.name)
                while isinstance(run := self._run(margin), Transform):
                    self.transform = run
                if run is None:
                    return None
                vectors, pairs, state = run
                if found := self._unchecked(vectors, pairs, state.beyond):
                    return found
                self._lock(vectors, state.beyond)
                if state.crowded:
                    self.width = max(min(2 * self.width, _MOST_WIDTH, self.count), self.width)
            self._forget()
        return None


def _by_lapack(
    matrix: Hermitian, count: int, end: int, near: float | None, tolerance: Tolerance
) -> Selection:
    memory.require(
        4 * matrix.order**2 * matrix.dtype.itemsize,
        "the full eigendecomposition that this takes",
        "ask for fewer values",
    )
    sign = end or 1
    cells = np.multiply(matrix.cells(), sign * matrix.gain / 2, dtype=matrix.dtype)
    wanted = count if end and near is None else matrix.order
    compiled = matrix.compiled and wanted < matrix.order
    values, vectors = leading_pairs(cells + cells.conj().T, wanted, compiled)
    values = sign * values + 0
    matrix.norm = max(matrix.norm, float(np.abs(values).max()))
    merits = Transform(matrix, end).merit(values) if near is None else -np.abs(values - near)
    best = np.argsort(-merits, kind="stable")[:count]
    # The other end may not have been seen, and this bounds it.
    norm = matrix.norm if len(values) == matrix.order else 2 * np.linalg.norm(cells)
    return Selection(
        values[best], vectors[:, best], np.full(count, tolerance.rounding * norm), "lapack"
    )


def _around(matrix: Hermitian, near: float, tolerance: Tolerance) -> Transform:
    if isinstance(matrix, MatrixFree) and matrix.order > _MOST_FORMED_ORDER:
        raise InputError(
            "near needs LU factors, which an operator does not have; pass the matrix itself, or an "
            "operator of the inverse of A - near·I with which='magnitude'"
        )
    if (transform := transforms.around(matrix, near, tolerance.floor)) is None:
        raise InputError(
            f"near={near / matrix.gain:g} is itself an eigenvalue, so the shifted matrix is "
            "singular; move it a little, or use which='smallest' for the lowest values"
        )
    return transform


@np.errstate(all="ignore")
def select(
    matrix: Hermitian, count: int, end: int, near: float | None, tolerance: Tolerance
) -> Selection:
    """The `count` eigenpairs of a surveyed matrix at an `end`, or else those nearest to `near`."""
    order, capacity = matrix.order, _capacity(count, matrix.width)
    least_cost = _step_cost(matrix.cost, order, capacity, matrix.width) * capacity / matrix.width
    shift = None if near is None else near * matrix.gain
    if least_cost < 2 * order**3:
        needed = order * (capacity + 5 * count) * matrix.dtype.itemsize
        memory.require(needed, f"the Lanczos basis for {count:,} values", "ask for fewer")
        first = Transform(matrix, end) if shift is None else _around(matrix, shift, tolerance)
        try:
            if found := _Search(first, count, tolerance).finish():
                return found
        except np.linalg.LinAlgError:  # Products that overflow end up here.
            pass
        if order > _MOST_FALLBACK_ORDER:
            raise AccuracyError(
                "the wanted eigenvalues are too crowded to reach the promised accuracy; pass a "
                "larger tol, or near with a value just outside them"
            )
    return _by_lapack(matrix, count, end, shift, tolerance)
