"""One pool of worker threads, each with single-threaded BLAS.

On tall data that beats threaded BLAS several times over. The number of workers is BLAS's own
thread count, so OMP_NUM_THREADS, threadpoolctl and joblib limit eigenlens as they limit NumPy.
"""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@functools.cache
def _find_blas(scipy_loaded: bool) -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _blas_libraries() -> list[Any]:
    # SciPy brings a second BLAS, so look again once it has been loaded.
    return _find_blas("scipy.linalg" in sys.modules)


class _BlasLimit:
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.original: dict[str, tuple[Any, int]] = {}

    def restore(self) -> None:
        for blas, threads in self.original.values():
            blas.set_num_threads(threads)
        self.original = {}


_limit = _BlasLimit()


def serial_blas(wanted: bool = True) -> AbstractContextManager[None]:
    """Keep BLAS on the calling thread. Its idle threads spin, and would slow the workers."""
    return _hold_limit() if wanted else nullcontext()


@contextmanager
def _hold_limit() -> Iterator[None]:
    limit = _limit
    with limit.lock:
        for blas in _blas_libraries():
            if blas.filepath not in limit.original:
                limit.original[blas.filepath] = blas, blas.num_threads
                blas.set_num_threads(1)
        limit.holders += 1
    try:
        yield
    finally:
        with limit.lock:
            limit.holders -= 1
            if not limit.holders:
                limit.restore()


def cores() -> int:
    with _limit.lock:
        held = [threads for _, threads in _limit.original.values()]
        counts = held or [blas.num_threads for blas in _blas_libraries()]
    return max(counts, default=os.cpu_count() or 1)


@functools.cache
def _pool(workers: int) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, thread_name_prefix="eigenlens")


def run_in_order(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on the workers, with few results waiting. `function` must not use the pool itself."""
    workers = cores() if len(items) > 1 else 1
    if workers == 1:
        yield from map(function, items)
        return
    waiting: deque[Any] = deque()
    with serial_blas():
        try:
            # The caller takes a share of a short job, rather than sleep and be woken.
            own = len(items) <= workers
            for item in items[own:]:
                waiting.append(_pool(workers).submit(function, item))
                if len(waiting) > 2 * workers:
                    yield waiting.popleft().result()
            if own:
                yield function(items[0])
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()


def _reset_after_fork() -> None:
    """The child has none of the parent's threads, so it needs a new pool and holds no limit."""
    global _limit
    _limit.restore()
    _limit = _BlasLimit()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
