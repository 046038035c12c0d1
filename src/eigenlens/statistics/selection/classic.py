"""The well-known rules for the number of components, to set beside the recommended one."""

from functools import lru_cache

import numpy as np

from eigenlens.core.solvers.truncation import Truncation
from eigenlens.statistics.selection.evidence import Evidence
from eigenlens.statistics.selection.separation import eigenpairs

BY_SHARE = "90% of the variance"  # The one rule that does not ask what is noise.
FREE_OF_SAMPLE_SIZE = ("Kaiser", BY_SHARE)
_MOST_DRAWS, _FEWEST_DRAWS = 200, 10  # Of 200, ten lie above the 95th percentile.
_DRAWN_CELLS = 2_000_000  # Large matrices vary little from draw to draw.


def classic_rules(evidence: Evidence) -> dict[str, int | None]:
    varies = evidence.width > 0
    comparable = evidence.is_complete and min(evidence.rows - 1, evidence.width) > 1
    return {
        "parallel analysis": _parallel_analysis(evidence) if comparable else None,
        "Gavish-Donoho": _gavish_donoho(evidence) if comparable else None,
        "cross-validation": _cross_validation(evidence) if comparable else None,
        "Kaiser": _kaiser(evidence) if varies else None,
        BY_SHARE: _ninety_percent(evidence) if varies else None,
    }


def _parallel_analysis(evidence: Evidence) -> int | None:
    """Horn's rule: the correlation eigenvalues above the 95th percentile of normal noise's."""
    rows, width, weights = evidence.rows, evidence.width, evidence.row_weights
    if weights is not None:
        rows = round(weights.sum() ** 2 / (weights @ weights))
        if rows <= width and rows < evidence.rows:
            return None  # No number of equal rows has the spectrum of a few unequal ones.
    values, _ = eigenpairs(evidence.correlation_factor)
    limits = _noise_percentiles(rows - 1, width)
    return int(np.cumprod(values > limits[: len(values)]).sum())


@lru_cache(maxsize=8)
def _noise_percentiles(freedom: int, width: int) -> np.ndarray:
    """Drawn as Bartlett's triangular factors, whose size is that of the short side alone."""
    short, long = sorted((freedom, width))
    draws = int(np.clip(_DRAWN_CELLS // short**2, _FEWEST_DRAWS, _MOST_DRAWS))
    random = np.random.default_rng(0)
    factors = np.tril(random.standard_normal((draws, short, short)), -1)
    diagonal = np.arange(short)
    factors[:, diagonal, diagonal] = np.sqrt(random.chisquare(long - diagonal, (draws, short)))
    if width == short:
        factors /= np.linalg.norm(factors, axis=2, keepdims=True)
    spectra = np.linalg.eigvalsh(factors @ factors.mT)[:, ::-1]
    return np.quantile(spectra * (width / spectra.sum(axis=1, keepdims=True)), 0.95, axis=0)


def _real_ratios(evidence: Evidence) -> np.ndarray:
    model = evidence.fitted
    return (model.variance_ratios * ~model.is_null)[: evidence.width]


def _gavish_donoho(evidence: Evidence) -> int:
    """The optimal hard threshold for equal noise of unknown size, by its authors' cubic."""
    values = np.sqrt(_real_ratios(evidence))
    short, long = sorted((evidence.rows - 1, evidence.width))
    omega = np.polyval([0.56, -0.95, 1.82, 1.43], short / long)
    return int(np.count_nonzero(values > omega * np.median(values)))


def _cross_validation(evidence: Evidence) -> int:
    """The least error in predicting each cell without it, estimated from the leverages."""
    ratios = _real_ratios(evidence)
    squares = np.abs(evidence.directions()[: len(ratios)]) ** 2
    # Row k of each sums over the components after the first k.
    residual = np.cumsum((squares * ratios[:, None])[::-1], axis=0)[::-1]
    column_freedom = np.maximum(1 - (np.cumsum(squares, axis=0) - squares), 1e-12)
    row_freedom = 1 - np.arange(len(ratios)) / (evidence.rows - 1)
    return int(np.argmin((residual / column_freedom**2).sum(axis=1) / row_freedom**2))


def _kaiser(evidence: Evidence) -> int | None:
    """The components with more variance than the average column: above 1, when scaled."""
    ratios = evidence.fitted.variance_ratios
    count = int(np.count_nonzero(ratios * evidence.width > 1 + 1e-9))
    return count if evidence.is_complete or count < len(ratios) else None


def _ninety_percent(evidence: Evidence) -> int | None:
    ratios = evidence.fitted.variance_ratios
    count = Truncation(evidence.width, 0.9).needed(np.sqrt(ratios), 1.0)
    return count if count <= len(ratios) else None
