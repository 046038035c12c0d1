"""What the page of a check holds."""

import numpy as np

from eigenlens.apps.monitoring import findings
from eigenlens.apps.monitoring.check import Check
from eigenlens.apps.monitoring.figures import charts
from eigenlens.report.page import Page, Section, file_title, set_aside_terms
from eigenlens.report.page_figures import page_figure
from eigenlens.report.page_tables import Cell, PageTable
from eigenlens.wording import counted, joined, shortened

_MOST_ROWS = 200


def full_page(check: Check) -> Page:
    control = page_figure(lambda: charts.draw(check, "control", None))
    sections = [Section("Row by row", figures=[control])]
    if check.flagged.any():
        blame = page_figure(lambda: charts.draw(check, "contributions", None))
        sections.append(Section("What is to blame", figures=[blame], tables=[_flagged(check)]))
    sections.append(Section("Methods", [_methods(check)], terms=_column_roles(check)))
    title = file_title(check.rows.title)
    facts, cautions = findings.facts(check), findings.cautions(check)
    return Page("Monitoring", title, facts, findings.findings(check), cautions, sections)


def _flagged(check: Check) -> PageTable:
    flagged = np.flatnonzero(check.flagged)
    worst = np.argsort(-findings.excess(check)[flagged], kind="stable")[:_MOST_ROWS]
    rows = np.sort(flagged[worst]).tolist()
    names = check.rows.names(rows)
    ratios = {"T² / limit": (check.t2, check.t2_limit), "Q / limit": (check.q, check.q_limit)}
    lines = [
        [
            Cell(shortened(names[row])),
            *(_ratio(values.item(row) / limit) for values, limit in ratios.values()),
            Cell(shortened(check.suspects[row], 24)),
        ]
        for row in rows
    ]
    cut = f" Shown are the worst {len(rows)} of {len(flagged):,}." * (len(rows) < len(flagged))
    headings = [shortened(check.rows.label or "row"), *ratios, "most to blame"]
    return PageTable("Flagged rows", "A ratio above 1 is past the limit." + cut, headings, lines)


def _ratio(value: float) -> Cell:
    return Cell(f"{value:,.2f}" if value < 1e6 else f"{value:.2e}", f"{value:.8g}")


def _methods(check: Check) -> str:
    limits = check.limits
    origin = (
        "the Beta distribution, and the limit of Q from their own residuals"
        if limits.fitted
        else "the F distribution, and the limit of Q from cross-validated residuals"
    )
    return (
        f"A PCA with {counted(limits.k, 'component')} was fitted to {limits.n:,} normal rows. The "
        f"limit of Hotelling's T² comes from {origin}; together they flag {100 * limits.alpha:g}% "
        "of normal rows. An alarm means that more rows are flagged than that explains, or that one "
        "is further out. Contributions are reconstruction-based, on T²/limit + Q/limit."
    )


def _column_roles(check: Check) -> list[tuple[str, str]]:
    dataset = check.rows.dataset
    return [
        ("Monitored", joined(check.columns, 30)),
        *set_aside_terms(dataset.set_aside if dataset else {}),
    ]
