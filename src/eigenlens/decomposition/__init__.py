"""SVD, PCA and the fitted model."""
