"""Contenders run in other processes, as one library's idle threads spin and slow the next."""

import gc
import multiprocessing
import sys
import time
import warnings
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks import memory
from benchmarks.calls import Answer
from benchmarks.contenders import contenders_for
from benchmarks.job import Job

MOST_RUNS = 1000


class Run(NamedTuple):
    seconds: float
    memory: int | None
    answer: Answer


class ContenderFailed(Exception):
    """The contender raised an error, or its process died."""


class Stopwatch:
    """One contender with its input loaded. Lives in the worker process."""

    job: Job | None = None

    def prepare(self, name: str, job: Job) -> None:
        contender = contenders_for(job)[name]
        if not job.is_whole_process and contender.module not in sys.modules:
            import_module(contender.module)
            gc.freeze()  # Spares every later collection the library's own objects.
        if job != self.job:
            self.job, self.data = job, job.load()
        self.solve = contender.solve
        self.on_gpu = job.device.startswith("cuda")

    def run_once(self) -> Run:
        gc.collect()
        with self._memory_meter() as peak:
            seconds, answer = self._timed()
        values = answer.singular_values
        values = np.asarray(values.cpu() if hasattr(values, "cpu") else values, np.float64)
        return Run(seconds, peak.bytes, answer._replace(singular_values=np.sort(values)[::-1]))

    def best_seconds(self, least_runs: int, budget_seconds: float) -> float:
        deadline = time.perf_counter() + budget_seconds
        times: list[float] = []
        while len(times) < least_runs or (
            len(times) < MOST_RUNS and time.perf_counter() < deadline
        ):
            times.append(self._timed()[0])
        return min(times)

    def _timed(self) -> tuple[float, Answer]:
        self._wait_for_device()
        start = time.perf_counter()
        answer = self.solve(self.data, self.job)
        self._wait_for_device()
        return time.perf_counter() - start, answer

    def _wait_for_device(self) -> None:
        if self.on_gpu:
            import_module("torch").cuda.synchronize(self.job.device)

    def _memory_meter(self) -> AbstractContextManager[memory.Peak]:
        if self.job.is_whole_process:
            return memory.children_peak()
        return memory.cuda_peak(self.job.device) if self.on_gpu else memory.resident_peak()


class Worker:
    """A `Stopwatch` in a fresh process, which is started on demand and killed if it overruns."""

    def __init__(self) -> None:
        self._process: Any = None

    def call(self, method: str, *arguments: Any, limit: float | None = None) -> Any:
        if self._process is None:
            self._start()
        try:
            self._connection.send((method, arguments))
            answered = self._connection.poll(limit)
            reply = self._connection.recv() if answered else TimeoutError()
        except EOFError, OSError:
            answered, reply = False, ContenderFailed("its process died")
        if not answered:
            self.stop()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def stop(self) -> None:
        if self._process is None:
            return
        with suppress(psutil.NoSuchProcess):
            for script in psutil.Process(self._process.pid).children(recursive=True):
                script.kill()
        self._process.kill()
        self._process.join()
        self._connection.close()
        self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end,), daemon=True)
        self._process.start()
        other_end.close()


def _serve(connection: Connection) -> None:
    warnings.simplefilter("ignore")
    stopwatch = Stopwatch()
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            method, arguments = connection.recv()
            try:
                reply = getattr(stopwatch, method)(*arguments)
            except Exception as error:
                reply = ContenderFailed(f"{type(error).__name__}: {error}".splitlines()[0])
            connection.send(reply)
