"""The two depths of `eigenlens pca`: the components alone, which streams, or a full analysis."""

from pathlib import Path
from typing import Any, NamedTuple

import eigenlens
from eigenlens.cli import summary
from eigenlens.model.fitting import fit_pca
from eigenlens.statistics.diagnostics.outliers import Outliers
from eigenlens.statistics.selection import compare_rules
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.opening import open_source
from eigenlens.tables.parts import Parts, read_weights

_JSON_TABLES = ("supplementary_correlations", "category_scores", "rotated_loadings")


class Settings(NamedTuple):
    """In the order that a study takes them."""

    k: Any
    scale: bool
    rotation: str | None
    tol: float | None
    robust: bool
    alpha: float


class Outputs(NamedTuple):
    """The files of a full analysis, as the options name them."""

    report: Path | None
    tables: Path | None
    figures: Path | None

    def files(self) -> list[Path]:
        """Every file that may be written. Refuses those that cannot be."""
        if not any(self):
            return []
        from eigenlens.report import destinations

        return [
            *([destinations.of_report(self.report)] if self.report else []),
            *(dict.fromkeys(destinations.of_tables(self.tables).values()) if self.tables else []),
            *(destinations.of_figures(self.figures).values() if self.figures else []),
        ]


class Outcome(NamedTuple):
    """A model, and what the job adds to the summary and to the JSON object."""

    model: eigenlens.PCAModel
    remarks: list[str]
    fields: dict[str, Any]
    written: dict[str, str]
    outliers: Outliers | None = None


def decompose(dataset: Dataset, data: Any, parts: Parts, settings: Settings) -> Outcome:
    k, scale, _, tol, robust, alpha = settings
    rows, weights = open_source(data), read_weights(dataset, parts)
    fit = fit_pca(rows, k, scale=scale, weights=weights, robust=robust, tol=tol)
    model, found = fit.model, fit.model.outliers(rows, alpha) if robust else None
    if model.recommendation is None:
        return Outcome(model, [], {}, {}, found)
    rules = compare_rules(fit.scatter, scale, tol)
    return _advised(model, model.recommendation, rules)._replace(outliers=found)


def analyse(
    dataset: Dataset, data: Any, parts: Parts, settings: Settings, outputs: Outputs
) -> Outcome:
    from eigenlens.apps.analysis import export, findings, fitting
    from eigenlens.apps.analysis.inputs import observe
    from eigenlens.apps.analysis.tables import TABLES

    observations = observe(dataset, parts, measurements=data)
    if outputs.tables is not None:
        export.require_room_for_tables(observations, outputs.tables)
    study = fitting.study(observations, *settings)
    outcome = _advised(study.model, study.recommendation, study.rules)
    outcome.remarks.extend(findings.relations(study) + findings.data_cautions(study))
    outcome.fields["group"] = None if observations.group is None else observations.group.name
    outcome.fields["findings"] = findings.findings(study) + findings.cautions(study)
    for name in _JSON_TABLES:
        if (table := TABLES[name].build(study)) is not None:
            outcome.fields[name] = dict(zip(table.labels, table.values, strict=True))

    if outputs.report is not None:
        outcome.written["report"] = str(export.write_report(study, outputs.report))
    if outputs.tables is not None:
        outcome.written["tables"] = _first_of(export.write_tables(study, outputs.tables))
    if outputs.figures is not None:
        outcome.written["figures"] = _first_of(export.write_figures(study, outputs.figures))
    return outcome._replace(outliers=study.outliers) if settings.robust else outcome


def _advised(
    model: eigenlens.PCAModel, advice: eigenlens.Recommendation, rules: dict[str, int | None]
) -> Outcome:
    fields = {"recommendation": {"k": advice.k, "reason": advice.reason}, "rules": rules}
    return Outcome(model, summary.advice_lines(advice, rules), fields, {})


def _first_of(paths: list[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1} more beside it" if len(paths) > 1 else str(paths[0])
