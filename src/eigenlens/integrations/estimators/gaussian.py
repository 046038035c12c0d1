"""Probabilistic PCA: a normal distribution with the kept variances, and one more for the rest."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces, working_dtype
from eigenlens.core.blocks.cells import BadCellError, require_finite
from eigenlens.core.blocks.kinds import Block, beside, computable, namespace, to_host
from eigenlens.core.blocks.missing import alike_in_gaps
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Source, is_single
from eigenlens.integrations.estimators.resizing import floor
from eigenlens.model.result import PCAModel

_DOUBLE = np.dtype(np.float64)


class _Form(NamedTuple):
    """x -> constant + Σ inside·score² + outside·(the squared norm of the residual)."""

    components: np.ndarray
    inside: np.ndarray
    outside: float
    constant: float
    volumes: np.ndarray | None = None  # Each column's part of `constant`, if gaps are allowed.


def _marginalised(rows: np.ndarray, form: _Form) -> tuple[np.ndarray, np.ndarray]:
    """The rows with their likeliest values in the gaps, and what integrating over those adds."""
    assert form.volumes is not None
    gaps, basis = np.isnan(rows), form.components.T
    rows, gains = np.where(gaps, 0, rows), gaps @ form.volumes
    inside, outside = -2 * (form.inside - form.outside), -2 * form.outside
    slopes = (rows @ basis * inside) @ basis.T + outside * rows
    least = outside + 1e-15 * np.abs(inside).max(initial=0)  # It must stay above its rounding.
    for own, columns in alike_in_gaps(gaps, len(basis)):
        lost, at = basis[columns], (own[:, None], columns)
        precision = (lost * inside) @ lost.mT + least * np.eye(columns.shape[1])
        rows[at] = -np.linalg.solve(precision, slopes[at][..., None])[..., 0]
        gains[own] -= np.linalg.slogdet(precision)[1] / 2
    return rows, gains


@np.errstate(all="ignore")
def _evaluate(
    block: Block,
    adjustment: Adjustment,
    out: Any,
    *,
    form: _Form,
    remainder: np.ndarray,
    columns: tuple[str, ...] | None,
) -> None:
    block = computable(block)
    components, inside = beside(form.components, block), beside(form.inside, block)
    xp = namespace(out)
    for span, piece, own in pieces(block, adjustment, piece_rows(block, 64)):
        rows = adjusted(piece, own, _DOUBLE) - beside(remainder, block)
        constant: Any = form.constant
        if form.volumes is not None and xp.any(xp.isnan(rows)):
            filled, gains = _marginalised(to_host(rows), form)
            rows, constant = beside(filled, block), beside(gains + constant, block)
        scores = rows @ components.T
        total = (scores * scores) @ inside + constant
        if form.outside:  # Taken cell by cell, since a difference of squared norms would cancel.
            rows -= scores @ components
            total += form.outside * xp.vecdot(rows, rows)
        out[span, 0] = xp.astype(total, out.dtype)
    if not xp.all(xp.isfinite(out)):
        try:
            require_finite(block, adjustment.first_row, gaps=True)
        except BadCellError as error:
            raise error.named(columns) from None


class Gaussian(NamedTuple):
    model: PCAModel
    kept: int  # How many components; 0 leaves out the one that every model has.
    noise: float  # The standard deviation in each of the other directions.

    @property
    def _components(self) -> np.ndarray:
        return to_host(self.model.components)[: self.kept]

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
        function = partial(
            _evaluate, form=form, remainder=remainder * factor, columns=source.columns
        )
        return source.map(Pass(function, Adjustment(shift, factor), "scoring"), 1, dtype)[:, 0]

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
        form = _Form(
            self._components,
            weights[:-1],
            float(weights[-1]) * (others > 0),
            -float(volume),
            volumes,
        )
        return self._values(form, source, False, working_dtype(_DOUBLE, is_single(source.dtype)))

    def residual_norm(
        self, source: Source, counts: np.ndarray | None = None, centred: bool = False
    ) -> float:
        """The Frobenius norm of what the components leave of the weighted rows."""
        form = _Form(self._components, np.zeros(self.kept), 1.0, 0.0)
        squares = to_host(self._values(form, source, centred, _DOUBLE))
        total = squares.sum() if counts is None else squares @ counts
        return math.sqrt(total) * self._unit
