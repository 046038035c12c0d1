"""`eigenlens apply`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import eigenlens
from eigenlens.analysis.columns import Parts
from eigenlens.analysis.gaps import naming_cells
from eigenlens.cli import mapping, options, summary
from eigenlens.cli.strict_json import describe_input, show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.errors import InputError, listed, quoted
from eigenlens.files.dataset import Dataset, open_files
from eigenlens.files.selection import closest
from eigenlens.files.shard import OR_EXCLUDE, Hints
from eigenlens.report.wording import counted, gist

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model from 'pca --save'.")]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="OUT", help=f"Write {options.TABLE_FORMATS}.")
]
Inverse = Annotated[bool, typer.Option("--inverse", help="Turn scores back into measurements.")]


def run(
    model_file: Model,
    file: options.File,
    output: Output,
    inverse: Inverse = False,
    as_json: options.Json = False,
    id: options.Id = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    transpose: options.Transpose = False,
) -> None:
    """Score new rows with a saved model, or turn scores back into measurements."""
    model = eigenlens.load(model_file)
    variables, scores = mapping.variable_names(model), mapping.score_names(model)
    needed, given = (scores, variables) if inverse else (variables, scores)
    with progress_bar(), _needing_every_column():
        dataset = open_files(file, Hints(header, decimal, sheet, transpose))
        options.check_outputs([model_file, *dataset.paths], table=output)
        if not _has(dataset, needed) and _has(dataset, given) and dataset.has_header:
            holds, change = ("measurements", "leave out") if inverse else ("scores", "add")
            raise InputError(f"{dataset.title} holds the model's {holds}; {change} --inverse")
        by_name = model.columns is not None or (inverse and dataset.has_header)
        dataset = _matched(dataset, needed, id, by_name=by_name)
        with naming_cells(dataset, transpose):
            n_rows = mapping.write_mapped(output, model, dataset, inverse=inverse)

    for note in dataset.notes:
        tell(note)
    if as_json:
        written = {"output": str(output), "output_columns": given}
        show_json(describe_input(dataset, n_rows) | written)
    else:
        what = "measurements" if inverse else "scores"
        show([f"Wrote {summary.shape(n_rows, len(given))} of {what} to {output}"])
        show(summary.set_aside_lines(dataset, hints=False))


@contextmanager
def _needing_every_column() -> Iterator[None]:
    """Leaving a column out is no remedy where the model needs it."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).removesuffix(OR_EXCLUDE)) from error


def _has(dataset: Dataset, names: list[str]) -> bool:
    return all(name in dataset.found for name in names)


def _respelled(dataset: Dataset, needed: list[str]) -> list[str]:
    """The file's names for the model's columns, where they differ only in how they were typed."""
    wanted = [name for name in needed if name not in dataset.found]
    spare = sorted(dataset.found.keys() - needed)
    ours, theirs = Counter(map(gist, wanted)), Counter(map(gist, spare))
    if missing := [name for name in wanted if not ours[gist(name)] == theirs[gist(name)] == 1]:
        close = closest(missing[0], spare)
        hint = "" if close is None else f" (is {quoted(close)} its {quoted(missing[0])}?)"
        raise InputError(
            f"{dataset.title} lacks {listed(missing)}, which the model needs; "
            f"add or rename the columns{hint}"
        )
    by_gist = {gist(name): name for name in spare}
    taken = {name: by_gist[gist(name)] for name in wanted}
    dataset.shards[0].notes.append(
        f"took {listed(list(taken.values()))} for the model's {listed(wanted)}"
    )
    return [taken.get(name, name) for name in needed]


def _matched(dataset: Dataset, needed: list[str], id: str | None, *, by_name: bool) -> Dataset:
    """Choose the model's columns: by name where both sides have names, else by position."""
    if _has(dataset, needed) and (by_name or dataset.has_header):
        return Parts(id, needed).assign(dataset)
    if by_name and dataset.has_header:
        return Parts(id, _respelled(dataset, needed)).assign(dataset)
    takes_all = id is None and len(dataset.found) == len(needed)
    dataset = Parts(id, list(dataset.found) if takes_all else None).assign(dataset)
    if dataset.n_columns != len(needed):
        raise InputError(
            f"{dataset.title} has {counted(dataset.n_columns, 'column')} of numbers, but "
            f"the model needs {len(needed):,}; without names on both sides they go by position"
        )
    return dataset
