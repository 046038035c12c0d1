"""What `partial_fit` keeps of the batches that it has seen."""

import operator
from functools import reduce

import numpy as np

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.solvers.standardise import Centre
from eigenlens.core.sources.base import is_single, storage_epsilon
from eigenlens.decomposition.summary import Summary
from eigenlens.model.result import PCAModel

Batches = tuple[Summary, ...]


def with_batch(batches: Batches, batch: Summary) -> Batches:
    """Only summaries of like size are joined, so that a small batch never copies a large one."""
    while batches and len(batches[-1].factor) <= 2 * len(batch.factor):
        batches, batch = batches[:-1], batches[-1] + batch
    return (*batches, batch)


def joined(batches: Batches) -> Summary:
    return reduce(operator.add, batches)


def summary_of(whole: PCAModel, dtype: np.dtype) -> Summary:
    """Of the rows that a model with every component was fitted on."""
    # Rounding must not make a constant column vary, or scaling would blow it up.
    units = whole.column_std if whole.scaled else whole.column_std > 0
    return Summary(
        factor=whole.singular_values[:, None] * to_host(whole.components) * units,
        centre=Centre(whole.mean, whole.mean_remainder),
        rows=whole.n_rows,
        positive=whole.n_rows,
        weight=whole.divisor + 1,
        error=0.0,
        single=is_single(dtype),
        epsilon=storage_epsilon(dtype),
        columns=whole.columns,
    )
