"""`monitor` beside the script that a process engineer would write with scikit-learn and SciPy."""

import inspect
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from subprocess import run
from typing import Any

import numpy as np

import eigenlens as el
from benchmarks.duels import Contest, Duel

ALPHA = 0.05


def script_fit(normal: Any, k: int, alpha: float, folds: int) -> Any:
    """With `folds` the Q limit is cross-validated, without which few rows give false alarms."""
    import numpy as np
    from scipy import stats
    from sklearn.decomposition import PCA

    def statistics(model: Any, rows: Any) -> tuple[Any, Any]:
        scores = model.transform(rows)
        residuals = rows - model.inverse_transform(scores)
        return (scores**2 / model.explained_variance_).sum(axis=1), (residuals**2).sum(axis=1)

    n, model = len(normal), PCA(k).fit(normal)
    if folds:
        parts = np.array_split(np.arange(n), folds)
        models = [PCA(k).fit(np.delete(normal, part, axis=0)) for part in parts]
        q = np.concatenate(
            [statistics(m, normal[p])[1] for m, p in zip(models, parts, strict=True)]
        )
    else:
        q = statistics(model, normal)[1]
    t2_limit = k * (n * n - 1) / (n * (n - k)) * stats.f.isf(alpha / 2, k, n - k)
    q_limit = q.var() / (2 * q.mean()) * stats.chi2.isf(alpha / 2, 2 * q.mean() ** 2 / q.var())

    def flagged(rows: Any) -> Any:
        t2, q = statistics(model, rows)
        return (t2 > t2_limit) | (q > q_limit)

    return flagged


def _rows(normal: int, new: int, width: int, k: int) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    X = random.normal(size=(normal + new, k)) @ random.normal(size=(k, width))
    return np.split(X + random.normal(0, 0.5, X.shape), [normal])


def _miss(flagged: Any) -> float:
    """How far the share of normal rows that were flagged is from alpha."""
    return abs(float(np.mean(flagged)) - ALPHA)


def fit_and_check(rows: int, width: int, k: int, folds: int) -> Contest:
    normal, new = _rows(rows, max(rows, 1000), width, k)
    return Contest(
        lambda: el.monitor(normal, k, alpha=ALPHA).check(new).flagged,
        lambda: script_fit(normal, k, ALPHA, folds)(new),
        _miss,
    )


def one_row() -> Contest:
    normal, new = _rows(1000, 1, 20, 3)
    ours, peer = el.monitor(normal, 3, alpha=ALPHA), script_fit(normal, 3, ALPHA, 0)
    return Contest(lambda: ours.check(new).flagged, lambda: peer(new), lambda flagged: flagged[0])


def command(rows: int, width: int, k: int) -> Contest:
    import polars as pl

    folder = tempfile.TemporaryDirectory()
    names = ("normal.csv", "new.csv")
    for name, part in zip(names, _rows(rows, rows, width, k), strict=True):
        pl.DataFrame(part).write_csv(Path(folder.name, name), float_precision=4)
    script = (
        f"from typing import Any\nimport pandas as pd\n{inspect.getsource(script_fit)}\n"
        f"normal, new = (pd.read_csv(name).to_numpy() for name in {names})\n"
        f"print(script_fit(normal, {k}, {ALPHA}, 0)(new).sum())"
    )
    ours = ["-m", "eigenlens", "monitor", *names, f"-k{k}", f"--alpha={ALPHA}", "--json"]

    def printed(*arguments: str) -> Any:
        done = run([sys.executable, *arguments], cwd=folder.name, capture_output=True)
        return json.loads(done.stdout)

    return Contest(
        lambda: printed(*ours)["n_flagged"] / rows, lambda: printed("-c", script) / rows, _miss
    )


PEER = "scikit-learn script"
DUELS = {
    "monitor-small": Duel(
        "200 x 10 normal, 1,000 new, k=3",
        f"{PEER}, cross-validated",
        partial(fit_and_check, 200, 10, 3, 5),
        2,
    ),
    "monitor-large": Duel(
        "500,000 x 50 normal, as many new, k=5", PEER, partial(fit_and_check, 500_000, 50, 5, 0), 2
    ),
    "monitor-one-row": Duel("one new row of 20, k=3", PEER, one_row, 2),
    "monitor-command-small": Duel("two CSV files of 300 x 8", PEER, partial(command, 300, 8, 2), 2),
    "monitor-command-large": Duel(
        "two CSV files of 200,000 x 30", PEER, partial(command, 200_000, 30, 5), 2
    ),
}
