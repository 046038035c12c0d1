"""`eigenlens svd`."""

from collections.abc import Iterator
from typing import Any

import eigenlens
from eigenlens.analysis.columns import Parts
from eigenlens.analysis.gaps import naming_cells
from eigenlens.cli import options, summary
from eigenlens.cli.strict_json import describe_accuracy, describe_input, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.files.dataset import Batch, Dataset
from eigenlens.files.shard import Hints
from eigenlens.files.writers import write_table
from eigenlens.report.wording import numbered


def run(
    file: options.File,
    k: options.K = None,
    tol: options.Tol = None,
    as_json: options.Json = False,
    scores: options.Scores = None,
    id: options.Id = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    transpose: options.Transpose = False,
) -> None:
    """Find the singular values and vectors of a matrix as it stands, without centring."""
    wanted = options.parse_k(k)
    with progress_bar():
        hints = Hints(header, decimal, sheet, transpose)
        dataset, _ = options.open_input(file, hints, Parts(id, columns, exclude or ()))
        options.check_outputs(dataset.paths, table=scores)
        with naming_cells(dataset, transpose):
            result = eigenlens.svd(dataset, wanted, tol=tol)
        labels = numbered("SV", len(result.s))
        if scores is not None:
            write_table(scores, labels, _scores(result, dataset))

    for note in dataset.notes:
        tell(note)
    if as_json:
        show_json(describe_input(dataset, len(result.U)) | _fields(result))
    else:
        show(_summary(result, dataset, labels))
        show([] if scores is None else [f"Wrote the scores to {scores}"])


def _scores(result: Any, dataset: Dataset) -> Iterator[Batch]:
    """U·Σ, beside the labels of the same rows."""
    start = 0
    for values, labels in dataset.batches():
        stop = start + values.shape[0]
        yield Batch(result.U[start:stop] * result.s, labels)
        start = stop


def _fields(result: Any) -> dict[str, Any]:
    return {
        "singular_values": result.s,
        "energy": result.energy,
        "components": result.Vh,
        "accuracy": describe_accuracy(result.accuracy),
    }


def _summary(result: Any, dataset: Dataset, labels: list[str]) -> list[str]:
    shape = summary.shape(len(result.U), dataset.n_columns)
    return [
        f"SVD of {dataset.title}: {shape}, not centred, not scaled",
        *summary.analysed_line(dataset.columns),
        *summary.set_aside_lines(dataset),
        "",
        *summary.spectrum_lines(labels, ("singular value", "energy"), result.s, result.energy),
        "",
        *summary.leading_lines(labels, result.Vh, dataset.columns),
        "",
        summary.accuracy_line(result.accuracy),
    ]
