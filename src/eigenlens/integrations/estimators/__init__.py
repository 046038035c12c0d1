"""scikit-learn estimators over the core. Nothing else in eigenlens imports scikit-learn."""

try:
    from sklearn.utils.validation import validate_data  # noqa: F401 - new in 1.6
except ImportError as error:
    raise ImportError(
        "PCA and TruncatedSVD need scikit-learn 1.7 or later: pip install 'eigenlens[sklearn]'"
    ) from error

from eigenlens.integrations.estimators.pca import PCA
from eigenlens.integrations.estimators.truncated_svd import TruncatedSVD

__all__ = ["PCA", "TruncatedSVD"]
