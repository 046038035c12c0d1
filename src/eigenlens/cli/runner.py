"""What every verb does around its own work: progress, opening, checking outputs and printing."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from eigenlens.cli.reading_options import reading_options
from eigenlens.cli.strict_json import show_json
from eigenlens.cli.terminal import progress_bar, show, tell
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.errors import InputError, Parameter
from eigenlens.io.atomic import check_writable
from eigenlens.tables.cell_errors import in_file_terms
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.reading import read

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, not the summary.")]


class Printout(NamedTuple):
    """What a verb gives back. Only one of `summary` and `fields` is called.

    `notes` go to standard error, after the reader's own.
    """

    summary: Callable[[], Iterable[str]]
    fields: Callable[[], dict[str, Any]]
    notes: Sequence[str] = ()
    status: int = 0


class Job:
    """The files of one run. An output is refused as soon as it is known to clash with another.

    Attributes:
        reading: The arguments of `read` that were given.
        dataset: The data in whose terms a bad cell is named: the last read, unless a verb sets it.
        written: What each "Wrote the ..." line says. A verb may change or remove one.
    """

    def __init__(self, reading: dict[str, Any]) -> None:
        self.reading = reading
        self.dataset: Dataset | None = None
        self.written: dict[str, object] = {}
        self.inputs: list[Path] = []
        self._datasets: list[Dataset] = []
        self._outputs: dict[str, Path] = {}

    def read(self, file: str, **changes: Any) -> Dataset:
        """Open a table with the reading options, and any `changes` to them."""
        self.dataset = read(file, **(self.reading | changes))
        self._datasets.append(self.dataset)
        self.spare(*self.dataset.paths)
        return self.dataset

    def spare(self, *files: str | Path) -> None:
        """Note inputs that are no tables, such as a saved model."""
        self.inputs += (Path(file).expanduser() for file in files)
        for output in self._outputs.values():
            check_writable(output, spare=self.inputs)

    def will_write(
        self, what: str, path: Path | None, check: Callable[[Path], object] = check_writable
    ) -> None:
        """Refuse, before the work, an output that cannot be written. None is no output.

        Where the path stands for several files, `check` returns them as a mapping's values.
        """
        if path is None:
            return
        files = check(path)
        for file in dict.fromkeys(files.values()) if isinstance(files, Mapping) else [path]:
            if os.path.realpath(file) in self._outputs:
                raise InputError(f"{file} is named for two outputs; give each its own file")
            check_writable(file, spare=self.inputs)
            self._outputs[os.path.realpath(file)] = file
        self.written[what] = path

    def refuse_reading_options(self, reason: str) -> None:
        """For an input that is no table."""
        if self.reading:
            raise InputError(f"{reason}; leave out ", Parameter(next(iter(self.reading))))

    def print(self, printout: Printout, as_json: bool) -> None:
        remarks = [note for dataset in self._datasets for note in dataset.remarks]
        for note in dict.fromkeys([*remarks, *printout.notes]):
            tell(note)
        if as_json:
            show_json(printout.fields())
        else:
            show(printout.summary())
            show(f"Wrote the {what} to {path}" for what, path in self.written.items())


def as_command(verb: Callable[..., Printout]) -> Callable[..., None]:
    """The verb, whose first parameter is a `Job`, with the shared options in that one's place."""
    own = list(inspect.signature(verb, eval_str=True).parameters.values())[1:]
    shared = inspect.signature(reading_options).parameters

    def command(as_json: Json = False, **arguments: Any) -> None:
        job = Job(reading_options(**{name: arguments.pop(name) for name in shared}))
        try:
            with progress_bar():
                printout = verb(job, **arguments)
        except BadCellError as error:
            raise in_file_terms(error, job.dataset) from None
        job.print(printout, as_json)
        raise typer.Exit(printout.status)

    parameters = [*own, inspect.signature(command).parameters["as_json"], *shared.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__doc__ = verb.__doc__
    return command
