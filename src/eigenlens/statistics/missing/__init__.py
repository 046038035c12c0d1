"""Missing values: a factor model of the observed cells, and the scatter that it expects.

docs/methods/missing-values.md describes the method.
"""

from eigenlens.statistics.missing.learning import fit_factors

__all__ = ["fit_factors"]
