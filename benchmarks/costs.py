"""Optimistic costs of the peers' methods, to try the likely winners first and skip the hopeless.

Each understates the work, so that no peer which could win is skipped.
"""

from typing import NamedTuple

import numpy as np

from benchmarks.job import Job

CACHE_BYTES = 64_000_000


class Cost(NamedTuple):
    flops: float  # Weighted by how far below the matrix product's rate the method must run.
    bytes_read: float
    memory: float


def gram(job: Job) -> Cost:
    return _gram_of_side(job.shorter_side, job)


def covariance(job: Job) -> Cost:
    """The Gram matrix of the columns, even where the rows are fewer."""
    return _gram_of_side(job.columns, job)


def covariance_kept_sparse(job: Job) -> Cost:
    if not job.is_sparse:
        return covariance(job)
    # Each product of two entries of a row is a scattered update.
    products = job.nonzeros**2 / job.rows
    return Cost(10 * job.columns**3, 16 * products, 32 * job.columns**2)


def lapack(job: Job) -> Cost:
    flops = 10 * job.shorter_side**2 * job.longer_side + 10 * job.shorter_side**3
    return Cost(flops, 12 * _dense_bytes(job), 5 * _dense_bytes(job))


def lanczos(job: Job) -> Cost:
    steps = min(job.shorter_side, 1.5 * job.count + 5)
    # A matrix that stays in the cache is read much faster than the measured bandwidth.
    bytes_per_pass = max(job.stored_bytes / 4, job.stored_bytes - CACHE_BYTES)
    return Cost(10 * job.longer_side * job.count**2, 2 * steps * bytes_per_pass, 0)


def randomized(job: Job) -> Cost:
    entries = job.nonzeros or job.rows * job.columns
    flops = 12 * entries * job.count + 20 * job.longer_side * job.count**2
    return Cost(flops, 6 * job.stored_bytes, 0)


def randomized_dense(job: Job) -> Cost:
    return randomized(job)._replace(bytes_read=12 * _dense_bytes(job), memory=3 * _dense_bytes(job))


def randomized_centring_densely(job: Job) -> Cost:
    return randomized_dense(job) if job.centre else randomized(job)


def unknown(job: Job) -> Cost:
    """For a peer that chooses its own method."""
    return Cost(0, job.stored_bytes, 0)


def _gram_of_side(side: int, job: Job) -> Cost:
    flops = side * job.rows * job.columns + 10 * side**3
    return Cost(flops, _dense_bytes(job), 3 * _dense_bytes(job) + 32 * side**2)


def _dense_bytes(job: Job) -> int:
    return job.rows * job.columns * max(4, np.dtype(job.dtype).itemsize)
