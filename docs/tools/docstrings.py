"""Prepare the docstrings for the API reference. mkdocs.yml loads this as a Griffe extension."""

import logging
import re
from typing import Any

import griffe

from eigenlens.apps.analysis.tables import TABLES

_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class FenceExamples(griffe.Extension):
    """Markdown would take a bare doctest's prompts for a quotation."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _EXAMPLE.sub("```pycon\n\\g<0>\n```", obj.docstring.value)


class DescribeTables(griffe.Extension):
    """The tables of an analysis get their docstrings when it is imported."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.name == "Analysis":
            for name in TABLES.keys() & cls.members.keys():
                table = cls.members[name]
                table.docstring = table.docstring or griffe.Docstring(
                    TABLES[name].meaning, parent=table
                )
                table.value, table.labels = None, {"property"}


class _Refuse(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        raise ValueError(record.getMessage())


# A strict build stops at Zensical's own warnings, but not at those about a malformed docstring.
logging.getLogger("mkdocs.plugins").addHandler(_Refuse(logging.WARNING))
