"""Filling gaps from a low-rank model of the other cells. docs/gaps.md describes the method."""

from eigenlens.statistics.gaps.completion import completed_summary, despite_gaps
from eigenlens.statistics.gaps.learning import fit_factors

__all__ = ["completed_summary", "despite_gaps", "fit_factors"]
