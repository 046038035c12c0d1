"""The data of a compressed matrix, which its file holds and its figure shows."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eigenlens.apps.compression import truncation
from eigenlens.apps.compression.pictures import PictureForm
from eigenlens.apps.compression.table_form import TableForm
from eigenlens.decomposition.singular import SVD


@dataclass(frozen=True, eq=False, repr=False)
class Factors(SVD):
    """The fields of `Compressed`, which describes them."""

    error: float
    original_bytes: int
    form: TableForm | PictureForm
    psnr: float | None = None
    paths: tuple[Path, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def k(self) -> int:
        return len(self.s)

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns; or height, width and channels, not counting alpha."""
        rows, width = len(self.U), self.Vh.shape[1]
        if isinstance(self.form, PictureForm):
            return rows, width // self.form.channels, self.form.channels
        return rows, width

    @property
    def errors(self) -> np.ndarray:
        """The error at each rank from 1 to `k`."""
        return truncation.errors_by_rank(self, self.error)
