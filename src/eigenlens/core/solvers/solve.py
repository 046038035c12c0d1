"""Follow the plan: each solver keeps the promise or hands over to the next."""

from collections.abc import Iterator

from eigenlens.core import kernels
from eigenlens.core.machine import memory, threads
from eigenlens.core.solvers import direct, gram, krylov
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.costs import Job
from eigenlens.core.solvers.locking import TooSlowError
from eigenlens.core.solvers.plan import GramRoute, KrylovRoute, Route, gram_memory, is_small, plan
from eigenlens.core.solvers.protocol import Operator
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.errors import AccuracyError, Parameter, TooLargeError

_FIRST_GUESS = 16  # Components to try for, when a share of the total is wanted.


def describe(operator: Operator, count: int, tolerance: Tolerance) -> Job:
    storage, is_complex = operator.storage, operator.dtype.kind == "c"
    registers = kernels.register_bytes() if storage.compiled else 32
    shape = operator.long, operator.short, count
    gram_fits = memory.fits(gram_memory(operator.short, is_complex))
    return Job(*shape, storage, is_complex, tolerance.single, threads.cores(), registers, gram_fits)


def _routes(job: Job) -> Iterator[Route]:
    """Those that fit. Asking the system takes time, so each is asked about only when it is next."""
    routes = plan(job)
    fitting = (route for route in routes if memory.fits(route.memory))
    if (first := next(fitting, None)) is None:
        raise TooLargeError(
            f"{job.wanted:,} components of this matrix need about "
            f"{min(route.memory for route in routes) / 1e9:,.1f} GB of memory "
            f"and {memory.available() / 1e9:,.1f} GB is free; ask for fewer with ",
            Parameter("k"),
        )
    yield first
    yield from fitting


def _attempt(
    operator: Operator, truncation: Truncation, guess: int, tolerance: Tolerance
) -> tuple[Spectrum, bool]:
    """The first answer that keeps the promise, and whether it has only `guess` pairs."""
    job, too_few_steps = describe(operator, guess, tolerance), 0.0
    for route in _routes(job):
        match route:  # Only Krylov must be told a count; the others see every value and choose.
            case KrylovRoute(_, schedule, single):
                if schedule.budget <= too_few_steps:
                    continue
                try:
                    spectrum = krylov.solve(operator, guess, tolerance, schedule, single)
                except TooSlowError:
                    spectrum, too_few_steps = None, schedule.budget
            case GramRoute(_, cross):
                spectrum = gram.solve(operator, truncation, tolerance, cross, job)
            case _:
                spectrum = direct.solve(operator, tolerance)
        if spectrum:
            return spectrum, isinstance(route, KrylovRoute)
    raise AccuracyError(
        "no solver that fits in memory reaches the promised accuracy, as when the leading values "
        "lie very close together; ask for less accuracy with ",
        Parameter("tol"),
        ", or for fewer components with ",
        Parameter("k"),
    )


def solve(operator: Operator, truncation: Truncation, tolerance: Tolerance) -> Spectrum:
    if operator.storage.in_memory and is_small(operator.long, operator.short):
        spectrum = direct.solve(operator, tolerance)
        return spectrum.take(slice(truncation.needed(spectrum.values, operator.total)))
    guess = truncation.most if truncation.share is None else min(_FIRST_GUESS, truncation.most)
    while True:
        spectrum, is_partial = _attempt(operator, truncation, guess, tolerance)
        values, total = spectrum.values, operator.total
        needed = truncation.needed(values, total)
        if needed <= len(values) or not is_partial:
            return spectrum.take(slice(needed))
        # No later value is larger than the last one found, so at least this many more are needed.
        lacking = (truncation.share or 1) * total - values @ values
        shortfall = lacking / max(values[-1] ** 2, 1e-300)
        guess = int(min(max(2 * guess, guess + 2 * shortfall), truncation.most))
