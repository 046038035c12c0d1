"""Leading singular pairs by block Lanczos on the fused product Mᴴ(MV).

A run cannot see values far below its largest, nor more copies of a value than its block has
vectors. So each run gives up only the pairs that it is sure of, and the next starts afresh,
orthogonal to them.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.machine import threads
from eigenlens.core.solvers import small
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance, residual_drift, root_error
from eigenlens.core.solvers.lanczos import Estimates, Lanczos, Product
from eigenlens.core.solvers.operator import Operator
from eigenlens.core.solvers.plan import Schedule, matrix_schedule
from eigenlens.core.solvers.ritz import checked
from eigenlens.core.solvers.small import Eigenpairs

_MARGIN = 0.7  # Aim inside the promise, so that a later check in float64 agrees.
_PROBES = 8
_PROBE_SAFETY = 5  # Eight probes understate a norm by this much with a chance of 2e-5.


class _Found(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray
    beyond: float  # An upper estimate of the next squared value.
    noise: float
    basis: int  # The last run's vectors.
    runs: int


def _certain(values: np.ndarray, limits: np.ndarray, width: int) -> int:
    """How many values come before any place where a copy of a repeated one could be missing."""
    squares = values * values
    spans = squares[: 1 - width] - squares[width - 1 :]
    for first in np.flatnonzero(spans <= 4 * limits[: 1 - width]):
        if squares[first] - squares[-1] > limits[-1] * 1e-3:
            return int(first) + width
    return len(values)


class _Verdict(NamedTuple):
    values: np.ndarray
    residuals: np.ndarray
    limits: np.ndarray
    beyond: float
    noise: float
    visible: int  # How many values stand clear of the products' noise.
    excess: float  # At most 1 when the run is done.


def _judge(
    estimates: Estimates,
    wanted: int,
    noise: float,
    largest: float,
    tolerance: Tolerance,
    stored: bool,
) -> _Verdict:
    values = np.sqrt(np.maximum(estimates.squares[:wanted], 0))
    residuals = estimates.residuals[:wanted]
    beyond = float(estimates.squares[wanted] + estimates.residuals[wanted])
    largest, noise = max(largest, values[0]), max(noise, 16 * EPSILON * values[0] ** 2)
    limits = _MARGIN * tolerance.residual_limits(values, largest) + 1e-300
    visible = int(np.count_nonzero(limits >= 2 * noise))
    if visible < wanted:
        # What comes next leans on these vectors, so make them as good as the products are.
        visible = wanted if stored else visible
        limits = np.maximum(limits, noise)
        excess = residuals[:visible] / (noise / 4 + 1e-300)
    else:
        errors = root_error(values, residual_drift(values, residuals, beyond))
        allowed = _MARGIN * tolerance.value_limits(values, largest) + 1e-300
        excess = np.maximum(residuals / limits, np.sqrt(errors / allowed))
    return _Verdict(values, residuals, limits, beyond, noise, visible, float(excess.max(initial=0)))


def _steps_left(estimates: Estimates, wanted: int, width: int, excess: float) -> float:
    """By the Chebyshev rate. Early estimates exaggerate the gap, so this errs on the low side."""
    squares = estimates.squares
    rival = squares[min(wanted + width, len(squares)) - 1]
    gap = (squares[wanted - 1] - rival) / max(rival - squares[-1], 1e-300)
    return math.log(excess) / max(math.acosh(1 + 2 * max(gap, 0)), 1e-3) / 2


def _converge(
    lanczos: Lanczos, wanted: int, schedule: Schedule, budget: float, judge: Callable[..., _Verdict]
) -> tuple[_Verdict, np.ndarray] | None:
    next_check = wanted // schedule.width + 1 + schedule.stride
    while lanczos.steps < 2 * budget:
        lanczos.step()
        if lanczos.steps < next_check and not lanczos.is_full:
            continue
        estimates = lanczos.estimates()
        run = judge(estimates, wanted, lanczos.noise)
        if run.excess <= 1:
            return run, estimates.coordinates
        if not math.isfinite(run.excess):
            return None
        left = _steps_left(estimates, min(wanted, run.visible), schedule.width, run.excess)
        if 1.5 * left > budget:
            return None
        # A check costs an eigendecomposition, so look again only when the end may be near.
        distance = min(int(math.log10(run.excess) / 1.2), 5)
        next_check = lanczos.steps + max(distance, 1 + schedule.stride // 2)
        if lanczos.is_full:
            lanczos.restart(estimates, wanted + (schedule.capacity - wanted) // 3)
    return None


def _search(
    product: Product,
    size: int,
    dtype: np.dtype,
    count: int,
    schedule: Schedule,
    tolerance: Tolerance,
) -> _Found | None:
    found = _Found(np.zeros(0), np.zeros((size, 0), dtype), np.zeros(0), 0.0, 0.0, 0, 0)
    budget = schedule.budget
    while (wanted := count - len(found.values)) > 0:
        lanczos = Lanczos(product, found.vectors, schedule.width, schedule.capacity)
        judge = partial(
            _judge, largest=found.values.max(initial=0), tolerance=tolerance, stored=schedule.stored
        )
        try:
            converged = _converge(lanczos, wanted, schedule, budget, judge)
        except np.linalg.LinAlgError:
            return None
        if converged is None or not converged[0].visible:
            return None
        run, coordinates = converged
        sure = min(run.visible, _certain(run.values, run.limits, schedule.width))
        vectors = lanczos.vectors(coordinates[:, :sure])
        found = _Found(
            np.concatenate([found.values, run.values[:sure]]),
            np.hstack([found.vectors, vectors]) if found.runs else vectors,
            np.concatenate([found.residuals, run.residuals[:sure]]),
            run.beyond,
            run.noise,
            lanczos.size,
            found.runs + 1,
        )
        budget -= lanczos.steps / 2
    return found


def _single_drift(operator: Operator, found: _Found) -> np.ndarray:
    """The error that float32 products left in the squared values, from one narrow float64 pass.

    Exact pairs make S⁻¹·Vᴴ·MᴴM·V·S⁻¹ the identity. Random probes measure each row's departure.
    """
    scaled = found.vectors / found.values
    probes = np.sign(small.random_columns([0], (len(found.values), _PROBES), np.dtype(float)))
    departure = scaled.conj().T @ operator.normal(scaled @ probes) - probes
    return _PROBE_SAFETY * np.linalg.norm(departure, axis=1) / _PROBES**0.5 * found.values**2


def _unchecked(
    operator: Operator, found: _Found, tolerance: Tolerance, single: bool
) -> np.ndarray | None:
    """The values' errors, if they and the residuals are known well enough without a full check."""
    values, largest = found.values, found.values[0]
    if found.runs > 1 or (single and (len(values) <= _PROBES or not values[-1] > 1e-3 * largest)):
        return None
    drift = _single_drift(operator, found) if single else found.noise
    errors = root_error(values, residual_drift(values, found.residuals, found.beyond) + drift)
    errors += tolerance.rounding * largest
    # The noise was seen along the basis only, and is as large in every other direction.
    residuals = found.residuals + found.noise * math.sqrt(operator.short / found.basis)
    return errors if tolerance.kept(values, errors, residuals, largest).all() else None


def solve(
    operator: Operator, count: int, tolerance: Tolerance, schedule: Schedule
) -> Spectrum | None:
    name = "krylov32" if schedule.single else "krylov"
    with threads.serial_blas():
        if not operator.columns.total:
            axes = np.eye(operator.short, count, dtype=operator.dtype)
            return Spectrum(np.zeros(count), axes, np.zeros(count), name)
        if schedule.single and not operator.fits_single:
            return None
        product = partial(operator.normal, single=schedule.single)
        found = _search(product, operator.short, operator.dtype, count, schedule, tolerance)
        if found is None:
            return None
        if (errors := _unchecked(operator, found, tolerance, schedule.single)) is not None:
            return Spectrum(found.values, found.vectors, errors, name)
        spectrum = Spectrum(found.values, found.vectors, found.residuals, name)
        return checked(operator, spectrum, found.beyond, tolerance)


def leading_of_matrix(gram: np.ndarray, count: int, tolerance: Tolerance) -> Eigenpairs | None:
    """Leading eigenpairs of a Gram matrix, if iterating finds them sooner than LAPACK would."""
    size = len(gram)
    schedule = matrix_schedule(size, count, tolerance.single)
    if schedule is None:
        return None
    strict = tolerance._replace(value=tolerance.value / 4, residual=tolerance.residual / 4, slack=0)
    with threads.serial_blas(size < 2000):
        found = _search(
            lambda block: (block.T @ gram.T).T, size, gram.dtype, count, schedule, strict
        )
    if found is None or found.runs > 1:
        return None
    noise = found.noise + small.eigh_drift(gram, found.values[0] ** 2)
    drift = residual_drift(found.values, found.residuals, found.beyond)
    return Eigenpairs(found.values, found.vectors, drift + noise, found.residuals + noise)
