"""The sizes that most users have, with scores, through the estimator and the function alike."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.contenders import NAMES
from benchmarks.datasets import Matrix, Unavailable
from benchmarks.job import Job
from benchmarks.race import Race, Rules
from benchmarks.results import Comparison
from benchmarks.storage import cache_folder, read_matrix, stored_matrix
from benchmarks.tables import one_line, overall
from benchmarks.truth import true_singular_values

RULES = Rules(budget_seconds=0.3, grace_seconds=0.5, fresh_processes=False, time_losers=False)
CONTENDERS = NAMES - {"faiss"}  # It samples the rows.


class Everyday(NamedTuple):
    name: str
    build: Callable[[], Matrix]
    k: int | None
    rival: str | None = None


def _planted(name: str, rows: int, columns: int, k: int | None, dtype: str) -> Everyday:
    def build() -> Matrix:
        return datasets.planted(rows, columns, decay=1).astype(dtype)

    # Where the fastest peer takes under 2 ms, the aim is to beat scikit-learn.
    return Everyday(name, build, k, "sklearn" if name == "small" else None)


def _images(rows: int, dtype: str, turned: bool = False) -> Matrix:
    pixels = datasets.fashion_images()[:rows]
    return np.ascontiguousarray(pixels.T if turned else pixels, dtype)


def _words(rows: int) -> Matrix:
    return datasets.embeddings()[:rows]


def _term_weights(rows: int, columns: int) -> Matrix:
    weights = datasets.dictionary_tfidf()
    commonest = np.argsort(-np.bincount(weights.indices), kind="stable")[:columns]
    longest = np.argsort(-np.diff(weights.indptr), kind="stable")[:rows]
    return weights[longest][:, commonest].toarray()


JOBS = [
    _planted("stock returns", 2_500, 500, 10, "f8"),
    _planted("stock returns", 2_500, 500, None, "f8"),
    _planted("bulk RNA", 48, 20_000, 10, "f8"),
    _planted("bulk RNA", 48, 20_000, None, "f8"),
    _planted("a tumour cohort", 800, 20_000, 50, "f8"),
    _planted("faces", 1_288, 1_850, 150, "f4"),
    _planted("faces", 400, 4_096, 100, "f4"),
    _planted("cells", 2_700, 2_000, 50, "f4"),
    _planted("sea temperature", 900, 12_000, 10, "f4"),
    _planted("sentence embeddings", 5_000, 384, 2, "f4"),
    _planted("sentence embeddings", 20_000, 384, 128, "f4"),
    _planted("long embeddings", 10_000, 1_536, 256, "f4"),
    _planted("activations", 8_000, 4_096, 64, "f4"),
    _planted("a weight matrix", 4_096, 4_096, 16, "f4"),
    _planted("a hyperspectral image", 21_025, 200, 30, "f4"),
    _planted("a trajectory", 10_000, 900, 3, "f4"),
    _planted("flow snapshots", 400, 50_000, None, "f8"),
    _planted("transactions", 284_807, 30, 2, "f8"),
    _planted("square", 1_000, 1_000, 5, "f8"),
    Everyday("real: images", partial(_images, 10_000, "f4"), 50),
    Everyday("real: images", partial(_images, 2_000, "f8"), 2),
    Everyday("real: few images", partial(_images, 500, "f8"), 100),
    Everyday("real: pixels by images", partial(_images, 20_000, "f4", turned=True), 10),
    Everyday("real: word embeddings", partial(_words, 20_000), 128),
    Everyday("real: word embeddings", partial(_words, 5_000), 2),
    Everyday(
        "real: a weight matrix",
        partial(datasets.language_model, "encoder.layer.5.intermediate.dense"),
        16,
    ),
    Everyday("real: term weights", partial(_term_weights, 1_500, 5_000), 20),
    _planted("small", 178, 13, 2, "f8"),
    _planted("small", 2_800, 25, 5, "f8"),
    _planted("small", 569, 30, 10, "f8"),
    _planted("small", 1_797, 64, 2, "f8"),
    _planted("small", 120, 1_024, 10, "f8"),
]


def run_everyday(race: Race, match: str) -> Iterator[Comparison]:
    comparisons = []
    for number, (name, build, k, rival) in enumerate(JOBS):
        if match not in name:
            continue
        try:
            path = stored_matrix(cache_folder(), f"everyday-{number}", build)
        except Unavailable as reason:
            print(f"{name}: skipped, as {reason}")
            continue
        job = Job.for_file(path, k, transform=True)
        truth = true_singular_values(read_matrix(path), job.count, centre=True)
        comparisons.append(Comparison(name, job.describe(), race.run(job, truth), rival=rival))
        print(f"{job.describe():<38}{one_line(comparisons[-1], 23)}", flush=True)
        yield comparisons[-1]
    print(overall([comparison for comparison in comparisons if not comparison.rival]))
