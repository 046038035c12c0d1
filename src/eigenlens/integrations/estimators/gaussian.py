"""Probabilistic PCA: a normal distribution with the kept variances, and one more for the rest."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.machine import memory
from eigenlens.core.machine.devices import beside, namespace, to_host
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.integrations.estimators.resizing import floor
from eigenlens.statistics.missing.factor_model import LEAST_NOISE, Factors

_DOUBLE = np.dtype(np.float64)
_LEAST_NOISE = LEAST_NOISE**0.5


@dataclass(frozen=True, eq=False)
class _Form:
    """x -> constant + Σ inside·score² + outside·(the squared norm of the residual)."""

    components: np.ndarray
    inside: np.ndarray
    outside: float
    constant: float
    factors: Factors | None = None  # The same distribution, if values may be missing.
    volumes: np.ndarray | None = None  # Each column's part of `constant`.

    def __call__(self, remainder: np.ndarray, cells: Any, _first_row: int) -> Any:
        xp, components = namespace(cells), beside(self.components, cells)
        rows, constant = cells - beside(remainder, cells), self.constant
        if self.factors is not None and xp.any(xp.isnan(rows)):
            # The density at the conditional mean, times what integrating about that adds.
            missing = np.isnan(host := to_host(rows))
            gains = missing @ self.volumes + self.factors.log_volumes(missing)
            rows, constant = (
                beside(self.factors.filled(host), cells),
                beside(gains + constant, cells),
            )
        scores = rows @ components.T
        total = (scores * scores) @ beside(self.inside, cells) + constant
        if self.outside:  # Taken cell by cell, since a difference of squared norms would cancel.
            rows -= scores @ components
            total += self.outside * xp.vecdot(rows, rows)
        return total[:, None]


class Gaussian(NamedTuple):
    model: PrincipalComponents
    kept: int  # How many components; 0 leaves out the one that every model has.
    noise: float  # The standard deviation in each of the other directions.
    spans_rows: bool = False  # Then the directions of no variance are still to be chosen.

    @property
    def _components(self) -> np.ndarray:
        return self.model.basis[: self.kept]

    @property
    def _deviations(self) -> np.ndarray:
        return self.model.singular_values[: self.kept] / math.sqrt(self.model.divisor)

    @property
    def _unit(self) -> float:
        """The largest deviation. Squares in this unit neither overflow nor underflow."""
        return float(self.model.singular_values[0]) / math.sqrt(self.model.divisor) or 1.0

    @property
    def _scale(self) -> np.ndarray:
        scale = self.model.scale
        return np.ones(len(self.model.mean)) if scale is None else scale

    def _matrix(self, inside: np.ndarray, outside: float, units: np.ndarray) -> np.ndarray:
        width = len(units)
        memory.require(16 * width * width, f"a matrix of {width:,} columns", "use components_")
        components = self._components * units
        matrix = (components.T * (inside - outside)) @ components
        matrix[np.diag_indices(width)] += outside * units * units
        return matrix

    def covariance(self) -> np.ndarray:
        unit = self._unit
        inside, outside = (self._deviations / unit) ** 2, (self.noise / unit) ** 2
        return self._matrix(inside, outside, unit * self._scale)

    def precision(self) -> np.ndarray:
        """The inverse of the covariance, with directions of no variance left out."""
        unit, null = self._unit, self.model.is_null[: self.kept]
        inside = (unit / np.where(null, np.inf, self._deviations)) ** 2
        outside = (unit / self.noise) ** 2 if self.noise and not null[-1:].any() else 0.0
        return self._matrix(inside, outside, 1 / (unit * self._scale))

    def _values(self, form: _Form, source: Source, centred: bool, dtype: np.dtype) -> Any:
        model, factor = self.model, 1 / (self._unit * self._scale)
        shift, remainder = (None, 0.0) if centred else (model.mean, model.mean_remainder)
        work = RowPass(
            partial(form, remainder * factor), "scoring", shift, factor, keeps_device=True
        )
        return source.map_rows(work, 1, dtype)[:, 0]

    def log_densities(self, source: Source) -> Any:
        """Of each row. A variance of zero, which has no density, counts as float64's limit."""
        width, unit = len(self.model.mean), self._unit
        deviations = np.append(self._deviations, self.noise) / unit
        deviations = np.maximum(deviations, floor(self.model))
        others = width - self.kept
        volume = np.log(deviations[:-1]).sum() + others * math.log(deviations[-1])
        volumes = np.log(self._scale) + math.log(unit * math.sqrt(2 * math.pi))
        volume += volumes.sum()
        weights = -0.5 / deviations**2
        # Without other directions, any noise under the least variance gives the same distribution.
        noise = max(deviations[-1] if others else deviations[:-1].min() / 2, _LEAST_NOISE) ** 2
        loadings = self._components * np.sqrt(np.maximum(deviations[:-1] ** 2 - noise, 0))[:, None]
        factors = Factors(np.zeros(width), np.ones(width), loadings, np.full(width, noise))
        outside = float(weights[-1]) * (others > 0)
        form = _Form(self._components, weights[:-1], outside, -float(volume), factors, volumes)
        return self._values(form, source, False, working_dtype(_DOUBLE, is_single(source.dtype)))

    def residual_norm(
        self, source: Source, counts: np.ndarray | None = None, centred: bool = False
    ) -> float:
        """The Frobenius norm of what the components leave of the weighted rows."""
        form = _Form(self._components, np.zeros(self.kept), 1.0, 0.0)
        squares = to_host(self._values(form, source, centred, _DOUBLE))
        total = squares.sum() if counts is None else squares @ counts
        return math.sqrt(total) * self._unit
