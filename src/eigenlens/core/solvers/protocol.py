"""All that a solver may know of the matrix that it decomposes."""

from typing import NamedTuple, Protocol

import numpy as np

from eigenlens.core.blocks.results import Cross
from eigenlens.core.machine.devices import Array


class Gram(NamedTuple):
    """MᴴM, with what bounds its error."""

    matrix: np.ndarray
    norms: np.ndarray  # Entry (i, j) is off by at most about rounding·norms[i]·norms[j].
    rounding: float
    grid: np.ndarray | None = None  # The steps to which cells were rounded first, if they were.
    single: bool = False  # Whether the products were float32.


class Storage(NamedTuple):
    """What the cost of a product depends on."""

    cells: int  # That a pass reads.
    cell_bytes: int = 8
    sparse: bool = False
    whole_bytes: bool = False  # One byte a cell, which multiplies exactly in integers.
    in_memory: bool = True
    compiled: bool = False
    has_rows: bool = True  # Otherwise it offers products alone: no `gram` and no `dense`.


class Operator(Protocol):
    """A matrix M of `long` rows and `short` columns, whose norm is near 1."""

    dtype: np.dtype
    long: int
    short: int
    storage: Storage
    wants_long_vectors: bool

    @property
    def full_rank(self) -> int:
        """`short`, less any direction that is null by construction."""

    @property
    def total(self) -> float:
        """The squared Frobenius norm, or NaN where it cannot be known."""

    @property
    def fits_single(self) -> bool:
        """Whether float32 products of its cells can neither overflow nor underflow."""

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        """Short vectors less their part along that null direction."""

    def normal(self, vectors: np.ndarray, single: bool = False) -> np.ndarray:
        """Mᴴ(M·vectors) in one pass. With `single`, the products are float32."""

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """With B = M·vectors: MᴴB, unless the vectors span everything, and BᴴB."""

    def times(self, vectors: np.ndarray, dtype: np.dtype, single: bool = False) -> Array:
        """M·vectors as `dtype`: on the host, on M's device, or as a Dask array."""

    def gram(self, cross: Cross) -> Gram:
        """MᴴM in one pass."""

    def deflated_gram(self, vectors: np.ndarray) -> np.ndarray:
        """The same to float32's precision, with these orthonormal vectors taken out of M first."""

    def dense(self) -> np.ndarray:
        """M itself, if it is in memory."""
