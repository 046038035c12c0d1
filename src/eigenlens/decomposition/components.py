"""Principal components of complete rows: the lean result that the statistics work on."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eigenlens.core.machine.devices import like, to_host
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.core.solvers.standardise import Centre
from eigenlens.decomposition.projection import Affine
from eigenlens.decomposition.scaling import ScaleRule, divisors

_FEW_CELLS = 1 << 17  # Up to here, setting up a pass takes longer than the arithmetic.
# A mean within so many of the scores' deviations can be subtracted from them, and not from every
# cell: it then cancels under 1e-13 of a deviation, or 1e-6 in float32.
_NEAR: dict[type, float] = {np.float64: 500, np.float32: 10}

# What to subtract from the cells if anything, the matrix, and what to subtract from the product.
_PlainMap = tuple[np.ndarray | None, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class PrincipalComponents:
    """Components with their centre and scale. `PCAModel` extends it, and describes its fields."""

    components: Any
    singular_values: np.ndarray
    variance_ratios: np.ndarray
    is_null: np.ndarray
    mean: np.ndarray
    mean_remainder: np.ndarray
    column_std: np.ndarray
    scaled: bool
    whiten: bool | str
    columns: tuple[str, ...] | None
    n_rows: int
    divisor: float
    accuracy: Accuracy
    scale_rule: ScaleRule | None = field(default=None, kw_only=True)
    # The components in full precision, where those above are of another library.
    host_components: np.ndarray | None = field(default=None, kw_only=True)

    @property
    def basis(self) -> np.ndarray:
        """The components as a NumPy array, in the precision that they were computed in."""
        return to_host(self.components) if self.host_components is None else self.host_components

    @property
    def variances(self) -> np.ndarray:
        """Of the scores before whitening. Infinite where only the singular value fits float64."""
        with np.errstate(over="ignore", under="ignore"):
            return self.deviations**2

    @property
    def deviations(self) -> np.ndarray:
        """The scores' standard deviations, before whitening."""
        return self.singular_values / self.divisor**0.5

    @cached_property
    def scale(self) -> np.ndarray | None:
        """What each column is divided by, or None without scaling."""
        return divisors(self.scale_rule or self.scaled, self.mean, self.column_std)

    @property
    def scaling(self) -> str:
        """The kind of `scale`: "none", "standard", "pareto", "binomial" or "given"."""
        return self.scale_rule.name if self.scale_rule else "standard" if self.scaled else "none"

    @property
    def score_names(self) -> tuple[str, ...]:
        """The columns that `transform` returns."""
        if self.whiten == "zca":
            return self.column_names
        return tuple(f"PC{number + 1}" for number in range(len(self.singular_values)))

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """`columns`, or else x0, x1 and so on."""
        return self.columns or tuple(f"x{index}" for index in range(len(self.mean)))

    @cached_property
    def forward_map(self) -> Affine:
        """From complete rows to scores."""
        components, deviations = self.basis, self.deviations
        matrix = components.conj().T
        if self.scale is not None:
            matrix = matrix / self.scale[:, None]
        if self.whiten:
            matrix = matrix / np.where(self.is_null, np.inf, deviations)
        # float32 sums err by a share of the largest score, which would swamp much smaller ones.
        single = 1e-15 < deviations.item(0) < min(1000 * deviations.item(-1), 1e15)
        if single and self.scale is not None:
            single = self.scale.min() > 1e-15 and self.scale.max() < 1e15
        second = components if self.whiten == "zca" else None
        centre = Centre(self.mean, self.mean_remainder)
        return Affine(matrix, second, centre, self.column_std, single=bool(single))

    @cached_property
    def backward_map(self) -> Affine:
        """From scores to rows."""
        components = self.basis
        matrix = components * self.deviations[:, None] if self.whiten else components
        if self.scale is not None:
            matrix = matrix * self.scale
        sizes = self.column_std[self.column_std > 0]
        single = bool(((sizes > 1e-15) & (sizes < 1e15)).all() and np.abs(self.mean).max() < 1e30)
        if self.whiten == "zca":
            return Affine(components.conj().T, matrix, constant=self.mean)
        return Affine(matrix, constant=self.mean, single=single)

    @cached_property
    def _plain_maps(self) -> dict[np.dtype, _PlainMap | None]:
        return {}

    def _plain_map(self, dtype: np.dtype) -> _PlainMap | None:
        matrix, second, *_, single = self.forward_map
        if dtype.char not in "fd" or second is not None or matrix.dtype.kind == "c":
            return None
        working, mean = dtype.type if single else np.float64, self.mean
        sizes = np.where(self.is_null, 0, 1 if self.whiten else self.deviations)
        is_near = np.abs(mean) @ np.abs(matrix) <= _NEAR[working] * sizes
        shift = None if np.count_nonzero(is_near) == len(sizes) else mean.astype(working)
        rest = ((mean if shift is None else mean - shift) + self.mean_remainder) @ matrix
        return shift, np.ascontiguousarray(matrix, working), rest.astype(working)

    @np.errstate(all="ignore")
    def few_scores(self, rows: Any) -> np.ndarray | None:
        """Of one row or a few, if they are a plain array of finite floats. Else None."""
        if type(rows) is not np.ndarray or rows.shape[-1:] != self.mean.shape:
            return None
        if rows.ndim > 2 or not 0 < rows.size <= _FEW_CELLS:
            return None
        if (dtype := rows.dtype) not in (maps := self._plain_maps):
            maps[dtype] = self._plain_map(dtype)
        if (plain := maps[dtype]) is None:
            return None
        scores = (rows if plain[0] is None else rows - plain[0]) @ plain[1]
        scores -= plain[2]
        scores = scores.astype(dtype.type, copy=False)
        return scores if math.isfinite(np.vdot(scores, scores)) else None

    def with_components(self, basis: np.ndarray, **changes: Any) -> Self:
        """The same but for other components, which go to the library that these are in."""
        native = like(basis, self.components)
        host = None if native is basis else basis
        return replace(self, components=native, host_components=host, **changes)

    def leading(self, count: int) -> Self:
        """A model of the first `count` components alone."""
        if count >= len(self.singular_values):
            return self
        return self.with_components(
            self.basis[:count].copy(),  # A view would keep the rest alive.
            singular_values=self.singular_values[:count],
            variance_ratios=self.variance_ratios[:count],
            is_null=self.is_null[:count],
        )
