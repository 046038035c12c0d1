"""Matrices as linear maps: determinants, eigenpairs, inverses and systems of equations."""

from eigenlens.linalg.determinant import LogDeterminant, det, slogdet
from eigenlens.linalg.eigen import Eigenpairs, eig
from eigenlens.linalg.inverses import inv, null_space, pinv, rank
from eigenlens.linalg.systems import Solution, solve

__all__ = [
    "Eigenpairs",
    "LogDeterminant",
    "Solution",
    "det",
    "eig",
    "inv",
    "null_space",
    "pinv",
    "rank",
    "slogdet",
    "solve",
]
