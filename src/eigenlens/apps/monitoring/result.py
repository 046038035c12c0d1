"""`monitor`, and what it returns."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from eigenlens.apps.monitoring import fitting
from eigenlens.apps.monitoring.check import Check, changed_rows
from eigenlens.apps.monitoring.gauge import Gauge
from eigenlens.apps.monitoring.inputs import Rows, new_rows, normal_rows
from eigenlens.apps.monitoring.limits import Limits
from eigenlens.decomposition.options import checked_alpha, checked_flag
from eigenlens.decomposition.singular import require_rows
from eigenlens.model.result import PCAModel

ALPHA = 0.01


class Normal(NamedTuple):
    """The rows that were fitted, their own limits, and their T², which shows if they change."""

    rows: Rows
    limits: Callable[[], Limits]
    noise: np.ndarray
    t2: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Monitor:
    """A model of normal rows, with limits that are frozen.

    Attributes:
        n_left_out: The normal rows that a robust fit did not trust.
    """

    gauge: Gauge
    n_left_out: int = 0
    normal: Normal | None = None

    @classmethod
    def of(cls, rows: Rows, k: Any, scale: bool, robust: bool, alpha: Any) -> "Monitor":
        fit = fitting.fit(rows.source, k, scale, robust, checked_alpha(alpha, 0.5))
        normal = Normal(rows.kept(), fit.own_limits, fit.own_noise, fit.readings.t2)
        return cls(fit.gauge, fit.left_out, normal)

    @property
    def model(self) -> PCAModel:
        return self.gauge.model

    @property
    def k(self) -> int:
        return self.limits.k

    @property
    def limits(self) -> Limits:
        assert self.gauge.limits is not None
        return self.gauge.limits

    @property
    def alpha(self) -> float:
        return self.limits.alpha

    @property
    def t2_limit(self) -> float:
        return self.limits.t2

    @property
    def q_limit(self) -> float:
        return self.limits.q

    @cached_property
    def training(self) -> Check | None:
        """The check of the normal rows, by limits of their own. A loaded monitor has none."""
        if self.normal is None:
            return None
        rows, limits, noise, t2 = self.normal
        gauge = Gauge(self.model, noise, limits())
        check = Check(gauge, rows, gauge.read(rows.source))
        if len(t2) != len(check.t2) or not np.allclose(t2, check.t2):
            raise changed_rows("training")
        return check

    def check(self, X_new: Any) -> Check:
        """Check new rows, or one. Tables and files are matched by column name."""
        rows = X_new
        if not isinstance(rows, Rows):
            rows = new_rows(X_new, self.model.columns, len(self.model.mean))
        if rows.source.in_memory:
            require_rows(rows.source.rows, 1, "pass rows to check")
        return Check(self.gauge, rows.kept(), self.gauge.read(rows.source))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file without any of the rows, which `eigenlens.load` reads."""
        from eigenlens.apps.monitoring.monitor_file import write

        write(self, path)

    def __repr__(self) -> str:
        return (
            f"Monitor({self.limits.n} x {len(self.model.mean)}, k={self.k}"
            f"{', scaled' * self.model.scaled}, alpha={self.alpha:g}, "
            f"t2_limit={self.t2_limit:.4g}, q_limit={self.q_limit:.4g})"
        )


def monitor(
    X_normal: Any,
    k: int | float | Literal["auto"] | None = "auto",
    *,
    scale: bool = False,
    robust: bool = False,
    alpha: float = ALPHA,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
) -> Monitor:
    """Learn what normal rows are like, so as to flag new ones that are not.

    Args:
        X_normal: Rows of normal operation, as anything that `pca` takes and can read twice.
            In files and tables, times, ids and text are recognised and set aside.
        k: A count, a share of the variance, or "auto". One direction is always left for Q.
        scale: Divide each column by its standard deviation. Use it where units differ.
        robust: Leave out the rows of `X_normal` that are outliers.
        alpha: The share of normal rows that may be flagged.
        columns: Monitor exactly these columns.
        exclude: Leave these columns out.

    >>> normal = [[x, 2 * x + (-1) ** x / 10] for x in (3, 0, 4, 1, 5, 9, 2, 6, 8, 7)]
    >>> monitor(normal).check([[5, 10], [5, 4]]).flagged
    array([False,  True])
    """
    scale, robust = checked_flag("scale", scale), checked_flag("robust", robust)
    chosen = None if columns is None else _names(columns)
    return Monitor.of(normal_rows(X_normal, chosen, _names(exclude)), k, scale, robust, alpha)


def _names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]
