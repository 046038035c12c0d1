"""How many cores to use, and a pool of threads for work that NumPy does piece by piece.

The number is BLAS's own thread count, so OMP_NUM_THREADS, threadpoolctl and joblib limit eigenlens
as they limit NumPy. That count is only read: no setting of the process is ever changed.
"""

from __future__ import annotations

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


class _ThisThread(threading.local):
    has_share = False  # It is doing its share of a job that already takes all the cores.


_this_thread = _ThisThread()


@functools.cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _cores_without_blas() -> int:
    """Apple's Accelerate does not tell its thread count, so follow the variables that set one."""
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        if (text := os.environ.get(name, "").partition(",")[0].strip()).isdigit() and int(text):
            return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores() -> int:
    """How many threads this one may share its work with, itself included."""
    if _this_thread.has_share:
        return 1
    return min([blas.num_threads for blas in _blas_libraries()], default=0) or _cores_without_blas()


def _start_worker() -> None:
    """MKL and OpenMP keep a count for each thread, so a worker can lower its own alone."""
    for blas in _blas_libraries():
        if hasattr(blas.dynlib, "MKL_Set_Num_Threads_Local"):
            blas.dynlib.MKL_Set_Num_Threads_Local(1)
        elif os.name == "posix" and hasattr(blas.dynlib, "omp_set_num_threads"):
            blas.dynlib.omp_set_num_threads(1)


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, "eigenlens", _start_worker)


def _as_share[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    _this_thread.has_share = True
    try:
        return function(item)
    finally:
        _this_thread.has_share = False


def run_in_order[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """`map` on the workers, with few results waiting."""
    workers = cores() if len(items) > 1 else 1
    if workers == 1:
        yield from map(function, items)
        return
    waiting: deque[Future[Result]] = deque()
    try:
        # The caller takes a share of a short job, rather than sleep and be woken.
        own = len(items) <= workers
        for item in items[own:]:
            waiting.append(_pool(workers).submit(_as_share, function, item))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        if own:
            yield _as_share(function, items[0])
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
