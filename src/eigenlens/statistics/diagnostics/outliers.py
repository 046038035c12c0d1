"""Limits that are frozen with a model, and rows measured against them."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.sources.base import Source, is_single
from eigenlens.decomposition.options import checked_alpha
from eigenlens.errors import InputError
from eigenlens.statistics.diagnostics.distances import Subspace, over_rows
from eigenlens.statistics.diagnostics.tails import Tail, score_quantile
from eigenlens.statistics.missing.factor_model import as_real
from eigenlens.statistics.missing.imputation import complete_deviations

if TYPE_CHECKING:
    from eigenlens.model.result import PCAModel

ALPHA = 0.025
_ARITHMETIC = 1e-13  # Of the largest spread: the error of a residual that should be 0.
_USUAL_REACH = 4  # Standard deviations.
_EXACT_FILL = 1e-5  # Of the spread: the error of a filling, where the data has no noise.
_ENTRIES = {"n_trusted": "i", "limit_rank": "i", "effective_rows": "f", "limit_rounding": "f"}


class Limits(NamedTuple):
    """What a robust fit keeps of its trusted rows, to set limits at any false-alarm rate.

    Attributes:
        n_trusted: How many rows the model was fitted to.
        rank: How many of its components the distances use.
        effective_rows: `n_trusted`, or fewer where their weights differ.
        rounding: The orthogonal distance that rounding alone can cause.
        tail: Of the squared orthogonal distances. Like `rounding`, it is in the model's `unit`.
    """

    n_trusted: int
    rank: int
    effective_rows: float
    rounding: float
    tail: Tail

    version = property(lambda _: 1)

    def entries(self) -> dict[str, Any]:
        return dict(zip([*_ENTRIES, "limit_tail"], self, strict=True))

    @classmethod
    def from_archive(cls, archive: Any, _parts: int, usable: int) -> "Limits":
        counts = [archive.entry(*entry) for entry in _ENTRIES.items()]
        tail = archive.entry("limit_tail", "f", (3,)).tolist()
        limits = cls._make([*counts, Tail(*tail)])
        if min(*counts, *tail) < 0 or limits.rank > usable or limits.effective_rows < 1:
            raise ValueError("its limits are impossible")
        return limits

    def at(self, alpha: float, is_complex: bool) -> tuple[float, float]:
        """The limits of the two distances, which share `alpha` if normal rows have both."""
        if self.rank and self.tail.mean:
            alpha = 1 - math.sqrt(1 - alpha)
        parts, rows = 1 + is_complex, self.effective_rows
        along = score_quantile(parts * max(self.rank, 1), parts * rows, alpha) / math.sqrt(parts)
        return along, max(math.sqrt(self.tail.limit(rows, alpha)), self.rounding)


@dataclass(frozen=True, eq=False, repr=False)
class Outliers:
    """Rows measured against a model's limits.

    Attributes:
        score_distance: From the centre along the components, in standard deviations.
        orthogonal_distance: From the components, in the units of the data as it was analysed.
        alpha: The share of normal rows that are expected beyond one limit or the other.
    """

    score_distance: np.ndarray
    orthogonal_distance: np.ndarray
    score_limit: float
    orthogonal_limit: float
    alpha: float

    @property
    def severity(self) -> np.ndarray:
        """The greater of each row's distances, in multiples of its limit."""
        with np.errstate(all="ignore"):
            across = self.orthogonal_distance / self.orthogonal_limit
        return np.fmax(self.score_distance / self.score_limit, across)

    @property
    def flagged(self) -> np.ndarray:
        """Whether each row is beyond either limit."""
        return self.severity > 1

    @property
    def rows(self) -> np.ndarray:
        """The flagged rows' positions from 0, the most severe first."""
        (rows,) = self.flagged.nonzero()
        return rows[np.argsort(-self.severity[rows], kind="stable")]

    def __repr__(self) -> str:
        rows = self.rows
        shown = np.array2string(rows, threshold=16, edgeitems=4, separator=", ")
        return (
            f"Outliers({len(rows):,} of {len(self.score_distance):,} rows flagged at "
            f"alpha={self.alpha:g}, rows={shown})"
        )


def unit(model: "PCAModel") -> float:
    """Of the data as it was analysed. In its multiples, squares neither overflow nor vanish."""
    return 1.0 if model.scaled else float(model.column_std.max()) or 1.0


def subspace(model: "PCAModel", rank: int) -> Subspace:
    """The first `rank` components, for rows from which `model.mean` has been taken."""
    basis = to_host(model.components)[:rank]
    if is_single(basis.dtype):  # Or a residual would hold the rounding of the longest score.
        basis = np.linalg.qr(basis.T.astype(np.result_type(basis, float)))[0].T
    factor = 1 / (unit(model) if model.scale is None else model.scale)
    deviations = complete_deviations(model)[:rank] / unit(model)
    return Subspace(model.mean_remainder, factor, basis, deviations)


def rounding(model: "PCAModel", space: Subspace, epsilon: float | np.ndarray) -> float:
    """The orthogonal distance that rounding could give a row that lies in the subspace."""
    if len(space.basis) == len(model.mean):
        return 0.0
    reach = _USUAL_REACH * model.column_std * space.factor
    stored = epsilon * (np.abs(model.mean) * space.factor + reach) * (reach > 0)
    return float(np.sqrt(space.outside @ stored**2) + _ARITHMETIC * np.linalg.norm(reach))


def _despite_gaps(model: "PCAModel", space: Subspace, rows: np.ndarray, _first: int) -> np.ndarray:
    """A gap takes its expected value, and adds the noise that is expected around that."""
    if rows.dtype.kind != model.mean.dtype.kind and rows.dtype.kind == "c":
        raise InputError("the model is real and the rows are complex; pass real rows")
    found = np.zeros((len(rows), 3))
    found[:, :2] = space.distances(rows)
    if np.isfinite(found).all() or not (gaps := np.isnan(rows)).any():
        return found
    filler = replace(model.filler, mean=model.filler.mean - as_real(model.mean))
    found[:, :2] = space.distances(filler.filled(rows))
    expected = (model.filling_errors * space.factor) ** 2 * space.outside
    across, found[:, 2] = (
        np.hypot(found[:, 1], np.sqrt(gaps @ expected)),
        np.sqrt(gaps @ expected**2),
    )
    whole = np.sqrt((model.column_std * space.factor) ** 2 @ space.outside)
    is_exact = gaps.any(axis=1) & (across < _EXACT_FILL * whole)
    found[:, 1] = np.where(is_exact, 0, across)
    return found


def distances(model: "PCAModel", source: Source, space: Subspace, floor: float) -> np.ndarray:
    """Of each row: its score distance, and its orthogonal distance in the model's `unit`.

    A third column has the size of the chance term in Q that the row's gaps have taken away.
    """
    function = partial(_despite_gaps, model, space)
    found = over_rows(source, function, model.mean, "measuring")
    found[found[:, 1] <= floor, 1] = 0
    return found


def measure(model: "PCAModel", limits: Limits, source: Source, alpha: Any) -> Outliers:
    alpha = checked_alpha(alpha)
    found = distances(model, source, subspace(model, limits.rank), limits.rounding)
    return against_limits(model, limits, found, alpha)


def against_limits(model: "PCAModel", limits: Limits, found: np.ndarray, alpha: float) -> Outliers:
    """Of rows whose `distances` are `found`."""
    along, across, _ = found.T
    first, second = limits.at(alpha, np.iscomplexobj(model.mean))
    with np.errstate(over="ignore"):
        return Outliers(along, across * unit(model), first, second * unit(model), alpha)
