"""Fast PCA and SVD that are right by default."""

from typing import TYPE_CHECKING

from eigenlens.api import pca
from eigenlens.decomposition.model import PCAModel
from eigenlens.decomposition.model_file import load
from eigenlens.decomposition.singular import SVD, svd
from eigenlens.errors import AccuracyError, EigenlensError, InputError, TooLargeError
from eigenlens.solvers.accuracy import Accuracy

__version__ = "0.1.0"

__all__ = [
    "SVD",
    "Accuracy",
    "AccuracyError",
    "EigenlensError",
    "InputError",
    "PCAModel",
    "TooLargeError",
    "load",
    "pca",
    "svd",
]

# The estimators need scikit-learn, which is optional and slow to import. So they are loaded on
# first use, and `import *` leaves them out.
if TYPE_CHECKING:
    from eigenlens.estimators import PCA as PCA
    from eigenlens.estimators import TruncatedSVD as TruncatedSVD
else:

    def __getattr__(name: str) -> type:
        if name not in ("PCA", "TruncatedSVD"):
            raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")
        from eigenlens import estimators

        globals()[name] = estimator = getattr(estimators, name)
        return estimator
