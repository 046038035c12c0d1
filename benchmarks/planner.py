"""Fit the planner's rates to measured times, and judge its choices against the best route."""

import math
import random
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np
from scipy.optimize import nnls

import eigenlens as el
from benchmarks import sweep
from benchmarks.datasets import planted, word_counts
from benchmarks.tables import duration, times
from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers import costs, plan, solve
from eigenlens.core.solvers.accuracy import Tolerance
from eigenlens.core.solvers.costs import Job, Rates
from eigenlens.core.solvers.operator import DataOperator
from eigenlens.core.solvers.orthogonal import Basis
from eigenlens.core.solvers.symmetric import leading_pairs
from eigenlens.tables.opening import open_source

Sample = tuple[Job, Callable[[Job], float], Callable[[], object]]  # Its estimate, and the work.


def _seconds(work: Callable[[], object], repeat: int = 5) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def _extend(basis: Basis, stop: int, block: np.ndarray) -> None:
    basis.rows[stop : stop + len(block)] = block
    basis.extend(stop, stop - 2 * len(block))


def _samples(rng: random.Random) -> Iterator[Sample]:
    """The pieces that the planner estimates, on shapes of their own."""
    for number in range(24):
        short, is_sparse = round(2 ** rng.uniform(6, 11)), number % 3 == 2
        long = max(round(2 ** rng.uniform(19.5, 23.5) / short), short)
        matrix = (
            word_counts(8 * long, short, rng.choice([8, 30])) if is_sparse else planted(long, short)
        )
        single = number % 2 == 1
        operator = DataOperator(open_source(matrix.astype("f4" if single else "f8")), center=True)
        job = solve.describe(operator, 1, Tolerance.make(single, long, short, None))
        for cross in (Cross.EXACT, Cross.SINGLE if single else Cross.ROUNDED)[: 2 - is_sparse]:
            yield job, partial(costs.gram_time, cross=cross), partial(operator.gram, cross)
        for width in (4, 8, 16):
            estimate = partial(costs.product_time, vectors=width, single=single)
            yield job, estimate, partial(operator.normal, np.ones((width, short)).T, single)
        size, count = min(short, 1200), rng.choice([4, short // 8, short // 2])
        gram, count = np.cov(planted(2 * size, size).T), min(count, size)
        yield (
            job,
            partial(costs.eigen_time, size=size, count=count),
            partial(leading_pairs, gram, count, True),
        )
        length, width = 8 * short, rng.choice([4, 8, 16])
        basis = Basis(9 * width, length, width, np.dtype(float), True)
        basis.rows[: 8 * width] = np.eye(8 * width, length)
        estimate = partial(costs.basis_time, size=length, capacity=16 * width, width=width)
        yield job, estimate, partial(_extend, basis, 8 * width, basis.random_rows(width, 0))


def fit_rates() -> None:
    """By non-negative least squares on the relative errors."""
    units = [Rates(*row) for row in np.eye(len(Rates._fields))]
    rows = []
    for job, estimate, work in _samples(random.Random(0)):
        seconds = _seconds(work)
        rows.append([estimate(job._replace(rates=unit)) / seconds for unit in units])
    design = np.array(rows) * Rates()
    rates = nnls(design, np.ones(len(design)))[0]
    for name, rate in zip(Rates._fields, rates * Rates(), strict=True):
        print(f"    {name}: float = {rate:.1e}")
    for label, ratios in (("present", design.sum(axis=1)), ("fitted", design @ rates)):
        print(f"The {label} rates err by {np.median(np.abs(ratios - 1)):.0%} in the median.")


def _routes(job: Job) -> list[plan.Route]:
    """All that could come first, but for those expected to take over eight times the best."""
    crosses = [Cross.EXACT, Cross.ROUNDED, Cross.SINGLE][: 2 + job.single]
    gram_time = plan.gram_routes(job)[0][0]
    options = [(gram_time, plan.GramRoute(0, cross)) for cross in crosses]
    options += filter(None, [plan.krylov_route(job, job.single, 4 * gram_time)])
    least = min(time for time, _ in options)
    return [route for time, route in options if time <= 8 * least]


def judge_plans(seed: int) -> None:
    """Regret is the time of the plan over that of the best route, on the sweep's cells."""
    regrets = []
    for cell in sweep.draw_cells(seed):
        fit = partial(getattr(el, cell.task), cell.build(), cell.k)
        with patch.object(solve, "plan", wraps=plan.plan) as planning:
            solver = fit().accuracy.solver
        if not planning.called:
            continue
        (job,) = planning.call_args.args
        planned, best, other = _seconds(fit, 2), math.inf, solver
        for route in _routes(job):
            with patch.object(solve, "plan", return_value=(route, *plan.plan(job))):
                name = fit().accuracy.solver
                if name != solver:
                    best, other = min((best, other), (_seconds(fit, 2), name))
        regrets.append(max(planned / best, 1))
        if regrets[-1] > 1.2:
            print(f"{cell.label:<64} {duration(planned):>9} {solver}; {other} {times(regrets[-1])}")
    print(
        f"Regret over {len(regrets)} cells: {times(geometric_mean(regrets))} as a geometric mean, "
        f"{times(max(regrets))} at worst"
    )
