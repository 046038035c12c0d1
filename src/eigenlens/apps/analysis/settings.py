"""What an analysis was asked to do."""

from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from eigenlens.decomposition.options import checked_alpha, checked_flag
from eigenlens.errors import InputError, Parameter
from eigenlens.statistics.bootstrap import FEWEST_RESAMPLES, RESAMPLES
from eigenlens.statistics.diagnostics.outliers import ALPHA
from eigenlens.statistics.rotation import checked_method

_MATRICES = ("data", "covariance", "correlation", "distance")
_MOST_RESAMPLES = 100_000  # An interval's width is then known to three digits.
# What needs rows of measurements, which a matrix of each kind does not have.
_OF_MEASUREMENTS = ("robust", "preprocess", "weights")
_OF_ROWS = ("group", "supplementary", "scores", "save", "filled", "whiten", "zca")
_INAPPLICABLE = {
    "covariance": (*_OF_MEASUREMENTS, *_OF_ROWS),
    "correlation": (*_OF_MEASUREMENTS, *_OF_ROWS),
    "distance": (*_OF_MEASUREMENTS, "scale", "rotate", "bootstrap", *_OF_ROWS[3:]),
}


class Settings(NamedTuple):
    """As `analyze` documents them. The fit checks `k`, `scale`, `preprocess` and `tol`."""

    k: int | float | Literal["auto"] | None = "auto"
    scale: Any = False
    preprocess: Any = None
    rotate: str | None = None
    robust: bool = False
    alpha: float = ALPHA
    matrix: str | None = None
    n: int | None = None
    bootstrap: int | None = None
    tol: float | None = None

    @property
    def of_fit(self) -> dict[str, Any]:
        """The arguments of `fit_pca`."""
        return {name: getattr(self, name) for name in ("k", "scale", "preprocess", "robust", "tol")}

    def checked(self) -> Settings:
        """The same, with `bootstrap` as a count or None."""
        matrix = self.matrix or "data"
        if not (isinstance(matrix, str) and matrix in _MATRICES):
            kinds = "'data', 'covariance', 'correlation' or 'distance'"
            raise InputError(Parameter("matrix"), f" must be {kinds}; got {self.matrix!r}")
        if self.n is not None and matrix in ("data", "distance"):
            raise InputError(
                Parameter("n"),
                " counts the rows behind a covariance matrix; leave it out, or pass ",
                Parameter("matrix", "covariance"),
            )
        if self.n is not None and not (isinstance(self.n, int | np.integer) and 2 < self.n < 2**53):
            raise InputError(Parameter("n"), f" must be a count of 3 or more; got {self.n!r}")
        return self._replace(
            rotate=checked_method(self.rotate),
            robust=checked_flag("robust", self.robust),
            alpha=checked_alpha(self.alpha),
            bootstrap=_checked_resamples(self.bootstrap),
        )

    def require_applicable(self, **options: object) -> None:
        """Refuse those that are set, though the kind of matrix gives them nothing to work on."""
        for name in _INAPPLICABLE.get(self.matrix or "data", ()):
            value = options.get(name)
            if not (value is None or (isinstance(value, int | tuple | list) and not value)):
                raise InputError(
                    Parameter(name), f" does not apply to a {self.matrix} matrix; leave it out"
                )


def _checked_resamples(count: object) -> int | None:
    if count is None or isinstance(count, bool | np.bool_):
        return None if count is None else RESAMPLES * bool(count)
    if isinstance(count, Integral) and (
        count == 0 or FEWEST_RESAMPLES <= int(count) <= _MOST_RESAMPLES
    ):
        return int(count)
    raise InputError(
        Parameter("bootstrap"),
        f" must be a number of resamples from {FEWEST_RESAMPLES} to {_MOST_RESAMPLES:,}, or 0 for "
        f"none; got {count!r}",
    )
