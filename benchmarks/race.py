"""Runs every contender on a job, spending time only on those that might win."""

import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil

from benchmarks.contenders import NAMES, Contender, contenders_for
from benchmarks.datasets import Matrix
from benchmarks.job import Job
from benchmarks.machine import Machine
from benchmarks.results import Comparison, Result
from benchmarks.storage import stored_matrix
from benchmarks.truth import ACCURATE, keeps_promise, true_singular_values, variance_error
from benchmarks.worker import ContenderFailed, Run, Worker

LONGEST_SECONDS = 120
# A peer this much slower than the best in a warm run is not timed again.
OUT_OF_CONTENTION = 1.5
# Warming up makes no difference to a peer that takes this long.
NEEDS_NO_WARM_UP_SECONDS = 10
IDLE_THREADS_SLEEP_SECONDS = 0.06


@dataclass(frozen=True)
class Rules:
    least_runs: int = 3
    budget_seconds: float = 1.0  # Quick contenders repeat until this is spent.
    grace_seconds: float = 1.0  # A peer's limit is twice the best accurate time, plus this.
    fresh_processes: bool = True  # Otherwise each library keeps one process.
    time_losers: bool = True  # Otherwise a peer that cannot beat the best so far is skipped.


class Race:
    def __init__(self, machine: Machine, rules: Rules, only: Collection[str] = NAMES) -> None:
        self.machine, self.rules, self.only = machine, rules, only
        self._workers: dict[str, Worker] = defaultdict(Worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.stop()

    def run(self, job: Job, truth: np.ndarray) -> list[Result]:
        entrants = [c for name, c in contenders_for(job).items() if name in self.only]
        # Likely winners go first, since the best time so far limits the rest.
        entrants.sort(key=lambda c: (not c.is_ours, c.approximate, self._least_seconds(c, job)))
        results, best = [], math.inf
        for contender in entrants:
            result = self._attempt(contender, job, truth, best)
            results.append(result)
            if result.is_accurate and not result.is_ours:
                best = min(best, result.seconds)
        return results

    def compare(self, name: str, matrix: Matrix, k: int | None, **options: Any) -> Comparison:
        """Race on a matrix that is not worth caching. The options are those of `Job`."""
        with tempfile.TemporaryDirectory() as folder:
            job = Job.for_file(stored_matrix(Path(folder), "input", lambda: matrix), k, **options)
            truth = true_singular_values(matrix, job.count, job.centre, job.scale)
            return Comparison(name, job.describe(), self.run(job, truth))

    def _attempt(self, contender: Contender, job: Job, truth: np.ndarray, best: float) -> Result:
        limit = min(LONGEST_SECONDS, 2 * best + self.rules.grace_seconds)
        note = self._reason_to_skip(contender, job, limit if self.rules.time_losers else best)
        if note is None:
            time.sleep(IDLE_THREADS_SLEEP_SECONDS)
            worker = self._workers[contender.library]
            try:
                return self._measure(worker, contender, job, truth, best, limit)
            except TimeoutError:
                note = f"over {limit:.1f} s"
            except ContenderFailed as failure:
                note = f"failed: {failure}"
            finally:
                if self.rules.fresh_processes:
                    worker.stop()
        return Result(contender.name, contender.is_ours, note=note)

    def _reason_to_skip(self, contender: Contender, job: Job, limit: float) -> str | None:
        if find_spec(contender.library) is None:
            return "not installed"
        if contender.cost(job).memory > psutil.virtual_memory().available:
            return "skipped: would not fit in memory"
        # The measured rates are the processor's, and say nothing about another device.
        if job.device == "cpu" and self._least_seconds(contender, job) > limit:
            return f"over {limit:.1f} s by its operation count"
        return None

    def _least_seconds(self, contender: Contender, job: Job) -> float:
        cost = contender.cost(job)
        return self.machine.least_seconds(cost.flops, cost.bytes_read, job.dtype)

    def _measure(
        self,
        worker: Worker,
        contender: Contender,
        job: Job,
        truth: np.ndarray,
        best: float,
        limit: float,
    ) -> Result:
        worker.call("prepare", contender.name, job)
        run: Run = worker.call("run_once", limit=limit)
        seconds = run.seconds
        if contender.is_ours or seconds < NEEDS_NO_WARM_UP_SECONDS:
            run = worker.call("run_once", limit=limit)
            seconds = min(seconds, run.seconds)
        values = run.answer.singular_values
        error = variance_error(values, truth)
        if math.isinf(error):
            raise ContenderFailed("values are missing or not finite")
        # Short runs are noisy, so they are repeated even when they look out of contention.
        might_win = error <= ACCURATE and seconds < OUT_OF_CONTENTION * best + 0.01
        if contender.is_ours or might_win:
            repeats = self.rules.least_runs - 1, self.rules.budget_seconds
            seconds = min(seconds, worker.call("best_seconds", *repeats))
        return Result(
            contender.name,
            contender.is_ours,
            seconds,
            error,
            run.memory,
            run.answer.solver,
            run.answer.passes,
            keeps_promise(values, truth, job.dtype, job.longer_side) if contender.is_ours else None,
        )
