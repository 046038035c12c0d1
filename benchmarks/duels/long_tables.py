"""From a long table with gaps to its modes, beside a pandas pivot and iterative SVD filling."""

import inspect
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import eigenlens as el
from benchmarks.duels import Contest, Duel
from benchmarks.storage import cache_folder, write_once

RANK, HIDDEN, STEPS_A_DAY = 5, 0.05, 96


def pivot_and_fill(path, rank):
    """What an analyst writes, done with care. Unlike us, it is told the true rank."""
    import numpy as np
    import pandas as pd
    from scipy.sparse.linalg import svds

    long = pd.read_csv(path) if str(path).endswith(".csv") else pd.read_parquet(path)
    wide = long.pivot(index="time", columns="sensor", values="count")
    filled = np.array(wide, float, order="C")
    rows, columns = np.nonzero(np.isnan(filled))
    filled[rows, columns] = np.nanmean(filled, axis=0)[columns]
    for _ in range(100):
        U, s, Vh = svds(filled, rank, tol=1e-3, rng=0)
        guess = np.einsum("ij,ij->i", (U * s)[rows], Vh.T[columns])
        change = np.linalg.norm(guess - filled[rows, columns]) / np.linalg.norm(guess)
        filled[rows, columns] = guess
        if change < 1e-3:
            return filled
    raise RuntimeError("the filling did not settle")


SCRIPT = f"""
import sys
import pandas as pd
{inspect.getsource(pivot_and_fill)}
pd.DataFrame(pivot_and_fill(sys.argv[1], {RANK})).stack().rename("count").to_csv(sys.argv[2])
"""


def _traffic(n_times: int, n_places: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy counts from daily peaks whose sizes vary by day and place, and which are hidden."""
    rng = np.random.default_rng(0)
    day, slot = np.divmod(np.arange(n_times), STEPS_A_DAY)
    hours = slot[:, None] * 24 / STEPS_A_DAY
    peaks = np.exp(-0.5 * ((hours - np.linspace(7, 20, RANK)) / 2.5) ** 2)
    profiles = (0.05 + peaks) * rng.lognormal(0, 0.2, (day[-1] + 1, RANK))[day]
    counts = rng.poisson(profiles @ rng.gamma(2, 50, (RANK, n_places))).astype(float)
    return counts, rng.random(counts.shape) < HIDDEN


def _stored(counts: np.ndarray, hidden: np.ndarray, ending: str, is_untidy: bool) -> Path:
    def write(path: Path) -> None:
        when, where = np.nonzero(~hidden)
        times = pl.Series(np.datetime64("2024-01-01", "ms") + np.arange(len(counts)) * 900_000)
        if is_untidy:
            times = times.dt.to_string("%Y-%m-%d %H:%M")
        names = pl.Series([f"sensor-{place:04}" for place in range(counts.shape[1])])
        table = pl.DataFrame(
            {"time": times[when], "sensor": names[where], "count": counts[~hidden]}
        )
        if is_untidy:
            table = table.sample(fraction=1, shuffle=True, seed=0)
        (table.write_csv if ending == ".csv" else table.write_parquet)(path)

    name = f"traffic-{'x'.join(map(str, counts.shape))}{'-untidy' * is_untidy}{ending}"
    return write_once(cache_folder() / name, write)


def _error(counts: np.ndarray, hidden: np.ndarray, filled: np.ndarray) -> float:
    missed = np.asarray(filled).reshape(counts.shape)[hidden] - counts[hidden]
    return np.linalg.norm(missed) / np.linalg.norm(counts[hidden])


def _library(n_times: int, n_places: int, is_untidy: bool = False) -> Contest:
    counts, hidden = _traffic(n_times, n_places)
    path = _stored(counts, hidden, ".parquet", is_untidy)
    return Contest(
        lambda: el.modes(path).filled,
        partial(pivot_and_fill, path, RANK),
        partial(_error, counts, hidden),
    )


def _command(n_times: int, n_places: int) -> Contest:
    counts, hidden = _traffic(n_times, n_places)
    path, folder = _stored(counts, hidden, ".csv", True), tempfile.TemporaryDirectory()

    def run(*arguments: object) -> Path:
        out = Path(folder.name, "filled.csv")
        subprocess.run([sys.executable, *map(str, arguments), out], check=True, capture_output=True)
        return out

    return Contest(
        partial(run, "-m", "eigenlens", "modes", path, "--filled"),
        partial(run, "-c", SCRIPT, path),
        lambda out: _error(counts, hidden, pl.read_csv(out)["count"].to_numpy()),
    )


_PEER = "pandas pivot, then iterative svds"
_LARGE = "Parquet, 10 million rows, 1,000 places, 5% gaps"
DUELS = {
    "modes-long-parquet": Duel(_LARGE, _PEER, partial(_library, 10_560, 1000), target=3),
    "modes-long-shuffled": Duel(
        f"{_LARGE}, shuffled, text stamps", _PEER, partial(_library, 10_560, 1000, True)
    ),
    "modes-command-small": Duel("CSV, 38,000 rows, 30 places", _PEER, partial(_command, 1344, 30)),
    "modes-command-large": Duel(
        "CSV, 1 million rows, 200 places", _PEER, partial(_command, 5280, 200)
    ),
}
