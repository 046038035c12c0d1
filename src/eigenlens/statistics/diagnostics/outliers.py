"""Limits that are frozen with a model, and rows measured against them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.decomposition.options import checked_alpha
from eigenlens.errors import InputError
from eigenlens.io.archive import Archive
from eigenlens.statistics.diagnostics.contributions import CombinedIndex, Projection, shares
from eigenlens.statistics.diagnostics.distances import Directions, Subspace, unit
from eigenlens.statistics.diagnostics.tails import HotellingTail, Tail
from eigenlens.statistics.missing.factor_model import as_real
from eigenlens.statistics.missing.imputation import Imputer

ALPHA = 0.025  # The usual rate of an outlier map (Hubert, Rousseeuw and Vanden Branden 2005).
_EXACT_IMPUTATION = 1e-5  # Of the spread: the error of an imputation, where the data has no noise.
_LOST_TAIL = 0.015  # About so many skewed rows are left out. They count towards alpha.
_ENTRIES = {"n_trusted": "i", "limit_rank": "i", "effective_rows": "f", "limit_rounding": "f"}


class Limits(NamedTuple):
    """What a robust fit keeps of its trusted rows, to set limits at any false-alarm rate.

    Attributes:
        n_trusted: How many rows the model was fitted to.
        rank: How many of its components the distances use.
        effective_rows: `n_trusted`, or fewer where their weights differ.
        rounding: The orthogonal distance that rounding alone can cause.
        tail: Of the squared orthogonal distances. Like `rounding`, it is in the model's `unit`.
        score_tail: Of the squared score distances, if the rows are too skewed for Hotelling's.
        directions: Those in which the fit left rows out, in multiples of their limits.
    """

    n_trusted: int
    rank: int
    effective_rows: float
    rounding: float
    tail: Tail
    score_tail: Tail | None = None
    directions: Directions | None = None

    @property
    def skewed(self) -> bool:
        """Whether the limits allow for skewed rows."""
        return self.score_tail is not None

    def at(self, alpha: float, is_complex: bool) -> tuple[float, float]:
        """The limits of the two distances, which share `alpha` if normal rows have both."""
        if self.skewed:
            alpha = max(alpha - _LOST_TAIL, alpha / 4)
        if self.rank and self.tail.mean:
            alpha = 1 - math.sqrt(1 - alpha)
        tails = self.score_tail or HotellingTail(max(self.rank, 1), 1 + is_complex), self.tail
        along, across = (math.sqrt(tail.limit(self.effective_rows, alpha)) for tail in tails)
        return along, max(across, self.rounding)

    @property
    def version(self) -> int:
        """The first format of a saved model that holds these."""
        return 2 if self.skewed or self.directions else 1

    def entries(self) -> dict[str, Any]:
        """For a saved model."""
        entries: dict[str, Any] = dict(zip(_ENTRIES, self, strict=False))
        entries["limit_tail"] = self.tail[:3]
        if self.score_tail:
            entries |= {"limit_skew": self.tail.skew, "limit_score_tail": self.score_tail}
        if self.directions:
            entries["limit_directions"] = np.column_stack(self.directions)
        return entries

    @classmethod
    def from_archive(cls, archive: Archive, width: int, usable: int) -> Limits:
        """Of a saved model with so many real columns and usable components."""
        counts = [archive.entry(*entry) for entry in _ENTRIES.items()]
        tail, score_tail = Tail(*archive.entry("limit_tail", "f", (3,)).tolist()), None
        directions = None
        if "limit_skew" in archive:
            tail = tail._replace(skew=archive.entry("limit_skew", "f"))
            score_tail = Tail(*archive.entry("limit_score_tail", "f", (4,)).tolist())
        if (name := "limit_directions") in archive:
            table = archive.entry(name, "f", (*archive.shape(name)[:1], width + 1))
            directions = Directions(table[:, :-1], table[:, -1])
        limits = cls._make([*counts, tail, score_tail, directions])
        is_negative = min(*counts, *tail, *(score_tail or ())) < 0
        if is_negative or limits.rank > usable or limits.effective_rows < 1:
            raise ValueError("its limits are impossible")
        return limits


@dataclass(frozen=True, eq=False, repr=False)
class Outliers:
    """Rows measured against a model's limits.

    Attributes:
        score_distance: From the centre along the components, in standard deviations.
        orthogonal_distance: From the components, in the units of the data as it was analysed.
        score_limit: The limit of the first.
        orthogonal_limit: The limit of the second.
        alpha: The share of normal rows that are expected beyond one limit or the other.
        outlyingness: In multiples of its limit, for a row that lies out in a direction in which
            the fit left rows out, and 0 for the others. It shows a cluster that both distances
            miss.
    """

    score_distance: np.ndarray
    orthogonal_distance: np.ndarray
    score_limit: float
    orthogonal_limit: float
    alpha: float
    outlyingness: np.ndarray

    @property
    def severity(self) -> np.ndarray:
        """The greater of each row's distances, in multiples of its limit, or its outlyingness."""
        with np.errstate(all="ignore"):
            across = self.orthogonal_distance / self.orthogonal_limit
        greater = np.fmax(self.score_distance / self.score_limit, across)
        return np.where(greater > 1, greater, np.fmax(greater, self.outlyingness))

    @property
    def flagged(self) -> np.ndarray:
        """Whether each row is beyond a limit."""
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


def _imputed(imputer: Imputer, rows: np.ndarray) -> np.ndarray:
    """For rows less the mean."""
    return imputer.factors.shifted(imputer.fitted.mean).filled(rows)


def _measures(
    imputer: Imputer, space: Subspace, directions: Directions | None, rows: np.ndarray, _first: int
) -> np.ndarray:
    """A missing value takes its conditional mean, and adds the noise expected around that."""
    if rows.dtype.kind != imputer.fitted.mean.dtype.kind and rows.dtype.kind == "c":
        raise InputError("the model is real and the rows are complex; pass real rows")
    found = np.zeros((4, len(rows)))
    found[:2] = space.distances(space.standardised(rows))
    if not np.isfinite(found).all() and (missing := np.isnan(rows)).any():
        rows = _imputed(imputer, rows)
        found[:2] = space.distances(space.standardised(rows))
        expected = (imputer.errors * space.factor) ** 2 * space.outside
        across = np.hypot(found[1], np.sqrt(missing @ expected))
        whole = np.sqrt((imputer.fitted.column_std * space.factor) ** 2 @ space.outside)
        found[1] = np.where(missing.any(axis=1) & (across < _EXACT_IMPUTATION * whole), 0, across)
        found[3] = np.sqrt(missing @ expected**2)
    if directions:
        rows = rows.astype(np.result_type(rows, space.basis), copy=False)
        found[2] = directions.outlyingness(as_real(rows))
    return found


def distances(
    imputer: Imputer,
    source: Source,
    space: Subspace,
    floor: float,
    directions: Directions | None = None,
) -> np.ndarray:
    """The rows' score distances, orthogonal distances in the model's `unit`, and outlyingness.

    A fourth array has the size of the chance term in Q that missing values have taken away.
    """
    if source.in_memory and not source.rows:
        return np.empty((4, 0))
    work = RowPass(partial(_measures, imputer, space, directions), "measuring", imputer.fitted.mean)
    found = np.hstack(source.scan(work))
    found[1, found[1] <= floor] = 0
    return found


def measure(imputer: Imputer, limits: Limits, source: Source, alpha: float) -> Outliers:
    """Measure any rows against a model's limits."""
    alpha, space = checked_alpha(alpha), Subspace.of(imputer, limits.rank, unit(imputer.fitted))
    found = distances(imputer, source, space, limits.rounding, limits.directions)
    return against_limits(imputer, limits, found, alpha)


def against_limits(imputer: Imputer, limits: Limits, found: np.ndarray, alpha: float) -> Outliers:
    """Of rows whose `distances` are `found`."""
    (along, across, apart, _), size = found, unit(imputer.fitted)
    first, second = limits.at(alpha, np.iscomplexobj(imputer.fitted.mean))
    if limits.skewed and alpha < ALPHA:  # Some rows of a long tail do lie out there by chance.
        apart = apart * limits.at(ALPHA, False)[0] / first
    with np.errstate(over="ignore"):
        apart = np.where(apart > 1, apart, 0)
        return Outliers(along, across * size, first, second * size, alpha, apart)


@np.errstate(all="ignore")
def contributions(imputer: Imputer, rank: int, found: Outliers, rows: np.ndarray) -> np.ndarray:
    """Each column's share of the blame for T²/limit + Q/limit, in some real rows."""
    size, missing = unit(imputer.fitted), np.isnan(rows)
    space, rows = Subspace.of(imputer, rank, size), rows - imputer.fitted.mean
    cells = space.standardised(_imputed(imputer, rows) if missing.any() else rows)
    cells /= np.maximum(np.abs(cells).max(axis=1, keepdims=True), 1)  # Squares must not overflow.
    index = CombinedIndex(space, found.score_limit * size / (found.orthogonal_limit or np.inf))
    white = index.whitened(Projection(cells, missing, *space.split(cells)))
    return shares(index.falls(index.gradient(white), missing))
