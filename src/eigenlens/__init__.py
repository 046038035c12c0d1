"""Fast PCA and SVD that are right by default."""

from importlib import import_module
from typing import TYPE_CHECKING

from eigenlens.errors import AccuracyError, EigenlensError, InputError, TooLargeError

__version__ = "0.1.0"

__all__ = [
    "SVD",
    "Accuracy",
    "AccuracyError",
    "Analysis",
    "Check",
    "Compressed",
    "Dataset",
    "EigenlensError",
    "Eigenpairs",
    "Explanation",
    "Gaps",
    "InputError",
    "Modes",
    "Monitor",
    "Outliers",
    "PCAModel",
    "Recommendation",
    "Solution",
    "Split",
    "TooLargeError",
    "analyze",
    "compress",
    "det",
    "eig",
    "explain",
    "inv",
    "load",
    "modes",
    "monitor",
    "null_space",
    "pca",
    "pinv",
    "rank",
    "read",
    "slogdet",
    "solve",
    "split_outliers",
    "svd",
]

# Each is loaded on first use, so that no job waits for another's imports and the command can catch
# Ctrl-C from its start. The estimators need scikit-learn, so `import *` leaves them out.
_LAZY = {
    "apps.analysis.result": "Analysis analyze",
    "model.fitting": "pca",
    "apps.compression": "Compressed compress",
    "statistics.missing.imputation": "Gaps",
    "model.result": "PCAModel Recommendation",
    "statistics.diagnostics.outliers": "Outliers",
    "decomposition.singular": "SVD svd",
    "integrations.estimators": "PCA TruncatedSVD",
    "apps.explanation": "Explanation explain",
    "loading": "load",
    "tables.reading": "read",
    "tables.dataset": "Dataset",
    "linalg": "Eigenpairs Solution det eig inv null_space pinv rank slogdet solve",
    "apps.monitoring": "Check Monitor monitor",
    "core.solvers.accuracy": "Accuracy",
    "apps.modes": "Modes modes",
    "statistics.pursuit": "Split split_outliers",
}
if TYPE_CHECKING:
    from eigenlens.apps.analysis.result import Analysis, analyze
    from eigenlens.apps.compression import Compressed, compress
    from eigenlens.apps.explanation import Explanation, explain
    from eigenlens.apps.modes import Modes, modes
    from eigenlens.apps.monitoring import Check, Monitor, monitor
    from eigenlens.core.solvers.accuracy import Accuracy
    from eigenlens.decomposition.singular import SVD, svd
    from eigenlens.integrations.estimators import PCA as PCA
    from eigenlens.integrations.estimators import TruncatedSVD as TruncatedSVD
    from eigenlens.linalg import (
        Eigenpairs,
        Solution,
        det,
        eig,
        inv,
        null_space,
        pinv,
        rank,
        slogdet,
        solve,
    )
    from eigenlens.loading import load
    from eigenlens.model.fitting import pca
    from eigenlens.model.result import PCAModel, Recommendation
    from eigenlens.statistics.diagnostics.outliers import Outliers
    from eigenlens.statistics.missing.imputation import Gaps
    from eigenlens.statistics.pursuit import Split, split_outliers
    from eigenlens.tables.dataset import Dataset
    from eigenlens.tables.reading import read
else:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names.split():
                globals()[name] = value = getattr(import_module(f"eigenlens.{module}"), name)
                return value
        raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
