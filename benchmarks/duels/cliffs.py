"""A small change of input beside the input without it. The target is the least ratio allowed."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import eigenlens as el
from benchmarks.datasets import gaussian, planted
from benchmarks.duels import Contest, Duel

_FOLDER = tempfile.TemporaryDirectory()


def _contest(changed: Callable[[], Any], plain: Callable[[], Any]) -> Contest:
    return Contest(changed, plain, lambda model: model.accuracy.error)


def beyond_the_rank() -> Contest:
    cells = (gaussian(20_000, 6) @ gaussian(6, 500, seed=1)).astype("f4")
    return _contest(partial(el.pca, cells, 8), partial(el.pca, cells, 6))


def missing(rows: int, columns: int, where: Any) -> Contest:
    whole = planted(rows, columns)
    holed = whole.copy()
    holed[where] = np.nan
    return _contest(partial(el.pca, holed, 5), partial(el.pca, whole, 5))


def bytes_with_scale() -> Contest:
    rng = np.random.default_rng(0)
    shares = (0.3 + 0.03 * gaussian(5, 100_000)).clip(0, 1)
    calls = np.vstack([rng.binomial(2, each, (500, len(each))).astype("i1") for each in shares])
    fit = partial(el.pca, k=4, scale=True)
    return _contest(partial(fit, calls), partial(fit, calls.astype("f4")))


def wide_text() -> Contest:
    cells, paths = (
        planted(200_000, 20),
        [Path(_FOLDER.name, name) for name in ("wide.csv", "tall.csv")],
    )
    for path, table in zip(paths, (cells.T, cells), strict=True):
        header = ",".join(f"x{column}" for column in range(table.shape[1]))
        np.savetxt(path, table, "%.5f", ",", header=header, comments="")
    return _contest(*(partial(el.pca, path, 3) for path in paths))


DUELS = {
    "cliff-rank": Duel("20,000 x 500 float32 of rank 6, k=8", "k=6", beyond_the_rank, 1 / 5),
    "cliff-one-nan": Duel(
        "800,000 x 24, one NaN", "no NaN", partial(missing, 800_000, 24, (400_123, 7)), 1 / 2
    ),
    "cliff-land": Duel(
        "900 x 12,000, a quarter of the columns empty",
        "none empty",
        partial(missing, 900, 12_000, np.s_[:, ::4]),
        1 / 2,
    ),
    "cliff-bytes": Duel("2,500 x 100,000 int8, scaled", "float32", bytes_with_scale, 1),
    "cliff-wide-csv": Duel("a CSV of 20 x 200,000", "200,000 x 20", wide_text, 1 / 5),
}
