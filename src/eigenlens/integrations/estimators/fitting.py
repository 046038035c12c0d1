"""From `PCA`'s parameters to the components that it keeps, and to the noise that they leave."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.solvers.plan import is_small
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.principal import PrincipalComponents, Scatter
from eigenlens.decomposition.scaling import Scale
from eigenlens.decomposition.summary import Summary
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import resizing
from eigenlens.integrations.estimators.evidence import likeliest_count
from eigenlens.integrations.estimators.gaussian import Gaussian
from eigenlens.model.fitting import Choice

Wanted = int | float | str | None

# The noise is the total less what is kept, unless the bound on its relative error exceeds this.
# Then a pass measures it. On float32 the true error is typically under a fiftieth of the bound.
_WORST_NOISE_ERROR = 0.1
_MOST_FILLED_CELLS = 1e9  # Residuals of sparse rows are dense.
# scikit-learn solves sparse input to rounding. Up to this size, doing the same costs milliseconds.
_MOST_POLISHED_CELLS = 1e6
_POLISHED_RESIDUAL = 1e-14


def checked_wanted(n_components: Any, width: int) -> Wanted:
    wanted = n_components
    if wanted is None or (isinstance(wanted, str) and wanted == "mle"):
        return wanted
    if isinstance(wanted, int | numbers.Integral) and int(wanted) >= 0:
        _require_at_most(int(wanted), width, "the number of columns")
        return int(wanted)
    if isinstance(wanted, numbers.Real) and 0 < float(wanted) < 1:
        # The core stops once a share is met, and scikit-learn once it is exceeded.
        return min(float(wanted) * (1 + 2e-13), math.nextafter(1, 0))
    raise InputError(
        "n_components must be a count, a fraction between 0 and 1, 'mle' or None; "
        f"got {n_components!r}"
    )


def _require_at_most(wanted: Wanted, most: int, reason: str) -> None:
    if isinstance(wanted, int) and wanted > most:
        raise InputError(f"n_components={wanted} must be between 0 and {most:,}, {reason}")


def as_k(wanted: Wanted, most: int) -> Any:
    """What `pca` would call it, where there are `most` components."""
    if wanted is None or isinstance(wanted, str):
        return wanted and "auto"
    return None if wanted >= most else wanted or 1


@dataclass(frozen=True, eq=False)
class Request:
    """What to find in a scatter."""

    wanted: Wanted
    scale: Scale
    wants_scores: bool = False
    wants_all: bool = False  # All components where that is cheap, to add more rows to exactly.
    takes_few_rows: bool = False  # Fewer rows than components, since more are to come.

    def __call__(self, scatter: Scatter) -> Choice:
        wanted, rows, width = self.wanted, scatter.n_rows, scatter.width
        weight = rows if scatter.replayable and not scatter.weights else scatter.divisor + 1
        if rows < 2 or weight <= 1 + 1e-6:  # Shares add up to 1 only roughly.
            raise InputError(
                "PCA needs two rows with a weight above zero, and weights that add up to more "
                f"than 1; got n_samples={rows} such rows, of weight {weight:g}"
            )
        if wanted == "mle" and weight < width:
            raise InputError(
                f"n_components='mle' needs as many rows as columns, and there are {weight:g} "
                f"rows of {width:,}; give a count or a fraction"
            )
        # As many as there would be if each row were repeated by its weight.
        most = min(max(int(weight), rows), width)
        if not self.takes_few_rows:
            _require_at_most(wanted, most, "the lesser of rows and columns")
        # LAPACK finds every component of a small matrix in any case.
        small = is_small(max(rows, width), min(rows, width))
        whole = small or wanted == "mle" or (self.wants_all and scatter.is_cheap_to_complete)
        polished = scatter.sparse and rows * width <= _MOST_POLISHED_CELLS
        scatter.wants_scores = self.wants_scores and not small
        k = None if whole else as_k(wanted, scatter.most)
        found = scatter.components(k, self.scale, _POLISHED_RESIDUAL if polished else None)
        ratios = found.variance_ratios
        if isinstance(wanted, float):
            count = Truncation(len(ratios), wanted).needed(np.sqrt(ratios), ratios.sum())
            return Choice(found, count if k is None else len(ratios))
        if wanted == "mle":
            every = resizing.completed(found, width)
            return Choice(found, likeliest_count(every.variance_ratios, every.is_null, weight))
        return Choice(found, most if wanted is None else int(wanted))


def kept(choice: Choice, scatter: Scatter | None) -> Gaussian:
    """The chosen components and their noise. The `scatter` may be needed to measure that.

    Where more are chosen than the rows span, the model is still to be `resizing.completed`.
    """
    found, count, _ = choice
    values, width = found.singular_values, len(found.mean)
    if len(values) < (width if scatter is None else scatter.most):
        return _of_leading(found, count, _measure(scatter))
    if count >= len(values):
        return Gaussian(found, count, 0.0, spans_rows=True)
    return _gaussian(found.leading(max(count, 1)), count, math.hypot(*values[count:].tolist()))


def _measure(scatter: Scatter | None) -> Callable[[Gaussian], float] | None:
    if type(scatter) is not Scatter:  # Imputed rows lack some of the noise.
        return None
    if isinstance(rows := scatter.rows, Summary):
        return partial(Gaussian.residual_norm, source=MemorySource(rows.factor), centred=True)
    if scatter.sparse and scatter.n_rows * scatter.width > _MOST_FILLED_CELLS:
        return None
    return partial(Gaussian.residual_norm, source=rows, counts=scatter.row_weights)


def _gaussian(model: PrincipalComponents, count: int, residual_norm: float) -> Gaussian:
    """The noise is spread over every direction that is left, not only those that the rows span."""
    others = len(model.mean) - count
    if not others or residual_norm <= resizing.floor(model) * model.singular_values[0]:
        return Gaussian(model, count, 0.0)
    return Gaussian(model, count, residual_norm / math.sqrt(others * model.divisor))


def _of_leading(
    model: PrincipalComponents, count: int, measure: Callable[[Gaussian], float] | None
) -> Gaussian:
    ratios = model.variance_ratios
    if not ratios[0] or count == len(model.mean):
        return Gaussian(model, count, 0.0)
    share = max(1 - ratios[:count].sum(), 0)
    error = 2 * model.accuracy.error + 16 * EPSILON
    below_rounding = count > 0 and model.is_null[-1]
    if measure is not None and error > _WORST_NOISE_ERROR * share and not below_rounding:
        return _gaussian(model, count, measure(Gaussian(model, count, 0.0)))
    # No direction that is left out has more variance than the last one that was found.
    share = min(share, ratios[-1] * (len(model.mean) - count))
    return _gaussian(model, count, model.singular_values[0] * math.sqrt(share / ratios[0]))
