"""How many components to keep. docs/choosing-k.md describes the method and its limits."""

from dataclasses import replace

from eigenlens.core.solvers.operator import Weights
from eigenlens.core.sources.base import Source
from eigenlens.model.result import PCAModel, Recommendation
from eigenlens.statistics.selection.classic import classic_rules
from eigenlens.statistics.selection.evidence import Evidence
from eigenlens.statistics.selection.rule import judge

__all__ = ["compare_rules", "fit_recommended", "recommend"]


def recommend(source: Source, scale: bool, weights: Weights | None) -> Recommendation:
    """The number of components that stand out from noise, which may be 0, and the reason."""
    return judge(Evidence(source, scale, weights))


def compare_rules(source: Source, scale: bool, weights: Weights | None) -> dict[str, int | None]:
    """What the well-known rules would keep; None where one does not apply."""
    return classic_rules(Evidence(source, scale, weights))


def fit_recommended(
    source: Source, scale: bool, whiten: bool | str, weights: Weights | None, tol: float | None
) -> PCAModel:
    """PCA with the recommended number of components, and at least one."""
    evidence = Evidence(source, scale, weights, tol)
    advice = judge(evidence)
    return replace(evidence.model(max(1, advice.k)), whiten=whiten, recommendation=advice)
