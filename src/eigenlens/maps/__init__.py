"""Matrices as linear maps: determinants, eigenpairs, inverses and systems of equations."""

from eigenlens.maps.determinant import LogDeterminant, det, slogdet
from eigenlens.maps.eigen import Eigenpairs, eig
from eigenlens.maps.inverses import inv, null_space, pinv, rank
from eigenlens.maps.systems import Solution, solve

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
