"""PCA with gaps beside statsmodels' `fill-em`, and `impute` beside scikit-learn's imputer."""

from functools import partial

import numpy as np

import eigenlens as el
from benchmarks.duels import Contest, Duel


def _planted(rows: int, width: int, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy rows with a tenth of their cells missing, and their signal."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, width)) + rng.normal(size=width)
    noisy = signal + 0.5 * rng.normal(size=signal.shape)
    return np.where(rng.random(signal.shape) < 0.1, np.nan, noisy), signal


def _error(cells: np.ndarray, signal: np.ndarray, filled: np.ndarray) -> float:
    gaps = np.isnan(cells)
    return float(np.sqrt(np.mean((filled[gaps] - signal[gaps]) ** 2) / signal[gaps].var()))


def fit(rows: int, width: int, rank: int, method: str) -> Contest:
    from statsmodels.multivariate.pca import PCA

    cells, signal = _planted(rows, width, rank)
    return Contest(
        lambda: el.pca(cells, rank).impute(cells),
        lambda: PCA(cells, rank, standardize=False, missing="fill-em", method=method).projection,
        partial(_error, cells, signal),
    )


def impute(rows: int, width: int, rank: int) -> Contest:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    cells, signal = _planted(rows + 1000, width, rank)
    known, cells, signal = cells[:1000], cells[1000:], signal[1000:]
    model, peer = el.pca(known, rank), IterativeImputer(tol=0.02).fit(known)
    return Contest(
        partial(model.impute, cells), partial(peer.transform, cells), partial(_error, cells, signal)
    )


PEER, IMPUTER = "statsmodels fill-em", "scikit-learn IterativeImputer"
LARGE = "20,000 x 200, 10% gaps, k=10"
DUELS = {
    "gaps-large": Duel(LARGE, PEER, partial(fit, 20_000, 200, 10, "svd"), 5),
    "gaps-large-eig": Duel(LARGE, f"{PEER}, by eig", partial(fit, 20_000, 200, 10, "eig"), 5),
    "gaps-small": Duel("150 x 20, 10% gaps, k=3", PEER, partial(fit, 150, 20, 3, "svd"), 2),
    "gaps-impute-small": Duel("10 new rows of 20", IMPUTER, partial(impute, 10, 20, 3), 2),
    "gaps-impute-large": Duel(
        "100,000 new rows of 20", IMPUTER, partial(impute, 100_000, 20, 3), 2
    ),
}
