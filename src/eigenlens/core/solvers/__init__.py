"""The algorithms. Each sees only the operator, and reports the error of what it returns."""
