"""Modes of a grid whose noise drifts, beside SVD filling with interpolated residuals."""

from functools import partial

import numpy as np

import eigenlens as el
from benchmarks.duels import Contest, Duel

RANK, HIDDEN, MEMORY = 5, 0.05, 0.9


def _fill_and_interpolate(table):
    """The careful script. Unlike us, it is told the true rank."""
    from scipy.sparse.linalg import svds

    gaps, filled = table.isna().to_numpy(), table.fillna(table.mean()).to_numpy(copy=True)
    for _ in range(100):
        U, s, Vh = svds(filled, RANK, tol=1e-3, rng=0)
        guess = (U * s) @ Vh
        change = np.linalg.norm(guess[gaps] - filled[gaps]) / np.linalg.norm(guess[gaps])
        filled[gaps] = guess[gaps]
        if change < 1e-3:
            break
    return guess + (table - guess).interpolate(limit_direction="both")


def _drifting(times: int, places: int) -> Contest:
    import pandas as pd
    from scipy.signal import lfilter

    rng, index = np.random.default_rng(0), pd.date_range("2024", periods=times, freq="30min")
    waves = 2 + np.sin(np.outer(np.arange(times) * 2 * np.pi / 48, np.arange(1, RANK + 1)))
    noise = lfilter([1], [1, -MEMORY], rng.standard_normal((times, places)), axis=0)
    truth, hidden = (
        waves @ rng.gamma(2, 10, (RANK, places)) + noise,
        rng.random(noise.shape) < HIDDEN,
    )
    table = pd.DataFrame(np.where(hidden, np.nan, truth), index)

    def error(filled: pd.DataFrame) -> float:
        return np.linalg.norm((filled.to_numpy() - truth)[hidden]) / np.linalg.norm(truth[hidden])

    return Contest(lambda: el.modes(table).filled, partial(_fill_and_interpolate, table), error)


_PEER = "iterative svds, then pandas interpolate"
DUELS = {
    "modes-drifting-small": Duel("1,344 x 30, 5% gaps", _PEER, partial(_drifting, 1344, 30)),
    "modes-drifting-large": Duel("20,000 x 500, 5% gaps", _PEER, partial(_drifting, 20_000, 500)),
}
