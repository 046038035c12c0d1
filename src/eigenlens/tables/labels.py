"""Reading the columns that label a dataset's rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from eigenlens.io import roles
from eigenlens.tables.dataset import Dataset

if TYPE_CHECKING:
    import polars as pl


def labelled_spans(dataset: Dataset) -> Iterator[tuple[slice, pl.DataFrame | None]]:
    """The rows of each batch, as a cut for results that are in their order, and their labels."""
    start = 0
    for values, labels in dataset.batches():
        yield slice(start, stop := start + values.shape[0]), labels
        start = stop


def label_frames(dataset: Dataset, names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """These set-aside columns, batch by batch."""
    if not (names and dataset.columns):
        return
    # The fewest measurements that a dataset can have, since they are not needed here.
    aside = dict.fromkeys(names, roles.TEXT)
    narrow = replace(dataset, columns=dataset.columns[:1], set_aside=aside, id_column=None)
    for _, labels in narrow.batches():
        assert labels is not None
        yield labels
