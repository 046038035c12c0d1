"""Choose the solvers to try, in order, from the shape alone. A pure function of its arguments."""

from typing import NamedTuple

from eigenlens.core.blocks.arithmetic import DENSE_GRAM_SHARE
from eigenlens.core.blocks.results import Cross

# Seconds on one core. Only their proportions matter.
_FLOP = 1 / 125e9
_READ_CELL = 0.35e-9
_SPARSE_PAIR = 1.0e-9
_SPARSE_CELL = 1.3e-9  # Times a cache line of vectors, there and back.
_BASIS_CELL = 1.0e-9  # Against one block, twice.
_PASS = 150e-6
_SLOW_READ_CELL = 5e-9  # From a file or across a cluster.

_LARGEST_DIRECT_WORK = 1e6
_MOST_PASSES = 3000


class Job(NamedTuple):
    long: int
    short: int
    stored: int
    wanted: int
    sparse: bool
    complex: bool
    single: bool  # Held to float32's promise.
    bytes: bool  # One byte a cell, which multiplies exactly in integers.
    in_memory: bool
    compiled: bool
    cores: int


class Schedule(NamedTuple):
    width: int  # Vectors in a block.
    capacity: int  # Vectors in the basis before a restart.
    budget: float  # Steps that another solver would cost as much as.
    single: bool = False
    stride: int = 1  # Steps that cost as much as one look at the estimates.
    stored: bool = False  # The product is a stored matrix, so a second run would see no more.


class Direct(NamedTuple):
    memory: float


class GramRoute(NamedTuple):
    memory: float
    cross: Cross
    compiled: bool


class KrylovRoute(NamedTuple):
    memory: float
    schedule: Schedule


Route = Direct | GramRoute | KrylovRoute


def is_small(long: int, short: int) -> bool:
    return long * short * (short + 8) <= _LARGEST_DIRECT_WORK


def _cell_bytes(complex_: bool) -> int:
    return 16 if complex_ else 8


def direct_route(long: int, short: int, complex_: bool, full: bool = False) -> Direct:
    cells = 4 * long * short + 6 * short * short + 2 * long * long * full
    return Direct(cells * _cell_bytes(complex_))


def _read_time(job: Job) -> float:
    return job.stored * (_READ_CELL if job.in_memory else _SLOW_READ_CELL) / job.cores + _PASS


def _product_time(job: Job, vectors: int, single: bool) -> float:
    slowdown = (4 if job.complex else 1) * (1 if job.compiled and not job.complex else 2)
    if job.sparse:
        work = (
            (job.stored + 4 * job.long) * _SPARSE_CELL * max(vectors / (16 if single else 8), 0.7)
        )
        cores, setup = (job.cores, _PASS) if job.compiled else (1, 2 * _PASS)
        return _read_time(job) * (not job.in_memory) + setup + work * slowdown**1.5 / cores
    flops = 4 * job.stored * max(vectors, 8) / (2 if single else 1)
    return _read_time(job) + flops * _FLOP * slowdown / job.cores


def _eigh_time(size: float) -> float:
    return size**3 * 5e-11 + size**2 * 3.5e-8


def finds_leading_sooner(size: int, count: int, single: bool) -> bool:
    """Whether LAPACK's search for some pairs beats finding all, by enough to import SciPy for."""
    return size >= 200 and count * (6 if single else 12) < size


def _lapack_time(size: int, count: int, single: bool) -> float:
    """For the leading pairs. Even for a few, LAPACK must reduce the whole matrix."""
    if not finds_leading_sooner(size, count, single):
        return _eigh_time(size) / 1.4
    return (size**3 * 2.5e-11 + size * (size * 1e-8 + count * 2e-7)) * (0.65 if single else 1)


def _with_checks(step: float, capacity: int) -> tuple[float, int]:
    """A Lanczos step's time with its share of the checks, and the steps that one check equals."""
    check = _eigh_time(0.75 * capacity)
    stride = min(max(round(check / step), 1), 12)
    return step + check / (2 + stride // 2), stride


def _matrix_steps(size: int, count: int, single: bool) -> tuple[float, float, Schedule]:
    width = 4 if count <= 16 and size < 1000 else 8 if count < 48 else 16
    capacity = 3 * count + max(8 * width, 48)
    step, stride = _with_checks(80e-6 + size * (size + 3 * capacity) * width * 3.5e-11, capacity)
    budget = _lapack_time(size, count, single) / step
    schedule = Schedule(width, capacity, budget, False, stride, True)
    return step, (8 if single else 10) + 2.5 * count / width, schedule


def matrix_schedule(size: int, count: int, single: bool) -> Schedule | None:
    """How to iterate on a Gram matrix for its leading pairs, if that should beat LAPACK."""
    _, steps, schedule = _matrix_steps(size, count, single)
    fits = schedule.capacity + count + schedule.width <= size
    return schedule if fits and 1.5 * steps < schedule.budget else None


def _eigen_time(job: Job, everything: bool) -> float:
    size, count = job.short, job.wanted
    if everything:
        time = _eigh_time(size) / job.cores**0.5
    elif matrix_schedule(size, count, job.single):
        step, steps, _ = _matrix_steps(size, count, job.single)
        time = 1.5 * step * steps
    else:
        time = min(_lapack_time(size, count, job.single), _eigen_time(job, True))
    return (time + size * size * 3e-9) * (3 if job.complex else 1)


def _gram_routes(job: Job) -> list[tuple[float, GramRoute]]:
    long, short = job.long, job.short
    workers = max(min(job.cores, job.stored // short**2), 1)
    memory = short * short * _cell_bytes(job.complex) * (6 + 2 * workers)
    if job.sparse and job.stored <= DENSE_GRAM_SHARE * long * short:
        pairs = job.stored**2 / long * _SPARSE_PAIR * (1 + short / 2000) / workers
        time = pairs * (1 if job.compiled else 5) + 4 * _read_time(job) + _eigen_time(job, False)
        return [(time, GramRoute(memory, Cross.EXACT, job.compiled))]
    read = _read_time(job) + long * short * 4 * _READ_CELL * job.sparse / job.cores
    arithmetic = long * short * short * _FLOP * (4 if job.complex else 1)
    # Where the rows cannot feed every worker, threaded BLAS shares one Gram matrix among them.
    shared = workers < job.cores and not (job.bytes and 3 * workers > job.cores)
    exact = GramRoute(memory, Cross.EXACT, job.compiled and not shared)
    speed = 3.5 * workers if job.bytes and exact.compiled else job.cores
    routes = [(read + arithmetic / speed + _eigen_time(job, False), exact)]
    if job.compiled and not job.bytes:
        time = 1.5 * read + arithmetic / 3.5 / workers
        # float32's promise is met unrepaired only when many rows average the rounding out.
        if job.single and long >= 8000 and (2 * job.wanted <= short or long >= 100 * short):
            risk = 1 / (1 + long / 50_000)  # Of needing repair all the same.
            time += _eigen_time(job, False) + risk * _product_time(job, job.wanted, False)
        else:
            # Close neighbours are repaired too, and more pairs have more of them.
            time += _eigen_time(job, True) + _product_time(job, job.wanted * 3 // 2 + 4, False)
        if time < routes[0][0]:
            routes.insert(0, (time, GramRoute(memory, Cross.ROUNDED, True)))
    return routes


def _block_width(job: Job, single: bool) -> int:
    """A wider block needs fewer passes, and more vectors in all."""
    count = job.wanted
    if not job.sparse:
        width = 16 if single or count > 8 else 8
    elif single:
        width = 4 if count <= 4 else 8 if count <= 16 else 16
    else:  # Long vectors fall out of the cache sooner.
        width = 4 if count <= (12 if job.short > 5000 else 4) else 8
    return width * (1 + count // 256 + 3 * (not job.in_memory))


def krylov_route(job: Job, single: bool, rival_time: float) -> tuple[float, KrylovRoute] | None:
    count = job.wanted
    width = _block_width(job, single)
    capacity = min(max(3 * count + 8 * width, 16 * width), job.short - count - width)
    if capacity < count + 3 * width:
        return None
    basis = job.short * capacity * width / 8 * _BASIS_CELL / job.cores
    step = _product_time(job, width, single) + basis * (4 if job.complex else 1)
    step, stride = _with_checks(step, capacity)
    steps = (7 if job.single else 10) + (2.5 if job.single else 3) * count / width
    time = _read_time(job) + steps * step + single * step
    memory = job.short * (capacity + 3 * count + 6 * width * job.cores) * _cell_bytes(job.complex)
    budget = min(rival_time / step, _MOST_PASSES)
    return time, KrylovRoute(memory, Schedule(width, capacity, budget, single, stride))


def plan(job: Job, free_memory: float) -> list[Route]:
    """Routes that fit the memory, fastest first. Each later one takes over if the last fails."""
    grams = [(time, route) for time, route in _gram_routes(job) if route.memory <= free_memory]
    gram_time = grams[0][0] if grams else float("inf")
    first: list[Route] = []
    last: list[Route] = []
    for single in (True, False) if job.single else (False,):
        if (option := krylov_route(job, single, gram_time)) is None:
            continue
        time, route = option
        if time < gram_time:
            first.append(route)
        elif not single:
            last.append(route._replace(schedule=route.schedule._replace(budget=_MOST_PASSES)))
    if job.in_memory:
        last.insert(0, direct_route(job.long, job.short, job.complex))
    routes = [*first, *(route for _, route in grams), *last]
    return [route for route in routes if route.memory <= free_memory]
