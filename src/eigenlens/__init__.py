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
    "slogdet",
    "solve",
    "split_outliers",
    "svd",
]

# Each is loaded on first use, so that no job waits for another's imports and the command can catch
# Ctrl-C from its start. The estimators need scikit-learn, so `import *` leaves them out.
_LAZY = {
    "analysis.result": "Analysis analyze",
    "api": "pca",
    "compression": "Compressed compress",
    "decomposition.filling": "Gaps",
    "decomposition.model": "PCAModel Recommendation",
    "decomposition.outliers": "Outliers",
    "decomposition.singular": "SVD svd",
    "estimators": "PCA TruncatedSVD",
    "explanation": "Explanation explain",
    "loading": "load",
    "maps": "Eigenpairs Solution det eig inv null_space pinv rank slogdet solve",
    "monitoring": "Check Monitor monitor",
    "solvers.accuracy": "Accuracy",
    "spacetime": "Modes modes",
    "statistics.pursuit": "Split split_outliers",
}
if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis, analyze
    from eigenlens.api import pca
    from eigenlens.compression import Compressed, compress
    from eigenlens.decomposition.filling import Gaps
    from eigenlens.decomposition.model import PCAModel, Recommendation
    from eigenlens.decomposition.outliers import Outliers
    from eigenlens.decomposition.singular import SVD, svd
    from eigenlens.estimators import PCA as PCA
    from eigenlens.estimators import TruncatedSVD as TruncatedSVD
    from eigenlens.explanation import Explanation, explain
    from eigenlens.loading import load
    from eigenlens.maps import (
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
    from eigenlens.monitoring import Check, Monitor, monitor
    from eigenlens.solvers.accuracy import Accuracy
    from eigenlens.spacetime import Modes, modes
    from eigenlens.statistics.pursuit import Split, split_outliers
else:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names.split():
                globals()[name] = value = getattr(import_module(f"eigenlens.{module}"), name)
                return value
        raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
