"""The PCA fit that every interface shares, and the model that it gives."""
