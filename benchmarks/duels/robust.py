"""Robust PCA beside ROBPCA in R's rrcov. The error is the angle to the clean rows' subspace."""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import eigenlens as el
from benchmarks.duels import Contest, Duel, SelfTimed
from benchmarks.programs import numbers_from_r, output_of, require_r

# R times itself, and a quick fit is repeated, so that neither start-up nor loading counts.
IN_R = """
a <- commandArgs(TRUE); n <- as.integer(a[2]); d <- as.integer(a[3]); k <- as.integer(a[4])
x <- matrix(readBin(a[1], "double", n * d), n, d, byrow = TRUE)
invisible(rrcov::PcaHubert(x[1:60, 1:3], k = 2))
timed <- function() {
  start <- Sys.time(); fit <<- rrcov::PcaHubert(x, k = k)
  as.numeric(Sys.time() - start, units = "secs")
}
seconds <- timed()
if (seconds < 0.1) seconds <- min(replicate(5, timed()))
cat(seconds, fit@loadings)
"""
SCRIPT = """
a <- commandArgs(TRUE)
cat(rrcov::PcaHubert(as.matrix(read.csv(a[1])), k = as.integer(a[2]))@loadings)
"""


def _contaminated(rows: int, width: int, k: int) -> tuple[np.ndarray, Callable]:
    """A tenth of the rows in a far cluster and a twentieth scattered, and the error in degrees."""
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.standard_normal((width, k + 1)))[0].T
    x = rng.standard_normal((rows, width))
    x += rng.standard_normal((rows, k)) * np.linspace(6, 3, k) @ basis[:k]
    kind = rng.random(rows)
    x[kind < 0.1] += 40 * basis[k]
    x[kind > 0.95] *= 5
    clean = x[(kind >= 0.1) & (kind <= 0.95)]
    truth = np.linalg.eigh(np.cov(clean.T))[1][:, -k:]

    def degrees(components: np.ndarray) -> float:
        found = np.linalg.qr(np.reshape(components, (k, width)).T)[0]
        return np.degrees(np.arcsin(min(np.linalg.norm(found - truth @ (truth.T @ found), 2), 1)))

    return x, degrees


def _function(x: np.ndarray, k: int) -> np.ndarray:
    model = el.pca(x, k, robust=True)
    model.outliers(x)  # R's result has every row's distances too.
    return model.components


def _estimator(x: np.ndarray, k: int) -> np.ndarray:
    return el.PCA(k, robust=True).fit(x).components_


def _in_memory(rows: int, width: int, k: int, ours: Callable = _function) -> Contest:
    require_r("rrcov")
    x, degrees = _contaminated(rows, width, k)
    folder = tempfile.TemporaryDirectory()
    x.tofile(Path(folder.name, "x"))

    def peer() -> SelfTimed:
        seconds, *loadings = numbers_from_r(IN_R, Path(folder.name, "x"), rows, width, k)
        return SelfTimed(loadings, seconds)

    return Contest(partial(ours, x, k), peer, degrees)


def _beside_ordinary(rows: int, width: int, k: int) -> Contest:
    """R takes minutes at this size, so the measure is what an ordinary fit costs."""
    from sklearn.decomposition import PCA

    x, degrees = _contaminated(rows, width, k)
    return Contest(partial(_function, x, k), lambda: PCA(k).fit(x).components_, degrees)


def _command(rows: int, width: int, k: int) -> Contest:
    require_r("rrcov")
    x, degrees = _contaminated(rows, width, k)
    folder, names = tempfile.TemporaryDirectory(), ",".join(f"v{j}" for j in range(width))
    np.savetxt(Path(folder.name, "x.csv"), x, "%.6f", ",", header=names, comments="")

    def ours() -> list[list[float]]:
        line = ["pca", Path(folder.name, "x.csv"), "-k", k, "--robust", "--json"]
        return json.loads(output_of(sys.executable, "-m", "eigenlens", *line))["components"]

    return Contest(ours, lambda: numbers_from_r(SCRIPT, Path(folder.name, "x.csv"), k), degrees)


_R, _R_SCRIPT = "rrcov::PcaHubert", "R script with rrcov"
DUELS = {
    "robust-target": Duel("5,000 x 100, k=5", _R, partial(_in_memory, 5000, 100, 5), 5),
    "robust-small": Duel("100 x 12, k=2", _R, partial(_in_memory, 100, 12, 2)),
    "robust-wide": Duel("200 x 1,000, k=3", _R, partial(_in_memory, 200, 1000, 3)),
    "robust-estimator": Duel("5,000 x 100, k=5", _R, partial(_in_memory, 5000, 100, 5, _estimator)),
    "robust-million": Duel(
        "1,000,000 x 50, k=5", "scikit-learn, not robust", partial(_beside_ordinary, 10**6, 50, 5)
    ),
    "robust-command-small": Duel("CSV of 100 x 12, k=2", _R_SCRIPT, partial(_command, 100, 12, 2)),
    "robust-command-large": Duel(
        "CSV of 20,000 x 100, k=5", _R_SCRIPT, partial(_command, 20_000, 100, 5)
    ),
}
