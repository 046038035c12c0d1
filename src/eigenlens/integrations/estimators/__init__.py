"""scikit-learn estimators over the core. Nothing else in eigenlens imports scikit-learn."""

try:
    from sklearn.utils.validation import validate_data  # noqa: F401 - new in 1.6
except ImportError as error:
    raise ImportError(
        "the estimators need scikit-learn 1.7 or later: pip install 'eigenlens[sklearn]'"
    ) from error

from eigenlens.integrations.estimators.kernel_pca import KernelPCA
from eigenlens.integrations.estimators.pca import PCA, IncrementalPCA
from eigenlens.integrations.estimators.truncated_svd import TruncatedSVD

__all__ = ["PCA", "IncrementalPCA", "KernelPCA", "TruncatedSVD"]
