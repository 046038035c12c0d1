"""From `PCA`'s parameters to a call of the core, and from its model to the noise that is left."""

import math
import numbers
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.solvers.plan import is_small
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition import options, principal
from eigenlens.decomposition.summary import Summary, summarise
from eigenlens.errors import InputError
from eigenlens.integrations.estimators import resizing
from eigenlens.integrations.estimators.evidence import likeliest_count
from eigenlens.integrations.estimators.gaussian import Gaussian
from eigenlens.model.result import PCAModel
from eigenlens.statistics.robust import Verdict, judge_rows

# The noise is the total less what is kept, unless the bound on its relative error exceeds this.
# Then a pass measures it. On float32 the true error is typically under a fiftieth of the bound.
_WORST_NOISE_ERROR = 0.1
_MOST_FILLED_CELLS = 1e9  # Residuals of sparse rows are dense.
# scikit-learn solves sparse input to rounding. Up to this size, doing the same costs milliseconds.
_MOST_POLISHED_CELLS = 1e6
_POLISHED_RESIDUAL = 1e-14


class Settings(NamedTuple):
    """The parameters that change the answer."""

    wanted: Any
    scale: bool
    whiten: bool | str

    @classmethod
    def checked(cls, n_components: Any, scale: Any, whiten: Any) -> Self:
        wanted = n_components
        if isinstance(wanted, numbers.Integral) and int(wanted) >= 0:
            wanted = int(wanted)
        elif isinstance(wanted, numbers.Real) and 0 < float(wanted) < 1:
            # The core stops once a share is met, and scikit-learn once it is exceeded.
            wanted = min(float(wanted) * (1 + 2e-13), math.nextafter(1, 0))
        elif not (wanted is None or (isinstance(wanted, str) and wanted == "mle")):
            raise InputError(
                "n_components must be a count, a fraction between 0 and 1, 'mle' or None; "
                f"got {n_components!r}"
            )
        whiten = options.checked_whiten(whiten)
        return cls(wanted, options.checked_flag("scale", scale), wanted != 0 and whiten)

    def require_at_most(self, most: int, reason: str) -> None:
        if isinstance(self.wanted, int) and self.wanted > most:
            raise InputError(f"n_components={self.wanted} must be between 0 and {most:,}, {reason}")


class Extent(NamedTuple):
    """How much data there is."""

    weight: float  # Of all rows; their number, without weights.
    positive: int  # Rows with a weight above zero.
    width: int

    @classmethod
    def of(cls, rows: int, counts: np.ndarray | None, width: int) -> "Extent":
        if counts is None:
            return cls(rows, rows, width)
        return cls(float(counts.sum()), int(np.count_nonzero(counts)), width)

    @property
    def most_components(self) -> int:
        """As many as there would be if each row were repeated by its weight."""
        return min(max(int(self.weight), self.positive), self.width)

    def require_variance(self) -> None:
        if self.positive < 2 or self.weight <= 1 + 1e-6:  # Shares add up to 1 only roughly.
            raise InputError(
                "PCA needs two rows with a weight above zero, and weights that add up to more "
                f"than 1; got n_samples={self.positive} such rows, of weight {self.weight:g}"
            )


class Fit(NamedTuple):
    gaussian: Gaussian
    whole: PCAModel | None  # Every component, where that is exact enough to add more rows to.


def _kept_count(whole: PCAModel, wanted: Any, extent: Extent) -> int:
    ratios = whole.variance_ratios
    if isinstance(wanted, float):
        return Truncation(len(ratios), wanted).needed(np.sqrt(ratios), ratios.sum())
    if wanted == "mle":
        whole = resizing.completed(whole, extent.width)
        return likeliest_count(whole.variance_ratios, whole.is_null, extent.weight)
    return extent.most_components if wanted is None else wanted


def _gaussian(model: PCAModel, count: int, residual_norm: float) -> Gaussian:
    """The noise is spread over every direction that is left, not only those that the rows span."""
    others = len(model.mean) - count
    if not others or residual_norm <= resizing.floor(model) * model.singular_values[0]:
        return Gaussian(model, count, 0.0)
    return Gaussian(model, count, residual_norm / math.sqrt(others * model.divisor))


def _from_whole(whole: PCAModel, wanted: Any, extent: Extent) -> Gaussian:
    count, values = _kept_count(whole, wanted, extent), whole.singular_values
    if count >= len(values):
        return Gaussian(resizing.completed(whole, count), count, 0.0)
    return _gaussian(whole.leading(max(count, 1)), count, math.hypot(*values[count:]))


def _from_leading(
    model: PCAModel, wanted: Any, measure: Callable[[Gaussian], float] | None
) -> Gaussian:
    count, ratios = len(model.singular_values) if wanted else 0, model.variance_ratios
    if not ratios[0] or count == len(model.mean):
        return Gaussian(model, count, 0.0)
    share = max(1 - ratios[:count].sum(), 0)
    doubt = 2 * model.accuracy.error + 16 * EPSILON
    below_rounding = count > 0 and model.is_null[-1]
    if measure is not None and doubt > _WORST_NOISE_ERROR * share and not below_rounding:
        return _gaussian(model, count, measure(Gaussian(model, count, 0.0)))
    # No direction that is left out has more variance than the last one that was found.
    share = min(share, ratios[-1] * (len(model.mean) - count))
    return _gaussian(model, count, model.singular_values[0] * math.sqrt(share / ratios[0]))


def _core_request(wanted: Any, extent: Extent) -> int | float | None:
    """What to ask the core for. None is every component."""
    extent.require_variance()
    if wanted == "mle" and extent.weight < extent.width:
        raise InputError(
            f"n_components='mle' needs as many rows as columns, and there are {extent.weight:g} "
            f"rows of {extent.width:,}; give a count or a fraction"
        )
    if wanted in (None, "mle") or wanted >= min(extent.positive - 1, extent.width):
        return None
    return wanted or 1


def from_summary(summary: Summary, settings: Settings) -> Gaussian:
    wanted, scale, whiten = settings
    extent = Extent(summary.weight, summary.positive, summary.factor.shape[1])
    k = _core_request(wanted, extent)
    model = principal.fit_summary(summary, k, scale, whiten, summary.weight - 1, None)
    if k is None:
        return _from_whole(model, wanted, extent)
    rows = MemorySource(summary.factor)
    return _from_leading(model, wanted, partial(Gaussian.residual_norm, source=rows, centred=True))


def from_source(source: Source, counts: np.ndarray | None, settings: Settings) -> Fit:
    wanted, scale, whiten = settings
    summary = None if source.replayable else summarise(source, counts)
    rows, weights = source.estimated_rows if summary is None else summary.rows, None
    extent = Extent.of(rows, counts, source.width)
    if counts is not None:
        weights = Weights(counts, extent.weight - 1, extent.positive)
    k, cells = _core_request(wanted, extent), rows * source.width
    settings.require_at_most(extent.most_components, "the lesser of rows and columns")
    if summary is not None:
        return Fit(from_summary(summary, settings), None)
    # LAPACK finds every component of a small matrix in any case.
    small = source.in_memory and is_small(max(rows, source.width), min(rows, source.width))
    tol = _POLISHED_RESIDUAL if source.sparse and cells <= _MOST_POLISHED_CELLS else None
    model = principal.fit(source, None if small else k, scale, whiten, weights, tol)
    if small or k is None:
        return Fit(_from_whole(model, wanted, extent), model if small else None)
    measure = partial(Gaussian.residual_norm, source=source, counts=counts)
    affordable = not source.sparse or cells <= _MOST_FILLED_CELLS
    return Fit(_from_leading(model, wanted, measure if affordable else None), None)


def judged(source: Source, counts: np.ndarray | None, settings: Settings) -> Verdict:
    """Which rows a robust fit uses."""
    extent = Extent.of(source.rows, counts, source.width)
    k = "auto" if settings.wanted == "mle" else _core_request(settings.wanted, extent)
    return judge_rows(source, k, settings.scale, counts)
