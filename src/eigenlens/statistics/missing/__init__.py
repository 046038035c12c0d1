"""Filling gaps from a low-rank model of the other cells. docs/gaps.md describes the method."""

from eigenlens.statistics.missing.completion import completed_summary, despite_gaps
from eigenlens.statistics.missing.learning import fit_factors

__all__ = ["completed_summary", "despite_gaps", "fit_factors"]
