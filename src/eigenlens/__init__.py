"""Fast PCA and SVD that are right by default."""

from importlib import import_module
from typing import TYPE_CHECKING

from eigenlens.api import pca
from eigenlens.decomposition.filling import Gaps
from eigenlens.decomposition.model import PCAModel, Recommendation
from eigenlens.decomposition.outliers import Outliers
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

# These are loaded on first use, so that a PCA does not wait for them. The estimators need
# scikit-learn, which is optional, so `import *` leaves them out.
_LAZY = {
    "analysis.result": "Analysis analyze",
    "compression": "Compressed compress",
    "estimators": "PCA TruncatedSVD",
    "explanation": "Explanation explain",
    "maps": "Eigenpairs Solution det eig inv null_space pinv rank slogdet solve",
    "monitoring": "Check Monitor monitor",
    "spacetime": "Modes modes",
    "statistics.pursuit": "Split split_outliers",
}
if TYPE_CHECKING:
    from eigenlens.analysis.result import Analysis, analyze
    from eigenlens.compression import Compressed, compress
    from eigenlens.estimators import PCA as PCA
    from eigenlens.estimators import TruncatedSVD as TruncatedSVD
    from eigenlens.explanation import Explanation, explain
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
