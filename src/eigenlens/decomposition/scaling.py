"""What each column is divided by, other than its standard deviation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens.core.sources.arrays import as_array
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.io.column_names import column_name

NAMED = ("pareto", "binomial")


@dataclass(frozen=True, eq=False)
class ScaleRule:
    """The columns' divisors, from their means and standard deviations.

    "pareto" is the root of the standard deviation (van den Berg et al. 2006). "binomial" is
    √(2p(1 - p)) for counts of an allele of frequency p (Patterson, Price and Reich 2006).
    """

    name: str  # One of `NAMED`, or "given".
    given: np.ndarray | None = None

    def __call__(self, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        if self.given is not None:
            return self.given
        if self.name == "pareto":
            return np.sqrt(np.where(deviations > 0, deviations, 1))
        # Between 0 and 2, no values vary more than those at the two ends. n - 1 may double that.
        variances = means.real * (1 - means.real / 2)
        if np.iscomplexobj(means) or (wrong := deviations**2 > 4.001 * variances + 1e-9).any():
            column = 0 if np.iscomplexobj(means) else int(wrong.argmax())
            raise InputError(
                Parameter("scale", "binomial"),
                f" is for genotypes from 0 to 2, and column {column} (counting from 0) has other "
                "values; give a missing call as NaN",
            )
        return np.sqrt(np.where(variances > 0, variances, 1))


Scale = bool | ScaleRule


def divisors(scale: Scale, means: np.ndarray, deviations: np.ndarray) -> np.ndarray | None:
    """None without scaling. A standard deviation of 0 counts as 1."""
    if isinstance(scale, ScaleRule):
        return scale(means, deviations)
    return np.where(deviations > 0, deviations, 1.0) if scale else None


def checked_scale(scale: Any, width: int, columns: tuple[str, ...] | None) -> Scale:
    """Divisors with labels, in a mapping or a pandas Series, are matched to named columns."""
    if isinstance(scale, bool | np.bool_):
        return bool(scale)
    if isinstance(scale, ScaleRule):
        return scale
    if isinstance(scale, str) and scale.lower() in NAMED:
        return ScaleRule(scale.lower())
    if columns and (isinstance(scale, Mapping) or _has_labels(scale)):
        by_name = {column_name(label): value for label, value in scale.items()}
        if lacking := [name for name in columns if name not in by_name]:
            raise InputError(Parameter("scale"), f" has no divisor for {listed(lacking)}")
        scale = [by_name[name] for name in columns]
    values = as_array(scale) if np.ndim(scale) == 1 else np.empty(0)
    if values.shape != (width,) or values.dtype.kind not in "iuf":
        got = f"{len(values):,} of {values.dtype}" if len(values) else repr(scale)[:40]
        raise InputError(
            f"scale must be True or False, 'pareto', 'binomial', or {width:,} divisors, "
            f"one for each column; got {got}"
        )
    if (bad := ~(np.isfinite(values) & (values > 0))).any():
        at = int(bad.argmax())
        raise InputError(
            f"scale must be finite and above zero; column {columns[at] if columns else at!r} "
            f"has {values[at]}"
        )
    return ScaleRule("given", values.astype(float))


def _has_labels(scale: Any) -> bool:
    return hasattr(scale, "iloc") and type(scale.index).__name__ != "RangeIndex"
