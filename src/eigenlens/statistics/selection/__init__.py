"""How many components to keep. docs/methods/choosing-k.md describes the method and its limits."""

from eigenlens.decomposition.principal import Recommendation, Scatter
from eigenlens.decomposition.scaling import Scale
from eigenlens.statistics.selection.classic import classic_rules
from eigenlens.statistics.selection.evidence import Evidence
from eigenlens.statistics.selection.rule import judge

__all__ = ["compare_rules", "recommend"]


def recommend(scatter: Scatter, scale: Scale, tol: float | None = None) -> Recommendation:
    """The number of components that stand out from noise, which may be 0, and the reason."""
    return judge(Evidence(scatter, scale, tol))


def compare_rules(
    scatter: Scatter, scale: Scale, tol: float | None = None
) -> dict[str, int | None]:
    """What the well-known rules would keep; None where one does not apply."""
    return classic_rules(Evidence(scatter, scale, tol))
