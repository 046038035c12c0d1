"""What this machine can do at best, and so the least time that a job can take."""

import platform
import re
import timeit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Self

import numpy as np
import psutil
from threadpoolctl import threadpool_info

from benchmarks.job import Job

PACKAGES = (
    "eigenlens numpy scipy numba scikit-learn scikit-learn-intelex faiss-cpu torch fbpca dask-ml"
)
GEMM_SIDE = 2048
BYTES_BEYOND_CACHE = 1 << 29


@dataclass(frozen=True)
class Floor:
    seconds: float
    formula: str


@dataclass(frozen=True)
class Machine:
    hardware: str
    blas: str
    versions: str
    bytes_per_second: float
    float32_flops: float
    float64_flops: float

    @classmethod
    def measure(cls) -> Self:
        rates = _bandwidth(), _gemm_rate(np.float32), _gemm_rate(np.float64)
        return cls(_hardware(), _blas(), _versions(), *rates)

    def describe(self) -> str:
        return (
            f"{self.hardware}; measured {self.bytes_per_second / 1e9:.0f} GB/s, "
            f"{self.float32_flops / 1e9:.0f} GFLOP/s in float32 and "
            f"{self.float64_flops / 1e9:.0f} in float64.\n{self.blas}.\n{self.versions}."
        )

    def least_seconds(self, flops: float, bytes_read: float, dtype: str) -> float:
        double = dtype in ("float64", "complex128")
        rate = self.float64_flops if double else self.float32_flops
        return max(flops / rate, bytes_read / self.bytes_per_second)

    def floor(self, job: Job, passes: float | None = None) -> Floor:
        """For a Gram route, or with `passes` for an iteration.

        It assumes arithmetic in the input's own precision; lower precision can go under it.
        """
        if passes is not None:
            seconds = self.least_seconds(0, passes * job.stored_bytes, job.dtype)
            return Floor(seconds, f"{passes:g} passes x {job.stored_bytes / 1e6:,.0f} MB")
        # U is one more product, with twice the Gram matrix's work.
        factor, prefix = (3, "3 x ") if job.task == "svd" else (1, "")
        flops = factor * job.shorter_side**2 * job.longer_side
        return Floor(
            self.least_seconds(flops, job.stored_bytes, job.dtype),
            f"{prefix}{job.shorter_side:,}² x {job.longer_side:,} flops, "
            f"{job.stored_bytes / 1e6:.3g} MB read once",
        )


def _best_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def _bandwidth() -> float:
    vector = np.ones(2048)
    matrix = np.ones((BYTES_BEYOND_CACHE // vector.nbytes, len(vector)))
    return matrix.nbytes / _best_seconds(lambda: matrix @ vector)


def _gemm_rate(dtype: type) -> float:
    left, right, product = np.ones((3, GEMM_SIDE, GEMM_SIDE), dtype)
    return 2 * GEMM_SIDE**3 / _best_seconds(lambda: np.matmul(left, right, out=product))


def _hardware() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {psutil.cpu_count()} logical cores, {memory:.0f} GiB, {platform.system()}"


def _blas() -> str:
    libraries = {
        f"{pool['internal_api']} {pool['version']} "
        f"({pool.get('architecture', 'default')} kernel, {pool['num_threads']} threads)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return f"BLAS: {', '.join(sorted(libraries)) or 'not identified'}"


def _versions() -> str:
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return ", ".join(versions)
