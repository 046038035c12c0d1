"""Tables that are not observations of measurements, which a PCA would silently misread."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.io import roles
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import read_labels
from eigenlens.tables.names import gist_of_label
from eigenlens.wording import counted

# A matrix that was printed to a few digits may have its two halves rounded apart.
_SYMMETRY = 0.05
_LEAST_UNNAMED = 3  # Two rows may mirror each other by chance.
_GLANCE = 32
_LEAST_CATEGORIES = 3  # One measurement beside a name and a group is an ordinary short table.
_CATEGORIES = (roles.GROUP, roles.TEXT, roles.MOSTLY_TEXT)


def square_matrix(dataset: Dataset) -> np.ndarray | None:
    """The matrix, if the data is square and symmetric, as observations never are.

    One triangle may be empty, and is then filled from the other. Rows that have the columns' names
    are put in their order.
    """
    source, id = dataset.source, dataset.id_column
    if not isinstance(source, MemorySource) or source.rows != source.width or source.width < 2:
        return None
    if source.sparse or source.dtype.kind == "c":
        return None
    order = None if id is None else _order(read_labels(dataset, [id])[id], dataset.columns or ())
    if order is not None:
        return symmetric(source.cells()[order])
    matrix = symmetric(source.cells()) if source.width >= _LEAST_UNNAMED else None
    is_diagonal = matrix is not None and not np.nan_to_num(np.triu(matrix, 1)).any()
    return None if is_diagonal else matrix


def _order(rows: Sequence[str], columns: Sequence[str]) -> list[int] | None:
    """Each column's row."""
    for spelled in (str, gist_of_label):
        places = {spelled(name): place for place, name in enumerate(rows)}
        wanted = list(map(spelled, columns))
        if len(rows) == len(places) == len(wanted) and places.keys() == set(wanted):
            return [places[name] for name in wanted]
    return None


@np.errstate(all="ignore")
def symmetric(cells: np.ndarray) -> np.ndarray | None:
    """A square array made exactly symmetric, or None if its two triangles disagree."""
    if len(cells) > _GLANCE and symmetric(cells[:_GLANCE, :_GLANCE]) is None:
        return None
    cells = cells.astype(float)
    whole = np.where(np.isnan(cells), cells.T, cells)
    # Against the median absolute deviation, which neither a large mean nor one large cell sways.
    values = np.unique(whole[np.isfinite(whole)])
    spread = np.median(np.abs(values - np.median(values))) if values.size else 0
    if (np.abs(whole - whole.T) > _SYMMETRY * spread).any():
        return None
    return (whole + whole.T) / 2


def matrix_kind(matrix: np.ndarray) -> str:
    """What a symmetric matrix holds, by its diagonal: distance, correlation or covariance."""
    diagonal = np.nan_to_num(np.diag(matrix))
    if not diagonal.any():
        return "distance"
    return "correlation" if np.allclose(diagonal, 1) else "covariance"


def require_observations(dataset: Dataset) -> None:
    """Refuse a correlation, covariance or distance matrix, and a table of mostly categories."""
    if (matrix := square_matrix(dataset)) is not None:
        raise _not_data(dataset.title, matrix)
    require_enough_numbers(dataset)


def require_observed_table(table: Any) -> None:
    """The same for a pandas table of numbers alone, whose index may repeat its columns."""
    if table.ndim != 2 or table.shape[0] != table.shape[1] or table.shape[0] < 2:
        return
    rows, columns = list(map(str, table.index)), list(map(str, table.columns))
    if columns == list(map(str, range(len(columns)))) or (order := _order(rows, columns)) is None:
        return
    if (matrix := symmetric(table.to_numpy(float, na_value=np.nan)[order])) is not None:
        raise _not_data("the table", matrix)


def _not_data(title: str, matrix: np.ndarray) -> InputError:
    kind = matrix_kind(matrix)
    return InputError(
        f"{title} is symmetric, so it is a {kind} matrix and not observations; analyse it with ",
        Parameter("matrix", "distance" if kind == "distance" else "covariance", of_analyze=True),
        ", or with ",
        Parameter("matrix", "data", of_analyze=True),
        " to take its rows for observations",
    )


def require_enough_numbers(dataset: Dataset) -> None:
    """Refuse to reduce a table of categories to its one column of numbers, unless told to."""
    if dataset.n_columns != 1 or dataset.choice.columns is not None:
        return
    kinds = [name for name, role in dataset.set_aside.items() if role in _CATEGORIES]
    if len(kinds) >= _LEAST_CATEGORIES:
        raise InputError(
            f"{dataset.title} has {counted(len(kinds), 'column')} of categories ({listed(kinds)}) "
            "and one of numbers, and PCA needs numbers; code the categories as numbers, or analyse "
            "that one alone with ",
            Parameter("columns", list(dataset.columns or ()), of_read=True),
        )
