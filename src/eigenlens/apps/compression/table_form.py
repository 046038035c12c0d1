"""What a matrix needs beside its factors to come back as the table that it was."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.decomposition.singular import SVD
from eigenlens.errors import InputError
from eigenlens.io import roles
from eigenlens.io.atomic import Inputs
from eigenlens.io.batches import BATCH_BYTES, Batch, row_slices
from eigenlens.io.column_names import placeholder
from eigenlens.io.writers import check_table_path, write_table
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labelled import refiller
from eigenlens.tables.labels import label_frame

if TYPE_CHECKING:
    import polars as pl


class TableForm(NamedTuple):
    columns: tuple[str, ...] | None = None  # None without a header.
    labels: pl.DataFrame | None = None  # The columns that label the rows, kept exactly.
    dress: Callable[[np.ndarray], Any] = np.asarray  # Into the library that the data came in.

    @classmethod
    def of(cls, dataset: Dataset) -> TableForm:
        kept = [
            name for name in dataset.label_names if dataset.set_aside.get(name) != roles.EXCLUDED
        ]
        columns = dataset.columns if dataset.has_header else None
        return cls(columns, label_frame(dataset, kept), refiller(dataset))

    def write(self, path: str | os.PathLike[str], terms: SVD, spare: Inputs) -> None:
        """Write the product of the factors, a few rows at a time."""
        rows, width = len(terms.U), terms.Vh.shape[1]
        check_table_path(path)
        free = shutil.disk_usage(Path(path).parent).free
        if (size := rows * width * terms.U.itemsize) > free:
            raise InputError(
                f"{path} needs about {size / 1e9:,.1f} GB and the disk has {free / 1e9:,.1f} GB "
                "free; keep the factors instead, or write elsewhere"
            )
        names = self.columns or [placeholder(index) for index in range(width)]
        has_header = self.columns is not None
        write_table(path, names, self._batches(terms), header=has_header, spare=spare)

    def _batches(self, terms: SVD) -> Iterator[Batch]:
        for cut in row_slices(len(terms.U), terms.Vh[0].nbytes, BATCH_BYTES):
            progress.report("writing", cut.start / len(terms.U))
            labels = None if self.labels is None else self.labels[cut]
            yield Batch((terms.U[cut] * terms.s) @ terms.Vh, labels)
