"""The numerical core: row blocks, their arithmetic, and the solvers."""
