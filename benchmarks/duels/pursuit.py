"""`split_outliers` beside the textbook method, with a full SVD at each step."""

from functools import partial

import numpy as np

import eigenlens as el
from benchmarks.duels import Contest, Duel


def textbook(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inexact augmented Lagrangian method of Lin, Chen and Ma, with its usual constants."""
    weight, largest = max(A.shape) ** -0.5, np.linalg.norm(A, 2)
    multiplier = A / max(largest, np.abs(A).max() / weight)
    penalty, low_rank, enough = 1.25 / largest, np.zeros_like(A), 1e-7 * np.linalg.norm(A)
    while True:
        rest = A - low_rank + multiplier / penalty
        sparse = rest - np.clip(rest, -weight / penalty, weight / penalty)
        U, s, Vh = np.linalg.svd(A - sparse + multiplier / penalty, full_matrices=False)
        rank = np.count_nonzero(s > 1 / penalty)
        low_rank = (U[:, :rank] * (s[:rank] - 1 / penalty)) @ Vh[:rank]
        misfit = A - low_rank - sparse
        if np.linalg.norm(misfit) < enough:
            return low_rank, sparse
        multiplier += penalty * misfit
        penalty *= 1.5


def contest(rows: int, width: int, rank: int, noise: float = 0) -> Contest:
    random = np.random.default_rng(0)
    truth = random.normal(size=(rows, rank)) @ random.normal(size=(rank, width))
    A = truth + (random.random(truth.shape) < 0.05) * random.uniform(-50, 50, truth.shape)
    A += random.normal(0, noise, A.shape)

    def error(parts: tuple[np.ndarray, np.ndarray]) -> float:
        low_rank, _ = parts
        return float(np.linalg.norm(low_rank - truth) / np.linalg.norm(truth))

    return Contest(lambda: el.split_outliers(A), lambda: textbook(A), error)


PEER = "textbook inexact ALM"
DUELS = {
    "split-large": Duel(
        "1,000 x 1,000, rank 10, 5% bad cells", PEER, partial(contest, 1000, 1000, 10), 5
    ),
    "split-small": Duel("100 x 60, rank 2, 5% bad cells", PEER, partial(contest, 100, 60, 2)),
    "split-noisy": Duel(
        "5,000 x 100, rank 5, 5% bad cells, noise", PEER, partial(contest, 5000, 100, 5, 0.1)
    ),
}
