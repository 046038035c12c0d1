"""Filling gaps from a low-rank model of the other cells. docs/gaps.md describes the method."""

from eigenlens.statistics.gaps.learning import fit_factors

__all__ = ["fit_factors"]
