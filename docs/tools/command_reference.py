"""Write the command's reference from the Typer app. mkdocs.yml loads this as a macro."""

import inspect
import re
from collections.abc import Iterable, Iterator
from typing import Any

import typer

from eigenlens.cli import app


def define_env(env: Any) -> None:
    env.macro(command_reference)


def command_reference() -> str:
    return "\n\n".join(_sections(typer.main.get_command(app.build(app.VERBS)).commands))


def _sections(verbs: dict[str, Any]) -> Iterator[str]:
    rows = {name: [_row(each) for each in verb.params] for name, verb in verbs.items()}
    first, *others = rows.values()
    shared = [row for row in first if all(row in other for other in others)]
    for name, verb in verbs.items():
        arguments = [each for each in verb.params if each.param_type_name == "argument"]
        yield f"## eigenlens {name}"
        yield _escaped(inspect.cleandoc(verb.help))
        yield f"```text\neigenlens {name} {' '.join(map(_spelling, arguments))} [OPTIONS]\n```"
        yield _table(row for row in rows[name] if row not in shared)
        yield "It also takes the [options of every verb](#options-of-every-verb)."
    yield "## Options of every verb"
    yield _table(shared)


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name.upper()).strip("[]")
        return name if parameter.required else f"[{name}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or 'VALUE'}"


def _row(parameter: Any) -> str:
    meaning = _escaped(" ".join(parameter.help.split()))
    if parameter.default and "efault" not in meaning:
        meaning += f" Default: {parameter.default}."
    return f"| `{_spelling(parameter)}` | {meaning} |"


def _table(rows: Iterable[str]) -> str:
    return "\n".join(["| Argument | Meaning |", "|---|---|", *rows])


def _escaped(text: str) -> str:
    """Help is plain text, whose brackets and bars Markdown must not read."""
    return re.sub(r"[\\*_\[\]|]", r"\\\g<0>", text)
