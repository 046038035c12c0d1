"""Matrices as linear maps: determinants, eigenpairs, inverses and systems of equations."""

from eigenlens.linalg.determinant import LogDeterminant, det, slogdet
from eigenlens.linalg.eigen import Eigenpairs
from eigenlens.linalg.inverses import inv, null_space, pinv, rank
from eigenlens.linalg.selected import SelectedEigenpairs, eig
from eigenlens.linalg.systems import Solution, solve

__all__ = [
    "Eigenpairs",
    "LogDeterminant",
    "SelectedEigenpairs",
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
