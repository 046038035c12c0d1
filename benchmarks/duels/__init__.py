"""Every other public function and command, beside what a user would otherwise run.

Each module here lists its contests in `DUELS`.
"""

import pkgutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from benchmarks.contenders import OURS
from benchmarks.datasets import Unavailable
from benchmarks.race import IDLE_THREADS_SLEEP_SECONDS, NEEDS_NO_WARM_UP_SECONDS, Rules
from benchmarks.results import Comparison, Result
from benchmarks.tables import details


class SelfTimed(NamedTuple):
    """The answer of a peer in another language, whose start-up must not count against it."""

    answer: Any
    seconds: float


class Contest(NamedTuple):
    """Calls without arguments, and the error of what any of them returns."""

    ours: Callable[[], Any]
    peer: Callable[[], Any]
    error: Callable[[Any], float]


@dataclass(frozen=True)
class Duel:
    input: str
    peer: str
    prepare: Callable[[], Contest]
    target: float | None = None


def all_duels() -> Mapping[str, Duel]:
    modules = (import_module(each.name) for each in pkgutil.iter_modules(__path__, f"{__name__}."))
    return {name: duel for module in modules for name, duel in module.DUELS.items()}


def _timed(call: Callable[[], Any]) -> SelfTimed:
    start = time.perf_counter()
    answer = call()
    seconds = time.perf_counter() - start
    return answer if isinstance(answer, SelfTimed) else SelfTimed(answer, seconds)


def _measure(name: str, call: Callable[[], Any], error: Callable[[Any], float]) -> Result:
    time.sleep(IDLE_THREADS_SLEEP_SECONDS)
    first, rules = _timed(call), Rules()
    seconds, worst, start = [first.seconds], float(error(first.answer)), time.perf_counter()
    if name == OURS or first.seconds < NEEDS_NO_WARM_UP_SECONDS:
        while len(seconds) < rules.least_runs or time.perf_counter() < start + rules.budget_seconds:
            seconds.append(_timed(call).seconds)
    return Result(name, name == OURS, min(seconds), worst, accurate_to=None)


def run_duels(match: str) -> Iterator[Comparison]:
    for name, duel in all_duels().items():
        if match not in name:
            continue
        try:
            contest = duel.prepare()
        except (Unavailable, ImportError) as reason:
            print(f"{name}: skipped, as {reason}\n")
            continue
        sides = {OURS: contest.ours, duel.peer: contest.peer}
        results = [_measure(side, call, contest.error) for side, call in sides.items()]
        comparison = Comparison(name, duel.input, results, duel.target)
        print(details(comparison), flush=True)
        yield comparison
