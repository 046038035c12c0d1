"""Open an estimator's input as a source, and hold it to scikit-learn's conventions.

scikit-learn's own checks run only once something is known to be wrong, to word the error. On good
input they would copy it, read it once more, and take longer than a small fit.
"""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.names import matched
from eigenlens.errors import InputError
from eigenlens.tables.dataframes import TableSource
from eigenlens.tables.opening import open_source


def opened(X: Any) -> Source:
    try:
        source = open_source(X)
    except InputError:
        if isinstance(X, np.ndarray):
            check_array(X, input_name="X")
        raise
    if source.dtype.kind == "c":
        raise InputError("Complex data not supported by estimators; use eigenlens.pca or svd")
    # To scikit-learn, pandas labels are names only if they are strings.
    if hasattr(type(X), "iloc") and X.columns.inferred_type not in ("string", "categorical"):
        source.columns = None
    return source


def feature_names(columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """A model's, unless they stand for labels that are no strings."""
    is_text = all(isinstance(getattr(name, "label", name), str) for name in columns or ())
    return columns if is_text else None


def opened_as_fitted(estimator: Any, X: Any) -> Source:
    """New rows, which must have the columns that the estimator was fitted on."""
    source, names = opened(X), getattr(estimator, "feature_names_in_", None)
    columns, width = None if names is None else tuple(names), estimator.n_features_in_
    if source.columns == columns and source.width == width:
        return source
    if isinstance(source, TableSource):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    elif source.columns is None:
        validate_data(estimator, np.empty((0, source.width)), reset=False, skip_check_array=True)
    return matched(source, columns, width)
