"""The scatter matrix that the rows would have had if they were complete: the E-step of EM.

It is that of the imputed rows, plus the conditional covariance that imputed values lack (Little
and Rubin 2002, section 11.2).
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from eigenlens.core.solvers import signs
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.principal import PrincipalComponents, Scatter, needed
from eigenlens.decomposition.scaling import Scale, ScaleRule, divisors
from eigenlens.decomposition.summary import Summary
from eigenlens.decomposition.truncated import decompose
from eigenlens.statistics.missing.factor_model import Factors

# The factors' part is a small correction, so a sample of this many cells measures it well enough.
_MOST_ROOT_CELLS = 1 << 20
_LEAST_SPAN = 32  # Components, where all would cost too much.


class ConditionalCovariance(NamedTuple):
    """Summed over the weighted rows: diag(noise²) + rootsᴴ·roots."""

    noise: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(
        cls, factors: Factors, missing: np.ndarray, weights: np.ndarray, by_column: np.ndarray
    ) -> Self:
        """From a sample of rows, and the weight of each column's missing values in all rows."""
        parts = len(factors.mean) // len(by_column)  # Two, of complex numbers.
        by_column, missing = by_column.repeat(parts), missing & (factors.spread > 0)
        (rows,) = np.nonzero(missing.any(axis=1) & (weights > 0))
        rows = rows[:: 1 + len(rows) * factors.rank * len(by_column) // _MOST_ROOT_CELLS]
        weights, missing = weights[rows], missing[rows]
        roots = np.zeros((0, len(by_column)))
        if len(rows) and factors.rank:
            stands_for = by_column @ (factors.spread > 0) / (weights @ missing).sum()
            roots = factors.covariance_roots(missing) * np.sqrt(weights * stands_for)[:, None, None]
            roots = roots.reshape(-1, len(by_column))
        noise = (factors.noise_deviations * np.sqrt(by_column)).reshape(-1, parts)
        return cls(np.hypot.reduce(noise, axis=1), roots.view(complex if parts == 2 else float))

    @property
    def norms(self) -> np.ndarray:
        """The roots of its diagonal."""
        unit = np.abs(self.roots).max(axis=0, initial=1e-300)  # Squares in it cannot overflow.
        return np.hypot(self.noise, np.linalg.norm(self.roots / unit, axis=0) * unit)


class ExpectedScatter(Scatter):
    """Of imputed `rows`, with their conditional covariance added."""

    def __init__(
        self, rows: Source | Summary, weights: Weights | None, added: ConditionalCovariance
    ) -> None:
        super().__init__(rows, weights)
        self._added = added

    def _decomposed(
        self, truncation: Truncation, scale: Scale, tol: float | None
    ) -> PrincipalComponents:
        lost = self._added.norms / self.divisor**0.5

        def rule(means: np.ndarray, deviations: np.ndarray) -> np.ndarray | None:
            return divisors(scale, means, np.hypot(deviations, lost))

        # Neither this count nor the tolerance follows k, so that the result does not.
        count, tol = (self.most, None) if self.is_cheap_to_complete else (_LEAST_SPAN, tol)
        while truncation.share is None and count < truncation.most:
            count *= 2
        while True:
            count = min(count, self.most)
            imputed = super()._decomposed(Truncation(count), scale and rule, tol)
            imputed = replace(
                imputed,
                column_std=np.hypot(imputed.column_std, lost),
                scale_rule=scale if isinstance(scale, ScaleRule) else None,
            )
            found = self._with_covariance(imputed)
            if needed(found, truncation) <= count:
                return found
            count *= 2

    def _with_covariance(self, imputed: PrincipalComponents) -> PrincipalComponents:
        """Rayleigh-Ritz in the span of the imputed rows' components. Exact if that is all."""
        basis, count, scale = imputed.basis, len(imputed.basis), imputed.scale
        norms = imputed.column_std * imputed.divisor**0.5 / (1 if scale is None else scale)
        unit = norms.max()
        units = unit if scale is None else unit * scale
        noise = basis.conj().T * (self._added.noise / units)[:, None]
        roots = self._added.roots / units @ basis.conj().T
        matrix = noise.conj().T @ noise + roots.conj().T @ roots
        diagonal = (imputed.singular_values / unit) ** 2
        varying = np.count_nonzero(norms)
        if varying > self.most:
            # n rows hold all their variance in n - 1 directions, so what lies outside those is
            # spread over them: its expected share of each row's squared length.
            outside = np.sum((self._added.norms / units) ** 2) - matrix.trace().real
            diagonal += max(outside, 0) / (varying - count) * (varying / self.most - 1)
        matrix[np.diag_indices(count)] += diagonal
        # Cholesky's factor keeps the small values' digits, which the matrix's own eigh would lose.
        matrix[np.diag_indices(count)] += 1e-14 * matrix.diagonal().real + 1e-300
        small = decompose(MemorySource(np.linalg.cholesky(matrix).conj().T), Truncation(count))
        values, components = small.singular_values, small.components @ basis
        signs.fix(components, False)
        rounding = imputed.singular_values[imputed.is_null].max(initial=0) / unit
        error = imputed.accuracy.error + small.accuracy.error
        return replace(
            imputed,
            components=components,
            singular_values=values * unit,
            variance_ratios=np.minimum(values**2 / np.sum((norms / unit) ** 2), 1),
            is_null=values <= 2 * rounding + 1e-15 * values[0] * imputed.is_null.any(),
            accuracy=replace(imputed.accuracy, error=error),
        )
