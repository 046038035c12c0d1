"""Choose the solvers to try, in order, from the shape alone. A pure function of its arguments."""

import functools
import math
from typing import NamedTuple

from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers import costs
from eigenlens.core.solvers.costs import Job
from eigenlens.core.solvers.locking import Schedule
from eigenlens.core.solvers.protocol import Storage

_LARGEST_DIRECT_WORK = 1e6
MOST_STEPS = 3000


class Direct(NamedTuple):
    memory: float


class GramRoute(NamedTuple):
    memory: float
    cross: Cross


class KrylovRoute(NamedTuple):
    memory: float
    schedule: Schedule
    single: bool


Route = Direct | GramRoute | KrylovRoute


def is_small(long: int, short: int) -> bool:
    return long * short * (short + 8) <= _LARGEST_DIRECT_WORK


def _cell_bytes(complex_: bool) -> int:
    return 16 if complex_ else 8


def direct_route(long: int, short: int, complex_: bool, full: bool = False) -> Direct:
    cells = 4 * long * short + 6 * short * short + 2 * long * long * full
    return Direct(cells * _cell_bytes(complex_))


def gram_memory(short: int, complex_: bool) -> int:
    return 8 * short * short * _cell_bytes(complex_)


def _block_width(job: Job, single: bool) -> int:
    """A wider block needs fewer passes, and more vectors in all."""
    count, storage = job.wanted, job.storage
    if storage.sparse:  # A cache line of vectors costs little more than half of one.
        width = 4 if count <= 4 else 16 if single and count > 16 else 8
    else:  # Wide enough that the arithmetic takes as long as the reading.
        bound = costs.read_time(job) > 2 * (
            costs.product_time(job, 4, single) - costs.read_time(job)
        )
        width = 4 if count <= (4 if bound else 24) else 8 if count <= (32 if bound else 128) else 16
    return width * (1 + count // 256 + 3 * (not storage.in_memory))


def iteration(
    job: Job, size: int, width: int, product: float, rival_time: float
) -> tuple[float, Schedule] | None:
    """The usual time of Lanczos with this product, and a schedule that stops at `rival_time`."""
    count = job.wanted
    capacity = min(max(3 * count + 8 * width, 16 * width), size - count - width)
    if capacity < count + 3 * width:
        return None
    step = product + costs.basis_time(job, size, capacity, width)
    check = costs.eigen_time(job, 0.75 * capacity, count + width) + job.rates.call
    stride = min(max(round(check / step), 1), 12)
    step += check / (2 + stride // 2)
    # As a spectrum that falls into noise needs. A flat one needs more, and then hands over.
    steps = (3.5 if job.single else 6) + (2.4 if job.single else 2.7) * count / width
    return steps * step, Schedule(width, capacity, rival_time / step, stride, job.storage.compiled)


def matrix_schedule(job: Job, size: int, count: int) -> tuple[float, Schedule | None]:
    """The time for a Gram matrix's leading pairs, and how to iterate if that beats reducing it."""
    direct = costs.eigen_time(job, size, count)
    held = job._replace(wanted=count, storage=Storage(size * size, compiled=job.storage.compiled))
    width = _block_width(held, False)
    found = iteration(held, size, width, costs.product_time(held, width, False) / 2, direct)
    if found is None or 1.5 * found[0] > direct:
        return direct, None
    return 1.5 * found[0], found[1]


def gram_routes(job: Job) -> list[tuple[float, GramRoute]]:
    """Each precision that can keep the promise, with its usual time, fastest first."""
    long, short, wanted, storage = job.long, job.short, job.wanted, job.storage
    memory = gram_memory(short, job.complex)
    leading = matrix_schedule(job, short, wanted)[0]
    times = {Cross.EXACT: costs.gram_time(job, Cross.EXACT) + leading}
    if storage.compiled and not storage.whole_bytes:
        if job.single and 2 * wanted <= short:  # The smaller half is seldom above its rounding.
            times[Cross.SINGLE] = costs.gram_time(job, Cross.SINGLE) + leading
        # Rounding moves a value by about 1e-3·√(1/rows) of a column's norm, and in a spectrum that
        # falls as 1/i the last wanted value is √short/wanted of that.
        error = 5e-4 * max(wanted / math.sqrt(short), 0.3) / math.sqrt(long)
        rounded = costs.gram_time(job, Cross.ROUNDED)
        if job.single and error < 1e-5:
            times[Cross.ROUNDED] = (
                rounded + leading + 1e5 * error * costs.product_time(job, wanted, False)
            )
        elif not job.single:  # The repair needs every pair, and takes in close neighbours too.
            repair = costs.product_time(job, 2 * wanted + 4, False)
            times[Cross.ROUNDED] = rounded + costs.eigen_time(job, short, short) + repair
    # After a narrow precision has failed, only float64 is worth trying.
    best = min(times, key=times.__getitem__)
    return [
        (times[cross], GramRoute(memory, cross)) for cross in dict.fromkeys([best, Cross.EXACT])
    ]


def krylov_route(job: Job, single: bool, rival_time: float) -> tuple[float, KrylovRoute] | None:
    width = _block_width(job, single)
    found = iteration(job, job.short, width, costs.product_time(job, width, single), rival_time)
    if found is None:
        return None
    time, schedule = found
    vectors = schedule.capacity + 3 * job.wanted + 6 * width * job.cores
    schedule = schedule._replace(budget=min(schedule.budget, MOST_STEPS))
    route = KrylovRoute(job.short * vectors * _cell_bytes(job.complex), schedule, single)
    return costs.read_time(job) + time, route


@functools.lru_cache(64)
def plan(job: Job) -> tuple[Route, ...]:
    """The routes, fastest first. Each takes over if the last fails or does not fit in memory."""
    grams = gram_routes(job) if job.storage.has_rows else []
    # A wide source that cannot be transposed would sum a matrix far larger than each of its parts.
    gram_time = grams[0][0] if grams and job.gram_fits and job.short <= job.long else math.inf
    options = (
        krylov_route(job, single, gram_time) for single in dict.fromkeys([job.single, False])
    )
    routes: list[Route] = [each[1] for each in options if each and each[0] < gram_time]
    routes += [route for _, route in grams]
    if job.storage.in_memory and job.storage.has_rows:
        routes.append(direct_route(job.long, job.short, job.complex))
    if gram_time < math.inf and (patient := krylov_route(job, False, math.inf)):
        routes.append(patient[1])
    return tuple(routes)
