"""The two depths of `eigenlens pca`: the components alone, which streams, or a full analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenlens.apps.analysis import cautions, export, findings, fitting, record
from eigenlens.apps.analysis.missing_findings import imputation_findings
from eigenlens.apps.analysis.observations import Parts, Screening
from eigenlens.apps.analysis.outlier_findings import robust_findings
from eigenlens.apps.analysis.phrases import subject, treatment
from eigenlens.apps.analysis.settings import Settings
from eigenlens.apps.analysis.study import Study
from eigenlens.cli import mapping, summary
from eigenlens.cli.outliers import Flags
from eigenlens.cli.strict_json import describe_input
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.principal import Recommendation
from eigenlens.decomposition.truncated import Decomposition
from eigenlens.io.batches import Batch
from eigenlens.io.writers import write_table
from eigenlens.model.fitting import fit_pca
from eigenlens.model.result import PCAModel
from eigenlens.statistics.selection import compare_rules
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.labels import labelled_spans, read_weights
from eigenlens.wording import numbered

_WHITENING = {False: "", True: ", whitened", "zca": ", whitened (ZCA)"}


class Outputs(NamedTuple):
    """The files of a full analysis."""

    report: Path | None
    tables: Path | None
    figures: Path | None


class Outcome(NamedTuple):
    """A model, and what the job adds to the summary and to the JSON object."""

    model: PCAModel
    flags: Flags | None
    robust_lines: list[str]
    advice: tuple[Recommendation, Mapping[str, int | None]] | None
    study: Study | None = None
    written: Mapping[str, str] = {}
    solved: Decomposition | None = None  # If it is the model's, of the rows as they are.

    def fields(self, dataset: Dataset) -> record.Fields:
        found = describe_input(dataset, self.model.n_rows) | record.model_fields(self.model)
        found |= record.advice_fields(*self.advice) if self.advice else {}
        found |= record.study_fields(self.study) if self.study else {}
        return found | (self.flags.fields() if self.flags else {})

    def summary(self, dataset: Dataset) -> list[str]:
        model, study, labels = self.model, self.study, mapping.component_names(self.model)
        shape = f"{summary.shape(model.n_rows, dataset.n_columns)}, {treatment(model)}"
        title = f"{'Robust PCA' if self.flags else 'PCA'} of {dataset.title}"
        values, described, remarks = model.variances, [], [*self.robust_lines]
        if self.advice:
            advised, rules = self.advice
            remarks += [f"Recommended number of components: {advised.k}", advised.reason]
            remarks += filter(None, [findings.agreement(advised.k, rules)])
        if study:
            shape = shape if study.matrix == "data" else subject(study)
            remarks += findings.ties(study) + findings.relations(study)
            remarks += cautions.data_cautions(study)
            if study.settings.bootstrap or not study.has_variables:
                described = findings.components(study)
        if study and not study.has_variables:
            title, heading = f"Principal coordinates of {dataset.title}", "eigenvalue"
            values, columns = model.singular_values**2, []
        else:
            heading, names = "variance", dataset.columns or mapping.variable_names(model)
            columns = [*summary.analysed_line(dataset.columns), *summary.set_aside_lines(dataset)]
            columns += imputation_findings(model) + cautions.model_cautions(model, names)
            described[:0] = summary.leading_lines(labels, model.components, dataset.columns)
        return [
            f"{title}: {shape}{_WHITENING[model.whiten]}",
            *columns,
            "",
            *summary.spectrum_lines(labels, (heading, "share"), values, model.variance_ratios),
            "",
            *described,
            "",
            *([*remarks, ""] if remarks else []),
            summary.accuracy_line(model.accuracy),
        ]

    def write_scores(self, path: Path, dataset: Dataset) -> None:
        """With a rotation, the rotated scores follow the others."""
        study, model, values = self.study, self.model, None
        names = mapping.score_names(model)
        if study and (study.rotation or not study.has_variables):
            values = study.standard_scores if model.whiten else study.scores
            if model.whiten == "zca":
                values = values @ model.basis
            if (rotated := study.rotated_scores) is not None:
                values = np.hstack([values, rotated])
                names += numbered("RC", rotated.shape[1])
        elif self.solved and not (model.whiten or getattr(dataset.shards[0], "vectors", None)):
            values = self.solved.scores()  # For wide data the solver has them, which saves a pass.
        if values is None:
            mapping.write_mapped(path, model, dataset)
            return
        values = values[:, : len(names)]
        batches = (Batch(values[span], labels) for span, labels in labelled_spans(dataset))
        write_table(path, names, batches, spare=dataset.paths)


def decompose(dataset: Dataset, rows: Source, parts: Parts, settings: Settings) -> Outcome:
    fitting.require_layout(dataset, settings)
    weights = read_weights(dataset, parts.weights)
    fit = fit_pca(rows, weights=weights, **settings.of_fit)
    model, flags, lines = fit.model, None, []
    if screening := Screening.of(fit, weights):
        flags = Flags.of(model.outliers(rows, settings.alpha), dataset)
        lines = robust_findings(screening, flags.found, flags.ids)
    if (advised := model.recommendation) is not None:
        rules = compare_rules(fit.scatter, fit.settings.scale, settings.tol)
        return Outcome(model, flags, lines, (advised, rules))
    return Outcome(model, flags, lines, None, solved=None if fit.gaps else fit.scatter.last)


def analyse(
    dataset: Dataset, rows: Source, parts: Parts, settings: Settings, outputs: Outputs
) -> Outcome:
    if outputs.tables is not None:
        export.require_room_for_tables(rows, outputs.tables)
    study, written = fitting.study(dataset, parts, settings, rows), {}
    if outputs.report is not None:
        export.write_report(study, outputs.report)
    if outputs.tables is not None:
        written["tables"] = _first_of(export.write_tables(study, outputs.tables))
    if outputs.figures is not None:
        written["figures"] = _first_of(export.write_figures(study, outputs.figures))
    flags = Flags.of(study.outliers, dataset) if settings.robust and study.outliers else None
    advice = study.recommendation, study.rules
    return Outcome(study.model, flags, findings.robust(study), advice, study, written)


def _first_of(paths: list[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1} more beside it" if len(paths) > 1 else str(paths[0])
