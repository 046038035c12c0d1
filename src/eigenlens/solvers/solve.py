"""Follow the plan: each solver keeps the promise or hands over to the next."""

import math

from eigenlens.errors import AccuracyError, TooLargeError
from eigenlens.machine import memory, threads
from eigenlens.solvers import direct, gram, krylov
from eigenlens.solvers.accuracy import Promise, Spectrum
from eigenlens.solvers.operator import Operator
from eigenlens.solvers.plan import GramRoute, Job, KrylovRoute, Route, is_small, plan
from eigenlens.solvers.request import Request

_FIRST_GUESS = 16  # Components to try for, when a share of the total is wanted.


def describe(operator: Operator, count: int, promise: Promise) -> Job:
    source = operator.source
    return Job(
        long=operator.long,
        short=operator.short,
        stored=source.stored,
        wanted=count,
        sparse=source.sparse,
        complex=operator.dtype.kind == "c",
        single=promise.single,
        bytes=source.dtype.itemsize == 1 and operator.weights is None,
        in_memory=source.in_memory,
        compiled=source.compiled,
        cores=threads.cores(),
    )


def _routes(operator: Operator, count: int, promise: Promise) -> list[Route]:
    job = describe(operator, count, promise)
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


def follow(route: Route, operator: Operator, request: Request, promise: Promise) -> Spectrum | None:
    if isinstance(route, GramRoute):
        return gram.solve(operator, request, promise, route.cross, route.compiled)
    if isinstance(route, KrylovRoute):
        return krylov.solve(operator, request.most, promise, route.schedule)
    return direct.solve(operator, promise)


def _attempt(operator: Operator, request: Request, guess: int, promise: Promise) -> Spectrum:
    for route in _routes(operator, guess, promise):
        # Only Krylov must be told a count; the others see every value and choose.
        asked = Request(guess) if isinstance(route, KrylovRoute) else request
        if spectrum := follow(route, operator, asked, promise):
            return spectrum
    raise AccuracyError(
        "no solver that fits in memory reached the promised accuracy; "
        "ask for fewer components with k, or for less accuracy with tol"
    )


def solve(operator: Operator, request: Request, promise: Promise) -> Spectrum:
    if operator.source.in_memory and is_small(operator.long, operator.short):
        spectrum = direct.solve(operator, promise)
        return spectrum.take(slice(request.needed(spectrum.values, operator.columns.total)))
    guess = request.most if request.share is None else min(_FIRST_GUESS, request.most)
    while True:
        spectrum = _attempt(operator, request, guess, promise)
        values, total = spectrum.values, operator.columns.total
        needed = request.needed(values, total)
        if needed <= len(values) or not spectrum.solver.startswith("krylov"):
            return spectrum.take(slice(needed))
        # No later value is larger than the last one found, so at least this many more are needed.
        shortfall = ((request.share or 1) * total - values @ values) / max(values[-1] ** 2, 1e-300)
        guess = int(min(max(2 * guess, guess + 2 * shortfall), request.most))
