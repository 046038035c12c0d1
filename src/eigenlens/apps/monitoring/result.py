"""`monitor`, and what it returns."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.apps.monitoring import monitor_format
from eigenlens.apps.monitoring.baseline import Baseline, Reference
from eigenlens.apps.monitoring.calibration import calibrate
from eigenlens.apps.monitoring.check import Check
from eigenlens.apps.monitoring.fitting import normal_model
from eigenlens.apps.monitoring.inputs import Rows, without_clocks
from eigenlens.apps.monitoring.scoring import Scorer
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.options import checked_alpha, checked_flag
from eigenlens.decomposition.singular import require_rows
from eigenlens.errors import InputError
from eigenlens.io.archive import Archive
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.layout_checks import require_observations
from eigenlens.tables.reading import read as read_table

ALPHA = 0.01


class _Normal(NamedTuple):
    rows: Rows
    left_out: np.ndarray | None  # By a robust fit.
    scorer: Callable[[Source], Scorer]  # With limits for the rows that were fitted.


@dataclass(frozen=True, eq=False, repr=False)
class Monitor(Baseline):
    """A model of normal rows, with limits that are frozen.

    Attributes:
        n_left_out: The normal rows that a robust fit did not trust.
    """

    n_left_out: int = 0
    _normal: _Normal | None = None

    @property
    def dataset(self) -> Dataset | None:
        """The normal rows, as they were read. A loaded monitor has none."""
        return self._normal.rows.dataset if self._normal else None

    @property
    def notes(self) -> list[str]:
        """What was skipped or set aside in reading the normal rows."""
        return self.dataset.notes if self.dataset else []

    @cached_property
    def training(self) -> Check | None:
        """The check of the normal rows, by limits of their own. A loaded monitor has none."""
        if self._normal is None:
            return None
        rows, left_out, own_scorer = self._normal
        source = self.model.prepared(rows.source)
        return replace(self._checked(own_scorer(source), rows, source), left_out=left_out)

    def check(self, X_new: Any) -> Check:
        """Check new rows, in the order in which they were measured.

        Args:
            X_new: Anything that `read` takes, or one row alone. Tables and files are matched by
                column name, and their other columns are labels.

        Returns:
            The rows' statistics, flags and episodes, and the alarm.

        Raises:
            InputError: A monitored column is absent, or a value is infinite.

        >>> normal = [[x, 2 * x + (-1) ** x / 10] for x in (3, 0, 4, 1, 5, 9, 2, 6, 8, 7)]
        >>> monitor(normal).check([5, 4]).alarm
        True
        """
        rows = Rows.matching(X_new, self.model.columns, len(self.model.mean))
        if rows.source.in_memory:
            require_rows(rows.source.rows, 1, "pass rows to check")
        return self._checked(self._scorer, rows, self.model.prepared(rows.source))

    def _checked(self, scorer: Scorer, rows: Rows, source: Source) -> Check:
        return Check(scorer, self._reference, rows, source, *scorer.read(source))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file without any of the rows, which `eigenlens.load` reads.

        Args:
            path: Where, usually ending in .npz.

        Raises:
            InputError: The path cannot be written, or is a file of the normal rows.
        """
        monitor_format.write(path, self._scorer, self._reference, self.n_left_out)

    def __repr__(self) -> str:
        return (
            f"Monitor({self.limits.n} x {len(self.model.mean)}, k={self.k}"
            f"{', scaled' * self.model.scaled}, alpha={self.alpha:g}, "
            f"t2_limit={self.t2_limit:.4g}, q_limit={self.q_limit:.4g})"
        )


def read(archive: Archive) -> Monitor:
    """A saved monitor, for `eigenlens.load`."""
    return Monitor(*monitor_format.read(archive))


def monitor(
    X_normal: Any,
    k: int | float | Literal["auto"] | None = "auto",
    *,
    scale: bool | str | ArrayLike = False,
    robust: bool = False,
    preprocess: str | Sequence[str] | None = None,
    alpha: float = ALPHA,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
) -> Monitor:
    """Learn what normal rows are like, so as to flag new ones that are not.

    Rows are judged by Hotelling's T², the squared prediction error Q (Jackson and Mudholkar 1979),
    the Mahalanobis distance, and a MEWMA (Lowry, Woodall, Champ and Rigdon 1992). The limits come
    from cross-validation over runs of rows.

    Args:
        X_normal: Rows of normal operation in the order of time, as anything that `pca` takes and
            can read twice. In files and tables, times, ids and text are recognised and set aside.
        k: A count, a share of the variance, or "auto". One direction is always left for Q.
        scale: Divide each column by its standard deviation. Use it where units differ. It also
            takes the rules and divisors of `pca`.
        robust: Leave out the rows of `X_normal` that are outliers.
        preprocess: Steps as for `pca`, such as "log". `check` takes raw rows.
        alpha: The share of normal rows that may be flagged.
        columns: Monitor exactly these columns.
        exclude: Leave these columns out.

    Returns:
        The monitor, whose `check` takes new rows.

    Raises:
        InputError: There are fewer than 5 rows or 2 columns, a column has no values, or an option
            is out of range.

    >>> normal = [[x, 2 * x + (-1) ** x / 10] for x in (3, 0, 4, 1, 5, 9, 2, 6, 8, 7)]
    >>> monitor(normal).check([[5, 10], [5, 4]]).flagged
    array([False,  True])
    """
    robust, alpha = checked_flag("robust", robust), checked_alpha(alpha, 0.5)
    dataset = read_table(X_normal, columns=columns, exclude=exclude)
    require_observations(dataset)
    if (again := dataset.source.replayed()) is None:
        raise InputError("a monitor reads the normal rows more than once; pass a list of blocks")
    rows = Rows(without_clocks(dataset) if again is dataset.source else read_table(again))
    model, source, used = normal_model(rows.source, k, scale, robust, preprocess)
    scorer, own_scorer = calibrate(source, model.imputer, used, alpha)
    title = os.path.basename(dataset.title) if dataset.paths else None
    reference = Reference(model, title, rows.source.paths)
    normal = _Normal(rows, ~used if robust else None, own_scorer)
    return Monitor(scorer, reference, model.n_present - scorer.limits.n, normal)
