"""The command's verbs, and the parsing of its arguments."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import eigenlens
from eigenlens.cli.runner import as_command
from eigenlens.cli.terminal import show, tell

# Typer has moved from Click's exceptions to its own, and exports their base in neither case.
_UsageError: type[Exception] = typer.BadParameter.__bases__[0]

VERBS = ("pca", "apply", "svd", "monitor", "modes", "explain")


def _show_version(wanted: bool) -> None:
    if wanted:
        show([f"eigenlens {eigenlens.__version__}"])
        raise typer.Exit


def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Fast PCA and SVD that are right by default."""


def build(verbs: Sequence[str]) -> typer.Typer:
    helping = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(add_completion=False, context_settings=helping, callback=_common)
    for verb in verbs:
        module = import_module(f"eigenlens.cli.{verb}")
        kind, settings = getattr(module, "Command", None), getattr(module, "SETTINGS", None)
        app.command(verb, cls=kind, context_settings=settings)(as_command(module.run))
    return app


def run(arguments: Sequence[str]) -> int:
    """Run the verb that `arguments` name. Unlike Typer's own runner, let exceptions through."""
    # A verb starts sooner without the others' imports.
    command = typer.main.get_command(build([v for v in VERBS if v in arguments[:1]] or VERBS))
    try:
        with command.make_context("eigenlens", list(arguments) or ["--help"]) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except _UsageError as error:
        where = getattr(getattr(error, "ctx", None), "command_path", "eigenlens")
        tell(f"{error.format_message().rstrip('.')}; see '{where} --help'")  # type: ignore[attr-defined]
        return 2
    return 0
