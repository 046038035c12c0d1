"""Turning whatever a user passes into a source."""

import os
from typing import Any

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.tables.matrices import open_matrix


def is_read(data: object) -> bool:
    """Whether the data is a path or comes from `read`, and so has labels to set aside."""
    if isinstance(data, np.ndarray):
        return False
    return isinstance(data, str | os.PathLike) or hasattr(type(data), "group_columns")


def open_source(data: Any) -> Source:
    """The measurements of a path or of what `read` gave. Anything else is taken as it is."""
    if not is_read(data):
        return open_matrix(data)
    from eigenlens.tables.reading import read

    return read(data).source


def open_observations(data: Any) -> Source:
    """As `open_source`, for a fit that must not take a matrix of correlations for observations."""
    if not (is_read(data) or hasattr(data, "iloc")):
        return open_matrix(data)
    from eigenlens.tables import layout_checks
    from eigenlens.tables.reading import read

    if is_read(data):
        if not (dataset := read(data)).is_array:
            layout_checks.require_observations(dataset)
        return dataset.source
    source = open_matrix(data)
    if source.in_memory and source.dtype.kind != "c" and not source.sparse:
        layout_checks.require_observed_table(data)
    return source
