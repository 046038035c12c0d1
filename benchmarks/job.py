"""One problem, described so that another process can load and solve it."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from benchmarks.storage import read_matrix

Task = Literal["pca", "svd"]
# With "csv" and "npy" the input is a file, and a whole process that reads it is timed.
Container = Literal["array", "pandas", "polars", "memmap", "dask", "torch", "csv", "npy"]

DASK_CHUNKS = 10


@dataclass(frozen=True)
class Job:
    path: str
    rows: int
    columns: int
    dtype: str
    nonzeros: int | None  # None for a dense matrix.
    stored_bytes: int
    k: int | None  # None asks for all components.
    task: Task = "pca"
    container: Container = "array"
    transform: bool = False
    scale: bool = False
    device: str = "cpu"

    @classmethod
    def for_file(cls, path: Path, k: int | None, **options: Any) -> Self:
        matrix = read_matrix(path, mapped=True)
        nonzeros = matrix.nnz if sparse.issparse(matrix) else None
        size = path.stat().st_size
        return cls(str(path), *matrix.shape, matrix.dtype.name, nonzeros, size, k, **options)

    @property
    def centre(self) -> bool:
        return self.task == "pca"

    @property
    def count(self) -> int:
        """How many singular values a full answer has."""
        return self.k or min(self.rows - self.centre, self.columns)

    @property
    def shorter_side(self) -> int:
        return min(self.rows, self.columns)

    @property
    def longer_side(self) -> int:
        return max(self.rows, self.columns)

    @property
    def is_sparse(self) -> bool:
        return self.nonzeros is not None

    @property
    def is_complex(self) -> bool:
        return np.dtype(self.dtype).kind == "c"

    @property
    def is_whole_process(self) -> bool:
        return self.container in ("csv", "npy")

    def describe(self) -> str:
        text = f"{self.rows:,} x {self.columns:,} {self.dtype}"
        if self.is_sparse:
            text += f", {self.nonzeros / 1e6:.1f}M non-zeros"
        if self.container != "array":
            text += f", {self.container}"
        return f"{text}, k = {self.k or 'all'}"

    def load(self) -> Any:
        """The input as a user would hold it just before the call."""
        if self.is_whole_process:
            return self.path
        matrix = read_matrix(self.path, mapped=self.container == "memmap")
        if self.container in ("pandas", "polars"):
            library = import_module(self.container)
            return library.DataFrame({f"x{j}": column.copy() for j, column in enumerate(matrix.T)})
        if self.container == "dask":
            import dask.array

            return dask.array.from_array(matrix, chunks=(-(-self.rows // DASK_CHUNKS), -1))
        if self.container == "torch":
            import torch

            return torch.from_numpy(matrix).to(self.device)
        return matrix
