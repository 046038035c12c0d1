"""Follow the plan: each solver keeps the promise or hands over to the next."""

import math

from eigenlens.core.machine import memory, threads
from eigenlens.core.solvers import direct, gram, krylov
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.operator import Operator
from eigenlens.core.solvers.plan import GramRoute, Job, KrylovRoute, Route, is_small, plan
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.errors import AccuracyError, TooLargeError

_FIRST_GUESS = 16  # Components to try for, when a share of the total is wanted.


def describe(operator: Operator, count: int, tolerance: Tolerance) -> Job:
    source = operator.source
    return Job(
        long=operator.long,
        short=operator.short,
        stored=source.stored,
        wanted=count,
        sparse=source.sparse,
        complex=operator.dtype.kind == "c",
        single=tolerance.single,
        bytes=source.dtype.itemsize == 1 and operator.weights is None,
        in_memory=source.in_memory,
        compiled=source.compiled,
        cores=threads.cores(),
    )


def _routes(operator: Operator, count: int, tolerance: Tolerance) -> list[Route]:
    job = describe(operator, count, tolerance)
    routes = plan(job, math.inf)
    if max(route.memory for route in routes) <= memory.ALWAYS_FITS:
        return routes
    free = memory.available()
    if fitting := plan(job, free):
        return fitting
    raise TooLargeError(
        f"{count:,} components of this matrix need about "
        f"{min(route.memory for route in routes) / 1e9:,.1f} GB of memory "
        f"and {free / 1e9:,.1f} GB is free; ask for fewer with k"
    )


def follow(
    route: Route, operator: Operator, truncation: Truncation, tolerance: Tolerance
) -> Spectrum | None:
    if isinstance(route, GramRoute):
        return gram.solve(operator, truncation, tolerance, route.cross, route.compiled)
    if isinstance(route, KrylovRoute):
        return krylov.solve(operator, truncation.most, tolerance, route.schedule)
    return direct.solve(operator, tolerance)


def _attempt(
    operator: Operator, truncation: Truncation, guess: int, tolerance: Tolerance
) -> Spectrum:
    for route in _routes(operator, guess, tolerance):
        # Only Krylov must be told a count; the others see every value and choose.
        asked = Truncation(guess) if isinstance(route, KrylovRoute) else truncation
        if spectrum := follow(route, operator, asked, tolerance):
            return spectrum
    raise AccuracyError(
        "no solver that fits in memory reached the promised accuracy; "
        "ask for fewer components with k, or for less accuracy with tol"
    )


def solve(operator: Operator, truncation: Truncation, tolerance: Tolerance) -> Spectrum:
    if operator.source.in_memory and is_small(operator.long, operator.short):
        spectrum = direct.solve(operator, tolerance)
        return spectrum.take(slice(truncation.needed(spectrum.values, operator.columns.total)))
    guess = truncation.most if truncation.share is None else min(_FIRST_GUESS, truncation.most)
    while True:
        spectrum = _attempt(operator, truncation, guess, tolerance)
        values, total = spectrum.values, operator.columns.total
        needed = truncation.needed(values, total)
        if needed <= len(values) or not spectrum.solver.startswith("krylov"):
            return spectrum.take(slice(needed))
        # No later value is larger than the last one found, so at least this many more are needed.
        shortfall = ((truncation.share or 1) * total - values @ values) / max(
            values[-1] ** 2, 1e-300
        )
        guess = int(min(max(2 * guess, guess + 2 * shortfall), truncation.most))
