"""A few eigenpairs of a large Hermitian matrix, by block Lanczos on a function of it."""
