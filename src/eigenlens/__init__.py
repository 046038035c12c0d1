"""Fast PCA and SVD that are right by default."""

from importlib import import_module
from typing import TYPE_CHECKING

from eigenlens.api import pca
from eigenlens.decomposition.model import PCAModel, Recommendation
from eigenlens.decomposition.singular import SVD, svd
from eigenlens.errors import AccuracyError, EigenlensError, InputError, TooLargeError
from eigenlens.loading import load
from eigenlens.solvers.accuracy import Accuracy

__version__ = "0.1.0"

__all__ = [
    "SVD",
    "Accuracy",
    "AccuracyError",
    "Analysis",
    "EigenlensError",
    "InputError",
    "PCAModel",
    "Recommendation",
    "TooLargeError",
    "analyze",
    "load",
    "pca",
    "svd",
]

# These are slow to import, so they are loaded on first use. The estimators need scikit-learn,
# which is optional, so `import *` leaves them out.
_LAZY = {
    "Analysis": "analysis.result",
    "analyze": "analysis.result",
    "PCA": "estimators",
    "TruncatedSVD": "estimators",
    **dict.fromkeys(("monitor", "Monitor", "Check"), "monitoring"),
    **dict.fromkeys(("split_outliers", "Split"), "statistics.pursuit"),
    **dict.fromkeys(("modes", "Modes"), "spacetime"),
    **dict.fromkeys(("compress", "Compressed"), "compression"),
    **dict.fromkeys(("det", "slogdet", "eig", "Eigenpairs", "solve", "Solution"), "maps"),
    **dict.fromkeys(("inv", "pinv", "rank", "null_space"), "maps"),
    **dict.fromkeys(("explain", "Explanation"), "explanation"),
}
if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis, analyze
    from eigenlens.estimators import PCA as PCA
    from eigenlens.estimators import TruncatedSVD as TruncatedSVD
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"eigenlens.{_LAZY[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
