"""Fast PCA and SVD that are right by default."""

__version__ = "0.1.0"
