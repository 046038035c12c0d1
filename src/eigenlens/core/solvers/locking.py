"""The leading eigenpairs of a Hermitian product, by runs of block Lanczos with locking.

A run cannot see values far below its largest, nor more copies of a value than its block has
vectors. So each run returns only the Ritz pairs that it is sure of, and the next starts afresh,
orthogonal to them. What is good enough is for the caller's `Judge` to say.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from eigenlens.core.solvers.lanczos import Lanczos, Product, RitzPairs

_STEPS_FOR_A_RATE = 100  # After so many, the rate so far says more than the Ritz values' gaps.


class TooSlowError(Exception):
    """A run would take more steps than its budget."""


class Schedule(NamedTuple):
    width: int  # Vectors in a block.
    capacity: int  # Vectors in the basis before a restart.
    budget: float  # Steps that another solver would cost as much as.
    stride: int = 1  # Steps that cost as much as one look at the Ritz pairs.
    compiled: bool = False


class Verdict(NamedTuple):
    """On a run's wanted pairs."""

    limits: np.ndarray  # On their residuals.
    errors: np.ndarray  # Of their eigenvalues, as far as the residuals cause them.
    visible: int  # How many lie above the rounding error of the products.
    excess: float  # At most 1 when the run is done.


# From a run's pairs, how many of them are `wanted`, and the eigenvalues already `locked`.
Judge = Callable[..., Verdict]


class Locked(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray
    errors: np.ndarray
    beyond: float = 0  # An upper estimate of the next eigenvalue.
    noise: float = 0
    basis: int = 0  # The last run's vectors.
    runs: int = 0


def cluster_errors(pairs: RitzPairs, wanted: int, width: int, size: int) -> np.ndarray:
    """How far above each wanted value another could hide in a cluster that fills the block.

    A random vector has 1/√size of any eigenvector, so a value δ above such a cluster adds only
    δ/√size to its residual. The factor of 3 allows for an unlucky start.
    """
    values, residuals = pairs.values, pairs.residuals[:wanted]
    spans = values[: 1 - width] - values[width - 1 :]
    errors, known = np.zeros(wanted), min(wanted, len(spans))
    for first in np.flatnonzero(spans[:known] <= 4 * (residuals[:known] + pairs.noise)):
        cluster = slice(first, first + width)
        errors[cluster] = 3 * math.sqrt(size) * (residuals[cluster].max() + pairs.noise / 4)
    return errors


def _certain(values: np.ndarray, limits: np.ndarray, width: int) -> int:
    """How many values come before any place where a copy of a repeated one could be missing."""
    spans = values[: 1 - width] - values[width - 1 :]
    for first in np.flatnonzero(spans <= 4 * limits[: 1 - width]):
        if values[first] - values[-1] > limits[-1] * 1e-3:
            return int(first) + width
    return len(values)


def _steps_left(pairs: RitzPairs, wanted: int, width: int, excess: float) -> float:
    """By the Chebyshev rate. Early pairs exaggerate the gap, so this errs on the low side."""
    rival = pairs.values.item(min(wanted + width, len(pairs.values)) - 1)
    gap = (pairs.values.item(wanted - 1) - rival) / max(rival - pairs.lowest, 1e-300)
    return math.log(excess) / max(math.acosh(1 + 2 * max(gap, 0)), 1e-3)


class _Judged(Protocol):
    @property
    def excess(self) -> float: ...


def checks[Judged: _Judged](
    lanczos: Lanczos, wanted: int, schedule: Schedule, judge: Callable[[RitzPairs], Judged]
) -> Iterator[tuple[RitzPairs, Judged]]:
    """Iterate with thick restarts, showing the Ritz pairs now and then, while the budget lasts."""
    width, kept = schedule.width, wanted + (schedule.capacity - wanted) // 3
    next_check = 3 * wanted // (2 * width) + 2 + schedule.stride
    while lanczos.steps < 2 * schedule.budget:
        lanczos.step()
        if lanczos.steps < next_check and not lanczos.is_full:
            continue
        pairs = lanczos.ritz_pairs(kept if lanczos.is_full else wanted + width)
        yield pairs, (verdict := judge(pairs))
        # A check costs an eigendecomposition, so look again only when the end may be near.
        distance = int(min(5, math.log10(verdict.excess) / 1.2))
        next_check = lanczos.steps + max(distance, 1 + schedule.stride // 2)
        if lanczos.is_full:
            lanczos.restart(pairs, kept)


class _Progress:
    """How a run's excess has fallen, which tells whether it will end within `budget` steps."""

    def __init__(self, budget: float) -> None:
        self._budget, self._least, self._stalls = budget, math.inf, 0
        self._first = self._mark = (0, math.inf)  # A step, and the least excess until then.

    def _steps_at_rate_since(self, then: tuple[int, float], step: int) -> float:
        gain = math.log(then[1] / self._least)
        return math.log(self._least) * (step - then[0]) / gain if gain > 0 else math.inf

    def is_hopeless(self, step: int, excess: float, steps_by_gap: float) -> bool:
        self._least = min(self._least, excess)
        if not self._first[0]:
            self._first = step, excess
        if step >= max(1.5 * self._mark[0], _STEPS_FOR_A_RATE):
            is_slow = self._steps_at_rate_since(self._mark, step) > self._budget
            self._stalls, self._mark = (self._stalls + 1) * is_slow, (step, self._least)
        # Equal values have no gap, yet converge. One slow stretch may be a value on its way in.
        left = min(steps_by_gap, self._steps_at_rate_since(self._first, step))
        return left > self._budget or self._stalls == 2


def _converge(
    lanczos: Lanczos, wanted: int, schedule: Schedule, judge: Callable[[RitzPairs], Verdict]
) -> tuple[RitzPairs, Verdict] | None:
    progress = _Progress(schedule.budget)
    for pairs, verdict in checks(lanczos, wanted, schedule, judge):
        if verdict.excess <= 1:
            return pairs, verdict
        if not math.isfinite(verdict.excess):
            return None
        left = _steps_left(pairs, min(wanted, verdict.visible), schedule.width, verdict.excess)
        if progress.is_hopeless(lanczos.steps, verdict.excess, left):
            break
    raise TooSlowError


def runs(
    product: Product, size: int, dtype: np.dtype, count: int, schedule: Schedule, judge: Judge
) -> Iterator[Locked]:
    """All that is locked after each run, until there are `count` or no more can be seen."""
    found = Locked(np.zeros(0), np.zeros((size, 0), dtype), np.zeros(0), np.zeros(0))
    while (wanted := count - len(found.values)) > 0:
        try:
            lanczos = Lanczos(
                product, found.vectors, schedule.width, schedule.capacity, schedule.compiled
            )
            run = _converge(
                lanczos, wanted, schedule, partial(judge, wanted=wanted, locked=found.values)
            )
        except np.linalg.LinAlgError:
            return
        if run is None or not run[1].visible:
            return
        pairs, verdict = run
        sure = min(verdict.visible, _certain(pairs.values[:wanted], verdict.limits, schedule.width))
        vectors = lanczos.vectors(pairs.coordinates[:, :sure])
        found = Locked(
            np.concatenate([found.values, pairs.values[:sure]]),
            np.hstack([found.vectors, vectors]) if found.runs else vectors,
            np.concatenate([found.residuals, pairs.residuals[:sure]]),
            np.concatenate([found.errors, verdict.errors[:sure]]),
            pairs.values.item(sure) + pairs.residuals.item(sure),
            pairs.noise,
            lanczos.size,
            found.runs + 1,
        )
        yield found
        schedule = schedule._replace(budget=schedule.budget - lanczos.steps / 2)
