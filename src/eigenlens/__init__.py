"""Fast PCA and SVD that are right by default."""

from eigenlens.decomposition.model import PCAModel
from eigenlens.decomposition.model_file import load
from eigenlens.decomposition.principal import pca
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
