"""What surrounds a fit: using a model, the estimators, the analysis and their commands."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import eigenlens as el
from benchmarks.datasets import planted, word_counts
from benchmarks.duels import Contest, Duel

K = 5
APPLY_SCRIPT = """
import numpy as np, pandas as pd
model = np.load("model.npz")
scores = (pd.read_csv("x.csv").to_numpy() - model["mean"]) @ model["components"].T
pd.DataFrame(scores).add_prefix("PC").to_csv("out.csv", index=False)
"""
REPORT_SCRIPT = f"""
import io, pandas as pd
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
table = pd.read_csv("x.csv")
model = PCA({K}).fit(table)
scores, (a, b) = model.transform(table), model.components_[:2]
page = io.StringIO()
for draw in (
    lambda axes: axes.bar(range({K}), model.explained_variance_ratio_),
    lambda axes: axes.scatter(*scores.T[:2], rasterized=True),
    lambda axes: (axes.scatter(*scores.T[:2], rasterized=True), axes.quiver(0 * a, 0 * b, a, b)),
    lambda axes: axes.barh(table.columns, a),
):
    draw((figure := Figure()).add_subplot())
    figure.savefig(page, format="svg")
open("out.html", "w").write(page.getvalue() + pd.DataFrame(model.components_.T).to_html())
"""


def _sklearn() -> Any:
    from sklearn import decomposition

    return decomposition


def _distance(truth: np.ndarray) -> Callable[[Any], float]:
    """Relative, and blind to the signs of components."""
    return lambda answer: (
        np.linalg.norm(abs(np.asarray(answer)) - abs(truth)) / np.linalg.norm(truth)
    )


def _scores(x: np.ndarray) -> np.ndarray:
    return _sklearn().PCA(K, svd_solver="full").fit_transform(x)


def transform(x: np.ndarray) -> Contest:
    ours, peer = el.pca(x, K), _sklearn().PCA(K).fit(x)
    return Contest(partial(ours.transform, x), partial(peer.transform, x), _distance(_scores(x)))


def inverse_transform(x: np.ndarray) -> Contest:
    models = el.pca(x, K), _sklearn().PCA(K).fit(x)
    ours, peer = (partial(model.inverse_transform, model.transform(x)) for model in models)
    return Contest(ours, peer, _distance(peer()))


def fit_transform(x: np.ndarray) -> Contest:
    ours, peer = (partial(library.PCA(K).fit_transform, x) for library in (el, _sklearn()))
    return Contest(ours, peer, _distance(_scores(x)))


def partial_fit(x: np.ndarray) -> Contest:
    def in_batches(kind: type) -> np.ndarray:
        model = kind(K)
        for batch in np.array_split(x, 10):
            model.partial_fit(batch)
        return model.singular_values_

    ours, peer = (partial(in_batches, kind) for kind in (el.PCA, _sklearn().IncrementalPCA))
    return Contest(ours, peer, _distance(np.linalg.norm(_scores(x), axis=0)))


def truncated_svd(x: np.ndarray) -> Contest:
    counts = word_counts(len(x), min(len(x), 20_000), 20)
    truth = _sklearn().TruncatedSVD(K, algorithm="arpack").fit_transform(counts)
    ours, peer = (partial(each.TruncatedSVD(K).fit_transform, counts) for each in (el, _sklearn()))
    return Contest(ours, peer, _distance(truth))


def choose_k(x: np.ndarray) -> Contest:
    """The error is how many of the planted components are missed or added."""
    random = np.random.default_rng(0)
    x = random.normal(size=(len(x), K)) @ random.normal(0, 3, (K, x.shape[1]))
    x += random.normal(size=x.shape)
    return Contest(
        lambda: len(el.pca(x, "auto").variances),
        lambda: _sklearn().PCA("mle").fit(x).n_components_,
        lambda count: abs(count - K),
    )


def analyze(x: np.ndarray) -> Contest:
    """The scores, and the variables' correlations, contributions and cos²."""
    import pandas as pd

    table = pd.DataFrame(x).add_prefix("x")

    def ours() -> tuple[Any, ...]:
        a = el.analyze(table, K)
        return a.scores, a.correlations, a.contributions, a.cos2

    def peer() -> tuple[Any, ...]:
        model = _sklearn().PCA(K).set_output(transform="pandas")
        scores, loadings = (
            model.fit_transform(table),
            pd.DataFrame(model.components_.T, list(table)),
        )
        correlations = (loadings * model.explained_variance_**0.5).div(table.std(), axis=0)
        return scores, correlations, 100 * loadings**2, correlations**2

    error = _distance(_scores(x))
    return Contest(ours, peer, lambda tables: error(tables[0]))


def _processes(x: np.ndarray, arguments: str, script: str) -> list[Callable[[], Path]]:
    import polars as pl

    folder = tempfile.TemporaryDirectory()
    table = pl.DataFrame(x.round(5))
    table.write_csv(Path(folder.name, "x.csv"))
    el.pca(table, K).save(Path(folder.name, "model.npz"))

    def run(*words: str) -> Path:
        subprocess.run([sys.executable, *words], cwd=folder.name, check=True, capture_output=True)
        return Path(folder.name)

    return [partial(run, "-m", "eigenlens", *arguments.split()), partial(run, "-c", script)]


def apply_command(x: np.ndarray) -> Contest:
    ours, peer = _processes(x, "apply model.npz x.csv -o out.csv", APPLY_SCRIPT)
    error = _distance(_scores(x.round(5)))
    return Contest(
        ours, peer, lambda at: error(np.loadtxt(at / "out.csv", float, "#", ",", None, 1))
    )


def report_command(x: np.ndarray) -> Contest:
    """The script draws four plain figures. The error is 1 if a page has none."""
    ours, peer = _processes(x, f"pca x.csv -k {K} --report out.html", REPORT_SCRIPT)
    return Contest(ours, peer, lambda at: "<figure" not in (at / "out.html").read_text("utf-8"))


def _on_planted(contest: Callable[[np.ndarray], Contest], *shape: int) -> Contest:
    return contest(planted(*shape))


_CONTESTS = {
    "transform": (transform, "scikit-learn"),
    "inverse-transform": (inverse_transform, "scikit-learn"),
    "estimator": (fit_transform, "scikit-learn"),
    "partial-fit": (partial_fit, "IncrementalPCA"),
    "truncated-svd": (truncated_svd, "scikit-learn"),
    "choose-k": (choose_k, 'scikit-learn "mle"'),
    "analyze": (analyze, "scikit-learn, pandas"),
    "apply-command": (apply_command, "pandas script"),
    "report-command": (report_command, "matplotlib script"),
}
DUELS = {
    f"{name}-{size}": Duel(
        f"{rows:,} rows of word counts" if contest is truncated_svd else f"{rows:,} x {columns}",
        peer,
        partial(_on_planted, contest, rows, columns),
    )
    for name, (contest, peer) in _CONTESTS.items()
    for size, rows, columns in (("small", 300, 12), ("large", 200_000, 60))
}
