"""Tests of whether eigenvalues differ, and whether correlations are worth summarising."""

from typing import NamedTuple

import numpy as np

from eigenlens.statistics.supplementary import ratio

# The 97.5th percentile with two degrees of freedom. Two normal components reach it about where
# their variances' 95% intervals stop overlapping, so the two seldom seem to disagree.
_CHI_SQUARED_2 = 7.378


class Bartlett(NamedTuple):
    """Bartlett's (1950) test that no variables correlate. It is NaN without the number of rows."""

    chi_squared: float
    freedom: int
    p_value: float


class Adequacy(NamedTuple):
    """Kaiser, Meyer and Olkin's measure of sampling adequacy, and Bartlett's test."""

    kmo: float
    kmo_by_variable: np.ndarray
    bartlett: Bartlett


def adequacy(eigenvalues: np.ndarray, axes: np.ndarray, rows: float) -> Adequacy:
    """From all eigenvalues of a correlation matrix of full rank, and its eigenvectors' columns."""
    from scipy.special import chdtrc

    width, inverse = len(axes), (axes / eigenvalues) @ axes.T
    roots, apart = np.sqrt(inverse.diagonal()), ~np.eye(len(axes), dtype=bool)
    plain = np.sum(((axes * eigenvalues) @ axes.T) ** 2, axis=1, where=apart)
    both = plain + np.sum((inverse / np.outer(roots, roots)) ** 2, axis=1, where=apart)
    statistic = abs(float(np.log(eigenvalues).sum() * (rows - 1 - (2 * width + 5) / 6)))
    freedom = width * (width - 1) // 2
    kmo, chance = float(ratio(plain.sum(), both.sum())), float(chdtrc(freedom, statistic))
    return Adequacy(kmo, ratio(plain, both), Bartlett(statistic, freedom, chance))


def tied_with_next(
    deviations: np.ndarray,
    rows: float | np.ndarray,
    scores: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Whether sampling error could explain the step from each component's variance to the next.

    This is Anderson's (1963) likelihood-ratio test. Given the standard `scores`, it is
    corrected for each pair's kurtosis (Muirhead and Waternaux 1980).
    """
    steps = deviations[1:] / deviations[:-1]
    statistic, kurtosis = 2 * (rows - 1) * np.log((steps + 1 / steps) / 2), np.ones(len(steps))
    if scores is not None:
        squares = ratio(scores**2, np.average(scores**2, axis=0, weights=weights))
        kurtosis = np.average((squares[:, 1:] + squares[:, :-1]) ** 2, axis=0, weights=weights) / 8
    return statistic <= _CHI_SQUARED_2 * kurtosis
