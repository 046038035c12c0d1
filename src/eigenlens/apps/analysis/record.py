"""A model and an analysis as plain fields, for JSON."""

from collections.abc import Mapping

from eigenlens.apps.analysis import findings
from eigenlens.apps.analysis.study import Study
from eigenlens.apps.analysis.tables import TABLES
from eigenlens.decomposition.principal import Recommendation
from eigenlens.model.result import PCAModel

Fields = dict[str, object]

_MISSING = ("rank", "cross_validated", "by_column", "empty_columns", "n_empty_rows")
_TABLES = (
    "supplementary_correlations",
    "category_scores",
    "rotated_loadings",
    "rotated_variances",
)


def model_fields(model: PCAModel) -> Fields:
    accuracy = model.accuracy
    return {
        "n_missing": model.n_missing,
        "gaps": model.gaps and {name: getattr(model.gaps, name) for name in _MISSING},
        "preprocess": model.preprocess,
        "scaled": model.scaled,
        "scaling": model.scaling,
        "whiten": model.whiten,
        "robust": model.limits is not None,
        **({"n_trusted": model.limits.n_trusted} if model.limits else {}),
        "variances": model.variances,
        "variance_ratios": model.variance_ratios,
        "singular_values": model.singular_values,
        "components": model.components,
        "mean": model.mean,
        "scale": model.scale,
        "accuracy": {"solver": accuracy.solver, "passes": accuracy.passes, "error": accuracy.error},
    }


def advice_fields(advice: Recommendation, rules: Mapping[str, int | None]) -> Fields:
    return {"recommendation": {"k": advice.k, "reason": advice.reason}, "rules": dict(rules)}


def study_fields(study: Study) -> Fields:
    """Those that add to the model's, or replace them."""
    fields = advice_fields(study.recommendation, study.rules) | {
        "matrix": study.matrix,
        "group": None if study.data.group is None else study.data.group.name,
        "findings": findings.findings(study) + findings.cautions(study),
    }
    for name in _TABLES:
        if (table := TABLES[name].build(study)) is not None:
            fields[name] = dict(zip(table.labels, table.values, strict=True))
    if study.associations:
        fields["association_tests"] = {
            each.name: {"shares": each.shares, "p_values": each.p_values}
            for each in study.associations
        }
    if study.rotation is not None:
        fields["communalities"] = (study.correlations**2).sum(axis=1)
        if study.adequacy:
            fields |= {"kmo": study.adequacy.kmo, "bartlett": study.adequacy.bartlett._asdict()}
    if study.settings.bootstrap and (found := study.intervals):
        fields |= {"variance_intervals": found.variances, "share_intervals": found.shares}
        fields["loading_intervals"] = found.loadings.transpose(1, 0, 2)  # As `components` lie.
    if not study.has_rows:
        fields |= {"n_rows": study.settings.n, "mean": None}
    if not study.has_variables and (table := TABLES["eigenvalues"].build(study)):
        fields |= {"eigenvalues": table.values[:, 0], "components": None, "mean": None}
        fields["scores"] = study.scores
    return fields
