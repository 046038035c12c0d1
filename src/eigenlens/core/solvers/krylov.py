"""Leading singular pairs by block Lanczos on the fused product Mᴴ(MV)."""

import math
from functools import partial

import numpy as np

from eigenlens.core.blocks import dense
from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.solvers import deflation, symmetric
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance, eigenvalue_error, root_error
from eigenlens.core.solvers.lanczos import RitzPairs
from eigenlens.core.solvers.locking import (
    Locked,
    Schedule,
    TooSlowError,
    Verdict,
    cluster_errors,
    runs,
)
from eigenlens.core.solvers.orthogonal import random_values
from eigenlens.core.solvers.protocol import Operator
from eigenlens.core.solvers.ritz import checked
from eigenlens.core.solvers.symmetric import Eigenpairs

_MARGIN = 0.7  # Aim inside the promise, so that a later check in float64 agrees.
_PROBES = 8
_PROBE_SAFETY = 5  # Eight probes understate a norm by this much with a chance of 2e-5.
# Relative, of a float32 sum of at most 200 terms that all err one way, which asymmetry cannot show.
_SINGLE_BIAS = 32 * 2.0**-23


def _judge(
    pairs: RitzPairs,
    wanted: int,
    locked: np.ndarray,
    *,
    tolerance: Tolerance,
    width: int,
    size: int,
    stored: bool = False,
) -> Verdict:
    """`stored` says that the product is a stored matrix, so that a second run would see no more."""
    values, residuals = np.sqrt(np.maximum(pairs.values[:wanted], 0)), pairs.residuals[:wanted]
    largest = max(values.item(0), locked.item(0) ** 0.5 if len(locked) else 0)
    noise = max(pairs.noise, 16 * EPSILON * values.item(0) ** 2)
    limits = _MARGIN * tolerance.residual_limits(values, largest) + 1e-300
    visible = int(np.count_nonzero(limits >= 2 * noise))
    hidden = cluster_errors(pairs, wanted, width, size)
    if visible < wanted:
        # What comes next leans on these vectors, so make them as good as the products are.
        visible = wanted if stored else visible
        excess = residuals[:visible] / (noise / 4 + 1e-300)
        return Verdict(np.maximum(limits, noise), hidden, visible, float(excess.max(initial=0)))
    beyond = pairs.values.item(wanted) + pairs.residuals.item(wanted)
    allowed = _MARGIN * tolerance.value_limits(values, largest) + 1e-300
    excess = root_error(values, eigenvalue_error(values, residuals, beyond)) / allowed
    excess = np.maximum(np.sqrt(excess), residuals / limits)
    if hidden.any():  # Once the residuals are mere noise, more steps cannot help.
        helps = residuals.max() / (noise / 4 + 1e-300)
        excess = np.maximum(excess, np.minimum(root_error(values, hidden) / allowed, helps))
    return Verdict(limits, hidden, visible, float(excess.max()))


def _probed_errors(operator: Operator, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The error that float32 products left in the squared values, from one narrow float64 pass.

    Exact pairs make S⁻¹·Vᴴ·MᴴM·V·S⁻¹ the identity. Random probes measure each row's departure.
    """
    scaled, compiled = vectors / values, operator.storage.compiled
    probes = np.sign(random_values([0], (len(values), _PROBES), np.dtype(float)))
    product = operator.normal(dense.product(scaled, probes, compiled))
    departure = dense.adjoint_product(scaled, product, compiled) - probes
    return _PROBE_SAFETY * np.linalg.norm(departure, axis=1) / _PROBES**0.5 * values**2


def _unchecked(
    operator: Operator, found: Locked, tolerance: Tolerance, single: bool
) -> np.ndarray | None:
    """The values' errors, if they and the residuals are known well enough without a full check."""
    values = np.sqrt(np.maximum(found.values, 0))
    largest, noise = values.item(0), max(found.noise, 16 * EPSILON * found.values.item(0))
    own = np.maximum(eigenvalue_error(values, found.residuals, found.beyond), found.errors)
    # The noise was seen along the basis only, and is as large in every other direction.
    residuals = found.residuals + noise * math.sqrt(operator.short / found.basis)

    def if_kept(rounding: np.ndarray | float) -> np.ndarray | None:
        errors = root_error(values, own + rounding) + tolerance.rounding * largest
        return errors if tolerance.kept(values, errors, residuals, largest).all() else None

    if not single:
        return if_kept(noise)
    short_sums = operator.storage.compiled and not operator.storage.sparse
    if short_sums and (errors := if_kept(2 * noise + _SINGLE_BIAS * found.values)) is not None:
        return errors
    if len(values) <= _PROBES or not values[-1] > 1e-3 * largest:
        return None
    return if_kept(_probed_errors(operator, values, found.vectors))


def solve(
    operator: Operator, count: int, tolerance: Tolerance, schedule: Schedule, single: bool
) -> Spectrum | None:
    """With `single`, the products are float32."""
    name = "krylov32" if single else "krylov"
    if operator.total == 0:
        axes = np.eye(operator.short, count, dtype=operator.dtype)
        return Spectrum(np.zeros(count), axes, np.zeros(count), name)
    if single and not operator.fits_single:
        return None
    product = partial(operator.normal, single=single)
    judge = partial(_judge, tolerance=tolerance, width=schedule.width, size=operator.short)
    for found in runs(product, operator.short, operator.dtype, count, schedule, judge):
        if len(found.values) == count:
            break
        if deflation.leaves_rounding(found.values.item(0), found.beyond, tolerance):
            if single:  # Its vectors are too rough to see anything beside.
                return solve(operator, count, tolerance, schedule, False)
            if spectrum := deflation.completed(operator, found.vectors, count, tolerance, name):
                return spectrum
    else:
        return None
    values = np.sqrt(np.maximum(found.values, 0))
    if found.runs == 1 and (errors := _unchecked(operator, found, tolerance, single)) is not None:
        return Spectrum(values, found.vectors, errors, name)
    spectrum = Spectrum(values, found.vectors, root_error(values, found.errors), name)
    return checked(operator, spectrum, found.beyond, tolerance)


def leading_of_matrix(
    gram: np.ndarray, count: int, tolerance: Tolerance, schedule: Schedule
) -> Eigenpairs | None:
    """Leading eigenpairs of a Gram matrix, unless iterating takes too long."""
    strict = tolerance._replace(value=tolerance.value / 4, residual=tolerance.residual / 4, slack=0)
    judge = partial(_judge, tolerance=strict, width=schedule.width, size=len(gram), stored=True)
    product = partial(dense.product, gram, compiled=schedule.compiled)
    try:
        found = next(runs(product, len(gram), gram.dtype, count, schedule, judge), None)
    except TooSlowError:
        return None
    if found is None or len(found.values) < count:
        return None
    values = np.sqrt(np.maximum(found.values, 0))
    noise = (
        found.noise
        + 16 * EPSILON * found.values[0]
        + symmetric.backward_error(gram, found.values[0])
    )
    errors = np.maximum(eigenvalue_error(values, found.residuals, found.beyond), found.errors)
    return Eigenpairs(values, found.vectors, errors + noise, found.residuals + noise)
