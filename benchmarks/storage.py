"""Where matrices are kept between runs, and in which formats."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.datasets import Matrix

CACHE_VARIABLE = "EIGENLENS_BENCHMARK_CACHE"


def cache_folder() -> Path:
    folder = Path(os.environ.get(CACHE_VARIABLE) or Path.home() / ".cache/eigenlens-benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_once(path: Path, write: Callable[[Path], object]) -> Path:
    """Write the file unless it is there; an interrupted write leaves nothing under its name."""
    if not path.exists():
        draft = path.with_name(f"draft-{os.getpid()}-{path.name}")
        try:
            write(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return path


def stored_matrix(folder: Path, name: str, build: Callable[[], Matrix]) -> Path:
    """The file that holds the named matrix, which is built if there is none."""
    dense_path, sparse_path = folder / f"{name}.npy", folder / f"{name}.npz"
    for path in (dense_path, sparse_path):
        if path.exists():
            return path
    matrix = build()
    if sparse.issparse(matrix):
        return write_once(sparse_path, lambda to: sparse.save_npz(to, matrix, compressed=False))
    return write_once(dense_path, lambda to: np.save(to, matrix))


def read_matrix(path: str | Path, mapped: bool = False) -> Matrix:
    if Path(path).suffix == ".npz":
        return sparse.load_npz(path)
    return np.load(path, mmap_mode="r" if mapped else None)
