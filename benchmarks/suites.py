"""The named workloads, and the checks of growth, start-up and GPU speed."""

import os
import tempfile
import timeit
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from benchmarks import scripts
from benchmarks.datasets import Matrix, Unavailable, planted, word_counts
from benchmarks.job import Job
from benchmarks.race import Race
from benchmarks.results import Comparison
from benchmarks.storage import stored_matrix
from benchmarks.tables import details, duration, one_line, times
from benchmarks.workloads import WORKLOADS

# Each family is a builder that takes the number of rows, the smaller number of rows, and k.
SCALING_FAMILIES: dict[str, tuple[Callable[[int], Matrix], int, int]] = {
    "tall": (partial(planted, columns=100), 200_000, 10),
    "large-square": (partial(planted, columns=4_000), 4_000, 50),
    "sparse": (partial(word_counts, columns=20_000, per_row=20), 50_000, 20),
}
STARTUP_SHAPES = [(150, 4), (10_000, 50), (100_000, 100), (100_000, 500), (1_250_000, 100)]
FIRST_RUN_MATRICES: dict[str, Callable[[], Matrix]] = {
    "dense": partial(planted, 500_000, 100),
    "sparse": partial(word_counts, 200_000, 20_000, 20),
}
GPU_WORKLOADS = ["embeddings", "table", "square", "wide"]


def run_workloads(race: Race, names: Sequence[str]) -> Iterator[Comparison]:
    comparisons = []
    for name, job in _available_jobs(names):
        workload = WORKLOADS[name]
        results = race.run(job, workload.truth())
        comparison = Comparison(name, job.describe(), results, workload.target, workload.rival)
        passes = (comparison.ours.passes or 1) if workload.iterative else None
        comparisons.append(replace(comparison, floor=race.machine.floor(job, passes)))
        print(details(comparisons[-1]), flush=True)
        yield comparisons[-1]
    for comparison in comparisons:
        print(one_line(comparison, max(map(len, names))))


def run_gpu(race: Race, names: Sequence[str], device: str) -> Iterator[Comparison]:
    print(f"Device: {_device_name(device)}\n")
    for name, job in _available_jobs(names):
        job = replace(job, container="torch", device=device)
        comparison = Comparison(name, job.describe(), race.run(job, WORKLOADS[name].truth()))
        print(details(comparison), flush=True)
        yield comparison


def run_scaling(race: Race) -> Iterator[Comparison]:
    for name, (build, rows, k) in SCALING_FAMILIES.items():
        pair = [race.compare(name, build(count), k) for count in (rows, 10 * rows)]
        print(*map(details, pair), sep="", end="")
        before, after = (comparison.ours for comparison in pair)
        print(
            f"{name} at ten times the rows: time {_growth(before.seconds, after.seconds)}, "
            f"memory {_growth(before.memory, after.memory)}\n",
            flush=True,
        )
        yield from pair


def run_startup(race: Race) -> Iterator[Comparison]:
    for rows, columns in STARTUP_SHAPES:
        k = min(10, columns // 2)
        comparison = race.compare("script", planted(rows, columns), k, container="npy")
        print(details(comparison), flush=True)
        yield comparison
    for name, build in FIRST_RUN_MATRICES.items():
        print(f"First run, {name}: {_first_run(build)}", flush=True)


def _first_run(build: Callable[[], Matrix]) -> str:
    """Run a script with no compiled kernels cached, and again with those that it left."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        job = Job.for_file(stored_matrix(Path(folder), "input", build), k=10)
        run = partial(scripts.run_script, scripts.EIGENLENS_SCRIPT, job.path, job)
        try:
            first, *later = timeit.repeat(run, number=1, repeat=3)
        except RuntimeError as error:
            return f"failed: {error}"
    return (
        f"{duration(first)}, later {duration(min(later))}, "
        f"so {duration(max(0, first - min(later)))} of compiling ({job.describe()})"
    )


def _available_jobs(names: Sequence[str]) -> Iterator[tuple[str, Job]]:
    for name in names:
        try:
            yield name, WORKLOADS[name].job()
        except Unavailable as reason:
            print(f"{name}: skipped, as {reason}\n")


def _device_name(device: str) -> str:
    if find_spec("torch") is None:
        raise Unavailable("PyTorch is missing: run `pip install torch`")
    if device == "cpu":
        return device
    import torch

    if not torch.cuda.is_available():
        raise Unavailable("PyTorch sees no CUDA device: `--device cpu` runs without one")
    return torch.cuda.get_device_name(device)


def _growth(before: float | None, after: float | None) -> str:
    return times(after / before if before and after is not None else None)
