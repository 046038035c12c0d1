"""Matrices as replayable sequences of row blocks. The only layer that looks at input types."""
