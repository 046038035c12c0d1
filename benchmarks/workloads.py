"""The named workloads, each with the speed-up over the fastest accurate peer that we aim for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Matrix, planted
from benchmarks.job import Container, Job, Task
from benchmarks.storage import cache_folder, read_matrix, stored_matrix, write_once
from benchmarks.truth import true_singular_values

CSV_DECIMALS = 6

MATRICES: dict[str, Callable[[], Matrix]] = {
    "embeddings": datasets.embeddings,
    "images": datasets.fashion_images,
    "table": partial(planted, 500_000, 100, decay=1),
    "sensors": partial(planted, 5_000_000, 20, decay=1),
    "square": partial(planted, 10_000, 5_000),
    "wide": partial(planted, 500, 100_000),
    "other-square": partial(planted, 7_000, 6_100),
    "other-wide": partial(planted, 640, 70_000),
    "text": datasets.dictionary_tfidf,
    "cells": partial(datasets.cell_counts, 100_000, 2_000),
    "iris": datasets.iris,
    "thin": partial(planted, 100_000, 200),
    "gaussian": partial(datasets.gaussian, 2_000, 2_000),
    "readings": lambda: planted(1_000_000, 30).round(CSV_DECIMALS),
}


@dataclass(frozen=True)
class Workload:
    matrix: str
    k: int | None
    target: float
    task: Task = "pca"
    container: Container = "array"
    transform: bool = False
    # Where set, the target is against the peers with this name, whatever their error.
    rival: str | None = None
    # Too large for a Gram matrix to pay, so the floor counts passes over the data.
    iterative: bool = False

    def path(self) -> Path:
        return stored_matrix(cache_folder(), self.matrix, MATRICES[self.matrix])

    def load(self) -> Matrix:
        return read_matrix(self.path())

    def job(self) -> Job:
        job = Job.for_file(
            self.path(), self.k, task=self.task, container=self.container, transform=self.transform
        )
        if self.container != "csv":
            return job
        csv = self._csv()
        return replace(job, path=str(csv), stored_bytes=csv.stat().st_size)

    def truth(self) -> np.ndarray:
        job = self.job()
        name = f"{self.matrix}-{self.task}-{job.count}-truth"
        return read_matrix(
            stored_matrix(
                cache_folder(),
                name,
                lambda: true_singular_values(self.load(), job.count, job.centre),
            )
        )

    def _csv(self) -> Path:
        if self.matrix == "iris":
            return datasets.IRIS_CSV

        def write(path: Path) -> None:
            matrix = self.load()
            header = ",".join(f"x{j}" for j in range(matrix.shape[1]))
            np.savetxt(path, matrix, f"%.{CSV_DECIMALS}f", ",", header=header, comments="")

        return write_once(cache_folder() / f"{self.matrix}.csv", write)


WORKLOADS = {
    "embeddings": Workload("embeddings", k=64, target=2),
    "images": Workload("images", k=50, target=3),
    "table": Workload("table", k=10, target=2.5),
    "sensors": Workload("sensors", k=None, target=4),
    "square": Workload("square", k=50, target=3, iterative=True),
    "wide": Workload("wide", k=20, target=2),
    "other-square": Workload("other-square", k=50, target=3, iterative=True),
    "other-wide": Workload("other-wide", k=20, target=2),
    "text": Workload("text", k=50, target=6, iterative=True),
    "cells": Workload("cells", k=50, target=10, iterative=True),
    "small": Workload("iris", k=2, target=2, transform=True, rival="sklearn"),
    "thin-svd": Workload("thin", k=None, target=2, task="svd"),
    "square-svd": Workload("gaussian", k=None, target=2, task="svd"),
    "from-disk": Workload("embeddings", k=64, target=30, container="memmap", rival="incremental"),
    "dask": Workload("table", k=10, target=10, container="dask"),
    "command-small": Workload("iris", k=2, target=2.5, container="csv"),
    "command-large": Workload("readings", k=5, target=2, container="csv"),
}
