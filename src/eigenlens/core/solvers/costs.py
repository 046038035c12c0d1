"""How long each piece of a solver takes. Every estimate is linear in the `Rates`."""

from typing import NamedTuple

from eigenlens.core.blocks.arithmetic import DENSE_GRAM_SHARE
from eigenlens.core.blocks.results import Cross
from eigenlens.core.solvers.protocol import Storage


class Rates(NamedTuple):
    """Seconds on one core with 32-byte registers, as `python -m benchmarks planner` fits them."""

    call: float = 7.7e-5  # The Python around a pass.
    read: float = 5.8e-11  # A byte.
    pack: float = 7.7e-10  # A cell, for a Gram matrix.
    multiply_add: float = 6.5e-11  # In float64.
    sparse_cell: float = 2.7e-9  # Times a cache line of vectors, there and back.
    sparse_pair: float = 9.3e-10
    reduction: float = 8.9e-11  # The cube of the order.
    tridiagonal: float = 1.2e-7  # The order times the pairs.
    basis: float = 1.8e-10  # An entry of the basis against one vector.


class Job(NamedTuple):
    long: int
    short: int
    wanted: int
    storage: Storage
    complex: bool = False
    single: bool = False  # Held to float32's promise.
    cores: int = 1
    register_bytes: int = 32
    gram_fits: bool = True  # In memory.
    rates: Rates = Rates()


_SLOW_READ = 8  # Times as long, from a file or across a cluster.
_WITHOUT_KERNELS = 2  # Times as long.
_NARROWING = {Cross.EXACT: 1, Cross.SINGLE: 2, Cross.ROUNDED: 4}  # Products in a register.


def _arithmetic(job: Job, multiply_adds: float) -> float:
    work = multiply_adds * (4 if job.complex else 1) * 32 / job.register_bytes
    return work * job.rates.multiply_add / job.cores


def read_time(job: Job) -> float:
    storage = job.storage
    size = storage.cells * (storage.cell_bytes + 4 * storage.sparse)
    return (
        job.rates.call
        + size * job.rates.read * (1 if storage.in_memory else _SLOW_READ) / job.cores
    )


def product_time(job: Job, vectors: int, single: bool) -> float:
    """Of Mᴴ(MV)."""
    storage = job.storage
    if not storage.sparse:
        work = _arithmetic(job, 2 * storage.cells * max(vectors, 4) / (1 + single))
        if storage.cell_bytes < 4:  # Widening them takes longer than reading them.
            work += storage.cells * job.rates.pack / job.cores
        return read_time(job) + work * (1 if storage.compiled else _WITHOUT_KERNELS)
    work = (storage.cells + 4 * job.long) * max(vectors / (16 if single else 8), 0.7)
    slowdown = 1 / job.cores if storage.compiled and not job.complex else 3 + 9 * job.complex
    return read_time(job) + work * job.rates.sparse_cell * slowdown


def gram_time(job: Job, cross: Cross) -> float:
    storage, cells = job.storage, job.long * job.short
    if storage.sparse and storage.cells <= DENSE_GRAM_SHARE * cells:
        # Scattered sums slow down as the matrix outgrows the caches.
        pairs = storage.cells**2 / job.long * (1 + job.short / 2000) * job.rates.sparse_pair
        return 4 * read_time(job) + pairs * (1 / job.cores if storage.compiled else 5)
    narrowing = 4 if storage.whole_bytes and storage.compiled else _NARROWING[cross]
    packing = cells * job.rates.pack * (1 + (narrowing == 4) + 2 * storage.sparse) / job.cores
    return read_time(job) + packing + _arithmetic(job, cells * job.short / 2 / narrowing)


def eigen_time(job: Job, size: float, count: float) -> float:
    """Of the leading pairs of a matrix that is held whole."""
    by_lapack = job.complex or not job.storage.compiled
    count = size if by_lapack else count
    reduction = size**3 * job.rates.reduction * (32 / job.register_bytes) ** 0.5
    time = (reduction + size * max(count, 16) * job.rates.tridiagonal) / job.cores
    time += _arithmetic(job, size * size * count)
    return job.rates.call + time * (1 + by_lapack + job.complex)


def basis_time(job: Job, size: int, capacity: int, width: int) -> float:
    """Of one step's orthogonalisation."""
    work = size * (capacity / 2 + 3 * width) * width * (4 if job.complex else 1)
    return job.rates.call / 2 + work * job.rates.basis * 32 / job.register_bytes / job.cores
