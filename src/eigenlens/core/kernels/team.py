"""Fork and join inside compiled code, on threads that never take the GIL between tasks.

Handing a task to a Python thread costs a tenth of a millisecond, which is a whole pass over a small
matrix. These workers spin briefly for their next task and then sleep. The caller takes back any
task that no worker has started, so a late or absent worker costs nothing, and since tasks are cut
the same way whoever runs them, the result never varies. One caller has the team at a time; the
others run their tasks alone.
"""

import atexit
import ctypes
import os
import threading
import types as python_types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from eigenlens.core.kernels.atomics import call, closure_of, fetch_add, pause, peek, swap
from eigenlens.core.kernels.compile import Kernel, inner
from eigenlens.core.kernels.workspace import aligned_zeros
from eigenlens.core.machine import threads

# Words of the team's state. Those that different threads write lie two cache lines apart.
_CODE, _CELLS, _YIELD, _STOP = range(4)
_DONE = _APART = 16
_OFFERS = 32  # One for each task: 1 until a thread takes it.
_MOST_THREADS = 256
_IDLE_SPINS = 1 << 15  # About half a millisecond, which bridges the Python between two passes.
_SPINS_A_YIELD = 1 << 10  # So that a thread which is waited for can have this core.
_LEAST_TASK_WORK = 1e5  # A fork and its join cost a fifth of this, and waking a worker far more.
ALONE = np.zeros(0, np.intp)


@inner
def _take(team: Any, task: int) -> bool:
    if not (peek(team, _OFFERS + task * _APART) and swap(team, _OFFERS + task * _APART, 0)):
        return False
    call(team[_CODE], team[_CELLS], task)
    fetch_add(team, _DONE, 1)
    return True


@inner
def _wait(team: Any, spins: int) -> None:
    pause()
    if spins % _SPINS_A_YIELD == 0 and team[_YIELD]:
        call(team[_YIELD], 0, 0)


@inner
def fork(team: Any, tasks: int, closure: tuple[int, int]) -> None:
    """Run the tasks 0 to `tasks` - 1 of a `task_of`, and return when all are done."""
    code, cells = closure
    if tasks == 1 or not len(team):
        for task in range(tasks):
            call(code, cells, task)
        return
    team[_CODE], team[_CELLS] = code, cells
    swap(team, _DONE, 1)
    for task in range(1, tasks):
        swap(team, _OFFERS + task * _APART, 1)
    call(code, cells, 0)
    for task in range(1, tasks):
        _take(team, task)
    spins = 0
    while peek(team, _DONE) < tasks:
        spins += 1
        _wait(team, spins)


def task_of(function: Callable[..., None]) -> Callable[..., Any]:
    """Decorator for `function(task, ...)`. Called with a tuple of the rest, it suits `fork`."""
    return closure_of(inner(function))


@inner
def share(size: int, task: int, tasks: int, unit: int) -> tuple[int, int]:
    """A task's part of range(size), cut at multiples of `unit`."""
    units = (size + unit - 1) // unit
    return min(units * task // tasks * unit, size), min(units * (task + 1) // tasks * unit, size)


@Kernel
def _serve(_: Any, team: Any, task: int) -> None:
    spins = 0
    while spins < _IDLE_SPINS and not peek(team, _STOP):
        spins = 0 if _take(team, task) else spins + 1
        _wait(team, spins + 1)


def _yield_address() -> int:
    system = ctypes.CDLL("kernel32" if os.name == "nt" else None)
    function = system.SwitchToThread if os.name == "nt" else system.sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class _Team:
    def __init__(self) -> None:
        self.words = aligned_zeros((_OFFERS + _MOST_THREADS * _APART,), np.intp)
        self.words[_YIELD] = _yield_address()
        self.in_use = threading.Lock()
        self._workers: list[tuple[threading.Thread, threading.Lock]] = []

    def wake(self, workers: int) -> None:
        while len(self._workers) < workers and self._hire():
            pass
        for _, alarm in self._workers[:workers]:
            if alarm.locked():
                alarm.release()

    def _hire(self) -> bool:
        serve, alarm = _serve.version((ALONE, ALONE, 0)), threading.Lock()

        def work(task: int) -> None:
            while alarm.acquire() and not self.words[_STOP]:
                serve(ALONE, self.words, task)

        task = len(self._workers) + 1
        thread = threading.Thread(target=work, args=(task,), name="eigenlens", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # A limit on threads, or the interpreter's end: go on without it.
            return False
        self._workers.append((thread, alarm))
        return True

    def dismiss(self) -> None:
        """Before the interpreter frees the code that the workers run."""
        self.words[_STOP] = 1
        self.wake(len(self._workers))
        for thread, _ in self._workers:
            thread.join(1)


_team = _Team()
atexit.register(lambda: _team.dismiss())
if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_team.__init__)  # type: ignore[misc]


def task_count(work: float) -> int:
    """Into how many tasks to cut a job of this many multiply-adds, or of its equal in reading."""
    most = int(work / _LEAST_TASK_WORK)
    return 1 if most < 2 else min(threads.cores(), most, _MOST_THREADS)


class TeamKernel(Kernel):
    """A kernel whose last two parameters are the team and a number of tasks, for `fork`."""

    def __call__(self, *arguments: Any, tasks: int = 1) -> Any:
        return _with_team(self.version((*arguments, ALONE, tasks)), arguments, tasks)


def _with_team(function: Callable[..., Any], arguments: tuple[Any, ...], tasks: int) -> Any:
    if tasks == 1 or not _team.in_use.acquire(blocking=False):
        return function(*arguments, ALONE, tasks)
    try:
        _team.wake(tasks - 1)
        return function(*arguments, _team.words, tasks)
    finally:
        _team.in_use.release()


def _fork_once(arguments: Any, team: Any, tasks: int) -> None:
    fork(team, tasks, bound((tasks,) + arguments))  # type: ignore[name-defined]  # noqa: F821, RUF005


class Parallel(Kernel):
    """Decorator for a kernel `function(task, tasks, ...)`, which runs once for each task."""

    def __init__(self, function: Callable[..., None]) -> None:
        # Numba cannot cache a closure over compiled code, so the body is bound as a global.
        names = globals() | {"bound": task_of(function)}
        entry = python_types.FunctionType(_fork_once.__code__, names)
        entry.__qualname__ = f"{function.__module__.rpartition('.')[2]}_{function.__name__}"
        super().__init__(entry)

    def signature(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return numba.types.Tuple(arguments), numba.typeof(ALONE), numba.intp

    def __call__(self, *arguments: Any, tasks: int = 1) -> None:
        _with_team(self.version(arguments), (arguments,), tasks)
